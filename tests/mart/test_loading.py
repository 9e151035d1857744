"""The mart stage: audit, rejects, lookups and repeated loads."""

import json
import os
from datetime import UTC, datetime
from itertools import count

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from basketlift.errors import DataRefused, ProjectError
from basketlift.mart import files


@pytest.fixture
def deliver(tmp_path):
    """Writes a file that is newer than all before it."""
    clock = count(1_700_000_000)

    def write(name, text):
        (tmp_path / name).write_text(text)
        os.utime(tmp_path / name, (next(clock),) * 2)

    return write


@pytest.fixture
def load(run_project, read_table):
    def run(settings, *columns):
        entry = run_project(f"name: t\ntables:\n  t: {{{settings}}}")["mart"]
        rows = sorted(tuple(row[column] for column in columns) for row in read_table("mart/t"))
        assert entry.facts["tables"]["t"]["rows"] == len(rows)
        return rows

    return run


def test_every_row_is_kept_filtered_or_rejected(deliver, run_project, read_table):
    deliver(
        "a.csv", "id,low,high\n1,1,2\n2,x,2\n3,5,2\n,1,2\n1,1,2\n4,1,2\n4,1,3\n5,0,0\n6,1\n7,1,9\n"
    )
    text = """
        name: t
        tables:
          t:
            source: a.csv
            key: id
            where: high > 0
            columns: {low: integer}
            checks: {ordered: low <= high}
    """
    with pytest.raises(
        DataRefused,
        match=r"(?s)7 of 10 rows.*check: ordered, as in a\.csv row 3: 3,5,2.*max_rejects",
    ):
        run_project(text)
    audit = run_project(text, overrides={"tables.t.max_rejects": 0.8})["mart"].facts["tables"]["t"][
        "files"
    ]["a.csv"]
    assert [audit[fate] for fate in ("read", "kept", "filtered", "rejected")] == [10, 2, 1, 7]
    assert sorted(row["id"] for row in read_table("mart/t")) == [1, 7]
    rejects = {row["_row"]: (row["text"], row["reason"]) for row in read_table("rejects/t")}
    assert sorted(rejects) == [2, 3, 4, 5, 6, 7, 9]
    assert rejects[2] == ("2,x,2", "low: 'x' is not a whole number")


@pytest.mark.parametrize("in_tasks", [False, True])
def test_rows_that_are_only_typed_are_stored_as_plain_delta(
    in_tasks, tmp_path, deliver, run_project, read_table, spark, monkeypatch
):
    if in_tasks:
        monkeypatch.setattr(files, "_GATHERED_IN_PLACE", 0)
        monkeypatch.setattr(files, "_BYTES_PER_TASK", 40)
    deliver("a1.csv", "id,at,sum\n1,1500-01-02 03:04,1.5\nx,2024-01-02 03:04,2\n")
    deliver("a2.csv", "id,at,sum\n3,2024-01-02 03:04,\n")
    deliver("a3.csv", "id,at,sum\n4,1969-12-31 23:59,-0.25\n")
    table = "source: a*.csv, max_rejects: 0.5, columns: {id: integer, sum: decimal}"
    record = run_project(f"name: t\ntables: {{t: {{{table}}}}}")["mart"].facts["tables"]["t"]

    assert [(a["kept"], a["rejected"]) for a in record["files"].values()] == [
        (1, 1),
        (1, 0),
        (1, 0),
    ]
    assert [(row["_file"], row["_row"]) for row in read_table("rejects/t")] == [("a1.csv", 2)]
    stored = spark.read.format("delta").load(str(tmp_path / "workspace/mart/t"))
    assert stored.columns == ["id", "at", "sum", "_file", "_row"]
    cells = stored.selectExpr("id", "unix_seconds(at)", "double(sum)", "_file").collect()
    assert sorted(map(tuple, cells)) == [
        (1, datetime(1500, 1, 2, 3, 4, tzinfo=UTC).timestamp(), 1.5, "a1.csv"),
        (3, datetime(2024, 1, 2, 3, 4, tzinfo=UTC).timestamp(), None, "a2.csv"),
        (4, -60, -0.25, "a3.csv"),
    ]
    assert not (tmp_path / "workspace/_staging").exists()


def test_a_random_sample_is_counted_as_it_is_stored(deliver, load):
    deliver("a.csv", "id\n" + "".join(f"{number}\n" for number in range(2000)))
    assert 800 < len(load("source: a.csv, where: uuid() < '8'", "id")) < 1200


def test_a_refused_load_leaves_the_previous_mart(deliver, load, read_table):
    deliver("a.csv", "id,n\n1,1\n2,2\n3,3\n")
    before = load("source: a.csv", "id", "n")
    for text, cause in (
        ("id,n\n1,1\n", "shrink from 3 rows to 1"),
        ("id,n\n1,1\n2,2", "a.csv looks cut: it has 2 rows"),
        ("id,n\n1,a\n2,b\n", "was integer in earlier loads"),
        ("id,m\n1,1\n2,2\n", "lacks the column n"),
    ):
        deliver("a.csv", text)
        with pytest.raises(DataRefused, match=cause):
            load("source: a.csv")
        assert sorted((row["id"], row["n"]) for row in read_table("mart/t")) == before


def test_append_takes_each_file_once(tmp_path, deliver, load):
    settings = "source: day*.csv, load: append"
    deliver("day1.csv", "id\n1\n2\n")
    assert load(settings, "id") == load(settings, "id") == [(1,), (2,)]
    (tmp_path / "day1.csv").unlink()
    deliver("day2.csv", "id\n3\n")
    assert load(settings, "id") == [(1,), (2,), (3,)]
    deliver("day2.csv", "id,extra\n4,x\n")
    assert load(settings, "id", "extra") == [(1, None), (2, None), (4, "x")]
    (tmp_path / "day2.csv").rename(tmp_path / "day2-done.csv")
    assert load(settings, "id") == [(1,), (2,), (4,)]


def test_an_append_of_an_empty_part_alone_adds_nothing(deliver, load):
    deliver("part-0.csv", "id,n\n1,1\n")
    before = load("source: part-*.csv, load: append", "id", "n")
    deliver("part-1.csv", "")
    assert load("source: part-*.csv, load: append", "id", "n") == before == [(1, 1)]


def test_append_loses_and_doubles_nothing_that_format_1_loaded(tmp_path, load):
    """All three files have one name, size and time, and the audits lose their digests."""

    def put(folder, text):
        (tmp_path / "in" / folder).mkdir(parents=True)
        (tmp_path / "in" / folder / "sales.csv").write_text(text)
        os.utime(tmp_path / "in" / folder / "sales.csv", (1_700_000_000,) * 2)

    put("2023-12", "id\n1\n2\n")
    put("2024-01", "id\n3\n4\n")
    load("source: in, load: append")
    (file,) = (tmp_path / "workspace/manifest/mart").glob("*.json")
    entry = json.loads(file.read_text())
    for audit in entry["facts"]["tables"]["t"]["files"].values():
        for key in ("digest", "changed_ns", "places", "ends_with_newline"):
            del audit[key]
    file.write_text(json.dumps(entry))
    (tmp_path / "in/2023-12").rename(tmp_path / "in/done")
    (tmp_path / "in/2024-01/sales.csv").unlink()
    put("2024-02", "id\n3\n6\n")
    assert load("source: in, load: append", "id") == [(1,), (2,), (3,), (3,), (4,), (6,)]


def test_merge_lets_the_newest_file_win(deliver, load):
    settings = "source: '*.csv', load: merge, key: id, max_rejects: 0.5, where: tier != 'gone'"
    deliver("2024-01-01.csv", "id,tier\n1,a\n2,a\n3,a\n5,a\n")
    load(settings)
    for _ in range(2):
        deliver("2024-01-03.csv", "id,tier\n2,c\n,c\n4,c\n3,gone\n")
        assert load(settings, "id", "tier") == [(1, "a"), (2, "c"), (4, "c"), (5, "a")]
    deliver("2024-01-02.csv", "id,tier\n1,b\n2,b\n")
    assert load(settings, "id", "tier") == [(1, "b"), (2, "c"), (4, "c"), (5, "a")]


def test_lookups_chain_count_orphans_and_respect_time(tmp_path, deliver, run_project, read_table):
    deliver(
        "lines.csv",
        "day,product_id,currency,name\n2024-01-05,1,EUR,x\n2024-02-01,2,EUR,y\n2024-02-09,9,EUR,z\n",
    )
    deliver("products.csv", "product_id,name,group_id\n1,tea,10\n2,jam,\n")
    deliver("rates.csv", "currency,since,rate\nEUR,2024-01-01,1.1\nEUR,2024-02-01,1.2\n")
    write_deltalake(tmp_path / "groups", pa.table({"Group ID": ["10"], "Aisle": ["drinks"]}))
    text = """
        name: t
        as_of: 2024-02-05
        tables:
          seen: {sql: "WITH all_lines AS (SELECT * FROM lines) SELECT count(*) AS n FROM all_lines"}
          lines: {source: lines.csv, time: day, lookup: {products: product_id, rates: currency}}
          products: {source: products.csv, key: product_id, lookup: {groups: group_id}}
          groups: {source: groups, key: group_id}
          rates: {source: rates.csv, key: currency, time: since}
    """
    entry = run_project(text)["mart"]
    found = sorted(
        (row["name"], row["products_name"], row["aisle"], row["rate"])
        for row in read_table("mart/lines")
    )
    assert found == [("x", "tea", "drinks", 1.1), ("y", "jam", None, 1.2), ("z", None, None, 1.2)]
    record = entry.facts["tables"]["lines"]
    assert (record["orphans"], record["nulls"]["aisle"]) == ({"products": 1, "rates": 0}, 2)
    products = entry.facts["tables"]["products"]
    assert (products["orphans"], products["empty_keys"]) == ({"groups": 0}, {"groups": 1})
    assert entry.warnings == [
        "lines: 1 row has no match in products",
        "products: 1 row has an empty group_id, so nothing from groups",
    ]
    assert read_table("mart/seen") == [{"n": 2}]
    deliver("products.csv", "product_id,name,group_id\n1,tea,10\n1,jam,10\n")
    with pytest.raises(DataRefused, match="duplicate keys"):
        run_project(text)
    deliver("products.csv", "product_id,name,group_id\n101,tea,10\n102,jam,\n")
    with pytest.raises(DataRefused, match=r"lines\.lookup\.products: .*'1'.*'101'"):
        run_project(text)


def test_a_catalog_table_and_sql_that_would_write(spark, run_project, read_table):
    spark.range(3).write.mode("overwrite").saveAsTable("numbers")
    run_project("name: t\ntables: {t: {catalog: default.numbers}}")
    assert sorted(row["id"] for row in read_table("mart/t")) == [0, 1, 2]
    with pytest.raises(ProjectError, match=r"tables\.t\.sql"):
        run_project("name: t\ntables: {t: {sql: DROP TABLE default.numbers}}")
    assert spark.table("default.numbers").count() == 3


def test_sql_that_fails_on_a_value_names_it(deliver, run_project):
    deliver("a.csv", "n\n1\n0\n")
    with pytest.raises(DataRefused, match=r"(?s)Division by zero.*1 / n"):
        run_project("name: t\ntables: {a: {source: a.csv}, b: {sql: SELECT 1 / n AS share FROM a}}")
