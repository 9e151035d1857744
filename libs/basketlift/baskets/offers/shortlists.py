"""The items that any candidate proposes to a recipient, with what every candidate makes of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from basketlift.baskets.kernel.rows import Array
from basketlift.baskets.offers import demand
from basketlift.baskets.offers.candidates import Candidate, fit_candidates
from basketlift.baskets.offers.kernel import NO_ITEM
from basketlift.baskets.offers.purchases import Catalogue, Histories, Purchases

SPARE_ITEMS = 20
"""Each candidate proposes so many more items than are offered."""
_RECIPIENTS_AT_ONCE = 512
# Scores below these tell nothing, as shares of the chance that a recipient has a typical item.
_FLOORS = {"similar": 0.1, "rules": 0.5, "segment": 0.05}
_FLOOR = 0.01


@dataclass(frozen=True)
class Shortlists:
    """All but `activity` are recipients by places, and a place may hold `NO_ITEM`."""

    items: Array
    signals: dict[str, Array]
    """On a logarithmic scale. A candidate's is 0 where it has no case for the item."""
    sources: dict[str, Array]
    """For each candidate, the item or rule that adds most to its score."""
    activity: Array

    @classmethod
    def joined(cls, parts: list["Shortlists"]) -> "Shortlists":
        """Without the sources, which a backtest has no use for."""
        signals = {
            name: np.concatenate([part.signals[name] for part in parts])
            for name in parts[0].signals
        }
        items = np.concatenate([part.items for part in parts])
        return cls(items, signals, {}, np.concatenate([part.activity for part in parts]))


@dataclass(frozen=True)
class Shortlister:
    """All that is learned from the purchases before one day."""

    candidates: dict[str, Candidate]
    trends: dict[str, Array]
    """Signals that are the same for every recipient."""
    typical_share: float
    withdrawn: int
    """The items that would be on offer if they were still sold."""

    @classmethod
    def fit(
        cls, past: Purchases, histories: Histories, catalogue: Catalogue, rules: pa.Table
    ) -> "Shortlister":
        timing = len(catalogue), histories.day, histories.period
        buyers, is_sold = histories.buyers(), demand.on_sale(past, *timing)
        candidates = fit_candidates(histories, catalogue, rules, catalogue.may_offer & is_sold)
        trend = demand.trend(past, *timing)
        # A fall tends to last, where a rise is often one holiday's.
        trends = {"falling": np.minimum(trend, 0), "rising": np.maximum(trend, 0)}
        trends["season"] = demand.season(past, *timing)
        typical_share = np.average(buyers / len(histories), weights=buyers)
        withdrawn = catalogue.may_offer & ~is_sold & (buyers > 0)
        return cls(candidates, trends, float(typical_share), int(withdrawn.sum()))

    @property
    def signal_names(self) -> list[str]:
        return [*self.trends, *self.candidates]

    def shortlists(self, histories: Histories, count: int) -> Iterator[Shortlists]:
        """For some recipients at a time, in their order."""
        for start in range(0, len(histories), _RECIPIENTS_AT_ONCE):
            yield self._shortlists(histories.between(start, start + _RECIPIENTS_AT_ONCE), count)

    def _shortlists(self, histories: Histories, count: int) -> Shortlists:
        proposals = {
            name: candidate.propose(histories, count + SPARE_ITEMS)
            for name, candidate in self.candidates.items()
        }
        items = np.sort(np.hstack([best for best, _ in proposals.values()]))
        items[np.diff(items, prepend=NO_ITEM) == 0] = NO_ITEM
        signals = {name: trend[items].astype(np.float32) for name, trend in self.trends.items()}
        sources = {}
        for name, (_, score) in proposals.items():
            scores, sources[name] = score(items)
            floor = self.typical_share * _FLOORS.get(name, _FLOOR)
            signals[name] = np.log1p(np.maximum(scores, 0) / floor, dtype=np.float32)
        return Shortlists(items, signals, sources, histories.activity)
