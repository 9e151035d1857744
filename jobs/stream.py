"""spark-submit jobs/stream.py PROJECT SOURCE [--once] [--set KEY.PATH=VALUE]"""

from basketlift.cli import job

job("stream")
