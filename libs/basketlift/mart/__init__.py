"""Extracts to checked tables: read, type, judge, join and account for every row."""
