"""`export --to`: tables of Spark's catalog, of PostgreSQL, and of Derby for any other database."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from pyspark.sql import functions as F
from servers import basketlift_command, free_port, wait_until

from basketlift.engine import jdbc
from basketlift.engine.connect import is_connect
from basketlift.engine.deployment import session_for
from basketlift.errors import ProjectError, ServiceFailure
from basketlift.project.model import Project
from basketlift.project.tables import POSTGRES_DRIVER
from basketlift.workspace.destinations import Destination
from basketlift.workspace.export_catalog import require_lasting, write_catalog
from basketlift.workspace.export_jdbc import write_database
from basketlift.workspace.exporting import Arranged

TABLES = {
    "stores": {"catalog": "dw.stores"},
    "orders": {"source": "jdbc:x://host/db?user=reader", "jdbc": {"table": "public.orders"}},
}


def project_with(url="jdbc:x://host/db", name="o'hare", **login):
    databases = {"dw": {"url": url, **login}}
    project = Project(name="p", tables=TABLES, databases=databases)
    return project.model_copy(update={"name": name})


def numbers(spark, count):
    return spark.range(count, numPartitions=2)


def breaking(spark):
    """Its first task has written its rows by the time that the last one fails."""
    last = F.when(F.col("id") == 39, F.raise_error("the source broke")).otherwise(F.col("id"))
    return spark.range(40, numPartitions=4).select(last.alias("id"))


@pytest.mark.parametrize(
    ("written", "parts"),
    [
        ("Sales.Scores", ["sales", "scores"]),
        ('dw:"Sales"."a.""b"', ["Sales", 'a."b']),
        ("dw:x; DROP TABLE y", ["x; DROP TABLE y"]),
    ],
)
def test_names_are_split_and_only_plain_words_folded(written, parts):
    assert Destination.of(project_with(), written, False).stored(str.lower) == parts


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("wd:scores", "`databases` has no 'wd'"),
        ("dw:", "names no table"),
        ("a..b", "names no table"),
        ("jdbc:postgresql://me:hunter2@host/db", "takes no address"),
        ("spark_catalog.DW.stores", "source of table stores"),
        ("dw:orders", "source of table orders"),
    ],
)
def test_wrong_names_are_refused(written, message):
    with pytest.raises(ProjectError, match=message) as raised:
        Destination.of(project_with(), written, True)
    assert "hunter2" not in raised.value.cause


def test_a_catalog_table(spark):
    name, project = f"scores_{uuid.uuid4().hex}", project_with()

    def write(rows, by=project, replaces=False):
        write_catalog(rows, Destination.of(by, name, replaces), by)

    with pytest.raises(ProjectError, match="the source broke"):
        write(breaking(spark))
    assert not spark.catalog.tableExists(name)
    write(numbers(spark, 5))
    with pytest.raises(ProjectError, match="is as it was"):
        write(breaking(spark))
    with pytest.raises(ProjectError, match="--replace"):
        write(numbers(spark, 1), project_with(name="another"))
    assert spark.table(name).count() == 5
    write(numbers(spark, 1), project_with(name="another"), replaces=True)
    write(numbers(spark, 2).withColumn("why", F.array(F.lit("a"))))
    assert sorted(map(tuple, spark.table(name).collect())) == [(0, ["a"]), (1, ["a"])]


def test_a_catalog_that_cannot_keep_the_promise_is_refused(spark):
    name, project = f"plain_{uuid.uuid4().hex}", project_with()
    spark.sql(f"CREATE TABLE {name} (id long) USING parquet")
    with pytest.raises(ProjectError, match="no Delta table"):
        write_catalog(numbers(spark, 1), Destination.of(project, name, True), project)
    if not is_connect(spark):
        with pytest.raises(ProjectError, match="no metastore"):
            require_lasting(spark, Destination.of(project, name, True))


def writing_to(project):
    def write(rows, table, replaces=False, total=None):
        export = Arranged(rows, rows.count() if total is None else total)
        write_database(export, Destination.of(project, f"dw:{table}", replaces), project.name)

    return write


@pytest.mark.servers
def test_another_database(spark, tmp_path):
    url = f"jdbc:derby:memory:{uuid.uuid4().hex};create=true"
    spark._jvm.System.setProperty("derby.stream.error.file", str(tmp_path / "derby.log"))
    write = writing_to(project_with(url))
    rows = numbers(spark, 3).withColumn("why", F.array(F.lit("a"), F.lit("b")))
    write(rows, "scores")
    with pytest.raises(ProjectError, match="--replace"):
        write(rows, "scores")
    with pytest.raises(ProjectError, match="has no column other"):
        write(rows.toDF("id", "other"), "scores", replaces=True)
    write(rows.where("id > 0"), "SCORES", replaces=True)
    jdbc.transact(spark, {"url": url}, ['ALTER TABLE scores ADD CHECK ("id" > 0)'])
    with pytest.raises(ProjectError, match="is as it was"):
        write(rows, "scores", replaces=True)
    found = spark.read.jdbc(url, "scores").collect()
    assert sorted(map(tuple, found)) == [(1, "a | b"), (2, "a | b")]


@pytest.mark.servers
class TestPostgres:
    @pytest.fixture
    def write(self, spark, postgres, tmp_path):
        session_for("tests", tmp_path / "spark.log", {}, [POSTGRES_DRIVER])
        yield writing_to(project_with(postgres.url, user=postgres.user, password=postgres.password))
        assert postgres.sql("SELECT tablename FROM pg_tables WHERE tablename ~ '^basketlift'") == ""

    def test_types_and_hostile_names(self, spark, postgres, write):
        schema = (
            "`order` string, why array<string>, odds map<string,double>, at timestamp, day date, "
            "price decimal(30,2), contact boolean"
        )
        text, moment = "'); DROP TABLE t; --", datetime(2024, 7, 1, 10, tzinfo=UTC)
        row = text, ["a, b", None], {"x'": 0.25}, moment, date(2024, 2, 29), Decimal("1.5"), True
        rows = spark.createDataFrame([row, (None,) * 7], schema)
        for _ in range(2):
            write(rows, """a"b'; {c}? \\ --""")
        found = postgres.sql(r"""
            SELECT "order", why[1], odds -> 'x''', at AT TIME ZONE 'UTC', day, price, contact
            FROM "a""b'; {c}? \ --" ORDER BY 1
        """)
        expected = f'{text},"a, b",0.25,2024-07-01 10:00:00,2024-02-29,1.50,t'
        assert found.splitlines() == [expected, ",,,,,,"]

    def test_grants_and_views_survive_and_failures_change_nothing(self, spark, postgres, write):
        postgres.sql("CREATE SCHEMA crm; CREATE ROLE analyst")
        write(numbers(spark, 5).withColumn("old", F.lit(1)), "CRM.Scores")
        postgres.sql("""
            GRANT SELECT ON crm.scores TO analyst;
            CREATE VIEW best AS SELECT id FROM crm.scores;
        """)
        write(numbers(spark, 3).withColumn("new", F.lit("x")), "crm.scores")
        with pytest.raises(ProjectError, match="the source broke"):
            write(breaking(spark), "crm.scores", total=40)
        with pytest.raises(ServiceFailure, match="4 rows reached the database, not 2"):
            write(numbers(spark, 4), "crm.scores", total=2)
        with pytest.raises(ProjectError, match="other objects depend on it"):
            write(numbers(spark, 4).toDF("other"), "crm.scores")
        with pytest.raises(ProjectError, match="is no table"):
            write(numbers(spark, 4), "best", replaces=True)
        assert postgres.sql("SELECT * FROM crm.scores ORDER BY 1").split() == ["0,x", "1,x", "2,x"]
        granted = "has_table_privilege('analyst', 'crm.scores', 'SELECT')"
        assert postgres.sql(f"SELECT count(*), {granted} FROM best").strip() == "3,t"

    def test_someone_elses_table_needs_leave_and_keeps_its_form(self, spark, postgres, write):
        postgres.sql(
            "CREATE TABLE theirs (id int, by text DEFAULT 'dba'); INSERT INTO theirs VALUES (7)"
        )
        for kept in ("7,dba", "0,dba"):
            with pytest.raises(ProjectError, match="--replace"):
                write(numbers(spark, 2), "theirs")
            assert postgres.sql("SELECT * FROM theirs").strip() == kept
            write(numbers(spark, 1), "theirs", replaces=True)

    def test_readers_see_the_old_rows_and_two_exports_take_turns(self, spark, postgres, write):
        write(numbers(spark, 5), "busy")
        postgres.sql("""
            CREATE TABLE gate AS SELECT 1;
            CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                WHILE EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.05); END LOOP; RETURN NULL;
            END $$;
            CREATE TRIGGER pause AFTER INSERT ON busy EXECUTE FUNCTION pause();
        """)
        waits = "SELECT wait_event FROM pg_stat_activity"
        with ThreadPoolExecutor(2) as threads:
            exports = [threads.submit(write, numbers(spark, 8), "busy") for _ in range(2)]
            try:
                wait_until(lambda: {"PgSleep", "relation"} <= {*postgres.sql(waits).split()}, 120)
                assert postgres.sql("SELECT count(*) FROM busy").strip() == "5"
            finally:
                postgres.sql("DELETE FROM gate")
            assert [export.result() for export in exports] == [None, None]
        assert postgres.sql("SELECT count(*) FROM busy").strip() == "8"

    def test_the_command_shows_no_password(self, postgres, write, write_project, tmp_path):
        (tmp_path / "t.csv").write_text("n,word\n1,a\n2,b\n3,c\n")
        user, password = postgres.user, postgres.password
        file = write_project(f"""
            name: t
            tables: {{t: {{source: t.csv}}}}
            databases:
              dw: {{url: "{postgres.url}", user: {user}, password: {password}}}
              denied: {{url: "{postgres.url}?password={password}x", user: {user}}}
              typo: {{url: "jdbc:postgresql:/127.0.0.1?password={password}"}}
              away: {{url: "jdbc:postgresql://127.0.0.1:{free_port()}/d", password: {password}}}
        """)
        export = "export", file, "mart/t", "--columns", "word", "--where", "n > 1", "--to"
        said = basketlift_command("mart", file) + basketlift_command(*export, "dw:words")
        assert postgres.sql("SELECT * FROM words").split() == ["b", "c"]
        for database, status in (("denied", 2), ("typo", 2), ("away", 1)):
            said += basketlift_command(*export, f"{database}:words", status=status)
        assert "password authentication failed" in said
        logs = [log.read_text() for log in (postgres.log, *tmp_path.rglob("*.log"))]
        assert not any(password in text for text in (said, *logs))
