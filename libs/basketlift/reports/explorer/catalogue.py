"""The items of the page: one list of names for both miners and all segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.baskets.kernel.rows import Array
from basketlift.reports.explorer.rule_sets import RuleSet

COMMONEST_ITEMS = 100_000


@dataclass(frozen=True)
class Catalogue:
    names: pa.Array
    """In alphabetical order."""
    levels: list[str]

    @classmethod
    def of(cls, rule_sets: Sequence[RuleSet]) -> "Catalogue":
        levels = list(dict.fromkeys(level for rules in rule_sets for level in rules.levels))
        listed = [_names(rules, levels).take(listed_items(rules)) for rules in rule_sets]
        names = pc.unique(pa.chunked_array(listed, pa.string()))
        return cls(names.take(pc.sort_indices(pc.utf8_lower(names))), levels)

    def numbers(self, rules: RuleSet) -> Array:
        """The number on the page of each item of the miner's vocabulary, or -1."""
        return np.array(pc.index_in(_names(rules, self.levels), self.names).fill_null(-1))

    def for_page(self, rule_sets: Sequence[RuleSet]) -> dict[str, Any]:
        level_of = np.zeros(len(self.names), np.int64)
        for at, level in enumerate(self.levels):
            level_of[np.asarray(pc.starts_with(self.names, f"{level}="), bool)] = at
        family = np.empty((2, 0), np.int64)
        for rules in rule_sets:
            if rules.parents is not None:
                pairs = self.numbers(rules)[[rules.parents.row_of_item, rules.parents.items]]
                family = np.unique(pairs[:, (pairs >= 0).all(axis=0)], axis=1)
        return {
            "names": self.names.to_pylist(),
            "levels": self.levels,
            "level": level_of,
            "child": family[0],
            "parent": family[1],
        }


def listed_items(rules: RuleSet) -> Array:
    """All items that are in a rule, and the commonest others, of which the page can say so."""
    is_listed = np.zeros(len(rules.vocabulary), bool)
    is_listed[np.argsort(rules.vocabulary.counts, kind="stable")[-COMMONEST_ITEMS:]] = True
    is_listed[rules.antecedents.items] = is_listed[rules.consequents] = True
    return np.flatnonzero(is_listed)


def _names(rules: RuleSet, levels: Sequence[str]) -> pa.Array:
    """Where the miners read different columns, product 7 must not pass for category 7."""
    names = rules.vocabulary.names.cast(pa.string())
    if len(rules.levels) == 1 < len(levels):
        return pc.binary_join_element_wise(rules.levels[0], names, "=")
    return names
