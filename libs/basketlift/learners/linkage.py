"""Which levels merge into one. Mining and training both ask here, and so cannot differ."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple


class Pair(NamedTuple):
    confidence: float
    """The lower of the two directions."""
    one: str
    other: str


def merged_groups(pairs: Iterable[Pair], confidence: float) -> list[list[str]]:
    """The levels that merge, sorted, from the pairs above `confidence`, the surest first.

    Two groups join only if every level of one passes with every level of the other (complete
    linkage), so a chain of pairs cannot tie its unrelated ends together.
    """
    passing = sorted(
        (-pair.confidence, min(pair.one, pair.other), max(pair.one, pair.other))
        for pair in pairs
        if pair.confidence > confidence
    )
    partners: dict[str, set[str]] = defaultdict(set)
    for _, one, other in passing:
        partners[one].add(other)
        partners[other].add(one)
    group_of = {level: frozenset([level]) for level in partners}
    for _, one, other in passing:
        ours, theirs = group_of[one], group_of[other]
        if ours is not theirs and all(theirs <= partners[level] for level in ours):
            both = ours | theirs
            group_of |= dict.fromkeys(both, both)
    return sorted(sorted(group) for group in set(group_of.values()) if len(group) > 1)
