"""Linear models of many overlapping features with long tails."""

from dataclasses import replace

import numpy as np
import pytest
from learners.made import examples, fitted
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale


def of_events(data, **groups):
    """All columns that `groups` does not name are one group."""
    inputs = [
        each.model_copy(update={"group": groups.get(each.column, "sales"), "point_in_time": True})
        for each in data.inputs
    ]
    return replace(data, inputs=tuple(inputs))


def spenders(seed, rows=1500):
    random = np.random.default_rng(seed)
    size = random.normal(size=rows)
    return np.exp(size), random.random(rows) < expit(size - 1)


@pytest.mark.parametrize("unit", [1e-4, 100])
def test_cents_give_the_same_scores_as_dollars(unit):
    spend, bought = spenders(0)
    dollars, other = (of_events(examples(bought, spend=spend * each)) for each in (1, unit))
    expected = fitted(dollars, "logistic").predict(dollars.rows)
    assert fitted(other, "logistic").predict(other.rows) == pytest.approx(expected, abs=1e-5)


def test_a_value_beyond_all_that_was_seen_scores_no_higher_than_the_highest():
    spend, bought = spenders(1)
    member = fitted(of_events(examples(bought, spend=spend)), "logistic")
    usual, highest, absurd = member.predict({"spend": np.array([1, spend.max(), 1e9])})
    assert usual < highest == absurd


def test_the_amounts_of_a_rare_event_keep_their_order():
    refunds = np.where(np.arange(4000) < 30, np.arange(4000) + 1.0, 0)
    member = fitted(of_events(examples(refunds, "number", refunds=refunds)), "linear")
    assert np.all(np.diff(member.predict({"refunds": np.array([0.0, 2, 10, 25])})) > 0)


def offers(seed, rows):
    """The offer counts as much as the spend, which eighty columns tell with some noise."""
    random = np.random.default_rng(seed)
    size, offer = random.normal(size=rows), random.integers(2, size=rows)
    truth = size + 2 * offer - 2
    rollups = {f"r{at}": np.exp(size + random.normal(size=rows)) for at in range(80)}
    data = examples(
        random.random(rows) < expit(truth), **rollups, offer=np.array(["a", "b"])[offer]
    )
    return of_events(data, offer="offer"), truth


def test_a_wide_group_does_not_drown_a_lone_input():
    (train, _), (test, truth) = offers(0, 1000), offers(1, 8000)
    scores = fitted(train, "logistic", penalty=300).predict(test.rows)
    assert roc_auc_score(test.labels, scores) > roc_auc_score(test.labels, truth) - 0.015


def test_the_columns_of_a_lone_group_have_the_plain_ridge_penalty():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 3))
    bought = random.random(300) < expit(x @ [2, 0.5, 0])
    data = examples(bought, **dict(zip("abc", x.T, strict=True)))
    data = replace(data, inputs=tuple(i.model_copy(update={"group": "all"}) for i in data.inputs))
    expected = LogisticRegression(C=1 / 8).fit(scale(x), bought).coef_.T
    assert fitted(data, "logistic", penalty=8).predictor.slopes == pytest.approx(expected, abs=1e-3)
