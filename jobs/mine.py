"""spark-submit jobs/mine.py PROJECT [--as-of DATE] [--set KEY.PATH=VALUE]"""

from basketlift.cli import job

job("mine")
