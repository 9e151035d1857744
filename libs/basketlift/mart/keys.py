"""Whether the keys of two tables name the same things."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from basketlift.engine.columns import as_id, named
from basketlift.errors import DataRefused

_BY_ACCIDENT = 0.02
_SHOWN, _SHOWN_CHARACTERS = 4, 40


@dataclass(frozen=True)
class Keys:
    table: str
    columns: tuple[str, ...]
    rows: DataFrame = field(compare=False)

    def distinct(self) -> DataFrame:
        """One row per whole key, as text in `id`."""
        rows = self.rows.select(*map(named, self.columns)).dropna().distinct()
        return rows.select(self.as_text().alias("id"))

    def as_text(self) -> Column:
        """A date is the same key as its midnight."""
        parts = [F.regexp_replace(as_id(self.rows, c), " 00:00:00$", "") for c in self.columns]
        return F.concat_ws(", ", *parts)


def require_matches(pairs: Mapping[str, tuple[Keys, Keys]]) -> None:
    """Refuses the setting whose two sides share next to no keys. One query serves all pairs.

    The side with fewer keys is the measure: few customers redeem, but all who do are customers.
    """
    pairs = {place: pair for place, pair in pairs.items() if pair[0] != pair[1]}
    sides = list(dict.fromkeys(side for pair in pairs.values() for side in pair))
    if not sides:
        return
    numbered = [side.distinct().withColumn("side", F.lit(at)) for at, side in enumerate(sides)]
    by_id = reduce(DataFrame.union, numbered).groupBy("id")
    holders = by_id.agg(F.array_sort(F.collect_set("side")).alias("sides"))
    shown = F.substring("id", 1, _SHOWN_CHARACTERS)
    sample = F.array(F.min(shown), F.min_by(shown, F.xxhash64("id")), F.max(shown))
    groups = holders.groupBy("sides").agg(F.count("*").alias("ids"), sample.alias("sample"))
    found = groups.collect()
    for place, (left, right) in pairs.items():
        of_left, of_right = ([g for g in found if sides.index(s) in g.sides] for s in (left, right))
        shared = _count([group for group in of_left if group in of_right])
        if shared < _BY_ACCIDENT * min(_count(of_left), _count(of_right)):
            raise DataRefused(
                f"{place}: the two sides have {shared:,} of their keys in common. "
                f"{_described(left, of_left)}; {_described(right, of_right)}.",
                "Name columns that hold the same ids, or give them one form with `sql`.",
            )


def _count(groups: list[Row]) -> int:
    return sum(group.ids for group in groups)


def _described(side: Keys, groups: list[Row]) -> str:
    largest_first = sorted(groups, key=lambda group: -group.ids)
    sample = list(dict.fromkeys(repr(key) for group in largest_first for key in group.sample))
    return (
        f"Table {side.table} has {_count(groups):,} in {', '.join(side.columns)}, such as "
        + ", ".join(sample[:_SHOWN])
    )
