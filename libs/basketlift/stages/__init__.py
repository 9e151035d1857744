"""One module a stage: read tables, call the floors below, write tables."""

from typing import NamedTuple


class Listing(NamedTuple):
    description: str
    needs: tuple[str, ...]
    """The sections of the project file without one of which the stage has nothing to do."""
    routine_with: tuple[str, ...]
    """The sections that each make the stage part of `run`."""


_TABLES, _TARGET, _PATTERNS = ("tables",), ("target",), ("baskets", "sequences")

# In the order in which they run.
STAGES = {
    "mart": Listing("Load the extracts into checked Delta tables.", _TABLES, _TABLES),
    "explore": Listing("Profile the tables and rank their problems.", _TABLES, ("explore",)),
    "mine": Listing("Find frequent itemsets, sequences and their rules.", _PATTERNS, _PATTERNS),
    "features": Listing("Build examples and their point-in-time features.", _TARGET, _TARGET),
    "train": Listing("Compare models, test the winner and register it.", _TARGET, _TARGET),
    "score": Listing("Rank the current entities with the champion.", _TARGET, _TARGET),
    "monitor": Listing("Check the scores for drift and against outcomes.", _TARGET, ("monitor",)),
    "segment": Listing("Group entities into described segments.", ("segments",), ("segments",)),
    "forecast": Listing("Forecast series, with measured intervals.", ("forecast",), ("forecast",)),
    "maintain": Listing("Compact tables and delete unneeded versions.", _TABLES, ()),
}
