"""The rules worth a person's attention."""

from itertools import combinations, pairwise, product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.baskets.results import Finding
from basketlift.baskets.rules import SIGNIFICANT, Rules
from basketlift.baskets.vocabulary import Vocabulary


def strongest_first(rules: Rules, vocabulary: Vocabulary) -> tuple[Array, int]:
    """An order that starts with the non-redundant, significant rules, and how many those are."""
    measures = rules.measures(vocabulary)
    sound = ~measures["redundant"] & (measures["q_value"] <= SIGNIFICANT)
    # The antecedent's checksum settles ties, which would else follow the order of the shards.
    items = rules.antecedents
    checksum = np.bincount(items.row_of_item, np.sqrt(items.items + 2.0), len(rules))
    # Among the rest, a true rule with an idle item added would else come before all others.
    strength = rules.least_confidence() / np.where(sound, rules.by_chance, rules.to_beat())
    order = np.lexsort((checksum, rules.consequents, -strength, ~sound))
    return order, int(sound.sum())


def sound_rules(rules: Rules, vocabulary: Vocabulary, limit: int) -> Rules:
    """Up to `limit` non-redundant, significant rules, the strongest first."""
    order, sound = strongest_first(rules, vocabulary)
    return rules.take(order[: min(sound, limit)])


def strongest(
    rules: Rules, vocabulary: Vocabulary, dated: bool, limit: int, parents: Rows | None = None
) -> tuple[list[Finding], int]:
    """The first `limit` rules, and the number of sound rules among all."""
    order, sound = strongest_first(rules, vocabulary)
    return as_findings(rules.take(order[:limit]), vocabulary, dated, parents), sound


def as_findings(
    ranked: Rules, vocabulary: Vocabulary, dated: bool, parents: Rows | None
) -> list[Finding]:
    variants = _variants(ranked, vocabulary, parents)
    columns = ranked.to_arrow(vocabulary, dated) | {"variant": variants}
    return list(map(Finding.model_validate, pa.table(columns).to_pylist()))


def _variants(rules: Rules, vocabulary: Vocabulary, parents: Rows | None) -> list[bool]:
    """Whether each repeats two items, or their `parents`, of an earlier rule that is no longer.

    An item is the same in every segment.
    """
    name_of = np.asarray(pc.dictionary_encode(vocabulary.names).indices).tolist()

    def with_parents(item: int) -> list[int]:
        above = parents.between(item, item + 1).items.tolist() if parents else []
        return [name_of[each] for each in (item, *above)]

    shortest: dict[frozenset[int], int] = {}
    antecedents, spans = rules.antecedents.items.tolist(), pairwise(rules.antecedents.offsets)
    variants = []
    for consequent, (start, stop) in zip(rules.consequents.tolist(), spans, strict=True):
        items = [*antecedents[start:stop], consequent]
        pairs = list(combinations(items, 2))
        names = (frozenset((name_of[one], name_of[other])) for one, other in pairs)
        is_told = any(shortest.get(pair, np.inf) <= len(items) for pair in names)
        variants.append(is_told)
        for pair in () if is_told else pairs:
            for told in map(frozenset, product(*map(with_parents, pair))):
                shortest[told] = min(len(items), shortest.get(told, len(items)))
    return variants
