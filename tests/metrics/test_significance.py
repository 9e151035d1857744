"""Intervals and the judgement against chance, on simulated tests whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from basketlift.metrics.intervals import auc_interval, wilson
from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.significance import doubt_about
from basketlift.tasks.binary import Binary
from basketlift.tasks.number import Number


def simulated(random, positives, negatives, shift):
    labels = np.repeat([1, 0], [positives, negatives])
    scores = stats.norm.cdf(random.normal(shift * labels))
    return Outcomes(labels, scores, np.ones(len(labels)), np.arange(len(labels)))


@pytest.mark.parametrize(("hits", "trials"), [(0, 7), (1, 29), (81, 263), (20, 20)])
def test_wilson_agrees_with_scipy(hits, trials):
    expected = stats.binomtest(hits, trials).proportion_ci(method="wilson")
    assert wilson(hits, trials) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize(("positives", "shift"), [(1, 0), (3, 0), (3, 1.5), (12, 2.5)])
def test_the_auc_interval_covers_the_truth_with_few_responses(positives, shift):
    random, truth = np.random.default_rng(0), stats.norm.cdf(shift / 2**0.5)
    aucs = [simulated(random, positives, 300, shift).metric("auc") for _ in range(300)]
    intervals = [auc_interval(auc, positives, 300) for auc in aucs]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.93


def test_one_lucky_response_proves_nothing():
    labels = np.arange(1000) == 17
    test = Outcomes(labels.astype(int), np.linspace(0.9, 0.1, 1000), np.ones(1000), np.arange(1000))
    found = Binary().measured(test, 0)
    assert found.metrics["auc"] == pytest.approx(0.983, abs=0.001)
    assert found.intervals["auc"][0] < 0.5
    assert doubt_about(test, [], 0).reason.startswith("too few responses to tell")


def test_noise_is_doubted_and_a_modest_signal_is_not():
    random = np.random.default_rng(0)

    def passes(shift):
        test, *folds = (simulated(random, 60, 140, shift) for _ in range(5))
        return doubt_about(test, folds, 0) is None

    assert sum(passes(0) for _ in range(60)) == 0
    assert sum(passes(0.7) for _ in range(20)) >= 19


def test_a_narrow_lead_needs_validation_to_agree():
    random = np.random.default_rng(0)
    tests = (simulated(random, 60, 140, 0.4) for _ in range(100))
    test = next(each for each in tests if 0.605 < each.metric("auc") < 0.625)
    assert "no lead in validation" in doubt_about(test, [simulated(random, 900, 900, 0)], 0).reason
    assert doubt_about(test, [simulated(random, 900, 900, 0.4)], 0) is None


def test_one_huge_spender_does_not_hide_a_good_ranking():
    random = np.random.default_rng(0)
    scores = random.uniform(0, 50, 400)
    spend = np.append(1e6, random.poisson(scores[1:]) * (random.random(399) < 0.7))
    test = Outcomes(spend, scores, np.ones(400), np.arange(400))
    assert test.metric("r2") < 0.01
    assert doubt_about(Number().as_classes(test), [], 0) is None
