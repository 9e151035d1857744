"""What must hold in every kind of session. `system/test_connect.py` runs these over Connect too."""

import gc

import numpy as np
import pyarrow as pa
import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.engine.columns import condition, is_row_wise, sql_on_data, tried, with_lenient_sql
from basketlift.engine.connect import is_connect, pinned
from basketlift.engine.deployment import require_shared, tasks_see
from basketlift.engine.frames import arrow_rows
from basketlift.engine.settings import cores, preferably, temporarily
from basketlift.engine.task_pool import TaskPool
from basketlift.errors import DataRefused, ProjectError
from basketlift.mart import files
from basketlift.mart.derived import derive
from basketlift.mart.extracts import Extract
from basketlift.project.tables import Table


def test_a_mistake_in_sql_is_named_at_once(spark):
    rows = spark.range(3)
    assert rows.columns == ["id"]
    with pytest.raises(ProjectError, match=r"^t\.where: .*`idd`") as mistake:
        condition(rows, "idd > 1", "t.where")
    assert "org.apache" not in str(mistake.value)
    with pytest.raises(ProjectError, match=r"^tables\.t\.sql: .*`idd`"):
        derive(spark, "t", "SELECT idd FROM numbers", {"numbers": rows})
    assert not is_row_wise(rows, "sum(id) OVER ()", "place")


def test_lenient_sql_leaves_the_rest_of_a_query_strict(spark):
    halves = with_lenient_sql(spark.range(3), "part", "1 / id", "place")
    assert [row.part for row in halves.collect()] == [None, 1, 0.5]
    strict = spark.range(3).selectExpr("1 / id AS part")
    with pytest.raises(DataRefused, match="Division by zero"), sql_on_data():
        with_lenient_sql(strict, "twice", "2 * part", "place").collect()


@pytest.mark.parametrize(
    ("sql", "failing"),
    [
        ("6 / id + 6 / id", 0),
        ("IF(id = 0, 0, 6 % (id - 1))", 1),
        ("CAST(IF(id = 2, '1.5', '1') AS INT)", 2),
        ("9223372036854775805 + id", 3),
    ],
)
def test_a_row_on_which_sql_fails_is_told_from_the_others(spark, sql, failing):
    with temporarily(spark, {"spark.sql.ansi.enabled": "true"}):
        rows = pinned(spark.range(4).selectExpr("id", f"{sql} AS made"))
        sound = rows.where(tried(F.col("made"), "id").isNotNull()).collect()
    assert {row.id for row in sound} == {0, 1, 2, 3} - {failing}


def test_cached_rows_keep_their_random_numbers(spark):
    with cached(spark.range(5).selectExpr("rand() AS drawn")) as rows:
        assert rows.select("drawn").collect() == rows.where("drawn >= 0").collect()


def test_a_pinned_query_lasts_as_long_as_it_is_used(spark):
    def views():
        gc.collect()
        pinned(spark.range(1))
        return len(spark.sql("SHOW VIEWS").collect())

    before, rows = views(), pinned(spark.range(5)).where("id > 2")
    views()
    assert rows.count() == 2
    del rows
    assert views() == before


@pytest.mark.parametrize("size", [10, 1_000_000])
def test_tasks_get_a_shared_value_of_any_size(spark, size):
    with TaskPool(spark, np.arange(size)) as pool:
        assert pool.map(lambda numbers, at: int(numbers[at]), [0, -1]) == [0, size - 1]


def test_a_table_without_rows_keeps_its_columns(spark):
    empty = pa.schema({"item": pa.string(), "day": pa.date32()}).empty_table()
    assert arrow_rows(spark, empty).dtypes == [("item", "string"), ("day", "date")]


def test_only_settings_that_save_time_may_be_refused(spark):
    allowed, fixed = "spark.sql.session.timeZone", {"spark.sql.warehouse.dir": "elsewhere"}
    with preferably(spark, fixed | {"spark.sql.unheard.of": "1", allowed: "Asia/Tokyo"}):
        assert spark.conf.get(allowed) == "Asia/Tokyo"
    with pytest.raises(AnalysisException), temporarily(spark, {allowed: "Asia/Tokyo"} | fixed):
        pass
    assert spark.conf.get(allowed) == "UTC"
    assert cores(spark) == 2


@pytest.fixture
def own_disk(spark, tmp_path, monkeypatch):
    """The server has another working directory, so a relative path is as good as another disk."""
    if not is_connect(spark):
        pytest.skip("an embedded session shares every folder")
    monkeypatch.chdir(tmp_path)


def test_extracts_that_only_the_client_has_are_read_there(spark, own_disk, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_GATHERED_IN_PLACE", 0)
    extracts = []
    for name, amount in {"a.csv": 1, "b.csv": 2}.items():
        size = (tmp_path / name).write_text(f"item,amount\ntea,{amount}\n")
        extracts.append(Extract(name, name, size, 0))
    reading = files.plan_reading(spark, "t", Table(source="*.csv"), extracts, "UTC", {})
    assert sorted(row.amount for row in reading.arrival(spark, tmp_path).rows.collect()) == [1, 2]
    with pytest.raises(ProjectError, match=r"cannot see the folder of a\.csv"):
        reading.arrival(spark)


def test_a_workspace_that_only_the_client_has_is_refused(spark, own_disk, tmp_path):
    (tmp_path / "mine").mkdir()
    require_shared(spark, str(tmp_path / "mine"))
    assert not tasks_see(spark, ["mine"])
    with pytest.raises(ProjectError, match="cannot see the workspace mine"):
        require_shared(spark, "mine")
    assert not list(tmp_path.glob("mine/*"))
