"""The search for sequences and the measures of their rules, without Spark."""

import re
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from baskets import brute_sequences
from hypothesis import given, settings
from hypothesis import strategies as st

from basketlift.baskets.sequences import items as items_module
from basketlift.baskets.sequences.events import block_of
from basketlift.baskets.sequences.findings import strongest
from basketlift.baskets.sequences.kernel import shard
from basketlift.baskets.sequences.kernel.matching import Matcher
from basketlift.baskets.sequences.kernel.steps import Order, bounds_of
from basketlift.baskets.sequences.mining import mine_held
from basketlift.errors import DataRefused, ProjectError
from basketlift.project.sequences import SequenceControls

NUMBERS, TIMES = Order("number"), Order("time")
step = st.sets(st.sampled_from("abcd"), min_size=1, max_size=3)
history = st.dictionaries(st.integers(0, 12), step, min_size=1, max_size=6)
histories = st.lists(history, min_size=1, max_size=6)
limits = st.fixed_dictionaries(
    {"max_length": st.integers(2, 5)},
    optional={
        "min_gap": st.integers(0, 3),
        "max_gap": st.integers(3, 5),
        "max_span": st.integers(3, 8),
        "max_step_size": st.integers(1, 2),
    },
)


def table_of(histories):
    rows = [
        {"entity": entity, "order": time, "item": item}
        for entity, history in enumerate(histories)
        for time, items in history.items()
        for item in sorted(items)
    ]
    return pa.Table.from_pylist(rows[::-1] + rows[:2])


def mine(histories, order=NUMBERS, threads=2, **controls):
    events = histories if isinstance(histories, pa.Table) else table_of(histories)
    return mine_held(events, SequenceControls(**controls), order, threads)


def frozen(steps):
    return tuple(map(tuple, steps))


def counts(found):
    nodes = found.tree.nodes
    steps = found.items.decode(found.tree.codes(np.arange(len(nodes)))).to_pylist()
    assert len(set(map(frozen, steps))) == len(steps)
    return dict(zip(map(frozen, steps), nodes["count"].tolist(), strict=True))


def rules(found):
    rows = found.rules.to_arrow(found.items).to_pylist()
    return {(frozen(row["antecedent"]), row["consequent"]): row for row in rows}


def assert_as_by_brute_force(histories, min_count, limits):
    found = mine(histories, min_count=min_count, min_confidence=0, **limits)
    assert counts(found) == brute_sequences.sequences(histories, min_count, **limits)
    measures = ("confidence", "lift", "median_delay", "followed")
    own, expected = rules(found), brute_sequences.rules(histories, min_count, **limits)
    assert own.keys() == expected.keys()
    np.testing.assert_allclose(
        [[own[rule][name] for name in measures] for rule in expected], list(expected.values())
    )


@settings(max_examples=150)
@given(histories, st.integers(1, 3), limits)
def test_sequences_and_rules_are_those_of_brute_force(histories, min_count, limits):
    assert_as_by_brute_force(histories, min_count, limits)


@pytest.mark.parametrize(
    "limits",
    [{}, {"max_gap": 70}, {"min_gap": 64, "max_gap": 66}, {"min_gap": 130}, {"max_span": 65}],
    ids=str,
)
def test_histories_of_more_steps_than_a_word_has_bits(limits):
    random = np.random.default_rng(0)
    items = [f"i{number}" for number in range(40)]
    histories = [
        {time: {str(random.choice(items))} for time in range(size)}
        for size in (63, 64, 65, 128, 150)
    ]
    assert_as_by_brute_force(histories, 2, limits | {"max_length": 2})


def test_a_later_occurrence_counts_where_the_first_is_too_early():
    history = {0: "a", 1: "b", 10: "a", 11: "b", 12: "c"}
    assert (("a",), ("b",), ("c",)) in counts(mine([history], min_count=1, max_gap=2))
    assert (("a",), ("b",), ("c",)) in counts(mine([history], min_count=1, max_span=2))
    assert (("a",), ("c",)) not in counts(mine([history], min_count=1, max_gap=1))


@settings(max_examples=40)
@given(histories, st.integers(1, 30), limits, st.integers(1, 3))
def test_top_keeps_the_commonest_with_their_ties(histories, top, limits, threads):
    every = brute_sequences.sequences(histories, 2, **limits)
    ranked = sorted((n for steps, n in every.items() if sum(map(len, steps)) > 1), reverse=True)
    least = ranked[top - 1] if len(ranked) >= top else 2
    found = mine(histories, threads=threads, top=top, **limits)
    assert counts(found) == {steps: n for steps, n in every.items() if n >= least}


@settings(max_examples=40)
@given(history, limits, st.integers(0, 6), st.integers(0, 12))
def test_matching_finds_a_sequence_in_any_stretch(history, limits, start, stop):
    gaps = {name: gap for name, gap in limits.items() if name.endswith(("gap", "span"))}
    steps, names = block_of(table_of([history]))
    matcher = Matcher(steps, bounds_of(steps, SequenceControls(**gaps), NUMBERS), len(names))
    low, high = np.searchsorted(steps.times, [[start], [stop]])
    seen = {time: items for time, items in history.items() if start <= time < stop}
    held = brute_sequences.occurrences(seen, max_length=3, **gaps)
    for sequence in brute_sequences.occurrences(history, max_length=3):
        numbers = [list(map(names.to_pylist().index, items)) for items in sequence]
        assert matcher.find(numbers).within(low, high)[0] == (sequence in held)


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize(
    ("first", "second", "gap", "follows"),
    [
        (date(2024, 1, 1), date(2024, 3, 31), {"max_gap": "90d"}, True),
        (date(2024, 1, 1), date(2024, 4, 1), {"max_gap": timedelta(90)}, False),
        (date(2024, 1, 1), date(2024, 2, 1), {"max_span": "1mo"}, True),
        (date(2023, 2, 1), date(2023, 3, 2), {"max_gap": "1mo"}, False),
        (date(2024, 1, 1), date(2024, 1, 8), {"min_gap": "1w"}, True),
        (date(1, 1, 1), date(9999, 12, 31), {"min_gap": "1w"}, True),
        (utc(2024, 1, 1, 9), utc(2024, 1, 1, 9, 30), {"max_gap": "30min"}, True),
        (utc(2024, 1, 1, 9), utc(2024, 1, 1, 9, 30, 1), {"max_gap": "0.5h"}, False),
        # Noon in Berlin on two days in a row, between which the clocks go back.
        (utc(2024, 10, 26, 10), utc(2024, 10, 27, 11), {"max_gap": "1d"}, True),
        (utc(2024, 10, 26, 10), utc(2024, 10, 27, 11), {"max_gap": "24h"}, False),
        (utc(2024, 10, 26, 0, 30), utc(2024, 10, 27, 1, 30), {"max_gap": "1d"}, True),
    ],
    ids=str,
)
def test_gaps_are_inclusive_and_days_go_by_the_calendar(first, second, gap, follows):
    order = Order("time", "Europe/Berlin") if isinstance(first, datetime) else TIMES
    found = rules(mine([{first: "a", second: "b"}], order, min_count=1, **gap))
    days = [rule["median_days"] for rule in found.values()]
    assert days == [pytest.approx((second - first) / timedelta(1))] * follows


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        ({"max_gap": "soon"}, "max_gap: 'soon' is no gap"),
        ({"max_gap": -1}, "max_gap: '-1' is no gap"),
        ({"min_gap": "2w", "max_span": "13d"}, "`min_gap` is above `max_span`"),
        ({"min_gap": 1, "max_gap": "13d"}, "Give all gaps a unit"),
        ({"min_support": 20}, "For 20 entities write `min_count: 20`"),
    ],
)
def test_mistaken_settings_are_named(controls, message):
    with pytest.raises(ProjectError, match=message):
        SequenceControls.from_arguments(controls)


TWINS = [{time: {f"i{time}"} for time in range(300)}] * 2 + [{0: {"i0"}, 1: {"i1", "i2"}}] * 3


@pytest.mark.parametrize("work_before_probe", [-1, 10**9])
def test_a_search_past_the_budget_names_settings_that_work(work_before_probe, monkeypatch):
    monkeypatch.setattr(shard, "_WORK_IN_ONE_BRANCH", work_before_probe)
    with pytest.raises(DataRefused, match="would pass 200,000 sequences") as refusal:
        mine(TWINS, min_count=2, max_sequences=200_000)
    remedies = re.findall(r"`(\w+): (\d+)`", refusal.value.remedy)
    assert remedies == [("min_count", "3"), ("max_length", "2")]
    assert "leaves 7 sequences" in refusal.value.remedy
    assert len(counts(mine(TWINS, min_count=3, max_sequences=200_000))) == 7


@pytest.mark.parametrize("work_before_probe", [-1, 10**9])
def test_the_budget_is_exact(work_before_probe, monkeypatch):
    monkeypatch.setattr(shard, "_WORK_IN_ONE_BRANCH", work_before_probe)
    same = [dict(enumerate("abcdefgh"))] * 3
    assert len(counts(mine(same, min_count=2, max_sequences=2**8 - 1))) == 2**8 - 1
    with pytest.raises(DataRefused, match="min_count: 4"):
        mine(same, min_count=2, max_sequences=2**8 - 2)


def test_without_a_threshold_two_long_twins_do_not_swamp_the_rest():
    assert counts(mine(TWINS)) == counts(mine(TWINS, min_count=3))


def test_nor_do_two_long_runs_of_one_item():
    runs = [dict.fromkeys(range(4000), "a")] * 2 + [{0: "a", 1: "a"}]
    assert counts(mine(runs, max_gap=1)) == {(("a",),): 3, (("a",), ("a",)): 3}


def test_too_many_events_are_refused(monkeypatch):
    monkeypatch.setattr(items_module, "MAX_EVENTS", 600)
    with pytest.raises(DataRefused, match="up to 600 events, and these are 609"):
        mine(TWINS)


def shoppers(seed, planted=0.0, seasonal=False):
    """Some make 2 visits a year and some 60, with 1 to 12 items that are drawn independently."""
    random, columns = np.random.default_rng(seed), []
    weights = 1 / np.arange(3, 63)
    for entity in range(1500):
        days = random.integers(0, 365, random.choice([2, 5, 15, 60]))
        days = np.repeat(days, random.integers(1, random.choice([2, 13]), len(days)))
        items = random.choice(60, len(days), p=weights / weights.sum())
        if seasonal:
            items[(items < 2) & (days // 30 == 3)] = 60
            items[(items < 2) & (days // 30 == 4)] = 61
        if 40 in items and random.random() < planted:
            days, items = np.append(days, days[items == 40].min() + 10), np.append(items, 55)
        columns.append([np.full(len(days), entity), days, items])
    entities, days, items = np.concatenate(columns, axis=1)
    order = pa.array(days.astype(np.int32), pa.date32())
    return pa.table({"entity": entities, "order": order, "item": items.astype(str)})


@pytest.mark.parametrize(
    ("seasonal", "gaps"), [(False, {}), (False, {"max_gap": "28d"}), (True, {"max_gap": "28d"})]
)
def test_being_busy_or_buying_in_season_makes_no_sound_rule(seasonal, gaps):
    found = mine(shoppers(1, seasonal=seasonal), TIMES, min_count=20, max_length=2, **gaps)
    measures = found.rules.measures
    assert (measures["confidence"] > 0.5).sum() > 20
    assert not found.rules.is_sound.any()
    assert measures["followed"].sum() == pytest.approx(measures["expected"].sum(), rel=0.05)


def test_a_planted_rule_leads_and_idle_items_do_not_pad_it():
    controls = {"min_count": 60, "max_length": 3, "max_gap": "28d"}
    found = mine(shoppers(2, planted=0.5), TIMES, **controls)
    (finding,) = strongest(found, 10)
    assert (finding.antecedent, finding.consequent, finding.median_days) == ([["40"]], "55", 10)
    assert 0.5 < finding.followed < 0.7


def test_the_expected_share_is_that_of_windows_of_the_same_size():
    """Of the windows of one item, 4 of 6 hold c. Of those of two, none does."""
    histories = [dict(enumerate(items)) for items in ["ac", "ac", "ac", "bc", "bd", "add"]]
    rule = rules(mine(histories, min_count=1))[(("a",),), "c"]
    assert (rule["followed"], rule["expected"]) == pytest.approx((3 / 4, (3 * 4 / 6 + 0) / 4))


@pytest.mark.parametrize(
    ("name", "min_count", "sequences", "total"),
    [
        ("SIGN", 292, 518, 186_339),
        ("SIGN", 146, 9_718, 1_864_760),
        ("LEVIATHAN", 584, 651, 594_642),
        ("BMS2", 388, 408, 265_915),
    ],
)
def test_counts_on_public_data(name, min_count, sequences, total, reference_data):
    tokens = np.array((reference_data / f"sequences/{name}.txt").read_text().split())
    events = {
        "entity": np.cumsum(tokens == "-2"),
        "order": np.cumsum(tokens == "-1"),
        "item": tokens,
    }
    found = mine(pa.table(events).filter(~np.isin(tokens, ["-1", "-2"])), min_count=min_count)
    assert (len(found.tree.nodes), found.tree.nodes["count"].sum()) == (sequences, total)
