import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from learners.made import examples, fitted
from scipy import sparse

from basketlift.features import wording
from basketlift.learners.families import FAMILIES
from basketlift.models.model import Model
from basketlift.models.reasons import reasons
from basketlift.models.rows import take
from basketlift.project.features import settings_from
from basketlift.project.periods import Duration

SENTENCE = re.compile(r"(.+) is (.+) \(typical: (.+)\)")


def shop(objective="binary", reduction=None):
    """Recent visitors, southerners and buyers of item 3 respond."""
    random = np.random.default_rng(0)
    days, age = random.integers(1, 80, (2, 601)).astype(float)
    region = random.choice(["north", "south"], 601, p=[0.7, 0.3])
    items = (random.random((601, 8)) < 0.2) * random.integers(1, 4, (601, 8))
    signal = 2 * (region == "south") + 1.5 * items[:, 3] - days / 15 + random.normal(0, 0.3, 601)
    age[::9] = np.nan
    labels = {"binary": signal > -1, "classes": np.digitize(signal, [-3, -1]), "number": signal + 9}
    columns = {"age": age, "days": days, "region": region, "items": items}
    return examples(labels[objective], objective, reduction, **columns)


def read(text):
    return {"missing": np.nan}.get(text) or float(text)


def assert_true(model, data, count=40):
    """Each reason states the row's value, and the stated typical one would lower its score."""
    rows = take(data.rows, np.arange(count))
    found, scores = reasons(model, rows, data.inputs, 3), model.predict(rows).reshape(count, -1)
    for at, texts in enumerate(found):
        for text in texts:
            subject, value, typical = SENTENCE.fullmatch(text).groups()
            row = take(rows, np.array([at]))
            if subject == "region":
                assert value == row["region"][0]
                row["region"] = pd.Categorical([typical])
            elif subject in row:
                assert read(value) == pytest.approx(row[subject][0], nan_ok=True)
                row[subject] = np.array([read(typical)])
            else:
                cells = row["items"].toarray()
                level = 0 if subject == "count of other items" else int(subject.split()[-1])
                assert read(value) == cells[0, level]
                cells[0, level] = read(typical)
                row["items"] = sparse.csr_matrix(cells)
            assert model.predict(row).ravel()[scores[at].argmax()] < scores[at].max(), text
    return found


@pytest.mark.parametrize("family", FAMILIES)
def test_every_familys_reasons_are_true_and_find_what_was_planted(family):
    data = shop(FAMILIES[family].objectives[0])
    quick = {"trees": 20} if family in ("forest", "bagging", "adaboost", "boosting") else {}
    found = assert_true(Model([fitted(data, family, **quick)]), data)
    firsts = {texts[0].partition(" is ")[0] for texts in found if texts}
    assert {"days", "region", "count of item 3"} <= firsts


@pytest.mark.parametrize("objective", ["binary", "classes", "number"])
@pytest.mark.parametrize(
    "reduction", [{"svd": 7}, {"affinity": True}, {"min_examples": 120}, {"select": {"keep": 2}}]
)
def test_those_of_an_average_and_of_reduced_groups_are_true(objective, reduction):
    data = shop(objective, reduction)
    regression = "linear" if objective == "number" else "logistic"
    model = Model([fitted(data, regression), fitted(data, "boosting", trees=20)])
    assert any("item 3" in text for texts in assert_true(model, data) for text in texts)


def test_an_input_that_one_member_likes_and_the_other_dislikes_more_is_no_reason():
    x = np.arange(101.0)
    members = [fitted(examples(y, "number", x=x), "linear", penalty=0) for y in (x, -3 * x)]
    data = examples(x, "number", x=x)
    found = reasons(Model(members), take(data.rows, np.array([100, 3])), data.inputs, 3)
    assert found == [[], ["x is 3 (typical: 50)"]]


@pytest.mark.parametrize(
    ("measure", "kind", "value", "expected"),
    [
        ("spend in 90 days", "total", 84.2, "spend for item 1 in 90 days is 84.20 (typical: 0)"),
        ("sales so far", "total", 0.031, "sales for item 1 so far is 0.031 (typical: 0)"),
        (
            "total in the last week",
            "total",
            2,
            "total for item 1 in the last week is 2 (typical: 0)",
        ),
        ("count ever", "total", 12345, "count of item 1 ever is 12,345 (typical: 0)"),
        ("share in 28d", "share", 0.125, "share of item 1 in 28d is 12.5% (typical: 0%)"),
        ("how recent", "recency", 0.25, "days since last item 1 is 60 (typical: none)"),
        ("in one basket in 28d", "held", 1, "item 1 in one basket in 28d: yes (typical: no)"),
    ],
)
def test_a_level_is_worded_in_its_own_units(measure, kind, value, expected):
    bought = np.arange(100) % 5 == 0
    data = examples(bought, items=np.column_stack([np.zeros(100), bought * value]))
    source = data.inputs[0].model_copy(update={"measures": (measure,), "measure_kinds": (kind,)})
    data = replace(data, inputs=(source,))
    found = reasons(Model([fitted(data, "logistic")]), data.rows, data.inputs, 3)
    assert found[:2] == [[expected], []]


@pytest.mark.parametrize(
    ("level", "expected"),
    [("17", "shop id 17"), ("true", "shop id true"), ("B2", "shop id B2"), ("Soho", "Soho")],
)
def test_a_level_that_says_nothing_alone_names_its_column(level, expected):
    bought = np.arange(100) % 5 == 0
    data = examples(bought, items=np.column_stack([np.zeros(100), bought * 0.25]))
    known = {"levels": ("(other)", level), "levels_of": "shop id", "measure_kinds": ("recency",)}
    data = replace(data, inputs=(data.inputs[0].model_copy(update=known),))
    found = reasons(Model([fitted(data, "logistic")]), data.rows, data.inputs, 3)
    assert found[0] == [f"days since last {expected} is 60 (typical: none)"]


def test_a_score_that_is_all_but_certain_has_its_reason():
    x = np.linspace(-1, 1, 101)
    data = examples(x + np.resize([0.3, -0.3], 101) > 0, x=x)
    model, far = Model([fitted(data, "logistic")]), {"x": np.array([50.0])}
    assert model.predict(far) == 1
    assert reasons(model, far, data.inputs, 3) == [["x is 50 (typical: 0)"]]


@pytest.mark.parametrize("family", ["logistic", "boosting"])
def test_lacking_what_nearly_all_lack_is_no_reason(family):
    random = np.random.default_rng(0)
    x, has_complained = random.normal(size=2000), np.arange(2000) % 10 == 0
    days = np.where(has_complained, random.integers(1, 9, 2000), np.nan)
    topic = np.where(has_complained, "late", None)
    data = examples(x - 2 * has_complained > random.normal(size=2000), x=x, days=days, topic=topic)
    found = reasons(Model([fitted(data, family)]), data.rows, data.inputs, 3)
    assert {text.split()[0] for at in np.flatnonzero(~has_complained) for text in found[at]} == {
        "x"
    }


def test_a_rows_reasons_do_not_depend_on_its_batch():
    data = shop()
    model = Model([fitted(data, "forest", trees=10)])
    together = reasons(model, data.rows, data.inputs, 3)
    for at in range(10):
        assert reasons(model, take(data.rows, np.array([at])), data.inputs, 3) == [together[at]]


def test_one_figure_in_several_windows_is_one_reason():
    random, rollup = np.random.default_rng(0), settings_from({"rollup": "sales"})
    titles = {
        "a": "number of sales" + rollup.in_total(Duration.parse("4w"), True),
        "b": "number of sales" + rollup.in_total(Duration.parse("1mo"), True),
        "c": "number of sales" + rollup.in_total(Duration.parse("all"), True),
        "d": "average amount" + wording.during(Duration.parse("all"), True),
    }
    columns = {name: random.integers(1, 10, 500) for name in titles}
    data = examples(sum(columns.values()) + columns["b"], "number", **columns)
    about = {"group": "sales", "point_in_time": True}
    inputs = [
        each.model_copy(update=about | {"title": titles[each.column]}) for each in data.inputs
    ]
    model = Model([fitted(data, "linear")])
    (found,) = reasons(model, dict.fromkeys(titles, np.array([9.0])), inputs, 3)
    assert [text.partition(" is ")[0] for text in found] == [titles["b"], titles["d"]]


def test_the_rest_of_the_levels_are_named_after_their_column():
    bought = np.arange(100) % 5 == 0
    data = examples(bought, items=np.column_stack([bought, np.zeros(100)]))
    source = data.inputs[0].model_copy(update={"levels_of": "product category"})
    found = reasons(Model([fitted(data, "logistic")]), data.rows, [source], 3)
    assert found[0] == ["count of other product categories is 1 (typical: 0)"]
