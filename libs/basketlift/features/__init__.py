"""Examples, their splits, and features that cannot see past the cutoff."""
