"""The sequence rules worth a person's attention."""

import numpy as np

from basketlift.baskets.sequences.mining import Found
from basketlift.baskets.sequences.results import SequenceFinding


def strongest(found: Found, limit: int) -> list[SequenceFinding]:
    """Sound rules, the strongest first, of which no two tell the same story.

    Two rules do so if they lead to the same item, or if each leads to an item of the other.
    """
    rules, chosen = found.rules, list[int]()
    order = rules.strongest_first()[: rules.is_sound.sum()]
    told: dict[int, list[int]] = {}
    for rule, consequent in zip(order.tolist(), rules.consequents[order].tolist(), strict=True):
        if len(chosen) == limit:
            break
        if consequent in told:
            continue
        items = (rules.antecedents.between(rule, rule + 1).items >> 1).tolist()
        if not any(consequent in told.get(item, ()) for item in items):
            told[consequent] = items
            chosen.append(rule)
    rows = rules.take(np.array(chosen, np.int64)).to_arrow(found.items).to_pylist()
    return list(map(SequenceFinding.model_validate, rows))
