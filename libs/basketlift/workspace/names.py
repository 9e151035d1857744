"""The tables that one stage writes and others read."""

EXAMPLES = "results/examples"
PREDICTIONS = "results/predictions"
SCORES = "results/scores"
SCORED_ROWS = "results/scoring_rows"
