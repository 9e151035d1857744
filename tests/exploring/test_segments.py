"""Segments' words, numbers and responses, without Spark."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from basketlift.exploring.responses import Tally, responses
from basketlift.exploring.results import Segment, SegmentResult
from basketlift.exploring.succession import fit_numbered
from basketlift.exploring.traits import describe, plain_title
from basketlift.features.kinds.rollup import Rollup, statistics
from basketlift.models.inputs import Input
from basketlift.reports.segments import SegmentWords
from basketlift.tasks import TASKS

TITLES = {
    s.name: s.title
    for s in statistics(Rollup(rollup="sales", values="amount", windows="28d"), True)
}
CORNERS = np.array([[0, 0], [10, 0], [0, 10], [10, 10]])


def numbers(**titles):
    return [Input(column=name, title=title, group="g") for name, title in titles.items()]


def corners(sizes, seed=0):
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    points = CORNERS[kinds] + np.random.default_rng(seed).normal(size=(len(kinds), 2))
    return {"x": points[:, 0], "y": points[:, 1]}, kinds


def numbered(rows, count="auto", earlier=None, seed=0):
    inputs = numbers(**{name: name for name in rows})
    fitted, carried = fit_numbered(rows, inputs, count, seed, earlier)
    return fitted, np.array(fitted.numbers)[fitted.segmenter.assign(rows) - 1], carried


def number_of_each(kinds, segments):
    return pd.Series(segments).groupby(kinds).agg(lambda own: own.mode()[0]).tolist()


def test_numbers_stay_when_sizes_change_places_and_kinds_come_and_go():
    rows, kinds = corners([300, 200, 100])
    first, segments, _ = numbered(rows)
    assert number_of_each(kinds, segments) == [1, 2, 3]
    rows, kinds = corners([100, 200, 300, 150], seed=1)
    second, segments, carried = numbered(rows, earlier=first)
    assert (number_of_each(kinds, segments), carried) == ([1, 2, 3, 4], {1, 2, 3})
    rows, kinds = corners([100, 0, 300, 150], seed=2)
    _, segments, _ = numbered(rows, earlier=second)
    assert number_of_each(kinds, segments) == [1, 3, 4]


def test_weak_segments_survive_new_rows_and_another_seed():
    """One round cloud, which k-means may cut in any direction."""
    cloud = np.random.default_rng(0).normal(size=(4, 1650))
    before, after = (
        dict(zip("abcd", cloud[:, part], strict=True)) for part in (np.s_[:1500], np.s_[:])
    )
    first, segments, _ = numbered(before, 4)
    assert (numbered(before, 4, first, seed=1)[1] == segments).all()
    assert (numbered(after, 4, first, seed=1)[1][:1500] == segments).mean() > 0.85
    assert (numbered(after, 4, None, seed=1)[1][:1500] == segments).mean() < 0.7


def test_other_inputs_start_afresh():
    rows, _ = corners([300, 200, 100])
    first, *_ = numbered(rows)
    fitted, _, carried = numbered({"u": rows["x"], "v": rows["y"]}, earlier=first)
    assert (fitted.numbers, carried) == ([1, 2, 3], set())


def test_a_level_that_moved_to_other_cells_is_followed():
    def shop(levels, sizes):
        items = np.repeat(["tea", "jam"], sizes)
        source = Input(
            column="s", title="s", group="s", kind="sparse", levels=levels, measures=["n"]
        )
        return {"s": sparse.csr_matrix(items[:, None] == np.array(levels), dtype=float)}, [source]

    first, _ = fit_numbered(*shop(["tea", "jam"], [60, 40]), 2, 0, None)
    rows, inputs = shop(["ham", "jam", "tea"], [40, 60])
    second, _ = fit_numbered(rows, inputs, 2, 0, first)
    assert second.segmenter.assign(rows)[[0, -1]].tolist() == [1, 2]


def test_words_are_plain_and_values_real():
    random, is_lapsed = np.random.default_rng(0), np.arange(1000) < 300
    visits = np.where(is_lapsed, 0, 1 + random.poisson(1, 1000)).astype(float)
    spend = random.lognormal(4 - is_lapsed, 0.7)
    rows = {
        "least": spend * random.uniform(0.9, 1, 1000),
        "spend": spend,
        "visits": visits,
        "recency": np.where(is_lapsed, 200.0, 10) + random.integers(0, 18, 1000),
        "owner": (random.random(1000) < 0.8 - 0.6 * is_lapsed).astype(float),
        "job": pd.Categorical(np.where(random.random(1000) < 0.2 + 0.5 * is_lapsed, "cook", "vet")),
    }
    titles = {"least": "amount_min_28d", "spend": "amount_mean_28d", "visits": "count_28d"}
    inputs = numbers(**{name: TITLES[key] for name, key in titles.items()})
    inputs += numbers(recency=TITLES["recency"], owner="HouseOwnerFlag")
    inputs += [Input(column="job", title="job_title", group="g", kind="category")]
    axes = fit_numbered(rows, inputs, 2, 0, None)[0].segmenter.axes
    active, lapsed = describe(axes, inputs, rows, is_lapsed.astype(int))
    assert lapsed.name == "no recent sale, no sales in the last 28 days"
    assert active.name.startswith("recent sale, ")
    found = {trait.words: (trait.here, trait.overall) for trait in lapsed.traits}
    assert found.keys() == {
        *lapsed.name.split(", "),
        "lower average amount in the last 28 days",
        "seldom house owner",
        "job title is mostly cook",
    }
    assert found["no sales in the last 28 days"] == (1, 0.3)
    medians = np.median(spend[is_lapsed]), np.median(spend)
    assert found["lower average amount in the last 28 days"] == medians
    assert "no sales in the last 28 days (100%, against 30% for all)" in lapsed.words


@pytest.mark.parametrize(("column", "verb"), [("product", "bought"), ("store", "with")])
def test_only_goods_are_bought(column, verb):
    levels = {"levels": ["tea", "jam"], "levels_of": column, "measures": ["number of sales"]}
    inputs, labels = [Input(column="s", title="s", group="s", kind="sparse", **levels)], [0, 0, 1]
    rows = {"s": sparse.csr_matrix(np.eye(2)[labels])}
    axes = fit_numbered(rows, inputs, 2, 0, None)[0].segmenter.axes
    assert describe(axes, inputs, rows, np.array(labels))[0].name == f"always {verb} tea"


def test_titles_lose_their_warehouse_spelling():
    title = "number of fact sales with product_kind = 'Road Bikes' per 30 days"
    assert plain_title(title) == "number of sales of Road Bikes per 30 days"
    assert plain_title("StreamingTV") == "streaming TV"


def test_responses_against_scipy():
    rates = responses([Tally(1, "", 100, 0.3, 0.5), Tally(4, "", 300, 0.1, 0.3)], TASKS["binary"]())
    wanted = stats.binomtest(30, 100).proportion_ci(method="wilson")
    assert (rates[1].low, rates[1].high, rates[1].overall) == pytest.approx((*wanted, 0.15), 1e-3)
    values = np.array([1.0, 4, 5, 10])
    means = responses(
        [Tally(1, "", 4, 5, values.std(ddof=1)), Tally(2, "", 1, 3, None)], TASKS["number"]()
    )
    wanted = stats.ttest_1samp(values, 0).confidence_interval()
    assert ((means[1].low, means[1].high), means[2].low) == (pytest.approx(wanted), None)
    counts = [(1, "a", 80), (1, "b", 20), (2, "a", 60), (2, "b", 40)]
    classes = responses([Tally(*row, 1, 0) for row in counts], TASKS["classes"](classes=("a", "b")))
    assert (classes[2].outcome, classes[2].mean, classes[2].overall) == ("b", 0.4, 0.3)


@pytest.mark.parametrize(("silhouette", "is_weak"), [(0.14, True), (0.4, False)])
def test_weak_segments_and_changed_numbers_are_warned_of(silhouette, is_weak):
    segments = [Segment(segment=n, words="", traits=[], size=5, is_new=n == 3) for n in (1, 3)]
    silhouettes = {2: silhouette, 3: 0.3}
    result = SegmentResult(
        segments=segments, entities=10, sample=10, silhouettes=silhouettes, retired=[2]
    )
    *weakness, renumbering = SegmentWords(result).warnings()
    assert ["weak (silhouette 0.14" in text for text in weakness] == [True] * is_weak
    assert renumbering.startswith("segment 3 is new, and segment 2 is gone")
