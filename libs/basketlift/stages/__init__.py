"""One module a stage: read tables, call the floors below, write tables."""

from typing import NamedTuple


class Listing(NamedTuple):
    description: str
    needs: str
    """The section of the project file without which the stage has nothing to do."""
    routine_with: str | None
    """The section that makes the stage part of `run`."""


# In the order in which they run.
STAGES = {
    "mart": Listing("Load the extracts into checked Delta tables.", "tables", "tables"),
    "explore": Listing("Profile the tables and point out oddities.", "tables", "explore"),
    "mine": Listing("Find frequent itemsets and association rules.", "baskets", "baskets"),
    "features": Listing("Build examples and their point-in-time features.", "target", "target"),
    "train": Listing("Compare models, test the winner and register it.", "target", "target"),
    "score": Listing("Rank the current entities with the champion.", "target", "target"),
    "monitor": Listing("Check the scores for drift and against outcomes.", "target", "monitor"),
    "segment": Listing("Group entities into described segments.", "segments", "segments"),
    "forecast": Listing("Forecast series, with measured intervals.", "forecast", "forecast"),
    "maintain": Listing("Compact tables and delete unneeded versions.", "tables", None),
}
