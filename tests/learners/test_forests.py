"""Forests of tall data are grown by another library, and must do as well."""

import numpy as np
import pytest
from learners.made import examples, fitted
from sklearn.ensemble import RandomForestRegressor

from basketlift.learners.families import forests


@pytest.mark.parametrize("objective", ["binary", "number"])
def test_a_forest_of_binned_rows_is_as_good_as_scikit_learns(monkeypatch, objective):
    monkeypatch.setattr(forests, "_ROWS_PER_TREE", 3000)
    random = np.random.default_rng(0)
    x = random.normal(size=(8000, 6))
    truth = 1 / (1 + np.exp(-3 * x[:, 0] * (x[:, 1] > 0) - x[:, 2]))
    y = (
        truth + random.normal(0, 0.3, 8000)
        if objective == "number"
        else random.random(8000) < truth
    )
    data = examples(y, objective, **{f"x{at}": x[:, at] for at in range(6)})
    train, test = data.take(np.arange(6000)), data.take(np.arange(6000, 8000))

    model = fitted(train, "forest", trees=40, min_leaf=10)
    peer = RandomForestRegressor(
        40, min_samples_leaf=10, max_features=3, max_samples=3000, random_state=0
    ).fit(x[:6000], y[:6000])
    ours, theirs = (
        np.abs(scores - truth[6000:]).mean()
        for scores in (model.predict(test.rows), peer.predict(x[6000:]))
    )
    assert model.predictor.gains.sum() > 2  # Those of scikit-learn's trees are shares.
    assert ours < 1.1 * theirs
