"""Stored feature plans."""

import json
import zipfile
from pathlib import Path

import pytest

from basketlift.errors import ProjectError
from basketlift.features.plan import FeaturePlan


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
    assert (data["format"], plan.format) == (1, 2)
    assert plan == FeaturePlan.read(text) == FeaturePlan.read(plan.to_json())
    for name, group in json.loads(plan.to_json())["groups"].items():
        filled = {field: value for field, value in data["groups"][name].items() if value}
        assert {field: group[field] for field in filled} == filled


@pytest.mark.parametrize("number", [0, 3, 99, "2", None])
def test_an_unknown_format_is_refused(released, number):
    with pytest.raises(ProjectError, match=f"format {number}.*Upgrade"):
        FeaturePlan.read(released[0] | {"format": number})


def test_an_unknown_kind_is_refused(released):
    with pytest.raises(ProjectError, match="group g is of a kind"):
        FeaturePlan.read(released[0] | {"groups": {"g": {"settings": {"weather": "rain"}}}})
