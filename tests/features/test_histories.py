"""The kernels against a slow reference that looks at one example at a time."""

from statistics import mean

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketlift.features import rollups, transposition
from basketlift.features.plan import GroupPlan
from basketlift.features.sweeps import DAY
from basketlift.features.windows import EARLIEST, History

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


def features(group, sales, examples, history_start=0):
    plan = GroupPlan(settings=group, history_start=history_start * DAY)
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
    history = History(
        "g", plan, table, pa.table({"_entity": [who for who, _ in examples], **bounds})
    )
    if "transpose" in group:
        rows = transposition.transpose(plan.settings, True, history).to_pylist()
        return [dict(zip(row["indices"], row["values"], strict=True)) for row in rows]
    columns = {each.name: each.compute(history) for each in rollups.statistics(plan.settings, True)}
    return [
        {name: None if np.isnan(values[at]) else values[at] for name, values in columns.items()}
        for at in range(len(ends))
    ]


def slow_rollup(sales, who, cutoff):
    found = {}
    for window, start, scale in (("7d", cutoff - 7, 1), ("all", 0, 30 / cutoff)):
        seen = [sale for sale in sales if sale[0] == who and start <= sale[1] < cutoff]
        values = [amount for *_, amount in seen if amount is not None]
        late = sum(day >= (start + cutoff) / 2 for _, day, *_ in seen)
        found |= {
            f"count_{window}": len(seen) * scale,
            f"item_distinct_{window}": len({sale[2] for sale in seen}) * scale,
            f"amount_sum_{window}": sum(values) * scale,
            f"amount_mean_{window}": mean(values) if values else None,
            f"amount_min_{window}": min(values, default=None),
            f"amount_max_{window}": max(values, default=None),
            f"trend_{window}": (2 * late - len(seen)) / len(seen) if seen else None,
        }
    ages = [cutoff - day for _, day, *_ in seen]
    return found | {"recency": min(ages, default=None), "tenure": max(ages, default=0) / cutoff}


def slow_transposition(sales, who, cutoff):
    seen = [sale for sale in sales if sale[0] == who and cutoff - 7 <= sale[1] < cutoff]
    total, found = sum(sale[3] or 0 for sale in seen), {}
    for item in {sale[2] for sale in seen}:
        own = [sale for sale in seen if sale[2] == item]
        spent, age = sum(sale[3] or 0 for sale in own), cutoff - max(sale[1] for sale in own)
        measures = [len(own), spent, spent and spent / total, 0.5 ** (age / 30)]
        found |= {4 * item + at: value for at, value in enumerate(measures) if value}
    return found


@seeded
@given(
    events, st.lists(st.tuples(st.sampled_from("abd"), st.integers(7, 45)), min_size=1, max_size=5)
)
def test_features_equal_the_reference(sales, examples):
    for group, slow in ((ROLLUP, slow_rollup), (TRANSPOSE, slow_transposition)):
        assert features(group, sales, examples) == [
            pytest.approx(slow(sales, *example)) for example in examples
        ]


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
