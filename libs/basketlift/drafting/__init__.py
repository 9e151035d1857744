"""Drafting a project file from the extracts in a folder. Spark is not started."""
