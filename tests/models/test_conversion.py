"""A form scores as the library that fitted it does."""

import lightgbm
import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble, neighbors
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import pairwise_distances_argmin
from sklearn.naive_bayes import BernoulliNB

from basketlift.models.conversion import Converter, histogram_booster
from basketlift.models.lightgbm_text import read_trees
from basketlift.models.segmenter import Axis, Segmenter

RANDOM = np.random.default_rng(0)
X = (RANDOM.normal(size=(900, 5)).round(1) * (RANDOM.random((900, 5)) < 0.7)).astype(np.float32)
SIGNAL = X[:, 0] - X[:, 1] * X[:, 2] + RANDOM.normal(0, 0.5, 900)
GAPPY = np.where(RANDOM.random(X.shape) < 0.2, np.float32("nan"), X)


@pytest.mark.parametrize("trained_on", [X, GAPPY], ids=["whole", "gappy"])
@pytest.mark.parametrize(
    ("labels", "parameters"),
    [
        (SIGNAL > 0, {"objective": "binary"}),
        (np.digitize(SIGNAL, [-1, 1]), {"objective": "multiclass", "num_class": 4}),
        (SIGNAL, {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5}),
        (SIGNAL, {"min_data_in_leaf": 800}),
    ],
    ids=["binary", "a class unseen", "forest", "no split"],
)
def test_lightgbm(trained_on, labels, parameters):
    quiet = {"objective": "regression", "verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(quiet | parameters, lightgbm.Dataset(trained_on, labels), 12)
    trees = read_trees(booster.model_to_string())
    for rows in (X, GAPPY, sparse.csr_matrix(GAPPY)):
        assert trees.predict(rows) == pytest.approx(booster.predict(rows), abs=1e-12)
    assert trees.strengths() == pytest.approx(booster.feature_importance("gain"))


@pytest.mark.parametrize("seen", [[0, 1, 2], [1, 3], [0, 2, 3]])
@pytest.mark.parametrize(
    ("way", "estimator"),
    [
        ("forest", ensemble.RandomForestClassifier(5, random_state=0)),
        ("adaboost", ensemble.AdaBoostClassifier(n_estimators=8, random_state=0)),
        ("linear", LinearDiscriminantAnalysis("lsqr")),
        ("naive_bayes", BernoulliNB()),
    ],
)
def test_classes_that_training_never_saw_get_no_probability(way, estimator, seen):
    labels = np.array(seen)[np.digitize(SIGNAL, [0, 1][: len(seen) - 1])]
    expected = np.zeros((len(X), 4))
    expected[:, seen] = estimator.fit(X, labels).predict_proba(X)
    form = getattr(Converter("classes", 4), way)(estimator)
    assert form.predict(X) == pytest.approx(expected, abs=1e-6)


def test_the_booster_that_imputes():
    booster = ensemble.HistGradientBoostingRegressor(max_iter=9).fit(GAPPY.astype(float), SIGNAL)
    rows = GAPPY[:, ::-1].astype(float)
    assert histogram_booster(booster).predict(rows) == pytest.approx(booster.predict(rows))


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
def test_neighbours_that_tie(algorithm):
    points = np.sign(X)
    peer = neighbors.KNeighborsRegressor(7, algorithm=algorithm).fit(points, SIGNAL)
    boxes = neighbors.KDTree(points, 30) if algorithm == "kd_tree" else None
    form = Converter("number", 2).neighbours(points, SIGNAL, 7, boxes)
    assert form.predict(points) == pytest.approx(peer.predict(points))


def test_a_row_joins_the_nearest_segment():
    axes = [Axis(column=name, title=name) for name in "abcde"]
    centres = np.random.default_rng(1).normal(size=(6, 5))
    segmenter = Segmenter(axes=axes, centres=centres.tolist(), silhouettes={})
    found = segmenter.assign(dict(zip("abcde", X.T.astype(float), strict=True)))
    assert (found == pairwise_distances_argmin(X, centres) + 1).all()
