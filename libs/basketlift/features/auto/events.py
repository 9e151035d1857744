"""The groups that one table of events gets. Nothing here needs Spark."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from basketlift.features.auto.profiles import Profile
from basketlift.features.auto.roles import Roles
from basketlift.features.auto.windows import Windows
from basketlift.features.suitability import is_identifier
from basketlift.project.quoting import sql_name

Written = dict[str, Any]
"""A group as the project file has it."""

_GRAIN = re.compile(r"categor|type|class|group|kind|department|family|genre|topic")
_ITEM = re.compile(r"(product|item|article)(_name|_description)?$")
_COVERED, _LASTING = 0.7, 0.6
_VERY_FEW_LEVELS, _FEW_LEVELS, _MOST_COARSE = 10, 30, 3
_FACTORS, _FACTORED_LEVELS, _EVENTS_FOR_FACTORS = 16, 3000, 10
_MOST_DISTINCT, _MOST_LATEST, _MOST_LATEST_VALUES = 3, 4, 12
_OCCASIONAL, _MOST_OCCASIONAL = 0.2, 2
_FEW_OCCASIONS = 2
_COLUMNS_A_READING, _FEWEST_READINGS = 8, 10


class Budget(NamedTuple):
    """The columns that one table may have."""

    dense: int
    sparse: int

    @property
    def readings(self) -> int:
        """The kinds of measurement that get columns of their own."""
        return max(self.dense // _COLUMNS_A_READING, _FEWEST_READINGS)


@dataclass
class EventPlan:
    table: str
    way: Written
    """The settings by which its rows reach the entity."""
    profile: Profile
    roles: Roles
    windows: Windows | None
    """None for undated examples."""
    budget: Budget
    wanted: Collection[str] = ()
    """The columns that the label reads."""
    has_one_outcome: bool = True
    """Not so with many classes, or with the arms of an experiment."""

    def groups(self) -> Iterator[tuple[str, Written]]:
        """Each with what follows the table's name in its own."""
        counted = {"values": self._values, "distinct": self._distinct()}
        yield "", self._group("rollup", **counted, statistics=self._statistics)
        if self.windows and self.profile.cycle:
            yield "rhythm", self._group("rhythm", values=self._values[:1])
            yield from self._occasional(self.windows)
        levels = self._latest_levels()
        shared = self.roles.shared[:_MOST_LATEST]
        numbers = self._latest_numbers
        averaged = [c for c in numbers if c in (*self.roles.traits, *self.roles.scales)]
        once = [*shared, *averaged, *self.roles.fixed.numbers[:_MOST_LATEST]]
        values = [column for column in numbers if column not in averaged]
        newest: Written = {"values": values, "shared": once, "levels": levels}
        if self.windows and any(newest.values()):
            yield "latest", self._group("latest", ["all"], **newest)
        if shared:
            windows = self.windows.main_and_all() if self.windows else ["all"]
            statistics = ["mean", "min", "max"]
            yield "shared", self._group("rollup", windows, values=shared, statistics=statistics)
        if counts := self.roles.counts:
            ends = list(dict.fromkeys([self._windows[0], "all"]))
            yield "ratios", self._group("ratios", ends, values=counts.parts, per=counts.whole)
        yield from self._transpositions()
        if self.windows and self.roles.ended:
            yield from self._finished_rows(self.roles.ended)

    def labelled_groups(self, condition: str) -> Iterator[tuple[str, Written]]:
        """Those of the events that meet the label's condition."""
        own: Written = {"where": condition, "values": self._values[:1]} | self.label_time
        statistics = ["sum", "mean", "tenure"] if self._values else ["tenure"]
        yield "", self._group("rollup", **own, statistics=statistics)
        if self.profile.cycle:
            yield "rhythm", self._group("rhythm", **own)
        if self._values:
            yield "latest", self._group("latest", ["all"], **own)

    def reading_groups(self, condition: str) -> Iterator[tuple[str, Written]]:
        """Those of one kind of measurement, which means nothing when pooled with the others."""
        own: Written = {"where": condition, "values": [self.roles.reading]}
        yield "", self._group("rollup", ["all"], **own, statistics=["mean", "min", "max"])
        if self.windows:
            yield "latest", self._group("latest", ["all"], where=condition, shared=own["values"])

    @property
    def beyond_the_budget(self) -> list[str]:
        """The numbers that no group has."""
        divided = [self.roles.counts.whole, *self.roles.counts.parts] if self.roles.counts else []
        used = {*self._values, *self.roles.shared[:_MOST_LATEST], *divided}
        used.update(self._latest_numbers if self.windows else ())
        return [column for column in (*self._numbers, *self.roles.shared) if column not in used]

    @property
    def label_time(self) -> Written:
        """Where the label reads what is filled in late, its past is seen only as rows end."""
        is_late = not set(self.wanted).isdisjoint(self.roles.late.columns)
        return {"time": self.roles.ended} if is_late else {}

    def _group(self, kind: str, windows: list[str] | None = None, **settings: Any) -> Written:
        given = {kind: self.table} | self.way | settings | {"windows": windows or self._windows}
        written = {key: value for key, value in given.items() if value}
        return written if kind in ("latest", "ratios") else written | self.scaling

    @property
    def scaling(self) -> Written:
        """A lone purchase is no rate: per month of history, it would tell only the date."""
        is_rare = self.windows and self.profile.typical_occasions <= _FEW_OCCASIONS
        return {"scaled": False} if is_rare else {}

    @property
    def _windows(self) -> list[str]:
        return self.windows.written() if self.windows else ["all"]

    @property
    def _statistics(self) -> list[str]:
        summaries = ["count", "sum", "mean", "max"]
        return [*summaries, "recency", "tenure"] if self.windows else [*summaries, "min"]

    @cached_property
    def _numbers(self) -> list[str]:
        pooled = self.roles.reading if self.roles.reading_kind else None
        return [column for column in self.roles.varying.numbers if column != pooled]

    @cached_property
    def _values(self) -> list[str]:
        """The numbers that are summarised in every window."""
        per_window = self.budget.dense // len(self._windows) - _MOST_DISTINCT
        amounts = [column for column in self._numbers if column not in self.roles.traits]
        return amounts[: max(per_window // 3, 1)]

    @property
    def _latest_numbers(self) -> list[str]:
        return self._numbers[: max(len(self._values), _MOST_LATEST_VALUES)]

    def _occasional(self, windows: Windows) -> Iterator[tuple[str, Written]]:
        """How often a mostly zero number, such as a coupon's, is not. Of a flag, the sum tells."""
        amounts = [column for column in self._values if self.profile.levels(column) > 3]
        rare = [column for column in amounts if self.profile.share_not_zero(column) <= _OCCASIONAL]
        for column in rare[:_MOST_OCCASIONAL]:
            condition = f"{sql_name(column)} != 0"
            yield f"with_{column}", self._group("rhythm", windows.main_and_all(), where=condition)

    def _distinct(self) -> list[str]:
        """The finest labels, such as baskets and products."""
        profile = self.profile
        many = [
            c for c in self.roles.varying.labels if profile.levels(c) > 3 and profile.repeats(c)
        ]
        return sorted(many, key=lambda column: -profile.levels(column))[:_MOST_DISTINCT]

    def _latest_levels(self) -> list[str]:
        profile = self.profile
        of_occasions = [
            c for c in self.roles.varying.labels if profile.is_fixed_within(c, profile.occasions)
        ]
        few = [
            c for c in (*self.roles.fixed.labels, *of_occasions) if profile.levels(c) <= _FEW_LEVELS
        ]
        return few[:_MOST_LATEST]

    def _transpositions(self) -> Iterator[tuple[str, Written]]:
        """The finest grain whose common levels hold most events, and a few coarse ones."""
        profile, most = self.profile, self.budget.sparse // 2
        lasting = [c for c in self.roles.varying.labels if profile.persistence(c) >= _LASTING]
        common = {column: profile.common_levels(column, most) for column in lasting}
        grains = [c for c, (levels, held) in common.items() if levels > 1 and held >= _COVERED]

        def merit(column: str) -> tuple[float, ...]:
            levels = common[column][0]
            is_named = levels > _VERY_FEW_LEVELS and _GRAIN.search(column) is not None
            is_wanted = levels > _VERY_FEW_LEVELS and column in self.wanted
            is_an_item, held = _ITEM.search(column) is not None, common[column][1]
            return is_wanted, is_named, is_an_item, not is_identifier(column), held * levels

        grains.sort(key=merit, reverse=True)
        # What people call a category matters even with few levels, and then costs few columns.
        named = [c for c in grains if _GRAIN.search(c)][:1]
        detailed = [*grains[:1], *(c for c in named if common[c][0] <= _FEW_LEVELS)]
        for column in dict.fromkeys(detailed):
            yield f"by_{column}", self._detail(column, common[column][0]) | {"max_levels": most}
        rest = [c for c in grains if c not in detailed and profile.levels(c) <= _FEW_LEVELS]
        if coarse := rest[:_MOST_COARSE]:
            shares = self._group("transpose", ["all"], by=coarse, measures=["share"])
            yield "mix", shares | {"max_levels": _FEW_LEVELS * len(coarse)}
        if profile.events_an_entity >= _EVENTS_FOR_FACTORS:
            detail = max(map(profile.levels, grains[:1]), default=0)
            yield from self._finest([c for c in lasting if profile.levels(c) > 2 * detail])

    def _detail(self, column: str, levels: int) -> Written:
        if self.windows is None:
            return self._group("transpose", by=column, measures=["count"])
        windows = self.windows.main_and_all() if levels <= _FEW_LEVELS else ["all"]
        return self._group("transpose", windows, by=column, measures=["count", "recency"])

    def _finest(self, fine: list[str]) -> Iterator[tuple[str, Written]]:
        """Items and other fine levels are too many to be inputs one by one."""
        common = {column: self.profile.common_levels(column, _FACTORED_LEVELS) for column in fine}
        shared = [c for c, (levels, held) in common.items() if levels > _FEW_LEVELS and held > 0.5]
        for column in sorted(shared, key=lambda column: -common[column][1])[:1]:
            counts = self._group("transpose", ["all"], by=column, measures=["count"])
            as_one = {"scaled": False, "affinity": True}
            reduction = as_one if self.has_one_outcome else {"svd": _FACTORS}
            yield f"by_{column}", counts | {"max_levels": _FACTORED_LEVELS} | reduction

    def _finished_rows(self, ended: str) -> Iterator[tuple[str, Written]]:
        """What is filled in late is read from the day on which its row ends."""
        numbers = self.roles.late.numbers[:3]
        levels = [c for c in self.roles.late.labels if self.profile.levels(c) <= _FEW_LEVELS]
        if not numbers and not levels:
            return
        statistics = ["count", "sum", "mean", "recency"]
        yield "ended", self._group("rollup", time=ended, values=numbers, statistics=statistics)
        if levels:
            by = levels[:_MOST_COARSE]
            yield "endings", self._group("transpose", ["all"], time=ended, by=by)
