"""A derived table's SQL over other rows. SQLite reads these queries as Spark does."""

import sqlite3
from contextlib import closing

import pytest

from basketlift.project.row_queries import RowQuery

OWN = ["id", "debt", "income"]
TABLES = """
CREATE TABLE people AS SELECT 1 AS id, 10 AS debt, 100 AS income;
CREATE TABLE outcomes AS SELECT 1 AS id, 1 AS bad;
CREATE TABLE given AS SELECT 0 AS place, 1 AS id, 4 AS debt, 8 AS income UNION SELECT 1, 2, 6, 3;
"""


def run(sql, verdict=None, needs_joins=True):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(TABLES)
        query = RowQuery.of(sql).over("given", "place", verdict, needs_joins=needs_joins)
        return database.execute(query).fetchall()


def test_where_becomes_a_column_and_a_subquery_reads_the_mart():
    sql = """
        SELECT 'FROM x WHERE' AS word, income - (SELECT max(income) FROM people) AS gap -- why
        FROM people WHERE debt < income -- and why
        ORDER BY 1;
    """
    assert run(sql, "fits") == [("FROM x WHERE", -92, 0, 1), ("FROM x WHERE", -97, 1, 0)]


@pytest.mark.parametrize("join", ["JOIN", "inner join"])
def test_a_join_drops_rows_only_if_its_columns_are_needed(join):
    sql = f"SELECT p.*, o.bad FROM people AS p {join} outcomes o ON o.id = p.id WHERE o.bad = 1"
    assert run(sql) == [(0, 1, 4, 8, 1)]
    assert run(sql, needs_joins=False) == [(0, 1, 4, 8, 1), (1, 2, 6, 3, None)]


def test_what_a_column_rests_on():
    query = RowQuery.of(
        "SELECT p.id, debt / income AS ratio, 2 * ratio AS twice, o.bad, debt + 1 AS debt "
        "FROM people p JOIN outcomes o USING (id) WHERE p.income > 0"
    )
    assert query.reads(["twice"], OWN) == {"debt", "income"}
    assert query.reads(["id", "bad"], OWN) == {"id", None}
    assert (query.matches_on(OWN), query.filters_on(OWN)) == ({"id"}, {"income"})
    assert [column for column in OWN if query.redefines(column)] == ["debt"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id, sum(debt) AS debt FROM people GROUP BY id",
        "SELECT debt / avg(debt) OVER () AS share FROM people",
        "SELECT DISTINCT id FROM people",
        "SELECT * FROM people LIMIT 5",
        "SELECT id, explode(tags) FROM people",
        "SELECT * FROM people UNION SELECT * FROM others",
        "WITH people AS (SELECT 1) SELECT * FROM people",
        "SELECT * FROM (SELECT * FROM people)",
    ],
)
def test_a_query_over_several_rows_is_not_run(sql):
    assert RowQuery.of(sql) is None
