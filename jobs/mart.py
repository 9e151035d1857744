"""spark-submit jobs/mart.py PROJECT [--as-of DATE] [--set KEY.PATH=VALUE]"""

from basketlift.cli import job

job("mart")
