"""The contract that every family keeps, for every objective that it takes."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from learners.made import examples, fitted, saved
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score

from basketlift.learners.families import FAMILIES
from basketlift.models.rows import take
from basketlift.models.saved import SavedModel
from basketlift.project.families import Families

pytestmark = pytest.mark.parametrize(
    ("family", "objective"),
    [(name, objective) for name, family in FAMILIES.items() for objective in family.objectives],
)


@cache
def made(objective, seed):
    random = np.random.default_rng(seed)
    age, region = random.normal(size=500), random.choice(["north", "south", "Fish & Chips"], 500)
    items = random.random((500, 8)) < 0.3
    signal = 2 * age + 1.5 * (region == "south") + 1.5 * items[:, 3] + random.normal(0, 0.4, 500)
    labels = {"binary": signal > 1, "classes": np.digitize(signal, [0, 2]), "number": signal + 12}
    return examples(
        labels[objective],
        objective,
        **{
            "age<30": np.where(random.random(500) < 0.04, np.nan, age),
            "a.b": region,
            "items": items,
            "same": np.ones(500),
        },
    )


def fit(family, objective):
    quick = {"trees": 30} if family in ("forest", "bagging", "adaboost") else {}
    return fitted(made(objective, 0), family, **quick)


model_of = cache(fit)


def test_it_has_settings_and_learns(family, objective):
    assert family in Families.model_fields
    new = made(objective, 1)
    scores = model_of(family, objective).predict(new.rows)
    if objective == "classes":
        assert scores.sum(1) == pytest.approx(1, abs=1e-5)
        assert accuracy_score(new.labels, scores.argmax(1)) > 0.55
    else:
        assert (roc_auc_score if objective == "binary" else r2_score)(new.labels, scores) > (
            0.8 if objective == "binary" else 0.55
        )


def test_the_same_seed_and_a_saved_copy_give_the_same_scores(family, objective, tmp_path):
    rows, model = made(objective, 1).rows, model_of(family, objective)
    assert (fit(family, objective).predict(rows) == model.predict(rows)).all()
    saved(made(objective, 0), [model]).write(tmp_path / "saved")
    assert (SavedModel.read(tmp_path / "saved").model.predict(rows) == model.predict(rows)).all()


def test_a_score_depends_on_neither_the_batch_nor_the_order_of_columns(family, objective):
    rows, model = made(objective, 1).rows, model_of(family, objective)
    alone = dict(reversed(take(rows, np.array([7])).items()))
    alone["a.b"] = pd.Categorical(list(alone["a.b"]))
    assert model.predict(alone)[0] == pytest.approx(model.predict(rows)[7], abs=1e-5)


def test_nulls_and_unseen_levels_get_scores(family, objective):
    rows = take(made(objective, 1).rows, np.arange(2))
    rows |= {
        "age<30": np.array([np.nan, 1e300]),
        "a.b": pd.Categorical(["mars", None]),
        "same": np.full(2, np.nan),
    }
    assert np.isfinite(model_of(family, objective).predict(rows)).all()
