"""Which files make a table, and how much of them is read."""

import pandas as pd
import pytest
from deltalake import write_deltalake
from drafting.drafts import flat, warehouse

from basketlift.drafting import sketches
from basketlift.drafting.writing import draft_project, next_step
from basketlift.engine.storage import LocalStorage
from basketlift.errors import DataRefused
from basketlift.mart.extracts import find_extracts
from basketlift.mart.sources import text

ROWS = {"a": [1, 2], "b": [3, 4]}
OTHER = {"x": [1, 2], "y": [3, 4]}


def files_of(project):
    return {
        name: [file.name for file in find_extracts(name, table, lambda _: LocalStorage())]
        for name, table in project.tables.items()
    }


def test_numbered_files_are_one_table_if_their_columns_agree(draft):
    drafted = draft(sales_2023=ROWS, sales_2024=ROWS, sales_plan=OTHER, t1=ROWS, t2=OTHER)
    assert files_of(drafted.project()) == {
        "sales": ["sales_2023.csv", "sales_2024.csv"],
        "sales_plan": ["sales_plan.csv"],
        "t1": ["t1.csv"],
        "t2": ["t2.csv"],
    }


def test_odd_file_names_stay_text(draft, monkeypatch):
    monkeypatch.setenv("SECRET", "leaked")
    odd = ["${SECRET}", "null", "a: b #c", "[x]", "x", "new\nline", "売上", "顧客", 'it\'s "so"']
    found = files_of(draft(**dict.fromkeys(odd, ROWS)).project())
    assert sorted(found.values()) == sorted([f"{name}.csv"] for name in odd)


def test_each_sheet_with_its_own_columns_is_a_table(draft, folder):
    with pd.ExcelWriter(folder / "shop.xlsx") as book:
        for name, rows in warehouse(customers=40, days=100).items():
            rows.to_excel(book, sheet_name=name.title(), index=False)
    drafted = draft()
    assert drafted.of_tables("sheet")["lines"] == "Lines"
    assert drafted.of_tables("lookup")["orders"] == {"customers": "customer_id"}


def test_a_delta_table_is_read_without_its_log(draft, folder):
    write_deltalake(folder / "sales", flat(warehouse()))
    drafted = draft()
    assert drafted.of_tables("source") == {"sales": "extracts/sales"}
    assert drafted.of_tables("time") == {"sales": "order_date"}


def test_an_empty_file_is_left_out_and_an_ambiguous_one_explained(draft, folder):
    (folder / "nothing.csv").write_text("a,b\n")
    with pytest.raises(DataRefused, match="no extracts with rows"):
        draft()
    drafted = draft(days={"day": ["01/02/2024", "03/04/2024"], "n": [1, 2]})
    assert list(drafted.project().tables) == ["days"]
    assert "To settle: days.csv: column day is ambiguous" in drafted.text
    assert next_step(drafted.text).startswith("Settle")


def test_a_large_file_is_read_in_part_and_trusted_no_further(draft, folder, monkeypatch):
    monkeypatch.setattr(sketches, "TABLE_BYTES", 20_000)
    monkeypatch.setattr(text, "BLOCK_BYTES", 8000)
    tables = warehouse(customers=600)
    drafted = draft(sales=flat(tables), customers=tables["customers"])
    read = {sketch.name: sketch.rows for sketch in sketches.sketch_folder(folder)}
    assert read["sales"] < len(tables["lines"]) / 20
    assert drafted.of_tables("key") == {"customers": ["customer_id"]}
    assert drafted.baskets == ("sales", "order_id", "product_name")
    assert {(t["entity"], t["horizon"]) for t in drafted.targets} == {("customer_id", "28d")}
    assert "Lately" not in drafted.text


def test_a_tables_name_keeps_its_accented_letters(draft):
    assert list(draft(Verkäufe={"a": [1, 2]}).settings["tables"]) == ["verkaufe"]


@pytest.mark.parametrize(("other", "is_settled"), [("order_date", True), ("shipped_date", False)])
def test_a_column_of_mixed_dates_leaves_its_table_drafted(draft, other, is_settled):
    tables = warehouse()
    orders = tables["orders"][["order_id", "customer_id", other]]
    began = orders[other].astype(str)
    orders = orders.assign(began=began.where(orders.index % 20 > 0, began.str[:7]))
    drafted = draft(orders=orders, customers=tables["customers"])
    assert drafted.of_tables("lookup") == {"orders": {"customers": "customer_id"}}
    assert "column began mixes date formats" in drafted.text
    assert ("To settle" not in drafted.text) == is_settled
    assert drafted.of_tables("columns") == ({"orders": {"began": "string"}} if is_settled else {})


@pytest.mark.parametrize(("path", "name"), [("Shop/data", "shop"), ("data/Shop", "shop")])
def test_the_project_is_named_after_a_folder_that_says_something(tmp_path, path, name):
    (tmp_path / path).mkdir(parents=True)
    (tmp_path / path / "t.csv").write_text("a,b\n1,2\n")
    assert f"\nname: {name}\n" in draft_project(tmp_path / path, tmp_path)
