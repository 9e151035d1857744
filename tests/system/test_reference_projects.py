"""Whole projects on full public data, against independently computed figures."""

from itertools import combinations

import pytest
from servers import ROOT

import basketlift
from basketlift.demo import write_demo

pytestmark = [pytest.mark.reference, pytest.mark.usefixtures("spark")]


def sizes(entry):
    return [
        (split["examples"], split.get("positives") or 0) for split in entry.facts["splits"].values()
    ]


def test_the_demo(tmp_path, read_table):
    entries = basketlift.run(file := write_demo(tmp_path))
    mined = entries["mine"].facts
    assert entries["mart"].facts["tables"]["transactions"]["rows"] == 1_460_438
    assert (
        mined["baskets"],
        len(read_table("results/itemsets")),
        len(read_table("results/rules")),
    ) == (155_399, 10_073, 25_356)
    findings = [{*rule["antecedent"], rule["consequent"]} for rule in mined["findings"]]
    assert len(findings) == 20
    assert all(len(a & b) <= 1 for a, b in combinations(findings, 2))
    train, test, purged, still_open = sizes(entries["features"])
    assert (train, test, purged[0], still_open[0]) == ((3780, 462), (1263, 229), 614, 785)
    assert entries["train"].facts["test"]["metrics"]["auc"] >= 0.83
    assert basketlift.run(file) == entries


def test_dog_food_and_all_products(tmp_path, reference_data):
    write_demo(tmp_path)
    file = tmp_path / "dog-food.yaml"
    file.write_text((reference_data.parent / "projects/dog-food.yaml").read_text())
    entries = basketlift.run(file, overrides={"validation.ladder": False})
    assert sizes(entries["features"])[:2] == [(16_107, 1528), (4630, 444)]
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
