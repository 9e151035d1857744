"""spark-submit jobs/explore.py PROJECT [--as-of DATE] [--set KEY.PATH=VALUE]"""

from basketlift.cli import job

job("explore")
