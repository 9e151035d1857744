"""The rules of either miner, in the one shape that the explorer takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from enum import IntEnum

import numpy as np
import pyarrow as pa

from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.baskets.mining import Found
from basketlift.baskets.rules import SIGNIFICANT
from basketlift.baskets.sequences.mining import Found as FoundSequences
from basketlift.baskets.vocabulary import Segments, Vocabulary
from basketlift.project.baskets import Controls
from basketlift.project.sequences import Sequences

_SHOWN = ("count", "support", "confidence", "lift", "adjusted_lift", "q_value")


class Verdict(IntEnum):
    SOLID = 0
    REDUNDANT = 1
    UNPROVEN = 2


@dataclass(frozen=True)
class RuleSet:
    table: str
    vocabulary: Vocabulary
    levels: Sequence[str]
    """The columns that the items came from. If they are several, each name starts with its own."""
    antecedents: Rows
    consequents: Array
    order: Array
    """The positions of all rules, the best first."""
    measures: Callable[[Array], dict[str, Array]]
    """The columns of the rules at the given positions. Few of millions are ever asked for."""
    least_count: int
    controls: Controls | Sequences
    begins_step: Array | None = None
    """In sequences, whether each item of the antecedents does."""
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
        antecedents=rules.antecedents,
        consequents=rules.consequents,
        order=_plain_before_variants(order, sound, rules.antecedents),
        measures=measures,
        least_count=int(found.mined.floors.min()),
        controls=found.search.controls,
        by=found.by,
        parents=found.search.parents,
        later_from=later_from,
    )


def sequence_rules(found: FoundSequences, settings: Sequences) -> RuleSet:
    rules, items, codes = found.rules, found.items, found.rules.antecedents
    # Where nothing limits the wait, `followed` is the confidence. Only times give days.
    extras = ["followed"] if settings.max_gap or settings.max_span else []
    extras += [
        name
        for name in ("median_days", "median_delay")
        if name in rules.measures and not np.isnan(rules.measures[name]).all()
    ]

    def measures(chosen: Array) -> dict[str, Array]:
        values = rules.take(chosen).measures
        return _columns(values) | {name: values[name] for name in extras}

    everyone = Segments(
        names=pa.array([""]),
        baskets=np.array([items.entities]),
        later_baskets=np.array([0]),
        items=np.array([items.distinct]),
        thresholds=np.array([items.floor]),
    )
    return RuleSet(
        table="results/sequence_rules",
        vocabulary=Vocabulary(items.names, items.counts, np.zeros_like(items.counts), everyone),
        levels=[settings.item],
        antecedents=Rows(codes.items >> 1, codes.offsets),
        consequents=rules.consequents,
        order=_plain_before_variants(rules.strongest_first(), rules.is_sound.sum(), codes),
        measures=measures,
        least_count=found.floor,
        controls=settings,
        begins_step=codes.items & 1 == 1,
        entity=", ".join(settings.entity),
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
