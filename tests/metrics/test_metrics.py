import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from basketlift.metrics.evidence import slices
from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.profit import best_threshold, chosen_threshold, cost_matrix
from basketlift.metrics.ranking import Confusion, ScoreTable
from basketlift.project.training import Profit
from basketlift.tasks.binary import Binary
from basketlift.tasks.number import Number

seeded = settings(max_examples=40, derandomize=True, deadline=None)
seeds = st.integers(0, 10_000)


def outcomes(labels, scores, weights=None, units=None):
    size = len(labels)
    weights = np.ones(size) if weights is None else weights
    return Outcomes(
        np.array(labels),
        np.array(scores),
        weights,
        np.arange(size) if units is None else units,
    )


def test_textbook_confusion_matrix():
    expected = {
        "error_rate": 0.4116,
        "sensitivity": 0.6213,
        "specificity": 0.5878,
        "precision": 0.0271,
        "f1": 0.0519,
    }
    assert Confusion(146, 5244, 89, 7479).rates() == pytest.approx(expected, abs=5e-5)


def test_textbook_lift():
    labels = [1, 1, 1, 0, 0, 1, 1, 0, 0, 0] + [1] * 6 + [0] * 34
    table = ScoreTable.of(labels, np.linspace(1, 0, 50))
    assert table.lift(0.1) == pytest.approx(3 / 1.1)
    assert table.bands()[1].cumulative_positives == pytest.approx(5)
    assert table.bands()[1].cumulative_lift == pytest.approx(5 / 2.2)


@pytest.mark.parametrize("labels", [[1, 1, 0, 0], [0, 0, 1, 1]])
def test_tied_scores_share_their_rank(labels):
    table = ScoreTable.of(labels, [0.3] * 4)
    assert (table.auc(), table.lift(0.1)) == pytest.approx((0.5, 1))


@seeded
@given(seeds)
def test_two_classes_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    labels = np.append([0, 1], random.integers(2, size=60))
    scores, weights = random.integers(1, 20, 62) / 20, random.integers(1, 4, 62).astype(float)
    found = Binary().measure_all(outcomes(labels, scores, weights))
    assert found["auc"] == pytest.approx(
        metrics.roc_auc_score(labels, scores, sample_weight=weights)
    )
    assert found["log_loss"] == pytest.approx(
        metrics.log_loss(labels, scores, sample_weight=weights)
    )
    assert found["accuracy"] == pytest.approx(
        metrics.accuracy_score(labels, scores >= 0.5, sample_weight=weights)
    )
    assert found["average_precision"] == pytest.approx(
        metrics.average_precision_score(labels, scores, sample_weight=weights)
    )
    table = ScoreTable.of(labels, scores)
    assert table.ks() == pytest.approx(
        stats.ks_2samp(scores[labels == 0], scores[labels == 1], method="asymp").statistic
    )
    assert table.confusion(0.4).rates()["f1"] == pytest.approx(
        metrics.f1_score(labels, scores >= 0.4)
    )


@seeded
@given(seeds)
def test_many_classes_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    labels, scores = (
        np.append([0, 1, 2], random.integers(3, size=40)),
        random.dirichlet([1] * 3, 43),
    )
    scored = outcomes(labels, scores)
    assert scored.metric("auc") == pytest.approx(
        metrics.roc_auc_score(labels, scores, multi_class="ovr")
    )
    assert scored.metric("log_loss") == pytest.approx(metrics.log_loss(labels, scores))
    assert (
        scored.confusion_matrix(scores.argmax(1), 3)
        == metrics.confusion_matrix(labels, scores.argmax(1))
    ).all()


@seeded
@given(seeds)
def test_numbers_agree_with_scikit_learn(seed):
    actual, predicted = np.random.default_rng(seed).normal(size=(2, 30))
    found = Number().measure_all(outcomes(actual, predicted))
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(actual, predicted))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(actual, predicted))
    assert found["r2"] == pytest.approx(metrics.r2_score(actual, predicted))


def test_the_threshold_is_chosen_in_validation_and_only_measured_in_the_test():
    validation = outcomes([1, 1, 0, 0], [0.9, 0.6, 0.4, 0.1])
    test = outcomes([1, 0, 1, 1], [0.9, 0.7, 0.5, 0.2])
    profit = Profit(contact_cost=2, response_value=10)
    found = Binary().evidence(test, chosen_threshold(validation, profit), profit, 0)
    found = Binary().with_earnings(found, test, profit, 0)
    assert found.threshold == 0.6
    assert (found.profit.profit, found.profit.everyone, found.profit.roi) == (6, 22, 1.5)


def test_a_cost_matrix_moves_the_threshold_to_where_the_costs_balance():
    random = np.random.default_rng(0)
    scores = random.random(200_000)
    table = ScoreTable.of(random.random(len(scores)) < scores, scores)
    costs = cost_matrix(Profit(costs={"1": {"0": 5}, "0": {"1": 1}}), ("0", "1"))
    assert best_threshold(table, costs) == pytest.approx(1 / 6, abs=0.02)


def test_copies_of_one_entity_do_not_narrow_an_interval():
    random = np.random.default_rng(1)
    labels, scores = random.integers(2, size=100), random.random(100)
    once = outcomes(labels, scores)
    copied = once.take(np.tile(np.arange(100), 10))
    intervals = [
        each.interval(lambda weights, each=each: each.metric("auc", weights), 0)
        for each in (once, copied)
    ]
    assert intervals[0] == pytest.approx(intervals[1])


def test_slices_expose_a_score_that_only_ranks_campaigns():
    labels, campaign = [1, 1, 1, 0, 1, 0, 0, 0], np.array(list("aaaabbbb"))
    scored = outcomes(labels, np.where(campaign == "a", 0.75, 0.25))
    assert scored.metric("auc") == 0.75
    assert [row.auc for row in slices(scored, campaign, Binary().measure_all)] == [0.5, 0.5]
