"""Which rules the explorer holds, against lists made by hand."""

from collections import defaultdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from basketlift.baskets.kernel.rows import rows_of
from basketlift.reports.explorer.selection import rules_for_page

# Twelve items: as many names, or four in each of three segments.
NAMES = st.sampled_from([12, 4]).map(lambda names: np.arange(12, dtype=np.int32) % names)
SIDE = st.lists(st.integers(0, 11), min_size=1, max_size=3)
RULES = st.lists(st.tuples(SIDE, SIDE), min_size=1, max_size=40)


def lists_of(rules, order, key):
    lists = defaultdict(list)
    for rule in order:
        for side, items in enumerate(rules[rule]):
            for name in {key(item) for item in items}:
                lists[side, name].append(rule)
    return lists.values()


@given(RULES, NAMES, st.integers(1, 45), st.randoms())
def test_every_name_keeps_its_best_rule_and_the_lists_fill_evenly(rules, name_of, room, random):
    order = random.sample(range(len(rules)), len(rules))
    sides = [rows_of(side) for side in zip(*rules, strict=True)]
    held = rules_for_page(sides, np.array(order), name_of, room).tolist()

    best = {own[0] for own in lists_of(rules, order, name_of.__getitem__)}
    assert best <= set(held)
    assert held == [rule for rule in order if rule in held]
    assert len(held) == min(len(rules), max(room, len(best)))
    lists = lists_of(rules, order, int)
    for depth in range(1, 41):
        heads = best | {rule for own in lists for rule in own[:depth]}
        assert len(heads) > room or heads <= set(held)
