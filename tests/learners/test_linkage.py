from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from learners.made import examples, fitted

from basketlift.learners.linkage import Pair, merged_groups

PAIRS = list(combinations("abcdef", 2))


def test_a_chain_does_not_tie_its_ends_together():
    pairs = [Pair(0.85, "a", "b"), Pair(0.9, "c", "b"), Pair(0.7, "a", "c")]
    assert merged_groups(pairs, 0.8) == [["b", "c"]]
    assert merged_groups(pairs, 0.6) == [["a", "b", "c"]]
    assert merged_groups(pairs, 0.9) == []


@given(st.lists(st.sampled_from([0.5, 0.8, 0.85, 1.0]), min_size=15, max_size=15))
def test_every_two_levels_of_a_group_pass_in_whatever_order_pairs_come(confidences):
    sure = dict(zip(PAIRS, confidences, strict=True))
    groups = merged_groups([Pair(c, *both) for both, c in sure.items()], 0.8)
    assert all(sure[both] > 0.8 for group in groups for both in combinations(group, 2))
    alone = set("abcdef").difference(*groups)
    assert all(sure[both] <= 0.8 for both in combinations(sorted(alone), 2))
    turned = [Pair(c, other, one) for (one, other), c in reversed(sure.items())]
    assert merged_groups(turned, 0.8) == groups


def test_training_leaves_the_far_end_of_a_chain_apart():
    items = np.zeros((200, 4))
    items[:100, 1], items[10:110, 2], items[25:125, 3] = 1, 1, 1
    data = examples([0, 1] * 100, reduction={"merge": 0.8}, items=items)
    titles = [feature.title for feature in fitted(data, "tree").preparer.features]
    assert titles == ["item 1 and 1 like it: count", "item 3: count"]
