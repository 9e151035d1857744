"""Ids of different types, and keys that match nothing."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

from basketlift.engine.columns import as_id
from basketlift.errors import DataRefused
from basketlift.mart.keys import Keys, require_matches
from basketlift.mart.lookups import look_up

TYPES = ["int", "bigint", "decimal(10,0)", "decimal(12,2)", "decimal(38,18)", "double", "string"]


def test_equal_ids_read_alike_in_every_type(spark):
    ids = ["0", "7", "-7", "1200", "20000000"]
    rows = spark.createDataFrame([(each,) for each in ids], "id string")
    rows = rows.select(*(F.col("id").cast(kind).alias(f"c{at}") for at, kind in enumerate(TYPES)))
    found = rows.select(*(as_id(rows, column) for column in rows.columns)).collect()
    assert [set(row) for row in found] == [{each} for each in ids]
    long = "1234567890123456789012300"
    odd = spark.sql(
        f"SELECT {long}.00 a, 10.50 b, 10.5D c, 0.0001D d, double('NaN') e, '007.0' f, 0.1F g"
    )
    assert list(odd.select(*(as_id(odd, column) for column in odd.columns)).first()) == [
        *(long, "10.5", "10.5", "0.0001", None, "007.0", "0.1")
    ]


def test_a_lookup_matches_across_types_and_leaves_photos_behind(spark):
    rows = spark.sql("SELECT 7.00 a, '7' b, 9007199254740993 c")
    other = spark.sql(
        "SELECT '7' x, 7.00 y, 7D z, 9007199254740992D near, 'tea' name, X'FFD8' photo"
    )
    found = look_up(rows, other, on=["a", "b", "b"], key=["x", "y", "z"], prefix="p")
    assert (found.first().name, "photo" in found.columns) == ("tea", False)
    assert not look_up(rows, other, on=["c"], key=["near"], prefix="p").first()["_matched"]


def test_keys_that_match_next_to_nothing_are_refused_and_sparse_ones_are_not(spark):
    def keys(table, sql, count):
        return Keys(table, ("id",), spark.range(count).selectExpr(f"{sql} AS id"))

    customers = keys("customers", "id", 5000)
    pairs = {
        "few redeem": (customers, keys("redemptions", "cast(id AS decimal(12,2))", 3)),
        "few are known": (keys("sample", "id", 2), customers),
        "none yet": (customers, keys("returns", "id", 0)),
        "features.visits": (customers, keys("visits", "if(id < 3, '', 'C') || id", 1000)),
    }
    with pytest.raises(
        DataRefused,
        match=r"^features.visits: .* 3 of their keys.*customers has 5,000 in id, such as '\d+'"
        r".*visits has 1,000 in id, such as 'C\d+'",
    ):
        require_matches(pairs)


def test_features_find_decimal_ids_and_refuse_unknown_ones(tmp_path, run_project, read_table):
    ids = pa.array(range(200), pa.int32())
    tables = {
        "customers": {"id": ids, "y": [at % 2 for at in range(200)]},
        "orders": {"id": ids[:3].cast(pa.decimal128(12, 2)), "code": ["C0", "C1", "C2"]},
        "homes": {"id": ids.cast(pa.decimal128(10, 0)), "rooms": [at % 5 for at in range(200)]},
    }
    for name, columns in tables.items():
        pq.write_table(pa.table(columns), tmp_path / f"{name}.parquet")
    text = """
        name: t
        tables:
          customers: {source: customers.parquet, key: id}
          orders: {source: orders.parquet}
          homes: {source: homes.parquet, key: id}
        target: {table: customers, column: y, entity: id}
        features: {bought: {rollup: orders}, home: {lookup: homes}}
    """
    run_project(text, "mart", "features")
    found = {
        row["id"]: (row["bought_count_all"], row["rooms"]) for row in read_table("results/examples")
    }
    assert found == {at: (int(at < 3), at % 5) for at in range(200)}
    with pytest.raises(DataRefused, match=r"features\.bought: .*'0'.*'C0'"):
        run_project(text, "features", overrides={"features.bought.entity": "code"})
