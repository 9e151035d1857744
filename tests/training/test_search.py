"""The search and the ladder on examples made in memory, with real Spark tasks."""

import numpy as np
import pytest
from learners.made import examples, settings_of

from basketlift.engine.task_pool import TaskPool
from basketlift.project.target import Validation
from basketlift.project.training import Preparation
from basketlift.tasks import TASKS
from basketlift.training import ladder
from basketlift.training.folds import entity_folds
from basketlift.training.results import Gain, GroupWorth, Importance, Ladder
from basketlift.training.search import Candidate, Study, cross_validate


def pool_for(spark, data, **preparation):
    return TaskPool(
        spark,
        Study(
            TASKS[data.objective](),
            data,
            entity_folds(data, Validation(folds=4), 0),
            Preparation(**preparation),
            0,
        ),
    )


def candidates(*families, **given):
    return [Candidate(family, settings_of(family, **given)) for family in families]


@pytest.mark.parametrize("method", ["stratified", "holdout", "bootstrap"])
def test_folds_keep_entities_together(method):
    data = examples(np.arange(600) // 3 % 10 == 0, x=range(600))
    data.units[:] //= 3
    for train, check in entity_folds(data, Validation(method=method, repeats=2), 0):
        assert not set(data.units[train]) & set(data.units[check])
        assert method == "bootstrap" or data.labels[check].mean() == 0.1


def test_shuffled_labels_validate_at_chance_despite_selection(spark):
    random = np.random.default_rng(0)
    data = examples(
        random.integers(2, size=1500),
        reduction={"select": {"keep": 50}},
        items=random.random((1500, 5000)) < 0.05,
    )
    with pool_for(spark, data) as pool:
        trials = cross_validate(pool, candidates("logistic", "boosting"))
    assert [trial.mean("auc") for trial in trials] == pytest.approx([0.5, 0.5], abs=0.045)


def test_a_weighted_forest_scores_true_probabilities(spark):
    random = np.random.default_rng(0)
    x = random.normal(size=8000)
    data = examples(random.random(8000) < 1 / (1 + np.exp(4.35 - x)), x=x)
    with pool_for(spark, data, balance="weights") as pool:
        (trial,) = cross_validate(pool, candidates("forest", trees=20))
    assert np.concatenate(trial.scores).mean() == pytest.approx(0.02, abs=0.004)


def test_a_failed_fit_is_reported_and_a_budget_is_kept(spark):
    data = examples(np.arange(-20, 20), "number", x=range(40))
    with pool_for(spark, data) as pool:
        failed, fine = cross_validate(pool, candidates("glm", "linear"))
        first, late = cross_validate(pool, candidates("linear", "forest"), minutes=1e-6)
    assert "cannot have a target of -" in failed.failure
    assert (fine.failure, first.failure, late.failure) == (
        None,
        None,
        "not tried within search.minutes",
    )


def test_the_ladder_counts_what_a_reduction_saves(spark):
    random = np.random.default_rng(0)
    items = random.random((2000, 100)) < 0.2
    data = examples(
        random.random(2000) < 0.1 + 0.6 * items[:, 9],
        reduction={"select": {"keep": 3}},
        noise=random.random(2000),
        items=items,
    )
    with pool_for(spark, data) as pool:
        (winner,) = cross_validate(pool, candidates("boosting"))
        found = ladder.measure_groups(pool, winner, {}).model_dump()
    assert [row["credited"] for row in found["groups"]] == [False, True]
    (reduction,) = found["reductions"]
    assert (reduction["before"], reduction["after"]) == (100, 3)
    assert reduction["lost"]["low"] < 0 < reduction["lost"]["high"]


def test_groups_that_stand_in_for_each_other_are_credited_as_a_bundle(spark):
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 2000))
    data = examples(random.random(2000) < 1 / (1 + np.exp(-2 * x)), a=x, b=noise, a_twice=2 * x)
    with pool_for(spark, data) as pool:
        (winner,) = cross_validate(pool, candidates("boosting"))
        alone = ladder.measure_groups(pool, winner, {}).groups
        together = ladder.measure_groups(pool, winner, {"a*": ["a", "a_twice"]}).groups
    assert [row.credited for row in alone] == [False, False, False]
    assert [(row.group, row.columns, row.credited) for row in together] == [
        ("a*", 2, True),
        ("b", 1, False),
    ]


def test_no_verdict_contradicts_what_the_winner_relies_on():
    none = Gain(gain=0, low=-0.01, high=0.01)
    losses = {"shopping": 0.06, "categories": 0.04, "offer": 0.002}
    rows = [
        GroupWorth(group=name, columns=1, reached=0.8, added=none, left_out=none, credited=False)
        for name in losses
    ]
    measured = Ladder(metric="auc", groups=rows, reductions=[], placebo=none)
    reliance = Importance(metric="auc", inputs=[], groups=list(losses.items()), levels=[])
    for tested in (50, 5000):
        verdicts = [row.verdict for row in ladder.with_verdicts(measured, reliance, tested).groups]
        assert ["added nothing" in verdict for verdict in verdicts] == [False, False, True]
