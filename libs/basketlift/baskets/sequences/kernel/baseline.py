"""How often an item comes in any window of the same size and season, whatever went before.

A window is the steps that may follow a step. Its cell is the period of that step, and the class of
its number of items. Busy entities hold every sequence, and so does everyone who buys in season;
a rule is worth knowing only if it beats the rate of its windows' cells.
"""

from typing import NamedTuple

import numpy as np

from basketlift.baskets.kernel.rows import Array, offsets_of
from basketlift.baskets.sequences.kernel.steps import DAY, Bounds, Steps
from basketlift.models.jit import in_place

SIZE_CLASSES = 36
_MOST_PERIODS, _STEPS_PER_PERIOD, _MOST_RATES = 52, 2000, 16_000_000


class Cells(NamedTuple):
    """What finds the cell of a window among some steps."""

    periods: Array
    loads: Array
    """The number of items before each step."""


class Baseline(NamedTuple):
    edges: Array
    """The first day of each period but the first."""
    row_of_item: Array
    """Negative for an item that no rule leads to."""
    rates: Array
    """For each row and cell, the share of windows that hold the item."""

    def cells(self, steps: Steps) -> Cells:
        periods = np.searchsorted(self.edges, steps.times // DAY, "right")
        return Cells(periods.astype(np.int32), offsets_of(steps.sizes))

    def counted(self, steps: Steps, bounds: Bounds) -> Array:
        """The windows in each cell that hold each item and, in a last row, all of them."""
        counts = np.zeros((len(self.rates) + 1, self.rates.shape[1]), np.int32)
        rows = steps.items.renumbered(self.row_of_item)
        stops = np.minimum(bounds.stop, bounds.deadline)
        scratch = np.empty(len(stops), np.int32), np.zeros(len(self.rates), np.int64)
        _count(*rows, bounds.first, stops, self.cells(steps), *scratch, counts)
        return counts

    def with_counts(self, counts: Array) -> "Baseline":
        """A window unlike any other is given no credit, unless it is empty."""
        rates = np.ones_like(self.rates)
        np.divide(counts[:-1], counts[-1], out=rates, where=counts[-1] > 0)
        rates[:, ::SIZE_CLASSES] = 0
        return self._replace(rates=rates)


def blank_baseline(consequents: Array, items: int, days: Array, steps: Array) -> Baseline:
    """With periods of equally many steps, given how many there are on each of the sorted days."""
    fitting = _MOST_RATES // (SIZE_CLASSES * max(len(consequents), 1))
    periods = max(1, min(_MOST_PERIODS, int(steps.sum()) // _STEPS_PER_PERIOD, fitting))
    shares = np.arange(1, periods) / periods
    edges = np.unique(days[np.searchsorted(np.cumsum(steps), shares * steps.sum(), "right")])
    row_of_item = np.full(items, -1, np.int32)
    row_of_item[consequents] = np.arange(len(consequents))
    rates = np.zeros((len(consequents), (len(edges) + 1) * SIZE_CLASSES), np.float32)
    return Baseline(edges, row_of_item, rates)


@in_place
def cell_of(step: int, first: int, stop: int, cells: Cells) -> int:
    """Class 0 is for empty windows. The sizes of each other class differ by up to 41%."""
    size = cells.loads[stop] - cells.loads[first]
    size_class = min(int(2 * np.log2(size)) + 1, SIZE_CLASSES - 1) if size > 0 else 0
    return int(cells.periods[step] * SIZE_CLASSES + size_class)


@in_place
def _count(
    rows: Array,
    offsets: Array,
    first: Array,
    stops: Array,
    cells: Cells,
    cell_of_step: Array,
    credited: Array,
    counts: Array,
) -> None:
    """The windows that hold a step are those of a run of earlier steps, from `low` to `high`."""
    low = high = 0
    for step in range(len(first)):
        cell_of_step[step] = cell_of(step, first[step], stops[step], cells)
        counts[-1, cell_of_step[step]] += 1
        while stops[low] <= step:
            low += 1
        while first[high] <= step:
            high += 1
        for row in rows[offsets[step] : offsets[step + 1]]:
            for window in range(max(low, credited[row]), high):
                counts[row, cell_of_step[window]] += 1
            credited[row] = high
