"""A sparse group as one score."""

from dataclasses import replace

import numpy as np
import pytest
from learners.made import examples, fitted, saved
from sklearn.metrics import roc_auc_score

from basketlift.learners.preparation.preparer import prepare
from basketlift.learners.preparation.style import Style
from basketlift.models.saved import SavedModel
from basketlift.project.reduction import Reduction
from basketlift.project.training import Preparation

AFFINITY = {"affinity": True}


def shoppers(seed, count=1500, objective="binary"):
    """Owners are a little likelier to have each of the first 150 of 400 items."""
    random = np.random.default_rng(seed)
    owns = random.random(count) < 0.3
    items = random.random((count, 400)) < 0.1 + 0.04 * np.outer(owns, np.arange(400) < 150)
    labels = owns * random.lognormal(3, 2, count) if objective == "number" else owns
    return examples(labels, objective, AFFINITY, items=items * 3), owns, items[:, :150].sum(1)


def scored(data):
    return prepare(data, Preparation(), Style(), 0)


@pytest.mark.parametrize("objective", ["binary", "number"])
def test_many_weak_levels_tell_nearly_as_much_as_if_one_knew_which_matter(objective):
    preparer, _ = scored(shoppers(0, objective=objective)[0])
    new, owns, telling_items = shoppers(1)
    (found,) = preparer.transform(new.rows).T
    assert roc_auc_score(owns, found) > roc_auc_score(owns, telling_items) - 0.08


def test_no_training_row_is_told_its_own_entitys_outcome():
    data = shoppers(0, 600)[0]
    noise = replace(data, labels=np.random.default_rng(1).permutation(data.labels))
    at_four_cutoffs = noise.take(np.tile(np.arange(600), 4))
    preparer, training = scored(at_four_cutoffs)
    assert roc_auc_score(at_four_cutoffs.labels, training[:, 0]) == pytest.approx(0.5, abs=0.07)
    assert roc_auc_score(noise.labels, preparer.transform(noise.rows)[:, 0]) > 0.8


def test_an_entity_counts_once_however_many_cutoffs_it_has():
    data, new = shoppers(0)[0], shoppers(1)[0]
    uneven = data.take(np.repeat(np.arange(1500), 1 + np.arange(1500) % 7))
    once, often = (scored(each)[0].transform(new.rows)[:, 0] for each in (data, uneven))
    assert np.corrcoef(once, often)[0, 1] == pytest.approx(1, abs=1e-5)


def test_training_rows_and_new_ones_are_scored_on_one_scale():
    preparer, training = scored(shoppers(0)[0])
    new = preparer.transform(shoppers(1)[0].rows)
    assert training.mean() == pytest.approx(new.mean(), abs=0.1)
    assert training.std() == pytest.approx(new.std(), rel=0.2)


def test_too_few_entities_leave_the_other_inputs_to_decide():
    data = examples(
        [0, 1, 0, 1], reduction=AFFINITY | {"min_examples": 1}, x=[1, 2, 1, 3], items=np.eye(4)
    )
    assert [feature.input for feature in scored(data)[0].features] == ["x"]


def test_a_saved_model_scores_the_same(tmp_path):
    data = shoppers(0, 300)[0]
    model = saved(data, [fitted(data, "logistic")])
    model.write(tmp_path / "model")
    again = SavedModel.read(tmp_path / "model").model.predict(data.rows)
    assert np.array_equal(again, model.model.predict(data.rows))


def test_it_does_not_go_with_factors():
    with pytest.raises(ValueError, match="two groups"):
        Reduction(svd=3, affinity=True)
