"""Stores models of every kind with their scores: `python -m stored.store_models ARCHIVE`."""

import json
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from learners.made import fitted, saved, settings_of

from basketlift.engine import payloads
from basketlift.learners.calibration import calibrate
from basketlift.learners.families import FAMILIES, style_of
from basketlift.learners.families.boosting import imitate
from basketlift.learners.fitting import Prepared
from basketlift.learners.labelled import Labelled
from basketlift.models.forms.trees import Pooled
from basketlift.models.inputs import OTHER, Input
from basketlift.models.model import Member
from basketlift.models.rows import read_rows
from basketlift.project.reduction import Reduction
from basketlift.project.training import Preparation
from basketlift.training.gradients import optimised

OBJECTIVES = ("binary", "classes", "number")
CLASSES = ("high", "low", "middle", "rare")
SMALL = {
    "forest": {"trees": 3, "min_leaf": 10},
    "bagging": {"trees": 3, "min_leaf": 10},
    "adaboost": {"trees": 5},
    "boosting": {"trees": 6, "leaves": 5, "learning_rate": 0.3},
    "neural": {"units": 3, "layers": 2},
    "rbf": {"units": 5},
}
PREPARATIONS = {
    **{method: {"impute": method} for method in ("mean", "median", "mode", "draw", "model")},
    "constant": {"impute": "constant", "fill": -1, "indicator": False},
    "text": {"impute": "constant", "fill": "unknown"},
    "one_hot": {"encode": "one_hot"},
    "target": {"encode": "target", "impute": "mode"},
    **{scale: {"scale": scale} for scale in ("z_score", "min_max", "none")},
    **{method: {"bin": method, "bins": 4} for method in ("width", "frequency", "entropy")},
    "imputed_bins": {"bin": "width", "bin_width": 1, "impute": "draw"},
    **{action: {"outliers": action, "deviations": 1.5} for action in ("cap", "remove")},
    **{way: {"select": {"method": way, "keep": 5}} for way in ("chi2", "information_gain", "l1")},
    "sample": {"sample": {"share": 0.7}},
}
REDUCTIONS = {
    "pooled": {"min_examples": 40},
    "merged": {"merge": 0.7},
    "selected": {"select": {"keep": 3}},
    "svd": {"svd": 2},
}


def table_of(count, seed):
    """Inputs of every kind, with missing values, and the signal behind the labels."""
    random = np.random.default_rng(seed)
    age, spend = random.normal(size=count).round(2), random.lognormal(2, 1, count).round(2)
    region = random.choice(["north", "south", "Fish & Chips", f"seen by {seed}"], count)
    bought = random.random((count, 6)) < [0.3, 0.4, 0.3, 0.3, 0.1, 0.01]
    bought[:, 2] = bought[:, 1] ^ (random.random(count) < 0.05)
    amounts = np.repeat(bought, 2, axis=1) * random.integers(1, 9, (count, 12))
    items = [{"indices": np.flatnonzero(row), "values": row[row > 0] / 2} for row in amounts]
    cells = pa.struct({"indices": pa.list_(pa.int32()), "values": pa.list_(pa.float32())})
    columns = {
        "age<30": pa.array(age, mask=random.random(count) < 0.15),
        "spend": pa.array(spend, mask=random.random(count) < 0.05 * seed),
        "a.b": pa.array(region, mask=random.random(count) < 0.1),
        "store": random.integers(70, size=count).astype(str),
        "items": pa.array(items, cells),
    }
    signal = 2 * age + np.log(spend) + 1.5 * (region == "south") + 2 * bought[:, 3] - 2
    return pa.table(columns), signal + random.normal(0, 0.5, count)


def examples(objective, columns=None, count=240, **reduction):
    levels = {"levels": (OTHER, "tea", "milk", "jam", "soap", "rice"), "measures": ("count", "sum")}
    kinds = {
        "age<30": {},
        "spend": {"point_in_time": True},
        "a.b": {"kind": "category"},
        "store": {"kind": "category"},
        "items": {"kind": "sparse", "reduction": Reduction(**reduction), **levels},
    }
    inputs = tuple(Input(column=c, group="all", title=c, **kinds[c]) for c in columns or kinds)
    table, signal = table_of(count, 0)
    labels = {
        "binary": (signal > 2).astype(int),
        # No training row has the second class.
        "classes": np.array([0, 2, 3])[np.digitize(signal, [0, 2])],
        "number": signal + 12,
    }[objective]
    classes = len(CLASSES) if objective == "classes" else 2
    return Labelled(inputs, read_rows(table, inputs), labels, np.arange(count), objective, classes)


def member(data, family, preparation=None, **settings):
    return fitted(data, family, preparation, **SMALL.get(family, {}) | settings)


def families(objective):
    """Yields a name, the training examples and the members, as do its siblings."""
    data, narrow = examples(objective), examples(objective, ["age<30", "spend", "a.b"])
    for name, family in FAMILIES.items():
        if objective in family.objectives:
            yield name, data, [member(data, name)]
            yield f"{name}-narrow", narrow, [member(narrow, name)]
    regression = "linear" if objective == "number" else "logistic"
    yield "unpenalised", narrow, [member(narrow, regression, penalty=0)]
    yield "average", data, [member(data, name) for name in (regression, "forest", "boosting")]
    with patch("basketlift.learners.preparation.preparer._DENSE_WIDTH", 1):
        yield "forest-sparse", data, [member(data, "forest")]
    ties = examples(objective, ["a.b"])
    yield "knn-tied", ties, [member(ties, "knn")]
    yield "knn-tied-many", ties, [member(ties, "knn", k=150)]
    large = examples(objective, ["age<30", "spend"], 2000)
    yield "neural-large", large, [member(large, "neural")]


class Blocks:
    """As much of a DataFrame as the exact refit asks for, to spare a JVM."""

    def __init__(self, batches):
        self.batches = list(batches)

    def mapInArrow(self, function, schema):
        return Blocks(function(self.batches))

    def select(self, column):
        return self

    def toArrow(self):
        return pa.Table.from_batches(self.batches)


def refits(objective):
    data = examples(objective)
    for name in ("forest", "boosting", "linear" if objective == "number" else "logistic"):
        settings = settings_of(name, **SMALL.get(name, {}))
        ready = Prepared.of(data, Preparation(), style_of(name, settings), 0)
        blocks = [ready.problem.take(np.arange(at, len(data), 2)) for at in (0, 1)]
        parts = [FAMILIES[name].fit(block, settings) for block in blocks]
        if name in SMALL:
            found = {"pooled": Pooled(parts)}
        else:
            problems = Blocks(map(payloads.wrap, blocks))
            penalties = np.full(len(parts[0].slopes), settings["penalty"])
            found = {"exact": optimised(parts[0], problems, penalties, len(data))}
        if name == "boosting":
            scores = found["pooled"].predict(ready.problem.x)
            found["imitated"] = imitate(ready.problem, scores, settings | {"leaves": 2})
        for way, predictor in found.items():
            yield f"{name}-{way}", data, [Member(name, ready.preparer, predictor, None)]


def corrections(objective):
    data = examples(objective)
    for balance in ("weights", "undersample"):
        for name in ("logistic", "knn", "tree"):
            yield f"{name}-{balance}", data, [member(data, name, {"balance": balance})]
    sampled = replace(data, kept=np.linspace(0.2, 1, data.classes))
    forest = member(sampled, "forest")
    yield "class-shares", data, [forest]
    line = calibrate(forest.predict(data.rows), data.labels, sampled.weights)
    yield "calibrated", data, [replace(forest, calibration=line)]


def preparations():
    data = examples("binary")
    for name, preparation in PREPARATIONS.items():
        yield f"prepared-{name}", data, [member(data, "logistic", preparation)]
    for name, reduction in REDUCTIONS.items():
        reduced = examples("binary", **reduction)
        for family in ("logistic", "naive_bayes"):
            yield f"{family}-{name}", reduced, [member(reduced, family)]


def store(archive, stored):
    cases = [*preparations(), *corrections("binary"), *corrections("classes")]
    for objective in OBJECTIVES:
        cases += [*families(objective), *refits(objective)]
    table = table_of(60, 1)[0]
    pq.write_table(table, stored / "rows.parquet")
    for name, data, members in cases:
        classes = CLASSES if data.objective == "classes" else ()
        place, model = stored / f"{data.objective}-{name}", saved(data, members, classes)
        model.write(place)
        scores = model.model.predict(read_rows(table, data.inputs))
        (place / "scores.json").write_text(json.dumps(scores.tolist()))
        explained = members[0].explain(classes)
        (place / "explained.json").write_text(explained.model_dump_json() if explained else "{}")
    shutil.make_archive(archive.removesuffix(".tar.xz"), "xztar", stored)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        store(sys.argv[1], Path(temporary))
