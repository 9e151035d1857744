"""spark-submit jobs/segment.py PROJECT [--as-of DATE] [--set KEY.PATH=VALUE]"""

from basketlift.cli import job

job("segment")
