"""The command line, and the entry of the scripts for spark-submit."""

from basketlift.cli.main import app, job

__all__ = ["app", "job"]
