"""Choosing a model with Spark tasks, and gathering the evidence for it."""
