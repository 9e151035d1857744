"""The rules of either miner, in the one shape that the explorer takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from enum import IntEnum

import numpy as np

from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.baskets.mining import Found
from basketlift.baskets.rules import SIGNIFICANT
from basketlift.baskets.vocabulary import Vocabulary
from basketlift.project.baskets import Controls

_SHOWN = ("count", "support", "confidence", "lift", "adjusted_lift", "q_value")


class Verdict(IntEnum):
    SOLID = 0
    REDUNDANT = 1
    UNPROVEN = 2


@dataclass(frozen=True)
class Side:
    """The antecedents or the consequents, with a row of the vocabulary's numbers for each rule."""

    rows: Rows
    steps: Array | None = None
    """In sequences, the step of each of the rows' items, counted from 0 in its row."""


@dataclass(frozen=True)
class RuleSet:
    table: str
    vocabulary: Vocabulary
    levels: Sequence[str]
    """The columns that the items came from. If they are several, each name starts with its own."""
    antecedent: Side
    consequent: Side
    order: Array
    """The positions of all rules, the best first."""
    measures: Callable[[Array], dict[str, Array]]
    """The columns of the rules at the given positions. Few of millions are ever asked for."""
    least_count: int
    controls: Controls
    entity: str | None = None
    by: str | None = None
    parents: Rows | None = None
    later_from: date | None = None


def basket_rules(found: Found, order: Array, sound: int, later_from: date | None) -> RuleSet:
    """`order` starts with the `sound` rules, as the report ranks them."""
    rules, vocabulary = found.rules, found.search.vocabulary

    def measures(chosen: Array) -> dict[str, Array]:
        shown = rules.take(chosen)
        columns = _columns(shown.measures(vocabulary))
        if found.dated:
            holds = shown.over_time(vocabulary)["holds_later"]
            columns["holds_later"] = np.ma.filled(holds.astype(float), np.nan)
        return columns

    return RuleSet(
        table="results/rules",
        vocabulary=vocabulary,
        levels=found.levels,
        antecedent=Side(rules.antecedents),
        consequent=Side(Rows(rules.consequents, np.arange(len(rules) + 1))),
        order=_plain_before_variants(order, sound, rules.antecedents),
        measures=measures,
        least_count=int(found.mined.floors.min()),
        controls=found.search.controls,
        by=found.by,
        parents=found.search.parents,
        later_from=later_from,
    )


def _plain_before_variants(order: Array, sound: int, antecedents: Rows) -> Array:
    """Else the rule from pasta to sauce would be lost among those from pasta and more."""
    tier = (antecedents.lengths[order] > 1).astype(np.int8)
    tier[sound:] += 2
    return order[np.argsort(tier, kind="stable")]


def _columns(measures: dict[str, Array]) -> dict[str, Array]:
    tested = np.where(measures["q_value"] <= SIGNIFICANT, Verdict.SOLID, Verdict.UNPROVEN)
    verdict = np.where(measures["redundant"], Verdict.REDUNDANT, tested)
    return {name: measures[name] for name in _SHOWN} | {"verdict": verdict}
