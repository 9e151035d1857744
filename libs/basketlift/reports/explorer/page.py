"""Renders the explorer from what the driver already holds, with no work for Spark."""

from typing import Any

import numpy as np

from basketlift.baskets.kernel.rows import Array, Rows
from basketlift.reports.explorer.catalogue import Catalogue, listed_items
from basketlift.reports.explorer.packing import packed
from basketlift.reports.explorer.rule_sets import RuleSet
from basketlift.reports.explorer.selection import rules_for_page
from basketlift.reports.pages import render

# A rule takes some 55 bytes of the page.
_LEAST_ROOM, _ROOM_PER_ITEM, _MOST_ROOM = 100_000, 4, 250_000
_LIMITS = (
    *("require", "bar", "itemsets", "min_lift", "min_length", "max_length", "max_basket_size"),
    *("min_gap", "max_gap", "max_span", "max_step_size"),
)


def render_explorer(
    project: str,
    baskets: RuleSet | None = None,
    sequences: RuleSet | None = None,
    room: int | None = None,
) -> str:
    """`room` is for the rules of each kind. By default it grows with the number of items."""
    rule_sets = [rules for rules in (baskets, sequences) if rules]
    catalogue = Catalogue.of(rule_sets)
    data = {
        "items": catalogue.for_page(rule_sets),
        "baskets": baskets and {"kind": "baskets", **_for_page(baskets, catalogue, room)},
        "sequences": sequences and {"kind": "sequences", **_for_page(sequences, catalogue, room)},
    }
    return render("rules.html", project=project, data=packed(data))


def _for_page(rules: RuleSet, catalogue: Catalogue, room: int | None) -> dict[str, Any]:
    vocabulary, segments = rules.vocabulary, rules.vocabulary.segments
    numbers, listed = catalogue.numbers(rules), listed_items(rules)
    room = room or min(max(_ROOM_PER_ITEM * len(listed), _LEAST_ROOM), _MOST_ROOM)
    sides = rules.antecedents, Rows(rules.consequents, np.arange(len(rules.order) + 1))
    held = rules_for_page(sides, rules.order, numbers, room)
    segment_of = vocabulary.segment_of[rules.consequents]
    tallies = _tallies(rules) | {"item": numbers, "segment": vocabulary.segment_of}
    return {
        "table": rules.table,
        "total": len(rules.order),
        "least_count": int(rules.least_count),
        "least_confidence": rules.controls.min_confidence,
        "limits": _limits(rules),
        "entity": rules.entity,
        "later_from": rules.later_from and rules.later_from.isoformat(),
        "by": rules.by,
        "segments": {
            "names": segments.names.to_pylist(),
            "sizes": segments.baskets,
            "rules": np.bincount(segment_of, minlength=len(segments.names)),
        },
        "tallies": {name: values[listed] for name, values in tallies.items()},
        "unlisted": int(segments.items.sum()) - len(listed),
        "antecedent": _side(sides[0], held, numbers, rules.begins_step),
        "consequent": _side(sides[1], held, numbers),
        "measures": rules.measures(held) | ({"segment": segment_of[held]} if rules.by else {}),
    }


def _limits(rules: RuleSet) -> dict[str, str]:
    """The other settings that keep rules from being found, which may explain a missing one."""
    return {
        name: ", ".join(value) if type(value) is tuple else str(value)
        for name, value in rules.controls
        if name.startswith(_LIMITS) and value != type(rules.controls).model_fields[name].default
    }


def _tallies(rules: RuleSet) -> dict[str, Array]:
    """For each item, its count and the rules that name it, whether or not the page holds them."""
    antecedents, consequents, size = rules.antecedents, rules.consequents, len(rules.vocabulary)
    repeated = consequents[:0]
    if rules.begins_step is not None:  # A sequence may have an item twice, which is one rule.
        antecedents = antecedents.renumbered(np.arange(size, dtype=np.int32))
        repeated = antecedents.items[antecedents.items == consequents.repeat(antecedents.lengths)]
    first, last, both = (
        np.bincount(items, minlength=size) for items in (antecedents.items, consequents, repeated)
    )
    named = {"antecedent": first, "consequent": last, "rules": first + last - both}
    return {"count": rules.vocabulary.counts} | named


def _side(
    side: Rows, held: Array, numbers: Array, begins_step: Array | None = None
) -> dict[str, Array]:
    items, offsets = side.take(held)
    columns = {"items": numbers[items], "offsets": offsets}
    if begins_step is not None:
        columns["begins_step"] = Rows(begins_step, side.offsets).take(held).items.astype(np.uint8)
    return columns
