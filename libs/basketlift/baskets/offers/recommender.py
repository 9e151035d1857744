"""Makes the offers, each with its reason. It runs in Spark's tasks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.baskets.kernel.rows import Array, offsets_of
from basketlift.baskets.offers.blending import Method, Offers
from basketlift.baskets.offers.calibration import TakeUp
from basketlift.baskets.offers.kernel import NO_ITEM
from basketlift.baskets.offers.purchases import Catalogue, Histories, Purchases, with_unknown
from basketlift.baskets.offers.shortlists import Shortlister, Shortlists

OFFERS = pa.schema(
    {
        "segment": pa.string(),
        "rank": pa.int64(),
        "recommendation": pa.string(),
        "because": pa.list_(pa.string()),
        "confidence": pa.float64(),
        "lift": pa.float64(),
        "reason": pa.string(),
        "take_up": pa.float64(),
        "period_days": pa.int32(),
    }
)
# The items in `because` follow the first three.
_REASONS = {
    "rules": "often in a basket with ",
    "after": "often bought after ",
    "similar": "often bought by buyers of ",
    "segment": "a best-seller in the segment",
    "recent": "a recent best-seller",
    "best_sellers": "a best-seller",
}
_RULES, _AFTER, _SIMILAR, _, _RECENT, _BEST_SELLERS = range(len(_REASONS))


@dataclass(frozen=True)
class Recommender:
    catalogue: Catalogue
    shortlister: Shortlister
    rules: pa.Table
    method: Method
    take_up: TakeUp | None
    day: int
    period: int
    count: int

    def offers(self, rows: pa.Table) -> Iterator[tuple[Array, pa.RecordBatch]]:
        """From all purchases of some recipients, batches of `OFFERS` and whom each row is for.

        Recipients are numbered from 0, in the order of their ids.
        """
        purchases = Purchases.of(rows, self.catalogue)
        histories = Histories.of(purchases, len(self.catalogue), self.day, self.period)
        segments = with_unknown(self.catalogue.segments, rows["segment"]).take(histories.segments)
        done = 0
        for shortlists in self.shortlister.shortlists(histories, self.count):
            offers = self.method.offers(shortlists, self.count)
            recipients = done + offers.rows
            yield recipients, self._described(shortlists, offers, segments.take(recipients))
            done += len(shortlists.items)

    def _described(
        self, shortlists: Shortlists, offers: Offers, segments: pa.Array
    ) -> pa.RecordBatch:
        size, kinds = len(offers.rows), self._kinds_of_reason(shortlists, offers)
        rule, after, similar = (offers.pick(shortlists.sources[name]) for name in [*_REASONS][:3])
        rules = self.rules.take(pa.array(rule, mask=kinds != _RULES))
        cites_item = (kinds == _AFTER) | (kinds == _SIMILAR)
        cited = self.catalogue.items.take(np.where(kinds == _AFTER, after, similar)[cites_item])
        items = pa.ListArray.from_arrays(offsets_of(cites_item).astype(np.int32), cited)
        because = pc.coalesce(rules["antecedent"].combine_chunks(), items)
        openings = pa.array(list(_REASONS.values())).take(kinds)
        columns = [
            segments,
            offers.ranks,
            self.catalogue.items.take(offers.pick(shortlists.items)),
            because,
            rules["confidence"].combine_chunks(),
            rules["lift"].combine_chunks(),
            pc.binary_join_element_wise(openings, pc.binary_join(because, " and "), ""),
            self.take_up.of(shortlists, offers) if self.take_up else pa.nulls(size),
            np.full(size, self.period) if self.take_up else pa.nulls(size),
        ]
        return pa.record_batch(columns, names=OFFERS.names).cast(OFFERS)

    def _kinds_of_reason(self, shortlists: Shortlists, offers: Offers) -> Array:
        """For each offer, the place in `_REASONS` of the candidate that did most for it.

        A rule that did anything comes first, since it says most. An item that would suit
        anyone as well is a best-seller, whichever candidate found it.
        """
        parts = np.zeros((len(_REASONS), len(offers.rows)))
        for at, name in enumerate(_REASONS):
            if name in shortlists.signals:
                signal = offers.pick(shortlists.signals[name])
                parts[at] = signal * self.method.weights.get(name, 0)
                if name == self.method.first:
                    parts[at, signal > 0] = np.inf
        if self.method.first is None:
            parts[_RULES, parts[_RULES] > 0] = np.inf
        for name, kind, instead in ("after", _AFTER, _RECENT), ("similar", _SIMILAR, _BEST_SELLERS):
            is_general = offers.pick(shortlists.sources[name]) == NO_ITEM
            parts[instead, is_general] += parts[kind, is_general]
            parts[kind, is_general] = 0
        return np.where(parts.any(axis=0), parts.argmax(axis=0), _RECENT)
