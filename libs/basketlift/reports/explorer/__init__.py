"""The rule explorer, reports/rules.html. Its scripts are in templates/explorer."""
