"""One group's events, lined up with the examples that may see them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.features.plan import GroupPlan
from basketlift.features.sweeps import DAY, Integers, Numbers, positions
from basketlift.project.features import FromEvents
from basketlift.project.periods import Duration

RATE_DAYS = 30
EARLIEST, LATEST = -(2**62), 2**62


def bound_column(group: str, window: Duration | None) -> str:
    """The examples' column with the start of a window or, for None, the end of all."""
    return f"_bound_{group}_{window or 'end'}"


def window_words(window: Duration, dated: bool) -> str:
    return "" if not dated else " ever" if window.endless else f" in {window}"


def total_words(window: Duration, dated: bool) -> str:
    return (
        f" per {RATE_DAYS} days of history"
        if dated and window.endless
        else window_words(window, dated)
    )


@dataclass(frozen=True)
class Window:
    low: Integers
    start: Integers
    """Where the part of the window that the history covers begins."""
    scale: Numbers
    """What makes totals comparable between cutoffs with more and less history behind them."""


class History:
    """The events of some entities, and the stretch of them that each example's windows hold."""

    def __init__(self, name: str, plan: GroupPlan, events: pa.Table, examples: pa.Table) -> None:
        assert isinstance(plan.settings, FromEvents)
        entities = pc.unique(examples["_entity"])
        events = events.append_column("_owner", pc.index_in(events["_entity"], entities))
        # Sorting by the values too fixes the order in which they are added up.
        order = ["_owner", "_time", *(c for c in events.column_names if c.startswith("_value"))]
        known = events.drop_columns("_entity").filter(events["_owner"].is_valid())
        self.events = known.sort_by([(column, "ascending") for column in order])
        self.times = self.integers("_time")
        owners = np.asarray(pc.index_in(examples["_entity"], entities))
        self._first, self._stop = (
            np.searchsorted(self.integers("_owner"), owners, side) for side in ("left", "right")
        )
        self.at = np.array(examples[bound_column(name, None)], np.int64)
        self.high = self.position_of(self.at)
        self.windows = {
            window: self._window(
                window, np.array(examples[bound_column(name, window)], np.int64), plan.history_start
            )
            for window in plan.settings.windows
        }

    def integers(self, column: str) -> Integers:
        return np.array(self.events[column], np.int64)

    def values(self, position: int) -> Numbers:
        return np.array(self.events[f"_value{position}"], np.float64)

    def position_of(self, moments: Integers) -> Integers:
        return positions(self.times, self._first, self._stop, moments)

    def _window(self, window: Duration, start: Integers, history_start: int | None) -> Window:
        low = self.position_of(start)
        if history_start is None:
            return Window(low, start, np.ones(len(low)))
        covered_from = np.maximum(start, history_start)
        wanted = RATE_DAYS * DAY if window.endless else self.at - start
        covered = self.at - covered_from
        scale = np.where(covered > 0, wanted / np.maximum(covered, DAY), np.nan)
        return Window(low, covered_from, scale if window.endless else np.maximum(scale, 1.0))
