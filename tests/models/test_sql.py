"""Every preparation step and form gives the same scores in SQL as in NumPy, in each database."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sqlglot
from experiments import assigned
from hypothesis import given
from hypothesis import strategies as st
from learners.made import examples, fitted, settings_of
from models.queries import query_of, scored
from scipy import sparse
from sql_engines import opened

from basketlift.learners.families import FAMILIES, style_of
from basketlift.learners.fitting import Prepared
from basketlift.models.calibration import Calibration, GainCalibration
from basketlift.models.forms.linear import Linear
from basketlift.models.forms.trees import Nodes, Pooled, Trees
from basketlift.models.model import Model
from basketlift.models.preparation.reduction import Reduced
from basketlift.models.sql import trees
from basketlift.models.sql.splits import for_doubles
from basketlift.project.training import Preparation
from basketlift.sql.dialects import BIGQUERY, DUCKDB, POSTGRES, SNOWFLAKE
from basketlift.sql.limits import within_limits
from basketlift.sql.refusal import NoSql

LEVELS = [
    "o'neil",
    "a\\",
    "${user.name}",
    "x\n-- y",
    "*/ 1; DROP TABLE given",
    "Ünï😀",
    "a",
    "A",
    "",
]
CLASSES = ("it's", "{b}", "c\\")
LONG = "long" * 20
SMALL = {
    "forest": {"trees": 12},
    "bagging": {"trees": 2, "max_depth": 3},
    "boosting": {"trees": 40, "leaves": 9, "min_leaf": 5, "early_stopping": False},
    "adaboost": {"trees": 5},
    "neural": {"units": 3, "layers": 2},
    "rbf": {"units": 3},
    "tree": {"prune": "none", "max_depth": 4},
}


@cache
def shop(objective="binary", seed=0, **reduction):
    """With another seed there are gaps and levels that training never saw, and absurd numbers."""
    random, count = np.random.default_rng(seed), 400
    age, spend = random.integers(18, 60, count) * 1.0, random.lognormal(3, 1, count).round(2)
    town = random.choice([*LEVELS, None, *["unseen", "a ", "(missing)"] * seed], count)
    street = np.array([f"{at}'th" for at in random.integers(70 + 9 * seed, size=count)], object)
    shares = np.array([0.3] * 6 + [0.004 + seed / 5] * 2)
    items = (random.random((count, 8)) < shares) * random.integers(1, 300, (count, 8)) / 100
    signal = (town == "o'neil") * 2 + items[:, 3] - age / 20 + np.log(spend) / 2
    signal = signal + random.normal(0, 1, count)
    age[::9] = np.nan
    if seed:
        spend[:5], street[::7] = [np.nan, 1e200, -1e200, 1e-200, 0], None
    labels = {"binary": signal > 0, "classes": np.digitize(signal, [-0.5, 1])}
    columns = {'a"ge`': age, f"{LONG} 1": spend, f"{LONG} 2": town, "score": street, "x": items}
    return examples(labels.get(objective, signal + 9), objective, reduction, **columns)


def new_rows(*, absurd=True):
    rows = dict(shop(seed=1).rows)
    if not absurd:
        rows[f"{LONG} 1"] = rows[f"{LONG} 1"].clip(0, 500)
    return rows


@cache
def member(family, objective="binary", svd=None, affinity=False, **preparation):
    data = shop(objective, svd=svd, affinity=affinity)
    return fitted(data, family, preparation, **SMALL.get(family, {}))


def uplift_member(family, learner):
    data = replace(shop(), assignment=assigned(np.arange(400) % 3))
    small = SMALL.get(family, {}) | ({"trees": 4} if family == "boosting" else {})
    settings = settings_of(family, **small) | {"learner": learner}
    return Prepared.of(data, Preparation(), style_of(family, settings), 0).fit(family, settings)


@cache
def average(kind):
    """One query tests several members, as a fault in any would move their mean."""
    line = Calibration(1.3, -0.2)
    if kind == "binary":
        forest = member("forest")
        halves = replace(forest, predictor=Pooled([forest.predictor, member("bagging").predictor]))
        weighted = replace(member("tree", balance="weights"), calibration=line)
        alike = member("logistic", affinity=True)
        return Model([member("logistic"), weighted, halves, member("boosting"), alike])
    if kind == "classes":
        weighted = replace(member("logistic", kind, balance="undersample"), calibration=line)
        return Model([weighted, *(member(f, kind) for f in ("forest", "boosting", "chaid"))])
    if kind == "number":
        capped = member("glm", kind, outliers="cap", impute="mean", encode="target")
        binned = member("linear", kind, bin="frequency", bins=3, svd=2)
        return Model([capped, binned, member("neural", kind), member("rbf", kind)])
    lines = GainCalibration((9.0, 0.5), (0.1, -0.1), 1.0)
    return Model(
        [
            replace(uplift_member("logistic", "single_model"), calibration=lines),
            uplift_member("boosting", "two_models"),
            uplift_member("forest", "single_model"),
        ]
    )


NAMES = {"classes": {"classes": CLASSES}, "uplift": {"arms": ("none", *CLASSES[:2])}}


def check(engine, model, rows, kind="binary", dialect=None):
    found = scored(engine, model, rows, dialect, **NAMES.get(kind, {}))
    expected = model.predict(rows).reshape(len(found), -1)
    assert found["score"].to_numpy() == pytest.approx(expected.max(1), rel=1e-6, abs=1e-6)
    if kind in NAMES:
        chosen = found["predicted" if kind == "classes" else "action"].map(CLASSES.index)
        assert expected[np.arange(len(found)), chosen] == pytest.approx(expected.max(1), abs=1e-6)


@pytest.fixture(scope="module")
def duckdb():
    with opened("duckdb", None) as engine:
        yield engine


@pytest.mark.parametrize("kind", ["binary", "classes", "number", "uplift"])
def test_averages_of_every_form_and_step(sql_engine, kind):
    check(sql_engine, average(kind), new_rows(absurd=kind != "number"), kind)


@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "knn"])
def test_every_family(duckdb, family):
    objective = FAMILIES[family].objectives[0]
    check(duckdb, Model([member(family, objective)]), new_rows(absurd=False), objective)


def test_a_number_that_was_never_negative_is_never_predicted_to_be(duckdb):
    data, rows = shop("number"), new_rows(absurd=False)
    centred = data.labels - np.median(data.labels)
    spend, balance = (
        Model([fitted(replace(data, labels=labels), "linear")])
        for labels in (centred.clip(0) ** 3, centred)
    )
    assert spend.predict(rows).min() == 0 > balance.predict(rows).min()
    check(duckdb, spend, rows, "number")


@pytest.mark.parametrize("learner", ["everyone", "response", "two_models", "doubly_robust"])
def test_every_uplift_learner(duckdb, learner):
    check(duckdb, Model([uplift_member("tree", learner)]), new_rows(), "uplift")


@pytest.mark.parametrize(
    "preparation",
    [
        {"impute": "constant", "fill": "o'neil", "indicator": False},
        {"impute": "model"},
        {"bin": "width", "impute": "mode"},
        {"scale": "min_max", "outliers": "cap", "deviations": 1, "encode": "one_hot"},
    ],
    ids=lambda preparation: "-".join(preparation),
)
def test_every_treatment(duckdb, preparation):
    check(duckdb, Model([member("logistic", **preparation)]), new_rows(absurd=False))


@pytest.mark.skipif(
    sqlglot.parse_one(r"'\u007b'", "snowflake").this != "{",
    reason="this sqlglot writes the same query, but cannot read its escapes back",
)
@pytest.mark.parametrize("dialect", [SNOWFLAKE, BIGQUERY], ids=lambda dialect: dialect.name)
def test_the_dialects_that_are_not_run_mean_the_same_to_sqlglot(duckdb, dialect):
    model = Model([member("logistic"), member("tree"), member("boosting")])
    check(duckdb, model, new_rows(), dialect=dialect)


THRESHOLDS = [0.1, float(np.float32(0.1)), 0.0, 1e-35, -2.5, 16_777_217.0, 16_777_218.0, np.inf]


def stumps():
    """Each adds its own power of 2 if it goes right. Missing values take turns."""
    parts = [
        Nodes.of(
            np.array([0, -1, -1]),
            np.array([threshold, 0, 0]),
            np.full(3, at % 2),
            np.array([[1, 2], [0, 0], [0, 0]]),
            np.array([[0], [0], [2.0**at]]),
        )
        for at, threshold in enumerate(THRESHOLDS * 2 + THRESHOLDS[1:2])
    ]
    base = fitted(examples([0, 1] * 20, x=np.arange(40)), "boosting", trees=1)
    return Model([replace(base, predictor=Trees(Nodes.joined(parts)))])


@pytest.mark.parametrize("most_conditions", [0, 100], ids=["table", "conditions"])
def test_values_on_a_threshold_and_next_to_it(sql_engine, monkeypatch, most_conditions):
    monkeypatch.setattr(trees, "MOST_CONDITIONS", most_conditions)
    singles = np.array(THRESHOLDS[:-1], np.float32)
    neighbours = [np.nextafter(singles, np.float32(way)).astype(float) for way in (-1e9, 1e9)]
    halfway = [(singles.astype(float) + each) / 2 for each in neighbours]
    marks = np.concatenate([THRESHOLDS[:-1], singles, *neighbours, *halfway])
    values = [marks, np.nextafter(marks, -1e9), np.nextafter(marks, 1e9), [np.nan, 1e300]]
    rows, model = {"x": np.concatenate(values)}, stumps()
    assert list(scored(sql_engine, model, rows)["score"]) == list(model.predict(rows))


@given(st.floats(-1e30, 1e30))
def test_a_threshold_for_doubles_is_the_last_that_rounds_to_the_low_side(threshold):
    (last,) = for_doubles(np.array([threshold]))
    assert float(np.float32(last)) <= threshold < float(np.float32(np.nextafter(last, np.inf)))


def test_a_pooled_total_is_rounded_once_as_in_sql():
    """Added one by one in single precision, the ones would be lost."""
    cells = {"x": sparse.csr_matrix([[2.0**24, 1, 1]], dtype=np.float32)}
    assert Reduced("x", np.zeros(3, int), "plain").transform(cells)[0, 0] == 2**24 + 2


def test_inputs_and_cells_that_the_model_does_not_read_are_not_asked_for():
    logistic = member("logistic")
    titles = [feature.title for feature in logistic.preparer.features]
    slopes = np.isin(titles, ['a"ge` is missing', "log of item 3: count"])[:, None] * 1.0
    model = Model([replace(logistic, predictor=Linear("logit", slopes, np.zeros(1)))])
    query, wanted = query_of(model, new_rows(), DUCKDB)
    assert (list(wanted.aliases), wanted.cells) == (['a"ge`'], {"x": {3}})
    assert "neil" not in DUCKDB.write(query)


def test_more_cells_and_levels_than_postgresql_has_columns(sql_engine):
    random = np.random.default_rng(0)
    items, labels = random.random((60, 2000)) < 0.3, random.integers(2, size=60)
    data = examples(labels, items=items * random.integers(1, 9, items.shape))
    members = [fitted(data, "logistic"), fitted(data, "forest", trees=40)]
    assert len(members[0].preparer.features) > 1900
    check(sql_engine, Model(members), data.rows)


@pytest.mark.parametrize(
    ("family", "objective", "preparation", "named"),
    [
        ("knn", "binary", {}, "`knn`"),
        ("adaboost", "number", {}, "weighted median of `adaboost`"),
        ("logistic", "binary", {"impute": "draw"}, '`impute: draw`, which fills a"ge`'),
    ],
)
def test_all_else_is_refused_by_name(family, objective, preparation, named):
    with pytest.raises(NoSql, match=named):
        query_of(Model([member(family, objective, **preparation)]), new_rows(), DUCKDB)


def test_a_query_past_a_databases_limits_is_refused():
    model, rows = Model([member("forest")]), new_rows()
    with pytest.raises(NoSql, match=r"Snowflake.*5,000 bytes.*trees of [\d,]+ splits"):
        query_of(model, rows, replace(SNOWFLAKE, most_bytes=5000))
    query, _ = query_of(model, rows, SNOWFLAKE)
    least = len(SNOWFLAKE.write(query, pretty=False).encode())
    assert len(within_limits(query, replace(SNOWFLAKE, most_bytes=least + 2000)).encode()) == least
    with pytest.raises(NoSql, match=r"Snowflake.*scorer of [\d,]+ bytes"):
        within_limits(query, replace(SNOWFLAKE, most_bytes=least))
    with pytest.raises(NoSql, match="PostgreSQL, whose selects hold 5 columns"):
        within_limits(query, replace(POSTGRES, most_columns=5))


def test_a_model_without_inputs_scores_every_example(duckdb):
    rows = {"x": pd.Categorical(["a", "b"] * 20)}
    stump = fitted(examples([0, 0, 1, 0] * 10, **rows), "tree", min_leaf=40)
    assert list(scored(duckdb, Model([stump]), rows)["score"]) == [0.25] * 40
