"""DuckDB, PostgreSQL and Spark behind one face, which the `sql_engine` fixture gives in turn.

Each loads Arrow tables by name, and runs a query as text or as a sqlglot expression. The sessions
are in an odd time zone, on which no query may depend.
"""

from contextlib import contextmanager

import pandas as pd
import pyarrow as pa

from basketlift.sql.dialects import DUCKDB, POSTGRES, SPARK

ODD_ZONE = "Asia/Kathmandu"


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Engine:
    def load_all(self, tables):
        for name, rows in tables.items():
            self.load(name, rows)

    def run(self, query):
        """The rows, as a pandas frame."""
        return self.fetch(query if isinstance(query, str) else self.dialect.write(query))


class DuckDb(Engine):
    dialect = DUCKDB

    def __init__(self):
        import duckdb

        self.connection = duckdb.connect(
            config={"threads": 2, "autoinstall_known_extensions": False}
        )
        self.connection.execute(f"SET TimeZone = '{ODD_ZONE}'")

    def load(self, name, rows):
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
        self.connection.register("_arriving", rows)
        self.connection.execute(f"CREATE TABLE {quoted(name)} AS FROM _arriving")
        self.connection.unregister("_arriving")

    def fetch(self, sql):
        return pa.table(self.connection.sql(sql)).to_pandas()

    def close(self):
        self.connection.close()


class PostgreSql(Engine):
    dialect = POSTGRES

    def __init__(self, server):
        import psycopg

        self.connection = psycopg.connect(
            host="127.0.0.1",
            port=server.port,
            dbname="postgres",
            user=server.user,
            password=server.password,
            autocommit=True,
            client_encoding="utf8",
        )
        self.connection.execute(f"SET TimeZone = '{ODD_ZONE}'")

    def load(self, name, rows):
        columns = ", ".join(f"{quoted(f.name)} {postgres_type(f.type)}" for f in rows.schema)
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
        self.connection.execute(f"CREATE TABLE {quoted(name)} ({columns})")
        with self.connection.cursor().copy(f"COPY {quoted(name)} FROM STDIN") as copy:
            for batch in rows.to_batches(50_000):
                for row in zip(*(cells.to_pylist() for cells in batch.columns), strict=True):
                    copy.write_row(row)
        self.connection.execute(f"ANALYZE {quoted(name)}")

    def fetch(self, sql):
        cursor = self.connection.execute(sql)
        return pd.DataFrame(cursor.fetchall(), columns=[each.name for each in cursor.description])

    def close(self):
        self.connection.close()


def postgres_type(kind):
    if pa.types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    if pa.types.is_decimal(kind):
        return f"numeric({kind.precision}, {kind.scale})"
    if pa.types.is_list(kind):
        return f"{postgres_type(kind.value_type)}[]"
    return {
        "bool": "boolean",
        "int8": "smallint",
        "int16": "smallint",
        "int32": "integer",
        "int64": "bigint",
        "float": "real",
        "double": "double precision",
        "date32[day]": "date",
        "string": "text",
        "large_string": "text",
        "string_view": "text",
        "binary": "bytea",
    }[str(kind)]


class Spark(Engine):
    dialect = SPARK

    def __init__(self, spark):
        self.spark, self.views = spark, set()

    def load(self, name, rows):
        from basketlift.engine.columns import quoted
        from basketlift.engine.frames import arrow_rows

        arrow_rows(self.spark, rows).createOrReplaceTempView(quoted(name))
        self.views.add(name)

    def fetch(self, sql):
        from basketlift.engine.settings import temporarily

        with temporarily(self.spark, {"spark.sql.session.timeZone": ODD_ZONE}):
            return self.spark.sql(sql).toArrow().to_pandas()

    def close(self):
        for name in self.views:
            self.spark.catalog.dropTempView(name)


@contextmanager
def opened(name, fixture):
    """`fixture` gives the value of a fixture by its name, so that only what is needed starts."""
    if name == "duckdb":
        engine = DuckDb()
    elif name == "postgres":
        engine = PostgreSql(fixture("postgres"))
    else:
        engine = Spark(fixture("spark"))
    try:
        yield engine
    finally:
        engine.close()
