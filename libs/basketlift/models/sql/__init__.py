"""A stored model as SQL: a module for each step and form, and `model.py` to put them together."""
