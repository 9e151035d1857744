"""Our trees on binned columns, against scikit-learn's on exact values."""

import numpy as np
import pytest
from learners.made import examples, fitted
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from basketlift.learners.families.binned_trees import BinnedColumns, Limits, grow_tree


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("classes", [None, 3])
def test_a_tree_on_few_values_is_scikit_learns(seed, classes):
    random = np.random.default_rng(seed)
    x = random.integers(-100, 100, (1500, 5)).astype(np.float32)
    signal = x[:, 0] * (x[:, 1] > 20) + x[:, 2] / 2 + random.normal(0, 30, len(x))
    y = np.digitize(signal, [-25, 25]) if classes else signal + 1e6
    drawn = random.choice(len(x), len(x))
    limits = Limits(columns=5, min_leaf=15 + seed, depth=3 + seed, leaves=6 + 2 * seed)

    gains = np.zeros(5)
    ours = grow_tree(BinnedColumns.of(x), y, classes, drawn, limits, seed, gains)
    peer = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
        min_samples_leaf=limits.min_leaf, max_depth=limits.depth, max_leaf_nodes=limits.leaves
    ).fit(x, y, np.bincount(drawn, minlength=len(x)))

    unseen = random.uniform(-120, 120, (500, 5)).astype(np.float32)
    expected = peer.predict_proba(unseen) if classes else peer.predict(unseen)[:, None]
    assert ours.totals(unseen) == pytest.approx(expected, abs=1e-6)
    assert gains / gains.sum() == pytest.approx(peer.feature_importances_, abs=1e-5)


def test_the_rare_values_of_a_mostly_empty_column_keep_many_bins():
    column = np.concatenate([np.zeros(50_000), np.arange(1, 1001)])
    binned = BinnedColumns.of(column[:, None])
    bins = binned.bins[0]
    assert len(set(bins[column > 0])) > 100
    assert ((binned.lows[0, bins] <= column) & (column <= binned.highs[0, bins])).all()


@pytest.mark.parametrize("objective", ["binary", "number"])
def test_a_forest_of_binned_rows_is_as_good_as_scikit_learns(objective):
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
    peer = RandomForestRegressor(40, min_samples_leaf=10, max_features=2, random_state=0)
    ours, theirs = (
        np.abs(scores - truth[6000:]).mean()
        for scores in (model.predict(test.rows), peer.fit(x[:6000], y[:6000]).predict(x[6000:]))
    )
    assert ours < 1.05 * theirs
