"""The kernels against hand-worked cases, invariants, and a slow look at one example at a time."""

from collections import Counter
from statistics import mean

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketlift.features.kinds import rollup, transpose
from basketlift.features.sweeps import DAY
from basketlift.features.windows import EARLIEST, History, lined_up

ROLLUP = {"rollup": "sales", "values": ["amount"], "distinct": ["item"], "windows": ["7d", "all"]}
TRANSPOSE = {
    "transpose": "sales",
    "by": "item",
    "values": ["amount"],
    "windows": ["7d"],
    "measures": ["count", "sum", "share", "recency"],
}
amounts = st.one_of(st.none(), st.integers(0, 50).map(float))
events = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(0, 40), st.integers(0, 3), amounts), max_size=40
)
seeded = settings(max_examples=60, derandomize=True, deadline=None)


def features(group, sales, examples, history_start=0, meanings=2):
    kind = transpose.TransposeGroup if "transpose" in group else rollup.RollupGroup
    plan = kind(name="g", settings=group, history_start=history_start * DAY)
    entity, day, item, amount = zip(*sales, strict=True) if sales else [()] * 4
    table = pa.table(
        {
            "_entity": pa.array(entity, pa.string()),
            "_time": pa.array([d * DAY for d in day], pa.int64()),
            "_level": pa.array(item, pa.int32()),
            "_distinct0": pa.array(item, pa.int64()),
            "_value0": pa.array(amount, pa.float64()),
        }
    )
    ends = np.array([cutoff for _, cutoff in examples]) * DAY
    bounds = {
        "_bound_g_end": ends,
        "_bound_g_7d": ends - 7 * DAY,
        "_bound_g_all": [EARLIEST] * len(ends),
    }
    these = pa.table({"_entity": [who for who, _ in examples], **bounds})
    history = History(plan, lined_up(table, these), these, meanings)
    if "transpose" in group:
        rows = history.transposed(list(transpose.measures(plan.settings, True)), 1).to_pylist()
        return [dict(zip(row["indices"], row["values"], strict=True)) for row in rows]
    columns = {each.name: each.compute(history) for each in rollup.statistics(plan.settings, True)}
    return [
        {name: None if np.isnan(values[at]) else values[at] for name, values in columns.items()}
        for at in range(len(ends))
    ]


def slow_rollup(sales, who, cutoff):
    """What needs no scaling: a week that the history covers, and the means and extremes of all."""
    past = [sale for sale in sales if sale[0] == who and sale[1] < cutoff]
    week = [sale for sale in past if sale[1] >= cutoff - 7]
    found = {
        "count_7d": len(week),
        "item_distinct_7d": len({item for _, _, item, _ in week}),
        "amount_sum_7d": sum(amount or 0 for *_, amount in week),
        "recency": min((cutoff - day for _, day, *_ in past), default=None),
    }
    for window, seen in (("7d", week), ("all", past)):
        values = [amount for *_, amount in seen if amount is not None]
        found[f"amount_mean_{window}"] = mean(values) if values else None
        found[f"amount_min_{window}"] = min(values, default=None)
        found[f"amount_max_{window}"] = max(values, default=None)
    return found


def slow_transposition(sales, who, cutoff):
    """Each item's count, amount and share of the amount."""
    seen = [sale for sale in sales if sale[0] == who and cutoff - 7 <= sale[1] < cutoff]
    total, found = sum(sale[3] or 0 for sale in seen), {}
    for item in {sale[2] for sale in seen}:
        amounts = [sale[3] or 0 for sale in seen if sale[2] == item]
        measures = [len(amounts), sum(amounts), sum(amounts) and sum(amounts) / total]
        found |= {3 * item + at: value for at, value in enumerate(measures) if value}
    return found


@seeded
@given(
    events, st.lists(st.tuples(st.sampled_from("abd"), st.integers(7, 45)), min_size=1, max_size=5)
)
def test_features_equal_the_reference(sales, examples):
    for example, found in zip(examples, features(ROLLUP, sales, examples), strict=True):
        expected = slow_rollup(sales, *example)
        assert {name: found[name] for name in expected} == pytest.approx(expected)
    totals = TRANSPOSE | {"measures": ["count", "sum", "share"]}
    assert features(totals, sales, examples) == [
        pytest.approx(slow_transposition(sales, *example)) for example in examples
    ]


def test_a_history_worked_by_hand():
    """Four sales worth 80 in 60 days are two sales worth 40 a month."""
    sales = [("a", 15, 1, 10.0), ("a", 40, 1, 20.0), ("a", 54, 2, 20.0), ("a", 59, 1, 30.0)]
    (found,) = features(ROLLUP, sales, [("a", 60)])
    assert (found["count_all"], found["amount_sum_all"]) == (2, 40)
    assert (found["count_7d"], found["amount_sum_7d"], found["recency"]) == (2, 50, 1)
    # One sale fell in the first 30 days and three in the last; the week has one in each half.
    assert (found["trend_all"], found["trend_7d"]) == (0.5, 0)
    assert found["tenure"] == 0.75


def test_two_days_of_history_stand_for_a_week():
    (found,) = features(ROLLUP, [("a", 0, 1, 4.0), ("a", 1, 1, 6.0)], [("a", 2)])
    assert (found["count_7d"], found["amount_sum_7d"], found["amount_mean_7d"]) == (7, 35, 5)


@seeded
@given(events, st.integers(1, 45))
def test_unscaled_totals_are_as_counted_however_long_the_history(sales, cutoff):
    past = [sale for sale in sales if sale[0] == "a" and sale[1] < cutoff]
    (found,) = features(ROLLUP | {"scaled": False}, sales, [("a", cutoff)])
    assert found["count_all"] == len(past)
    assert found["count_7d"] == sum(day >= cutoff - 7 for _, day, *_ in past)
    assert found["amount_sum_all"] == sum(amount or 0 for *_, amount in past)
    assert found["item_distinct_all"] == len({item for _, _, item, _ in past})
    counts = TRANSPOSE | {"scaled": False, "measures": ["count"], "windows": ["all"]}
    assert features(counts, sales, [("a", cutoff)]) == [Counter(sale[2] for sale in past)]


def test_a_level_counts_half_as_recent_every_30_days():
    sales = [("a", 0, 0, 1.0), ("a", 10, 1, 1.0), ("a", 30, 1, 1.0)]
    recency = TRANSPOSE | {"measures": ["recency"], "windows": ["all"]}
    assert features(recency, sales, [("a", 60)]) == [{0: 0.25, 1: 0.5}]


@seeded
@given(events, st.integers(1, 45), st.integers(1, 400))
def test_moving_everything_in_time_changes_nothing(sales, cutoff, days):
    moved = [(who, day + days, *rest) for who, day, *rest in sales]
    for group in (ROLLUP, TRANSPOSE):
        later = features(group, moved, [("a", cutoff + days)], history_start=days)
        assert later == features(group, sales, [("a", cutoff)])


@seeded
@given(events)
def test_living_the_same_history_twice_leaves_the_rates_as_they_were(sales):
    twice = sales + [(who, day + 41, *rest) for who, day, *rest in sales]
    first, second = features(ROLLUP, twice, [("a", 41), ("a", 82)])
    for name in ("count_all", "amount_sum_all", "amount_mean_all", "count_7d", "recency"):
        assert second[name] == pytest.approx(first[name])


@seeded
@given(events, events, st.integers(1, 40))
def test_no_event_from_the_cutoff_on_changes_a_feature(sales, others, cutoff):
    changed = [sale for sale in sales if sale[1] < cutoff] + [
        sale for sale in others if sale[1] >= cutoff
    ]
    examples = [("a", cutoff), ("a", 45), ("b", 45)]
    for group in (ROLLUP, TRANSPOSE):
        assert features(group, sales, examples)[0] == features(group, changed, examples)[0]


def test_a_window_longer_than_the_history_does_not_tell_the_date():
    steady = [("a", day, 1, 10.0) for day in range(40)]
    early, late = features(ROLLUP, steady, [("a", 4), ("a", 40)])
    for name in ("count_7d", "count_all", "amount_sum_7d", "amount_sum_all", "tenure", "recency"):
        assert early[name] == pytest.approx(late[name])


@pytest.mark.parametrize("cutoff", [3, 7, 20, 30, 44, 100])
def test_a_distinct_count_does_not_tell_the_date(cutoff):
    """One buys the same two items every day, and the other a new one."""
    sales = [("a", day, item, 1.0) for day in range(100) for item in (0, 1)]
    sales += [("b", day, day, 1.0) for day in range(100)]
    same, new = features(ROLLUP, sales, [("a", cutoff), ("b", cutoff)])
    assert (same["item_distinct_7d"], same["item_distinct_all"]) == pytest.approx((2, 2))
    assert (new["item_distinct_7d"], new["item_distinct_all"]) == pytest.approx((7, 30))


def test_nor_does_it_for_random_shoppers():
    random = np.random.default_rng(0)
    days = [(str(who), day) for who in range(200) for day in range(200) if random.random() < 0.5]
    sales = [(who, day, random.integers(8), 1.0) for who, day in days]
    means = []
    for cutoff in (20, 45, 200):
        found = features(ROLLUP, sales, [(str(who), cutoff) for who in range(200)])
        means.append(mean(row["item_distinct_all"] for row in found))
    # Each of 8 items is bought on one day in 16.
    assert means == pytest.approx([8 * (1 - (15 / 16) ** 30)] * 3, rel=0.06)


def test_models_of_format_1_keep_their_scaled_distinct_counts():
    sales = [("a", day, 1, 1.0) for day in range(60)]
    early, late = features(ROLLUP, sales, [("a", 2), ("a", 60)], meanings=1)
    assert (early["item_distinct_7d"], late["item_distinct_all"]) == (3.5, 0.5)


def test_titles_are_plain_words():
    settings = rollup.Rollup(
        rollup="sales", values="net_amount", distinct="category_id", windows=["6mo", "all"]
    )
    titles = {each.name: each.title for each in rollup.statistics(settings, True)}
    assert titles["count_6mo"] == "number of sales in the last 6 months"
    assert titles["count_all"] == "number of sales per 30 days"
    assert titles["recency"] == "days since last sale"
    assert titles["category_id_distinct_6mo"] == "different categories in the last 6 months"
    assert titles["net_amount_max_all"] == "highest net amount so far"
