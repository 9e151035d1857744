"""The search and its controls against brute force, with the shuffle done by hand."""

import sys
from collections import Counter, defaultdict
from itertools import combinations, product

import numpy as np
import pyarrow as pa
import pytest
from baskets import brute_force
from baskets.brute_force import ITEMS, baskets_strategy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import fisher_exact
from servers import ROOT, environment, finished

from basketlift.baskets.blocks import HeldBlocks, block_of
from basketlift.baskets.findings import strongest
from basketlift.baskets.kernel.fisher import q_values
from basketlift.baskets.mining import Found, halved
from basketlift.baskets.search import Search
from basketlift.baskets.vocabulary import vocabulary_of
from basketlift.engine import payloads
from basketlift.project.baskets import Controls

# One process compiles the kernel, before several Spark workers would each do so.
pytestmark = [pytest.mark.early, pytest.mark.xdist_group("kernel")]


def search(baskets, shards=1, later=(), **given):
    """A negative number of `shards` stands for so many of the driver's threads."""
    controls = Controls(**given)
    lines = [(at, item) for at, basket in enumerate(baskets) for item in basket]
    batch = pa.record_batch(
        {"key": [at for at, _ in lines], "item": pa.array([item for _, item in lines], pa.string())}
    )
    batch = batch.append_column("later", pa.array([at in later for at, _ in lines], pa.bool_()))
    counts = {**Counter(item for _, item in lines), None: len(baskets)}
    counts |= {item: 0 for item in ITEMS if item not in counts}
    counts_by_item = [
        {"segment": "", "item": item, "count": n, "later": 0} for item, n in counts.items()
    ]
    search = Search(
        vocabulary_of(pa.Table.from_pylist(counts_by_item), controls), controls, shards=shards
    )
    parts = []
    if len(search.vocabulary) and shards < 0:
        parts = search.in_threads(HeldBlocks([block_of(pa.table(batch))], -shards))
    elif len(search.vocabulary):
        plan, shuffled = search.plan(1), defaultdict(list)
        for row in search.route([payloads.wrap(block_of(pa.table(batch)))], plan):
            shuffled[row["shard"][0].as_py()].append(row)
        parts = [p for own in shuffled.values() for p in payloads.unwrap(search.mine(own, plan))]
    return Found(None, search, search.combine(parts))


def any_shards(most):
    return st.integers(-3, most).filter(bool)


def itemsets_of(found):
    """As Spark puts them together."""
    controls, vocabulary = found.search.controls, found.search.vocabulary
    families = found.itemsets.within(controls.min_length, found.search.longest)
    listed = [
        ((*head, *tail), row["count"])
        for row in halved(vocabulary, families).to_pylist()
        for head, tail in product(row["heads"], row["tails"])
    ]
    assert len(listed) == len(dict(listed)) == found.itemset_count
    return dict(listed)


def rules_of(found):
    listed = pa.table(found.rules.to_arrow(found.search.vocabulary, False)).to_pylist()
    return {(tuple(rule["antecedent"]), rule["consequent"]): rule for rule in listed}


@given(baskets_strategy, st.integers(1, 4), st.none() | st.integers(1, 5), any_shards(12))
@settings(max_examples=300)
def test_itemsets_equal_brute_force_for_any_number_of_shards(baskets, least, longest, shards):
    found = search(baskets, shards, min_count=least, max_length=longest)
    assert itemsets_of(found) == brute_force.itemsets(baskets, least, longest)


@pytest.mark.parametrize("shards", [-2, 5])
@pytest.mark.parametrize("require", [[], ["item1", "item6"]])
@pytest.mark.parametrize(("count", "items", "copies"), [(3000, 9, 1), (400, 150, 1), (60, 9, 70)])
def test_dense_sparse_and_repeated_baskets_equal_brute_force(count, items, copies, require, shards):
    """These reach bit sets of many words, lists below lists, and rows of much weight."""
    baskets = brute_force.random_baskets(count, count, items) * copies
    baskets += [{f"item{n}" for n in range(9) if n != odd} | {"rare"} for odd in range(9)]
    later = range(0, len(baskets), 3)
    found = search(baskets, shards, later, min_count=2, max_length=4, require=require)
    counts = brute_force.itemsets(baskets, 2, 4)
    later_counts = brute_force.itemsets(baskets[::3], 1, 4)
    rows, weights = found.itemsets.expand(1, 4)
    names = map(tuple, found.search.vocabulary.decode(rows).to_pylist())
    assert dict(zip(names, weights[["count", "later"]].tolist(), strict=True)) == {
        items: (count, later_counts.get(items, 0))
        for items, count in counts.items()
        if not require or set(items) & set(require)
    }


def test_a_few_large_baskets_within_wide_bit_sets_equal_brute_force():
    small = [{"a", *pair} for pair in combinations("bcdefghijk", 2)] * 60
    baskets = (
        small
        + [set("abcdefghijk") - {odd} for odd in "bcdefgh"]
        + [{*"bcdefghijk"} - {o} for o in "ijk"]
    )
    baskets += [{item} for item in "bcdefghijk"] * 3000
    found = search(baskets, later=range(0, len(baskets), 2), min_count=2)
    assert itemsets_of(found) == brute_force.itemsets(baskets, 2)
    rows, weights = found.itemsets.expand(1, 11)
    names = map(tuple, found.search.vocabulary.decode(rows).to_pylist())
    later = brute_force.itemsets(baskets[::2])
    assert weights["later"].tolist() == [later.get(items, 0) for items in names]


some_items = st.lists(st.sampled_from(ITEMS), max_size=2)
any_controls = st.fixed_dictionaries(
    {"min_count": st.integers(1, 3), "min_confidence": st.sampled_from([0, 0.3, 0.5, 1])},
    optional={
        "min_length": st.integers(1, 3),
        "max_length": st.integers(3, 5),
        "min_lift": st.sampled_from([1, 1.5]),
        "itemsets": st.sampled_from(["closed", "maximal"]),
    }
    | {
        f"{verb}{side}": some_items
        for verb in ("require", "bar")
        for side in ("", "_antecedent", "_consequent")
    },
)


@given(baskets_strategy, any_controls, any_shards(6))
@settings(max_examples=400)
def test_every_control_equals_a_filter_on_brute_force(baskets, given, shards):
    found, c = search(baskets, shards, **given), Controls(**given)
    frequent = brute_force.itemsets([b - set(c.bar) for b in baskets], c.min_count, c.max_length)

    def absorbed(items):
        supersets = [n for other, n in frequent.items() if set(items) < set(other)]
        return {"all": False, "maximal": supersets, "closed": frequent[items] in supersets}

    lists = [c.require, c.require_antecedent, c.require_consequent]
    wanted = {
        items: count
        for items, count in frequent.items()
        if len(items) >= c.min_length
        and all(set(items) & set(required) for required in lists if required)
        and not absorbed(items)[c.itemsets]
    }
    assert itemsets_of(found) == wanted
    assert rules_of(found).keys() == {
        (left, right)
        for (left, right), confidence in brute_force.rules(frequent).items()
        if (count := wanted.get(tuple(sorted((*left, right)))))
        and confidence >= c.min_confidence
        and count * len(baskets) >= c.min_lift * frequent[left] * frequent[(right,)]
        and set(left) & set(c.require_antecedent or ITEMS)
        and not set(left) & set(c.bar_antecedent)
        and right in set(c.require_consequent or ITEMS) - set(c.bar_consequent)
    }


@given(baskets_strategy, st.integers(1, 40), any_shards(6))
def test_top_k_keeps_the_commonest_itemsets_with_their_ties(baskets, top, shards):
    frequent = brute_force.itemsets(baskets, 2)
    counts = sorted((n for items, n in frequent.items() if len(items) > 1), reverse=True)
    least = counts[top - 1] if len(counts) >= top else 2
    assert itemsets_of(search(baskets, shards, top=top)) == brute_force.itemsets(baskets, least)


@given(baskets_strategy)
def test_measures_follow_their_definitions(baskets):
    frequent = brute_force.itemsets(baskets)
    confidences = brute_force.rules(frequent)
    for (left, right), rule in rules_of(search(baskets, min_count=2, min_confidence=0)).items():
        confidence, base = confidences[left, right], frequent[(right,)] / len(baskets)
        general = [g for n in range(1, len(left)) for g in combinations(left, n)]
        assert rule["redundant"] == any(confidences[g, right] >= confidence for g in general)
        assert rule["lift"] == pytest.approx(confidence / base)
        assert rule["lift_lower"] < rule["lift"]
        assert rule["leverage"] == pytest.approx(rule["support"] * (1 - base / confidence))
        assert rule["reverse_confidence"] == pytest.approx(rule["support"] / base)
        conviction = (1 - base) / (1 - confidence) if confidence < 1 else None
        assert rule["conviction"] == pytest.approx(conviction)


@pytest.mark.parametrize(
    "table", [[[30, 20], [70, 880]], [[130, 1918], [2400, 90_000]], [[2900, 9000], [8000, 30_000]]]
)
def test_q_value_is_fishers_p_times_the_rules_that_could_have_been_met(table):
    p = fisher_exact(table, alternative="greater").pvalue
    (both, left), (right, _) = table
    (q,) = q_values(*np.array([[both, both + left, both + right, np.sum(table), 2, 20]]).T)
    assert q == pytest.approx(p * 20 * (19 * 18 / 2) * 2**2, rel=1e-6, abs=0)


def test_shuffled_baskets_have_next_to_no_significant_rules():
    rules = rules_of(search(brute_force.random_baskets(1, 5000, 30), min_count=5, max_length=4))
    assert len(rules) > 10_000
    assert sum(rule["q_value"] <= 0.05 for rule in rules.values()) <= 2


def test_a_planted_pair_is_not_upstaged_by_itself_with_an_idle_item():
    random = np.random.default_rng(0)
    held = random.random((20_000, 60)) < 0.2
    held[:, 1] = held[:, 0] & (random.random(20_000) < 0.5)
    found = search([set(map(str, np.flatnonzero(row))) for row in held], min_count=50, max_length=3)
    (first, *_), _ = strongest(found.rules, found.search.vocabulary, False, 1)
    assert {*first.antecedent, first.consequent} == {"0", "1"}


def test_support_is_exact_and_inclusive():
    assert itemsets_of(search([{"a", "b"}] * 7 + [{"c"}] * 18, min_support=0.28))["a", "b"] == 7


def test_there_is_no_hidden_length_cap():
    assert search([{f"i{n}" for n in range(15)}] * 20, min_count=20).itemset_count == 32_767


def test_top_k_is_not_drowned_by_two_giant_baskets():
    giants = [{f"g{n}" for n in range(60)}] * 2
    assert itemsets_of(search([*giants, *[{"a", "b"}] * 3])).keys() == {("a",), ("b",), ("a", "b")}


@pytest.mark.parametrize(
    ("baskets", "least"),
    [
        ("[list(map(str, range(28)))]", 1),
        (
            "[[f'bulk {n}' for n in range(50) if n != odd] for odd in range(30)]"
            " + [[str(n % 499), str(500 + n % 7)] for n in range(100_000)]",
            20,
        ),
    ],
)
def test_an_explosion_is_noticed_under_a_cap_on_memory_and_time(baskets, least):
    search(["ab"], min_count=1)  # Compiling is not what the caps are about.
    script = f"""
import resource, sys
from baskets.test_kernel import search
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
found = search({baskets}, min_count={least})
sizes, _ = found.mined.families.sizes(1, found.search.longest)
assert found.mined.overflowed or sizes.sum() > found.search.controls.max_itemsets
"""
    finished(sys.executable, "-c", script, cwd=ROOT / "tests", env=environment(OMP_NUM_THREADS=1))
