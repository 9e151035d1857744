"""`rhythm`, `latest`, `ratios` and `outcomes`, by hand and one example at a time."""

from itertools import pairwise
from statistics import mean, stdev

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketlift.features.plan import FeaturePlan, group_for
from basketlift.features.sweeps import DAY
from basketlift.features.windows import EARLIEST, History, lined_up
from basketlift.project.features import settings_from

WINDOWS = {"windows": ["7d", "all"]}
RHYTHM = {"rhythm": "sales", "values": "amount"} | WINDOWS
LATEST = {"latest": "sales", "values": "amount", "levels": "item"} | WINDOWS
SHARED = {"latest": "sales", "shared": "amount"} | WINDOWS
RATIOS = {"ratios": "sales", "values": "amount", "per": "is_tea"} | WINDOWS
OUTCOMES = {"outcomes": "sales", "values": "amount"} | WINDOWS
TARGET = {"events": "sales", "entity": "who", "horizon": "5d", "any": "item = 'tea'"}
PLAN = FeaturePlan(timezone="UTC", target=TARGET, key=())

items = st.sampled_from(["tea", "jam", None])
amounts = st.one_of(st.none(), st.integers(0, 50).map(float))
sales = st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 40), items, amounts), max_size=40)
examples = st.lists(st.tuples(st.sampled_from("abd"), st.integers(7, 45)), min_size=1, max_size=4)


def features(written, sales, examples):
    group = group_for("g", settings_from(written))
    group.table, group.history_start = "sales", 0
    who, day, item, amount = zip(*sales, strict=True) if sales else [()] * 4
    events = {
        "_entity": pa.array(who, pa.string()),
        "_time": pa.array([each * DAY for each in day], pa.int64()),
        "_day": pa.array(day, pa.int32()),
        "_name0": pa.array(item, pa.string()),
        "_value0": pa.array(amount, pa.float64()),
        "_value1": pa.array([float(each == "tea") for each in item], pa.float64()),
    }
    ends = np.array([cutoff for _, cutoff in examples]) * DAY
    these = pa.table(
        {
            "_entity": [who for who, _ in examples],
            "_bound_g_end": ends,
            "_bound_g_7d": ends - 7 * DAY,
            "_bound_g_all": [EARLIEST] * len(ends),
        }
    )
    history = History(group, lined_up(pa.table(events), these), these, 2)
    found = {s.name: pa.array(s.compute(history), from_pandas=True) for s in group.statistics(PLAN)}
    return pa.table(found).to_pylist()


def slow_rhythm(past, cutoff):
    days = sorted({day for _, day, *_ in past})
    gaps = [later - day for day, later in pairwise(days)]
    this_week = sum(day >= cutoff - 7 for day in days)
    return {
        "gap_mean": mean(gaps) if gaps else None,
        "gap_spread": stdev(gaps) if len(gaps) > 1 else None,
        "gap_last": gaps[-1] if gaps else None,
        "overdue": (cutoff - days[-1]) / mean(gaps) if gaps else None,
        "days_7d": this_week,
        "days_change_7d": (this_week / 7) / (len(days) / max(cutoff - days[0], 7))
        if days
        else None,
    }


def slow_latest(past, cutoff):
    def newest(at):
        known = [(sale[1], sale[at]) for sale in past if sale[at] is not None]
        return [value for day, value in known if day == max(known)[0]]

    return {
        "amount": sum(newest(3)) if newest(3) else None,
        "item_level": max(newest(2), default=None),
    }


def slow_shared(past, cutoff):
    known = [(day, amount) for _, day, _, amount in past if amount is not None]
    return {"amount": mean(a for day, a in known if day == max(known)[0]) if known else None}


def slow_ratios(past, cutoff):
    """An empty amount is taken to be like the others."""

    def since(day):
        seen = [sale for sale in past if sale[1] >= day]
        known = [amount for *_, amount in seen if amount is not None]
        teas = sum(item == "tea" for *_, item, _ in seen)
        return sum(known) * len(seen) / len(known) / teas if known and teas else None

    return {"amount_7d": since(cutoff - 7), "amount_all": since(0)}


def slow_outcomes(past, cutoff):
    teas = [day for _, day, item, _ in past if item == "tea"]
    ends = range(cutoff, min((day for _, day, *_ in past), default=cutoff), -5)
    labels = [any(end - 5 <= day < end for day in teas) for end in ends]
    return {
        "recency": cutoff - max(teas) if teas else None,
        "rate_7d": sum(day >= cutoff - 7 for day in teas),
        "share_all": len(teas) / len(past) if past else None,
        "spans_all": mean(labels) if labels else None,
    }


@pytest.mark.parametrize(
    ("group", "slow"),
    [
        (RHYTHM, slow_rhythm),
        (LATEST, slow_latest),
        (SHARED, slow_shared),
        (RATIOS, slow_ratios),
        (OUTCOMES, slow_outcomes),
    ],
)
@settings(max_examples=60)
@given(sales, examples)
def test_features_equal_the_reference(group, slow, sales, examples):
    for (who, cutoff), found in zip(examples, features(group, sales, examples), strict=True):
        expected = slow([sale for sale in sales if sale[0] == who and sale[1] < cutoff], cutoff)
        assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_what_one_moment_adds_up_is_called_a_total():
    group = group_for("g", settings_from({"latest": "sales", "values": "tax", "shared": "fee"}))
    titles = [statistic.title for statistic in group.statistics(PLAN)]
    assert titles == ["total tax at the last sale", "fee at the last sale"]


def test_a_steady_pace_decays_to_itself_however_long_the_history():
    """Two a day are 60 in 30 days. Whole days fall about 5% short of an even flow."""
    steady = [("a", day, "tea", 2.0) for day in range(200)]
    for found in features(RHYTHM, steady, [("a", 10), ("a", 200)]):
        assert found["amount_decayed_7d"] == pytest.approx(60, rel=0.06)
        assert found["days_decayed_7d"] == pytest.approx(30, rel=0.06)
        assert found["amount_change_7d"] == pytest.approx(1)


def test_a_steady_newcomer_has_not_changed_pace_whatever_the_date():
    for cutoff in (50, 500):
        steady = [("a", day, "tea", 2.0) for day in range(cutoff - 20, cutoff)]
        (found,) = features(RHYTHM, steady, [("a", cutoff)])
        assert [found["days_change_7d"], found["amount_change_7d"]] == pytest.approx([1, 1])


def test_a_sale_counts_half_as_much_a_window_later():
    now, before = features(
        RHYTHM, [("a", 290, "tea", 8.0), ("b", 283, "tea", 8.0)], [("a", 300), ("b", 300)]
    )
    assert now["amount_decayed_7d"] == pytest.approx(2 * before["amount_decayed_7d"])
