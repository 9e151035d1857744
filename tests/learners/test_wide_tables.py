import numpy as np
import pytest
from learners.made import examples, fitted
from sklearn.metrics import roc_auc_score

from basketlift.models.model import Model
from basketlift.models.preparation import preparer
from basketlift.models.reasons import reasons
from basketlift.models.rows import take
from basketlift.tasks import TASKS
from basketlift.training.importance import permutation_importance


def table(width, **more):
    """Numbers with gaps, and categories. Only the last two inputs tell."""
    random, columns = np.random.default_rng(0), {}
    for at in range(width // 2):
        numbers = np.where(random.random(300) < 0.05, np.nan, random.normal(size=300))
        columns |= {f"n{at}": numbers, f"c{at}": random.choice(["a", "b"], 300)}
    labels = np.nan_to_num(columns[f"n{at}"]) + 2 * (columns[f"c{at}"] == "a") > 1
    return examples(labels, **columns, **more)


@pytest.mark.parametrize("family", ["logistic", "tree", "naive_bayes"])
def test_the_inputs_that_tell_are_found_at_the_far_end(family):
    data = table(900)
    model = Model([fitted(data, family)])
    found = reasons(model, take(data.rows, np.arange(50)), data.inputs, 3)
    assert {"n449", "c449"} <= {text.split()[0] for texts in found for text in texts}


def test_rows_score_the_same_in_blocks(monkeypatch):
    data = table(6, items=np.random.default_rng(1).random((300, 5)) < 0.3)
    model = Model([fitted(data, "boosting", trees=5)])
    scores, found = model.predict(data.rows), reasons(model, data.rows, data.inputs, 3)
    monkeypatch.setattr(preparer, "_BLOCK_CELLS", 0)
    monkeypatch.setattr(preparer, "_FEWEST_ROWS", 70)
    assert (model.predict(data.rows) == scores).all()
    assert reasons(model, data.rows, data.inputs, 3) == found


def test_importance_is_what_shuffling_the_input_itself_loses():
    data = table(6, items=np.random.default_rng(1).random((300, 5)) < 0.3)
    model = Model([fitted(data, family) for family in ("logistic", "tree", "boosting")])
    order = np.random.default_rng(7).permutation(300)
    whole = roc_auc_score(data.labels, model.predict(data.rows))
    expected = {
        name: whole - roc_auc_score(data.labels, model.predict(data.rows | {name: values[order]}))
        for name, values in data.rows.items()
    }
    found = permutation_importance(model, data, TASKS["binary"](), 7, {})
    assert {title: loss for title, _, loss in found.inputs} == pytest.approx(expected)
