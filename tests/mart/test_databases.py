"""PostgreSQL's special values, split reads, and passwords in mistyped URLs."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from servers import free_port, wait_until

from basketlift.errors import BasketliftError, DataRefused, ServiceFailure
from basketlift.mart.databases import read_database
from basketlift.project.tables import Table

pytestmark = pytest.mark.servers
SPECIAL = """
CREATE TABLE special (
    id numeric(10, 0), day date, "Seen At" timestamp, sent timestamptz, price money,
    amount numeric(8, 2), free numeric, ratio float8, opens time
);
INSERT INTO special VALUES
    (1, '2024-01-01', '2024-01-01 12:00', '2024-01-01 12:00Z', 1234.5, 1.25, 2.5, 0.5, '09:30'),
    (2, 'infinity', 'infinity', 'infinity', -3, 'NaN', 'NaN', 'NaN', NULL),
    (3, '-infinity', '-infinity', '-infinity', NULL, NULL, 'Infinity', '-Infinity', NULL),
    (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (5, '2024-01-03', '2024-07-01 12:00:00.5', '2024-07-01 12:00Z', 0, 9, 9, 9, NULL);
"""


@pytest.fixture(scope="module")
def warehouse(postgres):
    postgres.sql(SPECIAL)
    return postgres


def settings(server, **jdbc):
    return {
        "source": server.url,
        "jdbc": {"user": server.user, "password": server.password, **jdbc},
    }


def test_special_values_are_missing_and_money_is_exact(warehouse, run_project, read_table):
    table = settings(warehouse, partition_by="seen_at")
    run_project(f"name: t\ntimezone: Europe/Berlin\ntables: {{special: {table}}}")
    first, *others, _ = sorted(read_table("mart/special"), key=lambda row: row["id"])
    assert first == {
        "id": 1,
        "day": date(2024, 1, 1),
        "seen_at": datetime(2024, 1, 1, 11, tzinfo=UTC),
        "sent": datetime(2024, 1, 1, 12, tzinfo=UTC),
        "price": Decimal("1234.50"),
        "amount": Decimal("1.25"),
        "free": Decimal("2.5"),
        "ratio": 0.5,
        "opens": "09:30:00",
    }
    filled = [{c: value for c, value in row.items() if value is not None} for row in others]
    assert filled == [{"id": 2, "price": -3}, {"id": 3}, {"id": 4}]


@pytest.mark.parametrize("column", ["id", "day", "seen_at", "sent", "free", "ratio"])
def test_any_split_gives_every_row_once(spark, driver, warehouse, column):
    rows = read_database(spark, "special", Table(**settings(warehouse, partition_by=column)))
    assert sorted(row.id for row in rows.collect()) == [1, 2, 3, 4, 5]
    assert rows.rdd.getNumPartitions() > 1
    assert "basketlift_split >=" in warehouse.log.read_text()


def test_rows_that_change_during_a_split_read_are_seen_once_as_they_were(spark, driver, warehouse):
    """Reading a row's `gate` waits for the change, so later connections start only after it."""
    warehouse.sql("""
        CREATE TABLE accounts AS SELECT n AS id, n AS balance FROM generate_series(1, 400) n;
        CREATE SEQUENCE changed;
        CREATE FUNCTION gate() RETURNS int STABLE LANGUAGE plpgsql AS $$ BEGIN
            WHILE NOT (SELECT is_called FROM changed) LOOP PERFORM pg_sleep(0.05); END LOOP;
            RETURN 1;
        END $$;
        CREATE VIEW gated AS SELECT id, balance, gate() FROM accounts;
    """)
    table = Table(**settings(warehouse, partition_by="balance", partitions=8))
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"

    def change():
        try:
            wait_until(lambda: warehouse.sql(waiting).strip(), 120)
            warehouse.sql("UPDATE accounts SET balance = 401 - balance")
        finally:
            warehouse.sql("SELECT nextval('changed')")

    with ThreadPoolExecutor(1) as thread:
        changing = thread.submit(change)
        rows = read_database(spark, "gated", table).collect()
        changing.result()
    assert sorted((row.id, row.balance) for row in rows) == [(n, n) for n in range(1, 401)]


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:postgresql://{at}?password={secret}",
        "jdbc:postgresql://{at}x/postgres?user=reader&password={secret}",
        "jdbc:postgresql://{at}/postgres/more?PASSWORD={secret}",
        "jdbc:postgresql://{at}/postgres?password={secret}%zz",
        "jdbc:postgresql://{at};password={secret};user=reader",
        "jdbc:postgresql://reader:{secret}@{at}",
        "jdbc:postgres://{at}/postgres?password={secret}",
        "postgresql://reader:{secret}@{at}/postgres",
    ],
)
def test_a_mistyped_url_leaks_no_password(spark, driver, warehouse, run_project, url):
    secret = "hunter2-s3cret"
    source = url.format(at=f"127.0.0.1:{warehouse.port}", secret=secret)
    with pytest.raises(BasketliftError, match="cannot") as refusal:
        run_project(f"name: t\ntables: {{t: {{source: '{source}'}}}}")
    spark._jvm.org.slf4j.LoggerFactory.getLogger("driver").warn(f"Cannot parse {source}")
    log = Path(spark._jvm.System.getProperty("basketlift.log")).read_text()
    assert "Cannot parse" in log
    assert secret not in log + str(refusal.value)


def test_a_table_that_is_not_there_is_named(spark, driver, warehouse):
    with pytest.raises(DataRefused, match='"absent" does not exist'):
        read_database(spark, "absent", Table(**settings(warehouse)))


def test_a_wrong_password_or_database_is_no_outage(spark, driver, warehouse):
    wrong_name = settings(warehouse) | {"source": f"{warehouse.url}_absent"}
    for wrong in (settings(warehouse, password="wrong-one"), wrong_name):
        with pytest.raises(DataRefused):
            read_database(spark, "special", Table(**wrong))


def test_a_database_that_is_away_is_worth_a_retry(spark, driver, warehouse):
    away = settings(warehouse) | {"source": f"jdbc:postgresql://127.0.0.1:{free_port()}/postgres"}
    with pytest.raises(ServiceFailure, match="refused"):
        read_database(spark, "special", Table(**away))


def test_a_database_that_goes_away_during_the_read_is_worth_a_retry(spark, driver, warehouse):
    query = "SELECT id, pg_terminate_backend(pg_backend_pid()) AS ended FROM special"
    with pytest.raises(ServiceFailure):
        read_database(spark, "special", Table(**settings(warehouse, query=query)))


def test_on_a_cluster_the_rows_of_one_moment_outlive_the_executors(
    spark, driver, warehouse, tmp_path, monkeypatch
):
    monkeypatch.setattr("basketlift.engine.holding.is_embedded", lambda _: False)
    warehouse.sql("CREATE TABLE moment AS SELECT * FROM special")
    table = Table(**settings(warehouse, partition_by="id"))
    few = read_database(spark, "moment", table, limit=10)
    rows = read_database(spark, "moment", table, scratch=str(tmp_path / "_staging/rows"))
    warehouse.sql("DROP TABLE moment")
    for stored in spark.sparkContext._jsc.getPersistentRDDs().values():
        stored.unpersist(True)
    assert rows.dtypes == few.dtypes
    assert sorted(rows.collect()) == sorted(few.collect())
    assert sorted(row.id for row in rows.collect()) == [1, 2, 3, 4, 5]


@pytest.fixture
def driver(spark, tmp_path):
    from basketlift.engine.session import start_spark
    from basketlift.project.tables import POSTGRES_DRIVER

    start_spark("tests", tmp_path / "spark.log", packages=[POSTGRES_DRIVER])
