"""The ways to choose offers. Each names its best items for a recipient, and scores any item."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack, vstack

from basketlift.baskets.kernel.matching import Matcher, matcher_for, matches
from basketlift.baskets.kernel.rows import Array, Rows, grouped, offsets_of
from basketlift.baskets.offers import links
from basketlift.baskets.offers.kernel import NO_ITEM, best_columns, entries_at, first_unowned
from basketlift.baskets.offers.purchases import Catalogue, Histories, faded

RULES = pa.schema(
    {
        "segment": pa.string(),
        "antecedent": pa.list_(pa.string()),
        "consequent": pa.string(),
        **dict.fromkeys(("confidence", "lift", "least_confidence"), pa.float64()),
    }
)
_PRIOR_RECIPIENTS = 20

Scorer = Callable[[Array], tuple[Array, Array]]
"""From items for each recipient to their scores, and the item or rule behind each, if any."""


class Candidate(Protocol):
    def propose(self, histories: Histories, count: int) -> tuple[Array, Scorer]:
        """Each recipient's best items among those that it lacks, and a way to score others."""


@dataclass(frozen=True)
class Popular:
    rates: Array
    order: Array

    @classmethod
    def of(cls, rates: Array, allowed: Array) -> "Popular":
        order = np.argsort(-rates, kind="stable")
        return cls(rates, order[allowed[order]])

    def propose(self, histories: Histories, count: int) -> tuple[Array, Scorer]:
        return first_unowned(self.order, histories.owned, count), self._score

    def _score(self, items: Array) -> tuple[Array, Array]:
        return self.rates[items], np.full(items.shape, NO_ITEM)


@dataclass(frozen=True)
class Linked:
    evidence: Callable[[Histories], csr_array]
    """Recipients by whatever the rows of `weights` stand for."""
    weights: csr_array
    allowed: Array
    strongest: bool = False
    usual: Array | None = None
    """Each item's score for the average recipient. One that is no higher has no cause to name."""

    def propose(self, histories: Histories, count: int) -> tuple[Array, Scorer]:
        evidence, weights = self.evidence(histories), self.weights
        best, _ = best_columns(
            evidence, weights, histories.owned, self.allowed, count, self.strongest
        )
        return best, partial(self._score, evidence)

    def _score(self, evidence: csr_array, items: Array) -> tuple[Array, Array]:
        scores, sources = entries_at(evidence, self.weights, items, self.strongest)
        if self.usual is not None:
            sources[scores <= self.usual[items]] = NO_ITEM
        return scores, sources


@dataclass(frozen=True)
class Similar:
    """Links from each owned item, and in a last row the intercepts, which count for everyone."""

    weights: csr_array
    intercepts: Array
    allowed: Array

    @classmethod
    def of(cls, weights: csr_array, intercepts: Array, allowed: Array) -> "Similar":
        return cls(vstack([weights, csr_array(intercepts[None])], "csr"), intercepts, allowed)

    def propose(self, histories: Histories, count: int) -> tuple[Array, Scorer]:
        owned = histories.owned
        evidence = hstack([owned, csr_array(np.ones((len(histories), 1), np.float32))], "csr")
        best, _ = best_columns(evidence, self.weights, owned, self.allowed, count)
        return best, partial(self._score, owned)

    def _score(self, owned: csr_array, items: Array) -> tuple[Array, Array]:
        personal, sources = entries_at(owned, self.weights, items)
        general = self.intercepts[items]
        return personal + general, np.where(personal > general / 2, sources, NO_ITEM)


def fit_candidates(
    histories: Histories, catalogue: Catalogue, rules: pa.Table, allowed: Array
) -> dict[str, Candidate]:
    buyers = histories.buyers()
    new_buyers = histories.buyers(faded(histories.first_ages, histories.period / 4))
    lacking = len(histories) - buyers + _PRIOR_RECIPIENTS
    after = links.bought_after(histories, catalogue)
    usual_after = _recent_items(histories).mean(axis=0) @ after
    candidates: dict[str, Candidate] = {
        "best_sellers": Popular.of(buyers / len(histories), allowed),
        "recent": Popular.of(new_buyers / lacking, allowed),
        "similar": Similar.of(*links.bought_with(histories, catalogue), allowed),
        "after": Linked(_recent_items, after, allowed, usual=usual_after),
        "rules": _by_rules(rules, catalogue, allowed),
    }
    if len(catalogue.segments) > 1:
        members = partial(links.segment_members, segments=len(catalogue.segments))
        local = links.bought_in_segment(histories, catalogue)
        candidates["segment"] = Linked(members, local, allowed)
    return candidates


def _recent_items(histories: Histories) -> csr_array:
    """Each recipient's weights add up to 1."""
    recent = histories.weighted(histories.recency)
    recent.data /= np.repeat(recent.sum(axis=1), np.diff(recent.indptr))
    return recent


def _by_rules(rules: pa.Table, catalogue: Catalogue, allowed: Array) -> Linked:
    """An item scores the lower bound of the confidence of the surest rule that leads to it."""
    items, antecedents = len(catalogue), rules["antecedent"].combine_chunks()
    # A rule's segment is one more item of its antecedent. Nobody holds the number `unknown`.
    unknown = items + len(catalogue.segments)
    held = pc.index_in(antecedents.flatten(), catalogue.items).fill_null(unknown)
    segments = pc.add(pc.index_in(rules["segment"], catalogue.segments), items).fill_null(unknown)
    numbers = np.arange(len(rules))
    owners = np.concatenate([antecedents.value_parent_indices(), numbers])
    conditions = grouped(owners, np.concatenate([held, segments]), len(rules))

    consequents = np.asarray(pc.index_in(rules["consequent"], catalogue.items).fill_null(NO_ITEM))
    known = consequents != NO_ITEM
    entries = rules["least_confidence"].to_numpy()[known], (numbers[known], consequents[known])
    weights = csr_array(entries, shape=(len(rules), items), dtype=np.float32)
    evidence = partial(_rules_held, matcher_for(conditions, unknown + 1), len(catalogue.segments))
    return Linked(evidence, weights, allowed, strongest=True)


def _rules_held(matcher: Matcher, segments: int, histories: Histories) -> csr_array:
    held = hstack([histories.owned, links.segment_members(histories, segments)], format="csr")
    rows = Rows(held.indices.astype(np.int32), held.indptr.astype(np.int64))
    holder, rule = map(np.concatenate, zip(*matches(rows, matcher), strict=True))
    offsets = offsets_of(np.bincount(holder, minlength=len(histories)))
    shape = len(histories), matcher.itemsets.size
    return csr_array((np.ones(len(rule), np.float32), rule, offsets), shape=shape)
