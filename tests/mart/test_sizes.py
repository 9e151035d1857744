"""Photos and long text stay off the driver, and exports keep their order and their text."""

import csv

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

from basketlift.engine import sizes
from basketlift.exploring import profiles
from basketlift.exploring.oddities import Roles
from basketlift.workspace import exporting


def test_photos_are_kept_whole_and_not_looked_up(tmp_path, run_project, read_table):
    photo = np.random.default_rng(0).bytes(5000)
    products = {"id": [1, 2], "photo": [photo, None], "name": [b"tea" * 30, b"jam"]}
    pq.write_table(pa.table(products), tmp_path / "products.parquet")
    (tmp_path / "lines.csv").write_text("product_id\n2\n")
    run_project("""
        name: t
        tables:
          products: {source: products.parquet, key: id}
          lines: {source: lines.csv, lookup: {products: product_id}}
    """)
    assert {row["photo"] for row in read_table("mart/products")} == {photo, None}
    assert read_table("mart/lines") == [
        {"product_id": 2, "name": "jam", "_file": "lines.csv", "_row": 1}
    ]


@pytest.mark.reference
def test_sales_whose_products_have_photos_are_explored(reference_data, run_project):
    folder = reference_data / "adventureworks"
    explored = run_project(f"""
        name: bikes
        tables:
          products: {{source: {folder}/DimProduct.parquet, key: product_key}}
          sales: {{source: {folder}/FactInternetSales.parquet, lookup: {{products: product_key}}}}
        explore: true
    """)
    sales = explored["explore"].facts["tables"]["sales"]
    assert (sales["rows"], sales["sampled"]) == (60_398, 60_398)
    assert "large_photo" not in explored.table("mart/sales").columns


def test_samples_stop_at_their_bytes(spark, monkeypatch):
    for module in (sizes, profiles):
        monkeypatch.setattr(module, "SAMPLE_BYTES", 100_000)
    rows = spark.range(2000).selectExpr("id", "repeat('x', 5000) || id AS note", "-id AS _order")
    first = sizes.first_rows(rows, "_order", [F.col("id"), F.col("note")], 1000)
    assert first["id"].to_pylist() == list(range(1999, 1980, -1))
    profile, _ = profiles.profile(rows, 2000, None, 0, Roles())
    note = profile.columns[1]
    assert 300 < profile.sampled < 600
    assert (len(note.greatest) < 250, note.distinct > 1800) == (True, True)


def test_an_export_in_many_parts_keeps_phones_and_disarms_formulas(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "_PARTITION_BYTES", 100)
    harmless = ["+44 20 7946 0000", "+1 (202) 555-0100 x12", "+49 30/123456", "-", "-12.5"]
    formulas = ["=1+1", "+cmd", "+1+1", "-2+3", "@SUM(A1)", "+44 20 7946 0000+cmd|' /c x'!A0"]
    rows = spark.createDataFrame([(text,) for text in harmless + formulas], "text string")
    assert exporting.export(rows, "mart/t", tmp_path / "t.csv", None) == 11
    with (tmp_path / "t.csv").open(newline="") as file:
        found = [row["text"] for row in csv.DictReader(file)]
    assert found == harmless + [f"'{text}" for text in formulas]
