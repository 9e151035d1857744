"""The public functions on Spark."""

import re
from collections import Counter
from datetime import date
from itertools import combinations
from math import comb

import numpy as np
import pytest

from basketlift import association_rules, frequent_itemsets
from basketlift.baskets.lines import item_lines
from basketlift.baskets.mining import mine
from basketlift.engine import driver
from basketlift.errors import BasketliftError, ProjectError
from basketlift.project.baskets import Controls

pytestmark = pytest.mark.xdist_group("kernel")
NAMES = {"basket": "basket", "item": "item"}


@pytest.fixture(params=["driver", "tasks"])
def anywhere(request, monkeypatch):
    if request.param == "tasks":
        monkeypatch.setattr(driver, "DRIVER_BYTES", 0)


def lines_of(spark, baskets):
    return spark.createDataFrame(
        [(at, item) for at, basket in enumerate(baskets) for item in basket],
        "basket int, item string",
    )


def counted(table):
    return {tuple(row["items"]): row["count"] for row in table.collect()}


@pytest.mark.parametrize("shards", [None, 1, 3, 7])
def test_any_number_of_shards_equals_brute_force(spark, monkeypatch, shards):
    if shards:
        monkeypatch.setattr(driver, "DRIVER_BYTES", 0)
    random = np.random.default_rng(shards or 0)
    baskets = [
        sorted(set(random.choice(list("abcdefghij"), random.integers(1, 8)).tolist()))
        for _ in range(150)
    ]
    counts = Counter(
        subset
        for basket in baskets
        for size in range(1, 8)
        for subset in combinations(basket, size)
    )
    found = mine(
        item_lines(lines_of(spark, baskets), ["item"]),
        ["basket"],
        Controls(min_count=4, min_confidence=0.5),
        shards=shards,
    )
    frequent = {items: count for items, count in counts.items() if count >= 4}
    assert counted(found.itemset_table()) == frequent
    expected = {
        (antecedent, item): count / counts[antecedent] / (counts[item,] / 150)
        for items, count in frequent.items()
        for item in items
        if (antecedent := tuple(other for other in items if other != item))
        and 2 * count >= counts[antecedent]
    }
    rules = {
        (tuple(rule["antecedent"]), rule["consequent"]): rule["lift"]
        for rule in found.rule_table().collect()
    }
    assert rules == pytest.approx(expected)


def test_a_threshold_is_inclusive_and_a_repeated_item_counts_once(spark, anywhere):
    lines = lines_of(spark, ["AAB"] * 7 + ["C"] * 18)
    assert counted(frequent_itemsets(lines, **NAMES, min_support=0.28)) == {
        ("A",): 7,
        ("B",): 7,
        ("C",): 18,
        ("A", "B"): 7,
    }


def test_baskets_of_one_item_give_no_rules(spark, anywhere):
    assert (
        association_rules(lines_of(spark, "AB"), **NAMES, min_count=1, min_confidence=0.1).count()
        == 0
    )


def test_segments_and_periods_are_counted_apart(spark, anywhere):
    early, late = date(2024, 1, 1), date(2024, 6, 1)
    baskets = [("N", early, "ab"), ("N", early, "c"), ("N", late, "ab"), ("N", late, "a")]
    baskets += [("S", late, "bc"), ("S", late, "bc"), ("S", late, "a"), ("S", early, "abc")]
    lines = spark.createDataFrame(
        [(at % 4, *where, item) for at, (*where, items) in enumerate(baskets) for item in items],
        "basket int, shop string, day date, item string",
    )
    controls = Controls(min_count=2, min_confidence=1)
    found = mine(item_lines(lines, ["item"]), ["basket"], controls, by="shop", later=("day", late))
    rules = found.rule_table().select("segment", "consequent", "count", "later_lift")
    assert sorted(map(tuple, rules.collect())) == [
        ("N", "a", 2, 1),
        ("S", "b", 3, 1.5),
        ("S", "c", 3, 1.5),
    ]


def test_no_lines_give_no_itemsets(spark, anywhere):
    assert counted(frequent_itemsets(lines_of(spark, []), **NAMES, min_count=1)) == {}


def test_the_driver_takes_lines_by_their_bytes(spark, monkeypatch):
    monkeypatch.setattr(driver, "DRIVER_BYTES", 1000)
    assert len(driver.collect_if_small(lines_of(spark, ["abc"] * 10))) == 30
    assert driver.collect_if_small(lines_of(spark, [["x" * 600]] * 2)) is None


def test_a_count_given_as_a_support_points_to_min_count(spark):
    with pytest.raises(ProjectError, match="min_count"):
        frequent_itemsets(lines_of(spark, "AB"), **NAMES, min_support=10)


def test_there_is_no_hidden_length_cap(spark):
    assert (
        frequent_itemsets(lines_of(spark, ["abcdefghijklmno"] * 20), **NAMES, min_count=20).count()
        == 2**15 - 1
    )


def test_an_explosion_is_refused_with_a_setting_that_works(spark, anywhere):
    lines = lines_of(spark, [[f"item {at}" for at in range(28)]])
    with pytest.raises(BasketliftError, match=r"max_length") as refusal:
        frequent_itemsets(lines, **NAMES, min_count=1)
    length = int(re.search(r"max_length\D+(\d+)", str(refusal.value))[1])
    assert frequent_itemsets(lines, **NAMES, min_count=1, max_length=length).count() == sum(
        comb(28, n + 1) for n in range(length)
    )


def test_a_few_near_identical_large_baskets_among_many_small_ones_are_refused(spark, anywhere):
    small = spark.range(200_000).selectExpr(
        "CAST(id / 2 + 100 AS INT) AS basket", "CAST(hash(id) % 500 AS STRING) AS item"
    )
    large = lines_of(spark, [[f"bulk {at}" for at in range(50) if at != odd] for odd in range(30)])
    with pytest.raises(BasketliftError, match=r"max_length|max_basket_size"):
        frequent_itemsets(small.union(large), **NAMES, min_count=20)
