"""Small sets of examples in memory."""

import numpy as np
import pandas as pd
from scipy import sparse

from basketlift.learners.families import style_of
from basketlift.learners.fitting import Prepared
from basketlift.learners.labelled import Labelled
from basketlift.metrics.drift import Histogram
from basketlift.models.card import Card
from basketlift.models.inputs import OTHER, Input
from basketlift.models.model import Model
from basketlift.models.saved import SavedModel
from basketlift.models.scores import watched
from basketlift.project.families import Families
from basketlift.project.reduction import Reduction
from basketlift.project.training import Preparation


def examples(labels, objective="binary", reduction=None, **columns):
    """Each column is a group of its own: numbers, texts, or a matrix of levels."""
    inputs, rows = [], {}
    for name, values in columns.items():
        about = {"column": name, "group": name, "title": name}
        if np.ndim(values) == 2:
            levels = [OTHER, *(f"item {at}" for at in range(1, values.shape[1]))]
            about |= {
                "kind": "sparse",
                "levels": levels,
                "measures": ["count"],
                "reduction": Reduction(**reduction or {}),
            }
            rows[name] = sparse.csr_matrix(values, dtype=np.float32)
        elif any(isinstance(value, str) for value in values):
            about["kind"], rows[name] = "category", pd.Categorical(values)
        else:
            rows[name] = np.array(values, float)
        inputs.append(Input(**about))
    labels = np.array(labels, float if objective == "number" else int)
    classes = labels.max() + 1 if objective == "classes" else 2
    return Labelled(tuple(inputs), rows, labels, np.arange(len(labels)), objective, classes)


def settings_of(family, **given):
    return Families.model_validate({family: given}).searches()[family].grid()[0]


def fitted(data, family, preparation=None, seed=0, **given):
    settings = settings_of(family, **given)
    prepared = Prepared.of(data, Preparation(**preparation or {}), style_of(family, settings), seed)
    return prepared.fit(family, settings)


def saved(data, members, classes=()):
    """With the least card that will do."""
    inputs = [each.model_dump(mode="json") for each in data.inputs]
    histograms = {
        column: Histogram.of(values).model_dump()
        for column, values in watched(Model(members), data.rows).items()
    }
    card = Card(
        plan={"classes": list(classes), "groups": {"all": {"inputs": inputs}}},
        as_of=None,
        examples={"version": 0, "stamp": "0"},
        last_training=None,
        metric="log_loss",
        histograms=histograms,
        test={"metrics": {}},
    )
    return SavedModel(Model(members), card)
