"""Users' Spark SQL against Spark itself, and the query's clock against zoneinfo."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest

from basketlift.engine.frames import arrow_rows
from basketlift.engine.settings import STRICT_SQL, temporarily
from basketlift.features.queries.clock import Clock
from basketlift.features.queries.functions import FUNCTIONS
from basketlift.features.queries.selects import select
from basketlift.features.queries.translation import translated
from basketlift.features.queries.values import as_label, finite, typed
from basketlift.project.quoting import sql_text
from basketlift.sql.dialects import DUCKDB
from basketlift.sql.names import aliased, column
from basketlift.sql.refusal import NoSql

ZONE = "Europe/Berlin"
HOSTILE = "it's \\ ${x}\n\U000e0001"
TIMES = ["2024-03-30 23:00", "2024-03-30 22:59:59.999999", "2024-10-27 01:30", "1961-12-31 23:30"]
PRICES = ["2.50000049", "-1.5", "0.33333333", "0"]
ROWS = pa.table(
    {
        "id": range(5),
        "n": pa.array([7, -7, 0, 2, None], pa.int32()),
        "x": [2.5, -0.285, 0.0, 1e-20, None],
        "price": pa.array([*map(Decimal, PRICES), None], pa.decimal128(28, 8)),
        "name": [" Tea ", "a_b%", HOSTILE, "Zebra", None],
        "flag": [True, False, True, False, None],
        "day": [date(2024, 3, 31), date(2024, 1, 31), date(2024, 10, 27), date(1960, 2, 29), None],
        "at": pa.array([*map(datetime.fromisoformat, TIMES), None], pa.timestamp("us", "UTC")),
    }
)
NUMBERS = [
    *("n / 2", "x / n", "n % 3", "-n - -1", "n - (1 - n)", "n * 0.1 + 1", "x * 0.1", "1e-3 * n"),
    *("price * price", "price * n", "price + 0.1", "try_divide(1, n)", "CAST(price AS DOUBLE) / 3"),
    *("CAST(x AS INT)", "CAST(price AS BIGINT)", "CAST(flag AS INT)", "CAST(x AS BOOLEAN)"),
    *("round(x)", "round(x, 2)", "round(price, 1)", "floor(x)", "ceil(price)", "ceiling(x)"),
    *("abs(n)", "sign(x)", "ln(x)", "log(n)", "log10(x)", "log1p(x)", "sqrt(x)", "exp(n)"),
    *("coalesce(sqrt(x), 1)", "exp(n * 200) > 1"),
    *("pow(x, 0.5)", "power(n, -1)", "greatest(n, x, 1)", "least(n, NULL, price)"),
    *("coalesce(n, x, 0)", "nvl(n, 1.5)", "ifnull(x, 1)", "nullif(n, 0)", "if(flag, n, x)"),
    *("CASE n WHEN 7 THEN 1 WHEN 0 THEN x END", "length(name)", "isnull(n)", "isnotnull(N)"),
    *("n IN (7, NULL)", "n NOT IN (7, '2')", "x BETWEEN 0 AND 2.5", "NOT flag OR n > 0 AND x > 1"),
    *("(flag OR n < 0) AND x < 1", "n <=> NULL", "flag IS NOT TRUE", "n IS NOT NULL", "x = -0.285"),
    *("name > 'a'", "name BETWEEN 'A' AND 'a'", f"name = {sql_text(HOSTILE)}", 'name != "Zebra"'),
    *("name LIKE 'a_b%'", "name NOT LIKE '%e%'", "name ILIKE 'z%'", "startswith(name, 'a_')"),
    *("endswith(name, '%')", "contains(name, 'eb')", "(n > 0) = flag", "(n > 0) IS NULL"),
    *(
        "at >= '2024-03-31'",
        "at < TIMESTAMP '2024-10-27 02:45:00'",
        "at >= day",
        "day = '2024-01-31'",
    ),
    *("year(at)", "quarter(day)", "month(at)", "day(at)", "dayofmonth(day)", "dayofweek(at)"),
    *("weekday(day)", "hour(at)", "datediff(at, day)", "to_date(at) = day", "date(at) > day - 1"),
]
TEXTS = [
    *("lower(name)", "upper(name)", "trim(name)", "substr(name, 2, 3)", "substring(name, 3)"),
    *("concat(name, n)", "name || '-' || flag", "CAST(day AS STRING)", "date_add(at, n)"),
    *("date_sub(day, 1)", "add_months(day, 1)", "CAST(at AS DATE)"),
]


def value_of(sql, clock):
    def named(name):
        return typed(column(name), ROWS.schema.field(name).type, name)

    return translated(sql, "features.g.where", named, clock)


@pytest.fixture(scope="module")
def expected(spark):
    selected = [f"CAST(({sql}) AS DOUBLE)" for sql in NUMBERS]
    selected += [f"CAST(({sql}) AS STRING)" for sql in TEXTS]
    with temporarily(spark, {STRICT_SQL: "false", "spark.sql.session.timeZone": ZONE}):
        rows = arrow_rows(spark, ROWS).orderBy("id").selectExpr(*selected).collect()
    return dict(zip(NUMBERS + TEXTS, zip(*rows, strict=True), strict=True))


def results(engine, rows, expressions):
    engine.load("rows", rows)
    named = [aliased(each, f"c{at}") for at, each in enumerate(expressions)]
    found = engine.run(select(named, "rows").order_by("id"))
    return [found[name] for name in found]


def test_an_expression_means_what_it_does_in_spark(expected, sql_engine):
    clock = Clock(ZONE, sql_engine.dialect)
    numbers = [finite(value_of(sql, clock)) for sql in NUMBERS]
    texts = [as_label(value_of(sql, clock), clock.dialect) for sql in TEXTS]
    found = dict(zip(NUMBERS + TEXTS, results(sql_engine, ROWS, numbers + texts), strict=True))
    for sql in NUMBERS:
        theirs = np.array(expected[sql], float)
        theirs[np.isinf(theirs)] = np.nan
        np.testing.assert_allclose(found[sql].astype(float), theirs, 1e-15, err_msg=sql)
    for sql in TEXTS:
        assert list(found[sql].fillna("-")) == [text or "-" for text in expected[sql]], sql


def test_every_function_is_compared():
    assert not [name for name in FUNCTIONS if not any(f"{name}(" in sql for sql in NUMBERS + TEXTS)]


@pytest.mark.parametrize(
    ("sql", "part"),
    [
        ("name RLIKE 'a+'", "RLIKE"),
        ("abs(hash(name))", "HASH"),
        ("price / 3", "a division of decimals"),
        ("name = 7", "a mix of the types text and whole"),
        ("CAST(name AS INT)", "type text"),
        ("CAST(x AS STRING)", "type double"),
        ("name = 'it''s'", "it"),
        ("log(2, x)", "in log, a call with 2 arguments"),
        ("to_date(name, 'yyyy')", "to_date with 2 arguments"),
        ("substr(name, -2)", "substring"),
        ("day > 'today'", "'today'"),
        ("day > current_date()", "CURRENT_DATE"),
        ("n IN (SELECT 1)", "SELECT"),
        ("n +", "n \\+"),
    ],
)
def test_what_may_mean_something_else_is_refused_by_name(sql, part):
    with pytest.raises(NoSql, match=rf"features\.g\.where: .*{part}.* cannot be written as SQL"):
        value_of(sql, Clock(ZONE, DUCKDB))


def test_days_begin_when_the_zone_says(sql_engine):
    """These zones change their clocks at midnight, next to it, or by half an hour."""
    zones = ["America/Havana", "America/Sao_Paulo", "America/Nuuk", "Australia/Lord_Howe", "CET"]
    days = [date(year, 1, 1) + timedelta(at) for year in (2017, 2024) for at in range(366)]
    rows = pa.table({"id": days})
    day = typed(column("id"), pa.date32(), "id")
    clocks = [Clock(zone, sql_engine.dialect) for zone in zones]
    midnights = [clock.moment(day) for clock in clocks]
    again = [clock.day_at(clock.moment(day)) for clock in clocks]
    found = results(sql_engine, rows, midnights + again)
    for zone, moments, numbers in zip(zones, found, found[len(zones) :], strict=False):
        starts = [datetime(d.year, d.month, d.day, tzinfo=ZoneInfo(zone)) for d in days]
        assert [datetime.fromtimestamp(int(m) // 10**6, UTC) for m in moments] == [
            start.astimezone(UTC) for start in starts
        ], zone
        assert [date(1970, 1, 1) + timedelta(int(number)) for number in numbers] == days
