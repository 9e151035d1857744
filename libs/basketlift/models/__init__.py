"""Stored forms of models, and their scoring. It needs neither Spark nor scikit-learn."""
