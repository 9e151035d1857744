"""Rules and their measures, from frequent itemsets. docs/methods.md has the formulas."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from basketlift.baskets.kernel.fisher import q_values
from basketlift.baskets.kernel.lattice import Lattice
from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.baskets.vocabulary import Vocabulary
from basketlift.errors import DataRefused
from basketlift.metrics.intervals import wilson_lower
from basketlift.project.baskets import Controls

SIGNIFICANT = 0.05
# What sizes explain is known only to within a few per cent, and among millions of baskets so
# small an error would be significant.
MARGIN = 1.1
_MAY_BE_UNDEFINED = ("conviction", "earlier_lift", "later_lift")


@dataclass(frozen=True)
class Rules:
    """Arrays with a value for each rule. Items are numbers, and counts are `WEIGHT`s."""

    antecedents: Rows
    consequents: Array
    joint: Array
    antecedent_weights: Array
    consequent_weights: Array
    rivals: Array
    """The best confidence of a more general rule, or -1."""
    rival_lifts: Array
    """The best adjusted lift of a more general rule, or -1."""
    by_chance: Array
    """The confidence that the sizes of the antecedent's baskets would give."""

    def __len__(self) -> int:
        return len(self.consequents)

    def take(self, chosen: Array) -> "Rules":
        arrays = [value[chosen] for name, value in vars(self).items() if name != "antecedents"]
        return Rules(self.antecedents.take(chosen), *arrays)

    def between(self, start: int, stop: int) -> "Rules":
        arrays = [value[start:stop] for name, value in vars(self).items() if name != "antecedents"]
        return Rules(self.antecedents.between(start, stop), *arrays)

    def measures(self, vocabulary: Vocabulary) -> dict[str, Array]:
        segments, segment = vocabulary.segments, vocabulary.segment_of[self.consequents]
        baskets = segments.baskets[segment]
        joint, antecedent, consequent = self._counts("count")
        confidence, base = joint / antecedent, consequent / baskets
        with np.errstate(divide="ignore", invalid="ignore"):
            conviction = np.where(confidence < 1, (1 - base) / (1 - confidence), np.nan)
        lengths, items = self.antecedents.lengths, segments.items[segment]
        # Among so many baskets, the consequent's would be the share that the rule has to beat.
        peers = np.minimum(baskets, np.floor(consequent / self.to_beat()))
        return {
            "count": joint.astype(np.int64),
            "support": joint / baskets,
            "confidence": confidence,
            "lift": joint * baskets / (antecedent * consequent),
            "adjusted_lift": confidence / self.by_chance,
            "lift_lower": wilson_lower(confidence, antecedent) / base,
            "leverage": (joint - antecedent * base) / baskets,
            "conviction": conviction,
            "reverse_confidence": joint / consequent,
            "redundant": self.rivals >= confidence,
            "q_value": q_values(joint, antecedent, consequent, peers, lengths, items),
        }

    def least_confidence(self) -> Array:
        joint, antecedent, _ = self._counts("count")
        return wilson_lower(joint / antecedent, antecedent)

    def to_beat(self) -> Array:
        """The highest confidence that basket sizes or a more general rule would explain."""
        return np.maximum(MARGIN * self.by_chance * np.maximum(self.rival_lifts, 1), self.rivals)

    def over_time(self, vocabulary: Vocabulary) -> dict[str, Array]:
        """Lift before and in the later period, and whether it clearly beats chance there."""
        segments, segment = vocabulary.segments, vocabulary.segment_of[self.consequents]
        late = np.array([*self._counts("later"), segments.later_baskets[segment]])
        early = np.array([*self._counts("count"), segments.baskets[segment]]) - late
        base = self.consequent_weights["count"] / segments.baskets[segment]
        lift_by_chance = np.maximum(self.by_chance / base, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            holds = wilson_lower(late[0] / late[1], late[1]) > lift_by_chance * late[2] / late[3]
            return {
                "earlier_lift": early[0] * early[3] / (early[1] * early[2]),
                "later_lift": late[0] * late[3] / (late[1] * late[2]),
                "holds_later": np.ma.masked_where(late[1] == 0, holds),
            }

    def to_arrow(self, vocabulary: Vocabulary, dated: bool) -> dict[str, pa.Array]:
        values = self.measures(vocabulary) | (self.over_time(vocabulary) if dated else {})
        return {
            "segment": vocabulary.segments.names.take(vocabulary.segment_of[self.consequents]),
            "antecedent": vocabulary.decode(self.antecedents),
            "consequent": vocabulary.names.take(self.consequents),
        } | {name: pa.array(v, from_pandas=name in _MAY_BE_UNDEFINED) for name, v in values.items()}

    def _counts(self, field: str) -> list[Array]:
        weights = (self.joint, self.antecedent_weights, self.consequent_weights)
        return [weight[field].astype(np.float64) for weight in weights]


def derive_rules(
    lattice: Lattice, wanted: Array, vocabulary: Vocabulary, controls: Controls
) -> Rules:
    """The rules of the `wanted` itemsets that meet the controls."""
    rows, weights = lattice.rows, lattice.weights
    singles = np.flatnonzero(rows.lengths == 1)
    single_of = np.zeros(len(vocabulary), np.int64)
    single_of[rows.items[rows.offsets[singles]]] = singles

    counts = weights["count"].astype(np.float64)
    joint = np.repeat(np.where(wanted & (rows.lengths > 1), counts, np.nan), rows.lengths)
    at = np.flatnonzero(joint / counts[lattice.antecedents] >= controls.min_confidence)
    joint, consequent, antecedent = joint[at], rows.items[at], lattice.antecedents[at]
    kept = ~vocabulary.marked(controls.bar_consequent)[consequent]
    if controls.min_lift:
        baskets = vocabulary.segments.baskets[vocabulary.segment_of[consequent]]
        expected = counts[antecedent] * vocabulary.counts[consequent]
        kept &= joint * baskets / expected >= controls.min_lift
    if controls.require_antecedent:
        kept &= rows.holds_any(vocabulary.marked(controls.require_antecedent))[antecedent]
    if controls.bar_antecedent:
        kept &= ~rows.holds_any(vocabulary.marked(controls.bar_antecedent))[antecedent]
    if controls.require_consequent:
        kept &= vocabulary.marked(controls.require_consequent)[consequent]
    if kept.sum() > controls.max_rules:
        least = int(np.partition(joint[kept], -controls.max_rules - 1)[-controls.max_rules - 1]) + 1
        raise DataRefused(
            f"There would be {kept.sum():,} rules, more than {controls.max_rules:,} (`max_rules`).",
            f"Set `min_count: {least}`, or raise `min_confidence` or `min_lift`.",
        )
    at, consequent, antecedent = at[kept], consequent[kept], antecedent[kept]
    itemset = rows.row_of_item[at]
    # Indexing copies records field by field, which takes several times longer than `take`.
    return Rules(
        rows.take(antecedent),
        consequent,
        weights.take(itemset),
        weights.take(antecedent),
        weights.take(single_of[consequent]),
        lattice.rivals[at],
        lattice.rival_lifts[at],
        np.minimum(lattice.expected[itemset] / lattice.expected[antecedent], 1),
    )
