"""A first look at tables: profiles and their problems, pivots, and segments in words."""
