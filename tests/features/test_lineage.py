"""What SQL reads, and where its columns come from. No Spark."""

import pytest

from basketlift.errors import ProjectError
from basketlift.project import sql
from basketlift.project.lineage import Lineage
from basketlift.project.origins import Source
from basketlift.project.tables import Table

COLUMNS = {"t": ["id", "a", "b", "c", "list"], "u": ["id", "d", "e"]}
# Valid in Spark, and beyond sqlglot.
UNPARSED = "SELECT id, c, a + b > 0 AS y FROM t WITH ('split-size' = 5) DISTRIBUTE BY id"


def lineage(columns=None, **queries):
    tables = {name: Table(source="x.csv", key="id") for name in COLUMNS}
    for name, given in queries.items():
        tables[name] = Table(sql=given) if isinstance(given, str) else Table(**given)
    return Lineage(tables, (columns or COLUMNS).get)


def loaded(origin):
    return sorted(f"{table}.{column}" for table, column in origin.columns if table in COLUMNS)


@pytest.mark.parametrize(
    ("query", "tables"),
    [
        ("SELECT * FROM T JOIN `u` USING (id);", ["t", "u"]),
        ("WITH u AS (SELECT 1), v AS (SELECT * FROM t) SELECT * FROM v", ["t"]),
        ("SELECT 'u' AS u FROM t -- not FROM u", ["t"]),
        ("SELECT (SELECT max(d) FROM u) FROM t LATERAL VIEW explode(list) x AS item", ["t", "u"]),
        ("SELECT * FROM range(3), dw.other", []),
        ("TABLE t", ["t"]),
        ("FROM t SELECT a", ["t"]),
        ("VALUES (1, 2)", []),
        (UNPARSED, ["t"]),
    ],
)
def test_tables_named(query, tables):
    assert sql.tables_named(query, "made", [*COLUMNS, "made"]) == tables


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("DROP TABLE t", "not a query"),
        ("WITH x AS (SELECT 1) INSERT INTO t SELECT * FROM x", "not a query"),
        ("FROM t INSERT OVERWRITE DIRECTORY 'out' SELECT a", "not a query"),
        ("SET a = 1", "not a query"),
        ("", "not a query"),
        ("SELECT * FROM tt", "no table 'tt'"),
    ],
)
def test_what_is_no_query_over_known_tables_is_refused(query, message):
    with pytest.raises(ProjectError, match=message):
        sql.tables_named(query, "made", COLUMNS)


@pytest.mark.parametrize(
    ("query", "sources"),
    [
        ("SELECT *, a + b AS y FROM t", "t.a t.b"),
        ("SELECT (a) AS Y FROM t", "t.a"),
        ("SELECT a + b AS s, s > 0 AS y FROM t", "t.a t.b"),
        ("WITH x AS (SELECT a * b AS P, c FROM t) SELECT p > 0 AS y, c FROM x", "t.a t.b"),
        ("WITH x (p, y) AS (SELECT a, b FROM t) SELECT * FROM x", "t.b"),
        ("SELECT q.* FROM (SELECT CASE WHEN a THEN d END y FROM t JOIN u USING (id)) q", "t.a u.d"),
        ("SELECT a AS y, b FROM t UNION ALL SELECT d, e FROM u", "t.a u.d"),
        ("SELECT * EXCEPT (a) FROM (SELECT *, a AS y FROM t)", "t.a"),
        ("SELECT (SELECT max(d) FROM u WHERE u.id = t.id AND e > c) AS y FROM t", "t.c u.d u.e"),
        ("SELECT EXISTS (SELECT * FROM u WHERE u.id = t.id AND e > 0) AS y FROM t", "u.e"),
        ("SELECT id, sum(a) AS y FROM t WHERE b > 0 GROUP BY id HAVING y > 1", "t.a t.b"),
        ("SELECT lead(a) OVER w AS y FROM t WINDOW w AS (ORDER BY b)", "t.a t.b"),
        ("SELECT item AS y FROM t LATERAL VIEW explode(list) x AS item", "t.list"),
        ("SELECT exists(list, x -> x > a) AS y, b.field FROM t", "t.a t.list"),
        ("SELECT datediff(a, b) > 3 AS y FROM t", "t.a t.b"),
        ("SELECT u.d IS NULL AS y FROM t LEFT JOIN u ON u.id = t.id AND u.e > t.a", "u.d"),
        ("SELECT a + d AS y FROM t JOIN VALUES (1) v(d)", "t.a"),
        (UNPARSED, "t.a t.b"),
    ],
)
def test_a_column_is_traced_to_its_sources(query, sources):
    assert loaded(lineage(made=query).of("made", "y")) == sources.split()


def test_the_fallback_is_what_the_unparsed_query_tests():
    assert sql.parsed(UNPARSED) is None
    assert loaded(lineage(made=UNPARSED).of("made", "c")) == ["t.c"]


def test_lineage_crosses_derived_tables_and_lookups():
    columns = COLUMNS | {"base": ["id", "d", "u_d", "e"], "top": ["y", "z"]}
    found = lineage(
        columns,
        base={"sql": "SELECT id, a + b AS d FROM t", "lookup": {"u": "id"}},
        top="SELECT d > e AS y, u_d AS z FROM base",
    )
    assert loaded(found.of("top", "y")) == ["t.a", "t.b", "u.e"]
    assert Source("base", "d") in found.of("top", "y").columns
    assert loaded(found.of("top", "z")) == ["u.d"]
    assert loaded(found.of_expression("base", "e = 'x' OR E IS NULL")) == ["u.e"]


def test_without_schemas_a_name_may_be_from_any_table_in_reach():
    found = Lineage(lineage(made="SELECT a AS y FROM t JOIN u USING (id)").tables)
    assert loaded(found.of("made", "y")) == ["t.a", "u.a"]


def test_a_circle_of_tables_ends():
    found = lineage(p="SELECT sum(y) AS y FROM q", q="SELECT y FROM p")
    assert Source("p", "y") in found.of("p", "y").columns


@pytest.mark.parametrize(
    ("expression", "others"),
    [
        ("sum(a) OVER ()", True),
        ("a IN (SELECT d FROM u)", True),
        ("(FROM u SELECT max(d))", True),
        ("a IN (1, 2) AND b = 'select over (all)'", False),
        ("extract(YEAR FROM a) + turnover(b)", False),
    ],
)
def test_reading_other_rows(expression, others):
    assert sql.reads_other_rows(expression) == others


def test_columns_read():
    found = sql.columns_read("datediff(Day, a.b) + month(c - INTERVAL 1 year) + length('d')")
    assert sorted(found) == ["a", "c", "day"]
