"""Rows that are not in the mart, such as a file of prospects, on their way to a score."""
