"""spark-submit jobs/campaign.py PROJECT NAME [-o FILE] [--as-of DATE] [--set KEY.PATH=VALUE]"""

from basketlift.cli import job

job("campaign")
