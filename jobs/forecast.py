"""spark-submit jobs/forecast.py PROJECT [--as-of DATE] [--set KEY.PATH=VALUE]"""

from basketlift.cli import job

job("forecast")
