"""A connection of the driver's own, for what Spark's reader and writer cannot ask of a database."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql.types import (
    DateType,
    DecimalType,
    NumericType,
    StructField,
    TimestampNTZType,
    TimestampType,
)

from basketlift.engine.connect import is_connect
from basketlift.engine.failures import causes_of
from basketlift.engine.jars import driver_class
from basketlift.engine.outages import outage_in
from basketlift.errors import passwords_in, redact
from basketlift.project.tables import Database, Login, driver_package

# In java.sql.Types: BIGINT, TINYINT, NUMERIC to DOUBLE, DATE, and both TIMESTAMPs.
_MEASURED = {-5, -6, *range(2, 9), 91, 93, 2014}
_QUOTING_BY_BACKTICKS = ("jdbc:mysql", "jdbc:mariadb", "jdbc:databricks")
_UNBOUNDED = DecimalType(38, 18)


@dataclass(frozen=True)
class DatabaseColumn:
    name: str
    type: str
    """As the database calls it."""
    precision: int
    is_measured: bool
    """Whether it holds numbers, dates or timestamps, between which there are others."""


class Connection:
    """All its statements are one transaction, which only `commit` commits."""

    def __init__(self, connection: Any, dialect: Any) -> None:
        self._connection, self._dialect = connection, dialect

    def quoted(self, name: str) -> str:
        """Spark's dialects know the mark, but not all of them double it within a name."""
        mark = str(self._dialect.quoteIdentifier("a"))[0]
        return mark + name.replace(mark, 2 * mark) + mark

    def folded(self, name: str) -> str:
        """A name without quotes, as the database stores it."""
        habits = self._connection.getMetaData()
        if habits.storesUpperCaseIdentifiers():
            return name.upper()
        return name.lower() if habits.storesLowerCaseIdentifiers() else name

    def columns(self, relation: str) -> list[DatabaseColumn]:
        query = self._connection.prepareStatement(self._dialect.getSchemaQuery(relation))
        about = query.executeQuery().getMetaData()
        return [
            DatabaseColumn(
                about.getColumnLabel(at),
                about.getColumnTypeName(at),
                about.getPrecision(at),
                about.getColumnType(at) in _MEASURED,
            )
            for at in range(1, about.getColumnCount() + 1)
        ]

    def execute(self, statement: str) -> None:
        self._connection.setAutoCommit(False)
        self._connection.createStatement().execute(statement)

    def text(self, query: str) -> str:
        """The first value of the first row."""
        rows = self._connection.createStatement().executeQuery(query)
        rows.next()
        return str(rows.getString(1))

    def roll_back(self) -> None:
        self._connection.rollback()

    def commit(self) -> None:
        self._connection.commit()


class ThroughSpark:
    """What Spark's reader can tell by itself, to a client of Connect. It holds no transaction."""

    def __init__(self, spark: SparkSession, options: Mapping[str, str]) -> None:
        self._spark, self._options = spark, options

    def quoted(self, name: str) -> str:
        mark = "`" if self._options["url"].lower().startswith(_QUOTING_BY_BACKTICKS) else '"'
        return mark + name.replace(mark, 2 * mark) + mark

    def columns(self, relation: str) -> list[DatabaseColumn]:
        reader = self._spark.read.format("jdbc").options(**self._options)
        return list(map(_described, reader.option("dbtable", relation).load().schema))


def _described(field: StructField) -> DatabaseColumn:
    kind, name = field.dataType, field.metadata.get("jdbcClientType", "")
    precision = kind.precision if isinstance(kind, DecimalType) and kind != _UNBOUNDED else 0
    is_measured = isinstance(kind, NumericType | DateType | TimestampType | TimestampNTZType)
    is_time_of_day = name.lower() in ("time", "timetz")
    return DatabaseColumn(field.name, name, precision, is_measured and not is_time_of_day)


def options_of(spark: SparkSession, url: str, access: Database | Login) -> dict[str, str]:
    """What Spark's reader and writer need to log in."""
    driver, package = access.driver_class, driver_package(url, access)
    if not driver and package and not is_connect(spark):  # A server has its own.
        driver = driver_class(package)
    given = {"url": url, "user": access.user, "password": access.password, "driver": driver}
    return {key: value for key, value in given.items() if value}


def cause_of(error: Exception, url: str, password: str | None) -> str:
    """What went wrong, without the address or the password, which drivers like to quote."""
    cause = outage_in(error) or causes_of(error)
    for secret in filter(None, [url, password, *passwords_in(url)]):
        cause = cause.replace(secret, "***")
    return redact(cause)[:500].rstrip(".")


def transact(spark: SparkSession, options: Mapping[str, str], statements: Sequence[str]) -> None:
    """Carries out all the statements or none. Through Connect, only in PostgreSQL."""
    reading = {**options, "dbtable": "(SELECT 1 AS one) nothing"}
    with connected(spark, reading) as database:
        if isinstance(database, ThroughSpark):
            # A task runs this as it connects. The client itself may have no way to the database.
            script = "; ".join(["BEGIN", *statements, "COMMIT"])
            reader = spark.read.format("jdbc").options(**reading, sessionInitStatement=script)
            reader.load().collect()
            return
        try:
            for statement in statements:
                database.execute(statement)
            database.commit()
        except BaseException:
            with suppress(Exception):  # Some drivers commit as they close.
                database.roll_back()
            raise


@contextmanager
def connected(
    spark: SparkSession, options: Mapping[str, str]
) -> Iterator[Connection | ThroughSpark]:
    """Takes the options of Spark's reader. A bad URL fails here, before any task can log it."""
    if is_connect(spark):
        yield ThroughSpark(spark, options)
        return
    jvm: Any = spark._jvm
    # Drivers quote a URL that they cannot parse, password and all, through Java's own logging.
    for handler in jvm.java.util.logging.Logger.getLogger("").getHandlers():
        handler.setLevel(jvm.java.util.logging.Level.OFF)
    sql = jvm.org.apache.spark.sql
    parsed = sql.execution.datasources.jdbc.JDBCOptions(jvm.PythonUtils.toScalaMap(dict(options)))
    dialect = sql.jdbc.JdbcDialects.get(options["url"])
    connection = dialect.createConnectionFactory(parsed).apply(-1)
    try:
        yield Connection(connection, dialect)
    finally:
        with suppress(Exception):  # The database may be what failed.
            connection.close()
