"""What the parts of a scoring query share: dialects, names, literals and named steps."""
