"""Rules from frequent sequences, and their measures. docs/methods.md has the formulas."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.special import betainc

from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.baskets.rules import SIGNIFICANT
from basketlift.baskets.sequences.items import Items
from basketlift.baskets.sequences.kernel.steps import DAY, Order
from basketlift.baskets.sequences.kernel.tree import Tree
from basketlift.metrics.intervals import Z_AMONG_MANY, wilson_lower

TOLERANCE = 1.1
"""The lift that a rule must clearly pass, since windows of one cell are only roughly alike."""


@dataclass(frozen=True)
class SequenceRules:
    """Antecedents are rows of codes, and consequents the numbers of items."""

    antecedents: Rows
    consequents: Array
    measures: dict[str, Array]

    def __len__(self) -> int:
        return len(self.consequents)

    def take(self, chosen: Array) -> "SequenceRules":
        measures = {name: values[chosen] for name, values in self.measures.items()}
        return SequenceRules(self.antecedents.take(chosen), self.consequents[chosen], measures)

    def to_arrow(self, items: Items) -> pa.RecordBatch:
        """One row per rule: `antecedent` (a list of steps), `consequent` and the measures."""
        sides = {
            "antecedent": items.decode(self.antecedents),
            "consequent": items.names.take(self.consequents),
        }
        measures = {name: pa.array(each, from_pandas=True) for name, each in self.measures.items()}
        return pa.record_batch(sides | measures)

    @property
    def is_sound(self) -> Array:
        return (self.measures["q_value"] <= SIGNIFICANT) & ~self.measures["redundant"]

    def strongest_first(self) -> Array:
        """Sound rules lead, and among them those that tell of more than buying an item again."""
        measures, codes = self.measures, self.antecedents
        # The antecedent's checksum settles ties, which would else follow the order of the shards.
        place = np.arange(len(codes.items)) - codes.offsets[codes.row_of_item]
        checksum = np.bincount(
            codes.row_of_item, np.sqrt(codes.items + 2.0) / (place + 1), len(self)
        )
        strength = -np.nan_to_num(measures["adjusted_lift_lower"]).astype(np.float32)
        keys = checksum, self.consequents, codes.lengths, strength, measures["repeat"]
        return np.lexsort((*keys, ~self.is_sound))


def derive_rules(tree: Tree, items: Items, order: Order, min_confidence: float) -> SequenceRules:
    """From a measured tree. A sequence whose last step is one item makes a rule that ends so."""
    nodes = tree.nodes.take(tree.rules)
    antecedents, consequents = tree.codes(nodes["parent"]), nodes["code"] >> 1
    count, holders = nodes["count"].astype(np.int64), tree.nodes["count"][nodes["parent"]]
    confidence, followed = count / holders, nodes["followed"] / holders
    expected = nodes["expected"].astype(np.float64) / holders
    divisor = np.where(expected > 0, expected, np.nan)
    adjusted_lift = followed / divisor
    trials = holders.astype(np.float64)
    is_repeated = antecedents.items >> 1 == consequents[antecedents.row_of_item]
    rivals = _rivals(antecedents, consequents, np.nan_to_num(adjusted_lift))
    measures = {
        "count": count,
        "support": count / items.entities,
        "confidence": confidence,
        "lift": confidence * items.entities / items.counts[consequents],
        **_delays(nodes["delay"], order),
        "followed": followed,
        "expected": expected,
        "adjusted_lift": adjusted_lift,
        "adjusted_lift_lower": wilson_lower(followed, trials) / divisor,
        "q_value": _q_values(nodes, trials, expected, items.distinct),
        "redundant": wilson_lower(followed, trials, Z_AMONG_MANY) / divisor <= rivals,
        "repeat": antecedents.keep(is_repeated).lengths > 0,
    }
    rules = SequenceRules(antecedents, consequents, measures)
    return rules.take(np.flatnonzero(confidence >= min_confidence))


def _delays(delays: Array, order: Order) -> dict[str, Array]:
    days = delays / DAY if order.kind == "time" else np.full(len(delays), np.nan)
    return {"median_days": days} | ({"median_delay": delays} if order.kind == "number" else {})


def _rivals(antecedents: Rows, consequents: Array, lifts: Array) -> Array:
    """For a longer rule, the best lift that one of its items has alone. For any other, -1."""
    is_pair, rule = antecedents.lengths == 1, antecedents.row_of_item
    keys = consequents[rule].astype(np.int64) << 32 | antecedents.items >> 1
    pairs, first = np.unique(keys[is_pair[rule]], return_index=True)
    at = np.searchsorted(pairs, keys)
    is_known = (np.append(pairs, -1)[at] == keys) & ~is_pair[rule]
    alone = np.where(is_known, np.append(lifts[is_pair][first], 0)[at], -1)
    return np.maximum.reduceat(alone, antecedents.offsets[:-1])


def _q_values(nodes: Array, holders: Array, expected: Array, items: int) -> Array:
    """The binomial tail, times the hypotheses of the rule's length, layered as for baskets.

    Holders differ in their chances, which makes their sum's tail thinner than the binomial's.
    """
    followed, length = nodes["followed"], nodes["length"]
    chance = np.minimum(TOLERANCE * expected, 1)
    at = np.flatnonzero(followed >= chance * holders + 1)
    tail = betainc(followed[at], holders[at] - followed[at] + 1, chance[at])
    log_hypotheses = length[at] * math.log(max(items, 1)) + (2 * length[at] - 3) * math.log(2)
    q = np.ones(len(nodes))
    with np.errstate(divide="ignore"):
        q[at] = np.exp(np.minimum(np.log(tail) + log_hypotheses, 0))
    return q
