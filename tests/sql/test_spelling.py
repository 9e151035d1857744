"""Names and values stay what they are, in each database."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
import sqlglot
from sql_engines import opened
from sqlglot import exp

from basketlift.errors import ProjectError
from basketlift.sql.dialects import BIGQUERY, POSTGRES, SNOWFLAKE, dialect_named
from basketlift.sql.layout import remarked
from basketlift.sql.literals import as_double, double, instant, text
from basketlift.sql.names import Names, aliased, column, identifier, table
from basketlift.sql.refusal import NoSql

TEXTS = [
    *("", "'", "\\", "\\'", "a\r\n\tb", "${env:HOME}", "{{ this }}", "%s :name ?", "$$", "\\u0041"),
    *("'); DROP TABLE t; --", "__SQLGLOT__LB__", "\u2028é😀", '"`'),
]
DOUBLES = [0.1, -1 / 3, 5.0, 1e-300, 1.7976931348623157e308, 123456789012345680.0]


def test_texts_doubles_and_instants_come_back_unchanged(sql_engine):
    moment = datetime(2024, 3, 31, 3, 0, 0, 1, ZoneInfo("Europe/Berlin"))
    values = [*map(text, TEXTS), *(as_double(double(each)) for each in DOUBLES), instant(moment)]
    named = [
        remarked(aliased(v, f"c{at}"), " ".join(TEXTS) + "*/ /*") for at, v in enumerate(values)
    ]
    *plain, found = sql_engine.run(exp.select(*named)).iloc[0]
    assert plain == [*TEXTS, *DOUBLES]
    assert found.to_pydatetime().astimezone(UTC) == moment.astimezone(UTC)


def test_names_stay_names(sql_engine):
    names = ["select", "user", "current_date", "1st", "a b", 'a"b', "a`b", "größe", "_row", "a.b"]
    sql_engine.load("order", pa.table({name: [at] for at, name in enumerate(names)}))
    found = sql_engine.run(exp.select(*map(column, names)).from_(table("order")))
    assert found.iloc[0].to_dict() == {name: at for at, name in enumerate(names)}


RESERVED = {
    "duckdb": "SELECT keyword_name FROM duckdb_keywords() "
    "WHERE keyword_category IN ('reserved', 'type_function')",
    "postgres": "SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T')",
}


@pytest.mark.parametrize("name", ["duckdb", pytest.param("postgres", marks=pytest.mark.servers)])
def test_every_word_that_a_database_reserves_is_quoted(request, name):
    with opened(name, request.getfixturevalue) as engine:
        words = list(engine.run(RESERVED[name]).iloc[:, 0])
    assert "select" in words
    assert [word for word in words if not identifier(word).quoted] == []


@pytest.mark.parametrize("dialect", [SNOWFLAKE, BIGQUERY], ids=lambda dialect: dialect.name)
def test_texts_for_the_dialects_that_are_not_run_are_each_one_literal(dialect):
    read = sqlglot.parse_one(dialect.write(exp.select(*map(text, TEXTS))), dialect.name)
    assert [each.is_string for each in read.expressions] == [True] * len(TEXTS)


def test_what_cannot_be_spelled_is_refused():
    with pytest.raises(NoSql, match="NUL"):
        POSTGRES.write(text("a\0"))
    with pytest.raises(ProjectError, match="Did you mean 'postgres'"):
        dialect_named("postgresql")


def test_new_names_differ_within_postgresqls_63_bytes():
    names = Names(["Score"])
    wishes = ["score", "select", "年齢", "性別", "9", "é" * 70, "a" * 70 + "1", "a" * 70 + "2"]
    given = [names.new(wish) for wish in wishes]
    assert len({"score", *(name.encode()[:63].decode() for name in given)}) == len(wishes) + 1
    assert not any(identifier(name).quoted for name in given)
