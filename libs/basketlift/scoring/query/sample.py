"""A small mart: all rows of a few entities, in every table that tells them apart.

The model and its query are both given these very rows, so they must agree on any such sample.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.engine.columns import as_id, named, only
from basketlift.engine.sizes import SAMPLE_BYTES, row_bytes
from basketlift.features.kinds.contract import Tables
from basketlift.features.kinds.events import EventGroup
from basketlift.features.plan import FeaturePlan
from basketlift.project.target import ColumnTarget

_OF_EXAMPLES, _OF_ANY = 200, 50


class _Link(NamedTuple):
    """The rows of a table are wanted whose `key` is among the `parent`'s values of `on`."""

    parent: str
    on: Sequence[str]
    key: Sequence[str]


class MartSample(ExitStack):
    def __init__(self, plan: FeaturePlan, stored: Tables, examples: DataFrame) -> None:
        """Open `examples` come first. Entities that have none are there to test who is eligible."""
        super().__init__()
        self._plan, self._stored = plan, stored
        self._links: dict[str, _Link] = {}
        for table, link in _links(plan):
            self._links.setdefault(table, link)
        unit = [plan.target.entity] if plan.target.entity else list(plan.key)
        by_chance = F.xxhash64(*map(named, unit))
        first = examples.orderBy(F.col("_label").isNotNull(), "_unit").limit(_OF_EXAMPLES)
        others = only(stored(plan.table), unit).distinct().orderBy(by_chance).limit(_OF_ANY)
        own = _matching(stored(plan.table), unit, only(first, unit).union(others), unit)
        self._tables = {plan.table: self._bounded(_half_open(own, plan))}

    def table(self, name: str) -> DataFrame:
        if name not in self._tables:
            rows = self._stored(name)
            if link := self._links.get(name):
                rows = _matching(rows, link.key, self.table(link.parent), link.on)
            self._tables[name] = self._bounded(rows)
        return self._tables[name]

    def _bounded(self, rows: DataFrame) -> DataFrame:
        rows = self.enter_context(cached(rows))
        size = rows.agg(F.sum(row_bytes(rows))).collect()[0][0] or 0
        if size <= SAMPLE_BYTES:
            return rows
        return self.enter_context(cached(rows.sample(SAMPLE_BYTES / size, seed=0)))


def _links(plan: FeaturePlan) -> Iterator[tuple[str, _Link]]:
    """Each parent comes before its children."""
    for group in plan.groups.values():
        if not (join := group.join(plan)):
            continue
        yield join.table, _Link(plan.table, join.on, join.key)
        if isinstance(group, EventGroup):
            way = [group.table, *(hop.table for hop in group.hops)]
            for at in reversed(range(way.index(join.table))):
                yield way[at], _Link(way[at + 1], group.hops[at].key, group.hops[at].on)


def _matching(
    rows: DataFrame, key: Sequence[str], parent: DataFrame, on: Sequence[str]
) -> DataFrame:
    """Dates are not compared, since a day matches its midnight and a cutoff is in no table."""
    usable = {name for name, kind in parent.dtypes if not kind.startswith(("date", "timestamp"))}
    pairs = [(ours, theirs) for ours, theirs in zip(key, on, strict=True) if theirs in usable]
    if not pairs:
        return rows

    def ids(table: DataFrame, columns: Sequence[str]) -> Column:
        return F.concat_ws("\x1f", *(as_id(table, column) for column in columns))

    ours, theirs = zip(*pairs, strict=True)
    wanted = parent.select(ids(parent, theirs).alias("_wanted")).distinct()
    return rows.join(F.broadcast(wanted), ids(rows, ours) == F.col("_wanted"), "left_semi")


def _half_open(rows: DataFrame, plan: FeaturePlan) -> DataFrame:
    """Half the outcomes are blanked, since a table may have no row that awaits its score."""
    if not isinstance(plan.target, ColumnTarget) or plan.target.column not in rows.columns:
        return rows
    is_kept = F.pmod(F.xxhash64(*map(named, plan.key), F.lit(1)), F.lit(2)) == 0
    return rows.withColumn(plan.target.column, F.when(is_kept, named(plan.target.column)))
