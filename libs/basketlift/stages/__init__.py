"""One module a stage: read tables, call the floors below, write tables."""

from typing import NamedTuple


class Listing(NamedTuple):
    description: str
    needs: str
    """The section of the project file without which the stage has nothing to do."""
    routine: bool = True
    """Whether `run` includes the stage."""


# In the order in which they run.
STAGES = {
    "mart": Listing("Load the extracts into checked Delta tables.", needs="tables"),
    "mine": Listing("Find frequent itemsets and association rules.", needs="baskets"),
    "features": Listing("Build examples and their point-in-time features.", needs="target"),
    "train": Listing("Compare models, test the winner and register it.", needs="target"),
}
