"""An export is the same whether Spark makes it or not."""

from datetime import UTC, date, datetime
from decimal import Decimal
from logging.handlers import BufferingHandler

import pyarrow.parquet as pq
import pytest
from pyspark.logger import PySparkLogger

from basketlift.engine.settings import project_settings
from basketlift.errors import ProjectError
from basketlift.workspace.export_order import Arrangement
from basketlift.workspace.exporting import export
from basketlift.workspace.local_delta import plain_files, write_plain
from basketlift.workspace.small_exports import export_small

ZONE, NAME = "Europe/Berlin", "results/rules"
SCHEMA = (
    "lift double, count long, item string, fine boolean, items array<string>, at timestamp, "
    "day date, price decimal(30,4), photo binary, shares map<string,double>, odd double, _own int"
)
SUMMER, FAR = datetime(2044, 7, 1, 10, tzinfo=UTC), datetime(9999, 12, 30, tzinfo=UTC)
ROWS = [
    (0.1, 3, "=1+1", True, ["a", None, "ü"], SUMMER, date(2024, 2, 29), Decimal("1.5"),
     b"\xff", {"a": 0.25}, float("nan"), 1),
    (2.0, 5, "tea", False, [], FAR, None, Decimal(10**25), None, {}, 1.0, 2),
    (2.0, 9, None, None, None, None, None, None, None, None, None, 3),
]  # fmt: skip


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    location = str(tmp_path_factory.mktemp("table"))
    assert write_plain(location, spark.createDataFrame(ROWS, SCHEMA), {}, append=False)
    return plain_files(location, 0)


def both(spark, table, folder, ending, where=None, **arrangement):
    small, large = folder / f"small{ending}", folder / f"large{ending}"
    assert export_small(table, NAME, small, where, ZONE, Arrangement(**arrangement))
    with project_settings(spark, ZONE):
        export(table.read(spark), NAME, large, where, Arrangement(**arrangement))
    return small, large


def test_every_type_is_written_alike(spark, table, tmp_path):
    small, large = both(spark, table, tmp_path, ".csv")
    assert small.read_text() == large.read_text()
    assert small.read_text().splitlines()[-1] == (
        '0.1,3,\'=1+1,True,a | ü,2044-07-01 12:00:00,2024-02-29,1.5,FF,"{""a"":0.25}",nan'
    )
    small, large = (
        pq.read_table(file).drop("odd") for file in both(spark, table, tmp_path, ".parquet")
    )
    assert small.equals(large)


@pytest.mark.parametrize(
    "where",
    [
        "NOT fine",
        "lift <= 0.1 OR (count > 5 AND lift = 2)",
        "NOT (item = 'tea' AND fine)",
        "Odd > 1",
    ],
)
def test_plain_conditions_choose_the_same_rows(spark, table, tmp_path, where):
    small, large = both(spark, table, tmp_path, ".csv", where)
    assert small.read_text() == large.read_text()


@pytest.mark.parametrize(
    "where",
    [
        "count > 2.5",
        "day = '2024-02-29'",
        "item LIKE 't%'",
        "user = 'me'",
        "lift",
        "(",
        "fine; fine",
    ],
)
def test_other_conditions_are_left_to_spark_with_no_row_read(table, tmp_path, where):
    unreadable = table._replace(files=[tmp_path / "absent.parquet"])
    assert export_small(unreadable, NAME, tmp_path / "t.csv", where, ZONE) is None


@pytest.mark.parametrize(
    ("sort", "counts"),
    [
        ("item", [3, 5, 9]),
        ("item DESC", [5, 3, 9]),
        ("-odd", [5, 9, 3]),
        ("Lift, count", [3, 5, 9]),
    ],
)
def test_columns_are_chosen_and_missing_values_come_last(spark, table, tmp_path, sort, counts):
    small, large = both(spark, table, tmp_path, ".csv", columns="count, Fine,count", sort=sort)
    header, *lines = small.read_text().splitlines()
    assert (header, [int(line[0]) for line in lines]) == ("count,fine", counts)
    assert small.read_text() == large.read_text()


@pytest.mark.parametrize(
    ("where", "arrangement", "message"),
    [
        ("cuont > 1", {}, "--where: there is no column 'cuont'. Did you mean 'count'?"),
        (None, {"columns": "lift,itme"}, "--columns: there is no column 'itme'. Did you mean"),
        (None, {"columns": "_own"}, "--columns: there is no column '_own'"),
        (None, {"columns": ""}, "--columns: there is no column ''"),
        (None, {"sort": "lift downwards"}, "--sort: there is no column 'lift downwards'"),
        (None, {"sort": "items"}, "--sort: items holds lists"),
    ],
)
def test_a_wrong_column_is_named(table, tmp_path, where, arrangement, message):
    with pytest.raises(ProjectError, match=message):
        export_small(table, NAME, tmp_path / "t.csv", where, ZONE, Arrangement(**arrangement))


@pytest.mark.parametrize("where", ["count = 'many'", "count >", "lift", "sum(count) > 1"])
def test_a_wrong_condition_gets_a_plain_message(spark, table, tmp_path, monkeypatch, where):
    logged = BufferingHandler(10)
    monkeypatch.setattr(PySparkLogger.getLogger("SQLQueryContextLogger"), "handlers", [logged])
    with project_settings(spark, ZONE), pytest.raises(ProjectError, match=r"^--where: ") as raised:
        export(table.read(spark), NAME, tmp_path / "t.csv", where)
    assert "org.apache" not in str(raised.value)
    assert not logged.buffer
    assert not list(tmp_path.iterdir())
