"""The tables that one stage writes and others read."""

EXAMPLES = "results/examples"
FINAL_EXAMPLES = "results/final_examples"
PREDICTIONS = "results/predictions"
SCORES = "results/scores"
SCORED_ROWS = "results/scoring_rows"
CAMPAIGNS = "results/campaigns"
