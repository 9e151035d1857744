"""Whole projects on full public data, against independently computed figures."""

import pytest
from servers import ROOT
from system.tables import split_sizes

import basketlift
from basketlift.demo import write_demo

pytestmark = [pytest.mark.reference, pytest.mark.usefixtures("spark")]


@pytest.mark.early
def test_dog_food_and_all_products(tmp_path, reference_data):
    write_demo(tmp_path)
    file = tmp_path / "dog-food.yaml"
    file.write_text((reference_data.parent / "projects/dog-food.yaml").read_text())
    entries = basketlift.run(file, overrides={"validation.ladder": False})
    assert split_sizes(entries["features"])[:2] == [(16_107, 1528), (4630, 444)]
    assert entries["train"].facts["test"]["metrics"]["auc"] >= 0.895
    products = {
        "transpose": "transactions",
        "by": "product_id",
        "windows": "90d",
        "max_levels": 100_000,
        "select": {"keep": 500},
    }
    overrides = {
        "features": {"products": products},
        "models": {"logistic": {"penalty": 30}},
        "validation.ladder": False,
    }
    entries = basketlift.run(file, ["features", "train"], overrides=overrides)
    assert entries["features"].facts["groups"]["products"] > 100_000
    assert entries["train"].facts["test"]["metrics"]["auc"] > 0.75


def test_groceries(tmp_path, reference_data, read_table):
    basketlift.run(
        reference_data.parent / "projects/groceries.yaml",
        overrides={"workspace": str(tmp_path / "workspace")},
    )
    assert (len(read_table("results/itemsets")), len(read_table("results/rules"))) == (13_492, 5668)


@pytest.mark.parametrize("file", sorted((ROOT / "conf").glob("*.yaml")), ids=lambda file: file.stem)
def test_the_example_projects(tmp_path, reference_data, file):
    entries = basketlift.run(file, overrides={"workspace": str(tmp_path)})
    if "forecast" in entries:
        assert entries["forecast"].facts["error"] < entries["forecast"].facts["naive_error"]
    else:
        assert entries["train"].facts["test"]["intervals"]["lift_top10"][0] > 1
        assert not [each for each in entries["train"].facts["candidates"] if each["failure"]]
