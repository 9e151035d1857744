"""Which table given rows stand in for, and what they lack."""

import pytest

from basketlift.errors import DataRefused
from basketlift.features.plan import FeaturePlan
from basketlift.mart.audits import TableRecord
from basketlift.project.model import Project
from basketlift.scoring.outside.shapes import Shape, doubts, shape_of, way_to

COLUMNS = {
    "shops": ["shop", "region"],
    "raw": ["id", "debt", "income", "shop", "age", "status", "region", "_file", "_row"],
    "loans": ["id", "debt", "ratio", "region", "bad"],
}
PROJECT = Project.model_validate(
    {
        "name": "t",
        "tables": {
            "shops": {"source": "s.csv", "key": "shop"},
            "raw": {
                "source": "r.csv",
                "lookup": {"shops": "shop"},
                "where": "age >= 18",
                "checks": {"known": "status IN ('paid', 'lost')"},
            },
            "loans": {
                "key": "id",
                "sql": "SELECT id, debt / 100 AS debt, debt / income AS ratio, region, "
                "status = 'lost' AS bad FROM raw",
            },
        },
        "target": {"table": "loans", "column": "bad"},
    }
)
RECORDS = {"raw": TableRecord(looked_up={"region": "shops"}), "loans": TableRecord()}


def shape(given):
    plan = FeaturePlan(timezone="UTC", target=PROJECT.target, key=("id",))
    needed, way = ["debt", "ratio", "region"], way_to(PROJECT, "loans")
    whole = Shape(PROJECT, plan, RECORDS, COLUMNS.get, given.split(), needed, way)
    return shape_of(whole, "p.csv")


@pytest.mark.parametrize(
    ("given", "table", "read"),
    [
        ("name debt income shop", "raw", "debt income shop"),
        ("id debt income region shop age status", "raw", "age debt income region"),
        ("id debt ratio region bad", "loans", "debt ratio region"),
        ("id name", "loans", "id"),
    ],
)
def test_only_what_is_needed_or_can_be_judged_is_read(given, table, read):
    found = shape(given)
    assert (found.table, found.read, found.by_key) == (table, read.split(), read == "id")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("id debt incomes shop", "p.csv lacks income, .* raw. Is incomes meant as income"),
        ("id debt income age", "lacks shop,"),
        ("id ratio region", "lacks debt, .* loans"),
        ("name", "lacks debt, income, shop"),
    ],
)
def test_a_missing_input_is_named_and_never_taken_from_the_mart(given, message):
    with pytest.raises(DataRefused, match=message):
        shape(given)


def test_a_column_that_could_be_either_tables_is_pointed_out():
    assert doubts(shape("debt income shop")) == []
    assert "debt (tables.loans.sql)" in doubts(shape("debt income region ratio"))[0]
