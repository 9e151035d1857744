"""Stored feature plans."""

import json
import zipfile
from pathlib import Path

import pytest

from basketlift.errors import ProjectError
from basketlift.features.plan import FeaturePlan
from basketlift.features.questions import Question
from basketlift.project.labels import label_definition
from basketlift.project.model import Project


@pytest.fixture(scope="module")
def released():
    """The plan of a model's card as data, and that of the manifest as text."""
    with zipfile.ZipFile(Path(__file__).parents[1] / "stored/format-1.zip") as archive:
        card = json.loads(archive.read("saved/card.json"))
        entry = json.loads(archive.read("manifest/features/00000001.json"))
    return card["plan"], entry["facts"]["plan"]


def test_a_plan_of_format_1_opens_whole(released):
    data, text = released
    plan = FeaturePlan.read(data)
    assert (data["format"], plan.format, plan.meanings) == (1, 2, 1)
    assert plan == FeaturePlan.read(text) == FeaturePlan.read(plan.to_json())
    for name, group in json.loads(plan.to_json())["groups"].items():
        for each in group["inputs"]:
            each.pop("measure_kinds", None)
            assert not each.get("reduction", {}).pop("affinity", False)
        assert not group["settings"].pop("via", None)
        assert group["settings"].pop("scaled", True)
        assert not group["settings"].pop("affinity", False)
        filled = {field: value for field, value in data["groups"][name].items() if value}
        assert {field: group[field] for field in filled} == filled


def test_the_measures_of_format_1_get_their_kinds(released):
    titles = ["count in 28d", "share_price in 28d", "share in 28d", "how recent", "in one basket"]
    items = released[0]["groups"]["items"]
    items = items | {"inputs": [items["inputs"][0] | {"measures": titles}]}
    (found,) = FeaturePlan.read(released[0] | {"groups": {"items": items}}).inputs
    assert found.measure_kinds == ("total", "total", "share", "recency", "held")


@pytest.mark.parametrize("number", [0, 3, 99, "2", None])
def test_an_unknown_format_is_refused(released, number):
    with pytest.raises(ProjectError, match=f"format {number}.*Upgrade"):
        FeaturePlan.read(released[0] | {"format": number})


def test_an_unknown_kind_is_refused(released):
    with pytest.raises(ProjectError, match="group g is of a kind"):
        FeaturePlan.read(released[0] | {"groups": {"g": {"settings": {"weather": "rain"}}}})


def test_a_plan_of_format_1_asks_what_it_asked(released):
    with zipfile.ZipFile(Path(__file__).parents[1] / "stored/format-1.zip") as archive:
        stored = json.loads(archive.read("manifest/score/00000001.json"))["facts"]["question"]
    old = FeaturePlan.read(released[0])
    new, other = (old.model_copy(update={"label": label}) for label in ("y", "1 - y"))
    assert str(old.question) == stored
    assert old.question == new.question == Question.parse(stored)
    assert Question.parse(str(new.question)) == new.question != other.question


BASE = "SELECT id, x, y FROM raw"
JOINED = "SELECT o.*, r.id IS NULL AS y FROM raw o LEFT JOIN raw r ON r.id = o.id AND r.days < {}"


def definition(base, **raw):
    tables = {
        "raw": {"source": "raw.csv", **raw},
        "base": {"sql": base},
        "top": {"sql": "SELECT * FROM base", "key": "id"},
    }
    target = {"table": "top", "column": "y"}
    return label_definition(Project(name="p", tables=tables, target=target))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (BASE, "SELECT id, x, 1 - y AS y FROM raw"),
        (BASE, "SELECT id, x AS y FROM raw"),
        ("SELECT a - b > 0 AS y FROM raw", "SELECT b - a > 0 AS y FROM raw"),
        ("SELECT s = 'won' AS y FROM raw", "SELECT s = 'Won' AS y FROM raw"),
        ("SELECT max(a) y FROM raw WHERE b < 30", "SELECT max(a) y FROM raw WHERE b < 60"),
        (JOINED.format(30), JOINED.format(60)),
    ],
)
def test_another_label_has_another_definition(one, other):
    assert definition(one) != definition(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (BASE, "SELECT *, x * 2 AS z FROM raw WHERE x > 0"),
        ("SELECT a+b>0 y FROM raw", "select c, (r.A + b > 0) /* won */ as Y from raw r"),
        ("SELECT max(a) y FROM raw GROUP BY id", "SELECT max(a) y, b FROM raw GROUP BY id, b"),
    ],
)
def test_layout_and_other_columns_leave_the_definition(one, other):
    assert definition(one) == definition(other)


def test_recoding_the_label_changes_its_definition():
    assert definition(BASE) == definition(BASE, columns={"x": {"map": {"0": "1"}}})
    assert definition(BASE) != definition(BASE, columns={"y": {"map": {"0": "1", "1": "0"}}})
    assert definition(BASE) != definition(BASE, columns={"y": {"missing": "0"}})
