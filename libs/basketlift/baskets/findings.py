"""The rules worth a person's attention."""

from itertools import combinations

import numpy as np
import pyarrow as pa

from basketlift.baskets.kernel.rows import Array
from basketlift.baskets.results import Finding
from basketlift.baskets.rules import SIGNIFICANT, Rules
from basketlift.baskets.vocabulary import Vocabulary


def _strongest_first(rules: Rules, vocabulary: Vocabulary) -> tuple[Array, int]:
    """An order that starts with the non-redundant, significant rules, and how many those are."""
    measures = rules.measures(vocabulary)
    sound = ~measures["redundant"] & (measures["q_value"] <= SIGNIFICANT)
    # The antecedent's checksum settles ties, which would else follow the order of the shards.
    items = rules.antecedents
    checksum = np.bincount(items.row_of_item, np.sqrt(items.items + 2.0), len(rules))
    order = np.lexsort((checksum, rules.consequents, -rules.strength(), ~sound))
    return order, int(sound.sum())


def sound_rules(rules: Rules, vocabulary: Vocabulary, limit: int) -> Rules:
    """Up to `limit` non-redundant, significant rules, the strongest first."""
    order, sound = _strongest_first(rules, vocabulary)
    return rules.take(order[: min(sound, limit)])


def strongest(
    rules: Rules, vocabulary: Vocabulary, dated: bool, limit: int
) -> tuple[list[Finding], int]:
    """The first `limit` rules, and the number of sound rules among all."""
    order, sound = _strongest_first(rules, vocabulary)
    listed = pa.table(rules.take(order[:limit]).to_arrow(vocabulary, dated)).to_pylist()
    told: set[tuple[str, ...]] = set()
    for rule in listed:
        items = sorted([*rule["antecedent"], rule["consequent"]])
        pairs = {(rule["segment"], *pair) for pair in combinations(items, 2)}
        rule["variant"] = not told.isdisjoint(pairs)
        if not rule["variant"]:
            told |= pairs
    return list(map(Finding.model_validate, listed)), sound
