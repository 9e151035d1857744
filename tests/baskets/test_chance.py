"""Rules against baskets of the same sizes: idle items pass no test, and planted ones do."""

from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from basketlift import association_rules
from basketlift.baskets.blocks import HeldBlocks, block_of
from basketlift.baskets.findings import strongest
from basketlift.baskets.lines import item_lines
from basketlift.baskets.mining import Found, mine
from basketlift.baskets.search import Search
from basketlift.baskets.vocabulary import count_items
from basketlift.engine import driver, payloads
from basketlift.project.baskets import Controls

pytestmark = pytest.mark.xdist_group("kernel")
PAIR = {("20", "30"), ("30", "20")}


def drawn(baskets, items=60, skew=1.0, largest=40, way="distinct", seed=0):
    """Which items each basket holds, when nothing but its size ties them together."""
    random = np.random.default_rng(seed)
    popularity = 1 / np.arange(1, items + 1) ** skew
    popularity /= popularity.sum()
    sizes = random.integers(1, largest + 1, baskets)
    if way == "repeated":
        return random.multinomial(sizes, popularity) > 0
    if way == "each alone":
        return random.random((baskets, items)) < np.outer(sizes, popularity)
    turns = random.exponential(1 / popularity, (baskets, items))
    return turns <= np.sort(turns)[np.arange(baskets), sizes - 1, None]


def planted(held, causes, effect, share):
    lucky = np.random.default_rng(1).random(len(held)) < share
    held[:, effect] |= held[:, causes].all(axis=1) & lucky
    return held


def lines_of(held):
    basket, item = np.nonzero(held)
    return pa.table({"key": basket, "item": pa.array(item).cast(pa.string())})


def mined(held, copies=1, later=None, **given):
    """`copies` repeats every basket, and with it every flaw of the model."""
    controls = Controls(**{"min_support": 0.005, "min_confidence": 0, "max_length": 3} | given)
    lines = lines_of(held)
    if later is not None:
        lines = lines.append_column("later", pa.array(later[lines["key"]]))
    baskets = HeldBlocks([block_of(lines)] * copies, 1)
    search = Search(count_items(baskets, controls), controls)
    return Found(None, search, search.run(baskets), dated=later is not None)


def rules_of(found):
    return pa.table(found.rules.to_arrow(found.search.vocabulary, found.dated)).to_pandas()


def significant(rules):
    passed = rules[rules["q_value"] <= 0.05]
    return {(*rule.antecedent, rule.consequent) for rule in passed.itertuples()}


def test_every_basket_that_could_be_made_gives_a_lift_of_exactly_one():
    baskets = [items for size in (1, 2, 3, 5) for items in combinations(range(8), size)]
    rules = rules_of(mined(np.array([np.isin(range(8), b) for b in baskets]), max_length=5))
    assert rules["antecedent"].map(len).max() == 4
    assert rules["adjusted_lift"].to_numpy() == pytest.approx(1)


def test_adjusted_lift_by_hand():
    """Of four equally common items, the other place in a basket of two goes to one of three."""
    rules = rules_of(mined(np.array([[1, 1, 0, 0], [0, 0, 1, 1]] * 30)))
    assert rules[["lift", "adjusted_lift"]].to_numpy() == pytest.approx(np.array([[2, 3]] * 4))


@pytest.mark.parametrize("baskets", [200, 20_000])
@pytest.mark.parametrize("skew", [0, 1.5])
@pytest.mark.parametrize("way", ["distinct", "repeated", "each alone"])
def test_independent_items_in_baskets_of_1_to_40_give_no_rule(way, skew, baskets):
    rules = rules_of(mined(drawn(baskets, 50, skew, way=way), min_support=0.02))
    assert rules["lift"].median() > 1.15
    assert rules["adjusted_lift"].median() < 1.1
    assert not significant(rules)


@pytest.mark.parametrize(("items", "largest"), [(12, 4), (20, 15)])
@pytest.mark.parametrize("way", ["distinct", "repeated", "each alone"])
def test_the_models_own_error_does_not_pass_among_a_million_baskets(way, items, largest):
    held = drawn(100_000, items, largest=largest, way=way)
    rules = rules_of(mined(held, copies=10, min_support=0.03, max_length=4))
    assert rules["adjusted_lift"].to_numpy() == pytest.approx(1, abs=0.08)
    assert not significant(rules)


def test_items_that_only_come_in_large_baskets_do_not_outrank_a_pair_of_lower_lift():
    held = planted(drawn(20_000, 100), [20], 30, 0.5)
    held[held.sum(axis=1) < 35, 80:] = False
    found = mined(held, max_length=2)
    rules = rules_of(found)
    (first,), _ = strongest(found.rules, found.search.vocabulary, False, 1)
    assert (*first.antecedent, first.consequent) in significant(rules) == PAIR
    assert rules["lift"].max() > 2 * first.lift


@pytest.mark.parametrize("baskets", [1500, 50_000])
def test_a_planted_pair_passes_and_not_with_a_bystander(baskets):
    found = mined(planted(drawn(baskets, 100, largest=40), [20], 30, 0.7))
    assert significant(rules_of(found)) == PAIR
    listed, sound = strongest(found.rules, found.search.vocabulary, False, 100)
    assert [rule.variant for rule in listed[:sound]] == [False, True]


def test_two_items_that_only_together_lead_to_a_third():
    found = mined(planted(drawn(30_000, 100, largest=20), [20, 21], 50, 0.9))
    listed, sound = strongest(found.rules, found.search.vocabulary, False, 100)
    assert {*listed[0].antecedent, listed[0].consequent} == {"20", "21", "50"}
    assert ("20", "21", "50") in significant(rules_of(found))
    assert ["20", "50"] in [
        sorted([*rule.antecedent, rule.consequent]) for rule in listed[:sound] if not rule.variant
    ]


def test_a_rule_that_ended_does_not_hold_later_for_the_size_of_its_baskets():
    held, later = drawn(20_000, 100), np.arange(20_000) >= 15_000
    planted(planted(held, [40], 50, 0.7)[:15_000], [20], 30, 0.7)
    rules = rules_of(mined(held, later=later, max_length=2))
    rules = rules.set_index([rules["antecedent"].str[0], "consequent"])
    assert rules.loc[("20", "30"), "later_lift"] > 1.1
    assert rules.loc[[("20", "30"), ("40", "50")], "holds_later"].tolist() == [False, True]


def test_tasks_give_the_public_function_what_the_driver_finds(spark, monkeypatch):
    held, controls = planted(drawn(3000, 100), [20], 30, 0.7), {"max_length": 2}
    monkeypatch.setattr(driver, "DRIVER_BYTES", 0)
    lines = spark.createDataFrame(lines_of(held))
    rules = association_rules(
        lines, basket="key", item="item", min_support=0.005, min_confidence=0, **controls
    ).toPandas()
    assert significant(rules) == PAIR
    on_the_driver = rules_of(mined(held, **controls))
    assert sorted(rules["adjusted_lift"]) == sorted(on_the_driver["adjusted_lift"])


def test_the_counts_of_several_tasks_add_up():
    held = drawn(500)
    found = mined(held)
    search, plan = found.search, found.search.plan(1)
    parts = [block_of(lines_of(part)) for part in np.split(held, [3, 200])]
    routed = [row for part in parts for row in search.route([payloads.wrap(part)], plan)]
    tallies = [row for row in routed if row["shard"][0].as_py() == plan.shards]
    (total,) = payloads.unwrap(search.mine(tallies, plan))
    assert np.array_equal(total.by_size, found.mined.by_size)


def test_segments_levels_and_a_cap_on_size_are_judged_by_their_own_baskets(spark):
    """Each level restates the planted pair, and the findings tell it once."""
    north = lines_of(planted(drawn(8000, 100), [20], 30, 0.7)).to_pandas().assign(shop="north")
    south = lines_of(drawn(8000, 100, largest=10)[:, ::-1]).to_pandas().assign(shop="south")
    lines = pd.concat([north, south]).assign(kind=lambda t: t["item"].astype(int) // 4)
    levels = ["item", "kind"]
    controls = Controls(min_count=100, max_length=3, max_basket_size=30)
    found = mine(
        item_lines(spark.createDataFrame(lines), levels),
        ["key"],
        controls,
        levels=levels,
        by="shop",
    )
    listed, sound = strongest(
        found.rules, found.search.vocabulary, False, 100, found.search.parents
    )
    assert sound > 2
    assert [
        (rule.segment, {*rule.antecedent, rule.consequent})
        for rule in listed[:sound]
        if not rule.variant
    ] == [("north", {"item=20", "item=30"})]
