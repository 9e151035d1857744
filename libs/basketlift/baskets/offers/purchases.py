"""Who bought what and when, as arrays."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from basketlift.baskets.kernel.rows import Array, offsets_of
from basketlift.project.baskets import Baskets

EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Catalogue:
    """Items and segments, numbered in the order of their names."""

    items: pa.Array
    segments: pa.Array
    is_finest: Array
    """False for the coarser levels of a hierarchy."""
    may_offer: Array
    may_cite: Array
    """Whether having bought it may be the reason for an offer."""

    def __len__(self) -> int:
        return len(self.items)

    @classmethod
    def of(cls, rows: pa.Table, settings: Baskets) -> "Catalogue":
        items, segments = (pc.unique(rows[name]).sort() for name in ("item", "segment"))

        def among(*names: str) -> Array:
            return np.asarray(pc.is_in(items, pa.array(names, items.type)), bool)

        # A merged level is named after its items, as in `kind=TEA + product=Assam`.
        finest = rf"(^| \+ ){settings.item}=" if settings.hierarchy else ""
        is_finest = np.asarray(pc.match_substring_regex(items, finest), bool)
        wanted = among(*settings.require_consequent) if settings.require_consequent else is_finest
        may_offer = wanted & ~among(*settings.bar, *settings.bar_consequent)
        may_cite = ~among(*settings.bar, *settings.bar_antecedent)
        return cls(items, segments, is_finest, may_offer, may_cite)


class Purchases(NamedTuple):
    """A row says that a recipient bought an item, from a `first` to a `last` day since 1970."""

    recipient: Array
    item: Array
    segment: Array
    first: Array
    last: Array
    lines: Array

    @classmethod
    def of(cls, rows: pa.Table, catalogue: Catalogue) -> "Purchases":
        """Names that the catalogue lacks get numbers past its own."""
        _, recipient = np.unique(rows["recipient"].to_numpy(), return_inverse=True)
        item = _numbers(rows["item"], catalogue.items)
        segment = _numbers(rows["segment"], catalogue.segments)
        others = (rows[name].to_numpy() for name in ("first", "last", "lines"))
        unsorted = cls(recipient, item, segment, *others)
        return unsorted.take(np.argsort(_pairs(recipient, item)))

    def take(self, chosen: Array) -> "Purchases":
        return Purchases(*(column[chosen] for column in self))

    def before(self, day: int) -> "Purchases":
        return self.take(self.last < day)


def with_unknown(known: pa.Array, names: pa.ChunkedArray) -> pa.Array:
    """The `known` names, followed by all of `names`."""
    return pa.concat_arrays([known, pc.unique(names).sort()])


def _numbers(names: pa.ChunkedArray, known: pa.Array) -> Array:
    return np.asarray(pc.index_in(names, with_unknown(known, names)))


def _pairs(recipient: Array, value: Array) -> Array:
    return (recipient.astype(np.int64) << 32) + value


def faded(ages: Array, half_life: float) -> Array:
    return np.exp2(-ages / half_life)


@dataclass(frozen=True)
class Histories:
    """Each recipient's purchases as they stand on a day."""

    day: int
    period: int
    """The days for which offers stand. Purchases fade at a pace that goes with it."""
    recipients: Array
    owned: csr_array
    """Recipients by items. `first_ages` and `last_ages`, in days, go with its entries."""
    first_ages: Array
    last_ages: Array
    segments: Array
    """Where each has most of its lines."""
    activity: Array
    """Logarithms of how much, how often and how lately each has bought.

    Old purchases fade, since totals would grow with the history and so mislead a later day.
    """

    def __len__(self) -> int:
        return len(self.recipients)

    @classmethod
    def of(cls, past: Purchases, items: int, day: int, period: int) -> "Histories":
        recipients, row = np.unique(past.recipient, return_inverse=True)
        starts = np.flatnonzero(np.diff(_pairs(row, past.item), prepend=-1))
        first_ages = day - np.minimum.reduceat(past.first, starts)
        last_ages = day - np.maximum.reduceat(past.last, starts)
        owner, item = row[starts], past.item[starts]
        known = item < items
        offsets = offsets_of(np.bincount(owner[known], minlength=len(recipients)))
        ones = np.ones(known.sum(), np.float32)
        owned = csr_array((ones, item[known], offsets), shape=(len(recipients), items))
        segments = csr_array((past.lines, (row, past.segment))).argmax(axis=1)
        activity = _activity(owner, first_ages, last_ages, period)
        ages = first_ages[known], last_ages[known]
        return cls(day, period, recipients, owned, *ages, segments, activity)

    @property
    def recency(self) -> Array:
        """For each entry, a weight that halves with each period since it was last bought."""
        return faded(self.last_ages, self.period)

    def between(self, start: int, stop: int) -> "Histories":
        rows = slice(start, min(stop, len(self)))
        entries = slice(self.owned.indptr[rows.start], self.owned.indptr[rows.stop])
        return Histories(
            self.day,
            self.period,
            self.recipients[rows],
            self.owned[rows],
            self.first_ages[entries],
            self.last_ages[entries],
            self.segments[rows],
            self.activity[rows],
        )

    def weighted(self, weights: Array) -> csr_array:
        """`owned`, with a weight for each entry, and without those of weight 0."""
        parts = weights.astype(np.float32), self.owned.indices, self.owned.indptr
        matrix = csr_array(parts, shape=self.owned.shape, copy=True)
        matrix.eliminate_zeros()
        return matrix

    def buyers(self, weights: Array | None = None) -> Array:
        """For each item, the number of its owners or the sum of their weights."""
        return np.bincount(self.owned.indices, weights, self.owned.shape[1])


def _activity(owner: Array, first_ages: Array, last_ages: Array, period: int) -> Array:
    visits = np.unique(np.concatenate([_pairs(owner, first_ages), _pairs(owner, last_ages)]))
    visitor, ages = np.divmod(visits, 1 << 32)
    latest = ages[np.diff(visitor, prepend=-1) > 0]
    measures = [
        np.bincount(owner, faded(first_ages, period)),
        np.bincount(owner, faded(last_ages, period)),
        np.bincount(visitor, faded(ages, period)),
        latest,
    ]
    return np.log1p(np.column_stack(measures))
