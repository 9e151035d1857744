"""Which candidates are tried by default, and which of them wins."""

import numpy as np
import pytest
from learners.made import examples
from scipy.special import expit
from training.test_search import pool_for

from basketlift.learners.families import style_of
from basketlift.learners.fitting import Prepared
from basketlift.project.families import Families
from basketlift.project.target import Validation
from basketlift.project.training import Effort, Preparation
from basketlift.tasks import TASKS
from basketlift.training.folds import entity_folds
from basketlift.training.grid_edges import next_steps
from basketlift.training.model_selection import compare
from basketlift.training.parsimony import simplest_first
from basketlift.training.search import Study, Trial, candidates_of, ranked


def compared(spark, data, metric="auc", **models):
    families = Families.model_validate(models)
    with pool_for(spark, data) as pool:
        candidates = candidates_of(families, pool.shared.task, None, 0)
        return compare(pool, candidates, families, Effort(), metric)


def test_only_default_values_are_searched_past_their_edge(spark):
    """With slopes of b and noise of variance 1, the best penalty is 1 / b², here 10,000."""
    random = np.random.default_rng(0)
    x = random.normal(size=(6000, 60))
    data = examples(
        x.sum(1) / 100 + random.normal(size=6000),
        "number",
        **dict(zip(map(str, range(60)), x.T, strict=True)),
    )
    winner, *_ = compared(spark, data, "rmse", linear={})
    assert winner.settings["penalty"] in (7500, 37_500)
    given = compared(spark, data, "rmse", linear={"penalty": [30, 1000]})
    assert [trial.settings["penalty"] for trial in given] == [1000, 30]


@pytest.mark.parametrize(
    ("given", "best", "step"),
    [
        ({}, {"leaves": 6}, [(6, True)]),
        ({}, {"leaves": 6, "cautious": True}, [(3, True)]),
        ({}, {"leaves": 31}, [(62, False)]),
        ({"cautious": False}, {"leaves": 6}, [(3, False)]),
        ({"leaves": [6, 31]}, {"leaves": 6}, []),
    ],
)
def test_the_smallest_booster_turns_cautious_before_it_shrinks(given, best, step):
    search = Families.model_validate({"boosting": given}).boosting
    trials = [Trial("boosting", settings) for settings in search.grid()]
    leader = Trial("boosting", trials[0].settings | best)
    further = [each.settings for each in next_steps(leader, trials, search)]
    assert [(settings["leaves"], settings["cautious"]) for settings in further] == step


def test_an_average_of_two_families_is_tried_once_and_wins_where_each_knows_a_part(spark):
    random = np.random.default_rng(1)
    x = random.normal(size=(2000, 12))
    y = x.sum(1) + 3 * np.sign(x[:, 0] * x[:, 1]) + random.normal(size=2000)
    data = examples(y, "number", **dict(zip("abcdefghijkl", x.T, strict=True)))
    forest = {"trees": 20, "min_leaf": 1}
    trials = compared(
        spark, data, "rmse", linear={"penalty": 1}, forest=forest, average={"best": [2, 3]}
    )
    assert [trial.family for trial in trials].count("average") == 1
    assert trials[0].family == "average"


@pytest.mark.parametrize(
    ("family", "own_noise", "lead", "share"),
    [
        ("tree", 0.03, 0, 0.68),
        ("tree", 0.03, 0.1, 0),
        ("boosting", 0.03, 0, 0),
        ("tree", 3, 0, 0.06),
    ],
)
def test_a_readable_model_wins_within_one_standard_error(family, own_noise, lead, share):
    """Two that are equally good lie within one error of each other 68% of the time.

    Where that error is 0.04, they lie within half a percent only 6% of the time.
    """
    wins = []
    for seed in range(60):
        random = np.random.default_rng(seed)
        data = examples(random.random(400) < 0.4, x=range(400))
        study = Study(
            TASKS["binary"](), data, entity_folds(data, Validation(folds=2), 0), Preparation(), 0
        )
        trials, common_noise = [], random.normal(size=400)
        for strength in (1, 1 + lead):
            noise = common_noise + own_noise * random.normal(size=400)
            scores = expit(strength * data.labels + noise)
            trials.append(Trial("forest", {}, [scores[fold.check] for fold in study.folds]))
            trials[-1].judge(study)
        best, other = ranked(trials, "auc")
        best.members, other.family = [other, other], family
        wins.append(simplest_first(study, [best, other], "auc")[0] is other)
    assert np.mean(wins) == pytest.approx(share, abs=0.15)


@pytest.mark.parametrize("rows", [3000, 12_000])
@pytest.mark.parametrize("penalty", [30, 1000, 25_000])
def test_a_penalty_leaves_probabilities_true_whatever_the_number_of_rows(rows, penalty):
    """So a calibration that suits the folds suits the final model too."""
    random = np.random.default_rng(0)
    flag, idle = random.random((2, rows)) < 0.06
    bought = random.random(rows) < np.where(flag, 0.5, 0.01)
    data = examples(bought, flag=flag * 1.0, idle=idle * 1.0)
    settings = {"penalty": penalty}
    prepared = Prepared.of(data, Preparation(), style_of("logistic", settings), 0)
    scores = prepared.fit("logistic", settings).predict(data.rows)
    assert scores[flag].mean() == pytest.approx(0.5, abs=0.07)
    assert scores[~flag].mean() == pytest.approx(0.01, abs=0.005)
