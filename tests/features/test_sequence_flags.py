"""Flags for sequences, against brute force on what each example may see."""

import pandas as pd
import pyarrow as pa
import pytest
from baskets.brute_sequences import occurrences
from hypothesis import given, settings
from hypothesis import strategies as st

from basketlift.errors import DataRefused, ProjectError
from basketlift.features import examples
from basketlift.features.kinds.sequences import SequencesGroup
from basketlift.features.plan import group_for
from basketlift.features.planning import Planner
from basketlift.features.results import Timeline
from basketlift.features.sweeps import DAY
from basketlift.features.windows import EARLIEST, History, lined_up
from basketlift.models.inputs import Input
from basketlift.project.loading import load_project

SEQUENCES = [(("a",), ("b",)), (("a", "b"), ("c",)), (("a",), ("a",), ("b", "c"))]
sale = st.tuples(st.sampled_from("xy"), st.integers(0, 9), st.sampled_from("abc"))
example = st.tuples(st.sampled_from("xyz"), st.integers(0, 11))
gaps = st.fixed_dictionaries({}, optional=dict.fromkeys(["max_gap", "max_span"], st.integers(1, 5)))
PROJECT = """
name: t
tables: {visits: {source: visits.csv}, people: {source: people.csv, key: person}}
sequences: {table: visits, entity: person, item: page, order: position, max_gap: 2}
target: {table: people, column: bought, entity: person}
features: {paths: {sequences: %s}}
"""


@settings(max_examples=60)
@given(st.lists(sale, max_size=30), st.lists(example, min_size=1, max_size=5), gaps)
def test_flags_tell_of_the_window_before_the_cutoff(sales, wanted, gaps):
    group = SequencesGroup(
        name="g",
        settings={"sequences": 3, "windows": ["7d", "all"]},
        inputs=[Input(column="g", group="g", title="g")],
        sequences=SEQUENCES,
        gaps={name: f"{days}d" for name, days in gaps.items()},
    )
    schema = pa.schema({"_entity": "string", "_time": "int64", "_step_item": "string"})
    rows = [{"_entity": who, "_time": day * DAY, "_step_item": item} for who, day, item in sales]
    bounds = [
        {"_entity": who, "_bound_g_end": day * DAY, "_bound_g_7d": (day - 7) * DAY}
        | {"_bound_g_all": EARLIEST}
        for who, day in wanted
    ]
    these = pa.Table.from_pylist(bounds)
    history = History(group, lined_up(pa.Table.from_pylist(rows, schema), these), these, 2)
    flags = group.compute(history, None)["g"].to_pylist()

    for (who, cutoff), own in zip(wanted, flags, strict=True):
        expected = []
        for window, start in enumerate([cutoff - 7, 0]):
            seen = {}
            for whose, day, item in sales:
                if whose == who and start <= day < cutoff:
                    seen.setdefault(day, set()).add(item)
            held = occurrences(seen, max_length=4, **gaps)
            expected += [
                4 * number + 2 * window + (steps in held)
                for number, steps in enumerate(SEQUENCES)
                if steps[:-1] in held
            ]
        assert own["indices"] == sorted(expected)


def test_undated_examples_follow_the_order_and_learn_from_the_training_side(spark, write_project):
    paths = {1: "ab", 2: "ab", 3: "ba", 4: "a..b", 5: "cd", 6: "cd", 7: "cd"}
    rows = [(who, at, page) for who, path in paths.items() for at, page in enumerate(path)]
    frames = {
        "visits": pd.DataFrame(rows[::-1], columns=["person", "position", "page"]),
        "people": pd.DataFrame({"person": list(paths), "bought": [0, 1, 0, 1, 0, 1, 0]}),
    }
    tables = {name: spark.createDataFrame(frame) for name, frame in frames.items()}

    def settled(sequences):
        project = load_project(write_project(PROJECT % sequences))
        plan = examples.plan_target(project, tables.get)
        found = examples.examples_of(plan, tables.get, None, 0)
        split = found.selectExpr("*", "IF(person < 5, 'train', 'test') AS _split")
        group = group_for("paths", project.features["paths"])
        group.settle(Planner(project, plan, tables.get, split, Timeline()))
        return group, group.build(found, plan, tables.get)

    group, built = settled(5)
    assert group.inputs[0].levels == ("a, then b",)
    assert group.inputs[0].measures == ("begun but not finished", "finished")
    flags = {row["person"]: row["paths"]["indices"] for row in built.collect()}
    assert flags == {1: [1], 2: [1], 3: [0], 4: [0], 5: [], 6: [], 7: []}
    assert settled("[[c, [d, a]], [c, [a, d]]]")[0].inputs[0].levels == ("c, then a + d",)
    with pytest.raises(DataRefused, match=r"features\.paths\.sequences: no entity holds 'e'"):
        settled("[[a, e]]")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sequences: 5", "sequences: [[a]]", "two steps or more"),
        ("sequences: {table", "#", "need a `sequences` section"),
        ("entity: person}", "entity: person, cutoff: on, until: 7d}", "Remove `sequences.order`"),
    ],
)
def test_mistakes_are_named(old, new, message, write_project):
    with pytest.raises(ProjectError, match=message):
        load_project(write_project((PROJECT % 5).replace(old, new)))
