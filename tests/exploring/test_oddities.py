"""What is flagged in a column and what is left alone, and how the flags are ranked."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from basketlift.exploring.columns import shape_of
from basketlift.exploring.oddities import Kind, Oddity, Roles, table_oddities
from basketlift.exploring.problems import ranked_problems, roles_of
from basketlift.exploring.results import ColumnProfile
from basketlift.mart.audits import FileAudit, TableRecord
from basketlift.project.model import Project

ROWS = 5000
TYPES = {"string": "string", "date": "date", "boolean": "boolean"}


def oddities(roles=None, **columns):
    table = pd.DataFrame(columns)
    profiles = [
        ColumnProfile(
            name=name,
            type=TYPES.get(pd.api.types.infer_dtype(known := values.dropna()), "double"),
            missing=len(values) - len(known),
            distinct=known.nunique(),
            least=str(known.min()) if len(known) else None,
            greatest=str(known.max()) if len(known) else None,
        )
        for name, values in table.items()
    ]
    return table_oddities(profiles, table, len(table), roles or Roles(has_key=True))


def drawn(values, shares=None):
    return np.random.default_rng(0).choice(np.array(values, object), ROWS, p=shares).tolist()


def spoilt(values, *odd):
    return [*odd, *values[len(odd) :]]


def days(first="2020-01-01"):
    return drawn(list(pd.date_range(first, periods=1500).date))


AGES = drawn(range(18, 90))
ZIPS = drawn([f"{n:05}" for n in range(10_000, 99_000, 37)])
ORDINARY = {
    "a date as a key": {"order_date_key": [int(f"{day:%Y%m%d}") for day in days()]},
    "a date as a number": {"booked": [int(f"{day:%Y%m%d}") for day in days("2019-12-20")]},
    "bikes among bottles": {
        "price": drawn([2.29, 4.99, 35, 539.99, 3578.27], [0.3, 0.3, 0.2, 0.1, 0.1])
    },
    "999 among prices": {
        "price": drawn([199, 249, 499, 999, 1299], [0.01, 0.01, 0.01, 0.96, 0.01])
    },
    "a run of numbers": {"visits": range(ROWS)},
    "a small count": {"items": drawn([1, 2, 3, 4, 7], [0.7, 0.294, 0.003, 0.002, 0.001])},
    "losses": {"profit": np.random.default_rng(0).normal(50, 20, ROWS)},
    "a bell that reaches past zero": {"score": np.random.default_rng(0).normal(50, 20, ROWS)},
    "steps from zero": {"minutes": drawn([0, 15, 30, 45, 60])},
    "sizes": {"size": drawn(["38", "40", "42", "44", "48", "52", "M", "L"])},
    "growing ids": {"receipt": [f"R-{n}" for n in range(9990, 9990 + ROWS)]},
    "cancelled invoices": {
        "invoice": spoilt(list(map(str, range(ROWS))), *(f"C{n}" for n in range(200)))
    },
    "many foreign postcodes": {"zip": spoilt(ZIPS, *["V8V 1A1", "2000"] * 300)},
    "a few with their country": {
        "zip": spoilt(ZIPS, "V8V 1A1", "2000"),
        "country": spoilt(drawn(["US", "DE"]), "CA", "AU"),
    },
    "an answer of none": {"pets": drawn(["None", "cat", "dog"])},
    "an optional field": {"middle_name": drawn(["Ann", "Lee", None])},
    "an open end": {"valid_to": spoilt(days(), date(9999, 12, 31))},
    "a series from 1970": {"day": spoilt(days("1970-01-01"), date(1970, 1, 1))},
}


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_columns_are_left_alone(case):
    assert oddities(**ORDINARY[case]) == []


@pytest.mark.parametrize("spread", [0.5, 1, 2])
def test_long_tails_are_no_outliers(spread):
    random = np.random.default_rng(0)
    assert oddities(**{f"x{n}": random.lognormal(3, spread, ROWS) for n in range(20)}) == []


@pytest.mark.parametrize(
    ("name", "values", "kind", "where"),
    [
        ("age", spoilt(AGES, 999), Kind.PLACEHOLDER, "age = 999"),
        ("age", spoilt(AGES, *[-1] * 900), Kind.PLACEHOLDER, "age = -1"),
        ("age", spoilt(AGES, 0), Kind.ZERO, "age = 0"),
        ("age", spoilt(AGES, -34, -51), Kind.NEGATIVE, "age < 0"),
        ("age", spoilt(AGES, 1985), Kind.OUTLIERS, "age > "),
        ("age", spoilt(list(map(str, AGES)), "old"), Kind.TEXT_AMONG_NUMBERS, "age IS NOT NULL"),
        ("age", spoilt(AGES, None), Kind.GAP, "age IS NULL"),
        ("age", [None] * ROWS, Kind.EMPTY, "age IS NULL"),
        ("buyer_id", spoilt(range(ROWS), *[99999] * 9), Kind.PLACEHOLDER, "buyer_id = 99999"),
        ("born", spoilt(days(), date(1900, 1, 1)), Kind.PLACEHOLDER, "CAST(born AS DATE) = DATE"),
        ("zip", spoilt(ZIPS, "6269"), Kind.PATTERN, "zip NOT RLIKE '^[0-9]{5}"),
        ("town", spoilt(drawn(["Ely", "Rye"]), "ELY"), Kind.SPELLINGS, "town IN ('ELY')"),
        ("job", drawn(["cook", "unknown"]), Kind.PLACEHOLDER_WORD, "job = 'unknown'"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_a_planted_fault_is_flagged_once(name, values, kind, where):
    (found,) = oddities(**{name: values})
    assert (found.kind, found.where[: len(where)]) == (kind, where)


def test_one_wild_value_among_three_is_seen():
    assert [each.kind for each in oddities(income=[50_000, 75_000, 1e7])] == [Kind.OUTLIERS]


def test_a_key_is_suggested_only_where_none_is_declared():
    assert oddities(order_id=range(50)) == []
    assert [each.kind for each in oddities(Roles(), order_id=range(50))] == [Kind.KEY]


def test_a_looked_up_column_is_judged_in_its_own_table():
    roles = Roles(has_key=True, looked_up=frozenset({"age", "note"}))
    assert oddities(roles, age=spoilt(AGES, 999, None), note=None) == []


def test_shares_count_the_missing():
    suffixes = pd.Series(["Jr."] * 3 + [None] * 997)
    assert shape_of(suffixes, "string").levels == [("Jr.", 0.003)]
    assert shape_of(pd.Series([1e4, 1e4, 2.5, None]), "decimal(38,8)").levels == [
        ("10000", 0.5),
        ("2.5", 0.25),
    ]


def problems(found, record=None, **table):
    tables = {"t": {"source": "t.csv", **table}, "other": {"source": "o.csv", "key": "id"}}
    project = Project.model_validate({"name": "n", "tables": tables}, context={"folder": "/"})
    records = {"t": record or TableRecord(), "other": TableRecord()}
    return ranked_problems(
        project, records, {"t": 1000, "other": 0}, {"t": found, "other": []}
    ), project


def test_alike_columns_are_one_problem_and_the_gravest_leads():
    found = [(Oddity(f"c{n}", Kind.GAP, "missing", ""), 5) for n in range(30)]
    found += [(Oddity(name, Kind.EMPTY, "empty", ""), 1000) for name in "ab"]
    record = TableRecord(
        rows=1000,
        files={"t.csv": FileAudit(read=1107)},
        orphans={"other": 400},
        reasons={"check: adult": 100, "key: id is missing": 7},
    )
    ranked, project = problems(found, record, lookup={"other": "other_id"})
    assert [(each.columns, each.among, each.is_minor) for each in ranked] == [
        ({"other_id": 400}, 1000, False),
        ({"a": 1000, "b": 1000}, 1000, False),
        ({"": 7}, 1107, False),
        ({f"c{n}": 5 for n in range(30)}, 1000, True),
    ]
    assert "`tables.t.key`" in ranked[2].advice
    assert roles_of(project, "t", record).needed == {"other_id": "gets nothing from other"}


def test_a_setting_keeps_what_was_there_and_never_stops_the_load():
    placeholder = Oddity("x", Kind.PLACEHOLDER, "999", "x = 999", ("999",))
    few, many = (Oddity(name, Kind.NEGATIVE, name, f"{name} < 0") for name in "yz")
    found = [(placeholder, 50), (many, 50), (few, 1)]
    ranked, _ = problems(found, where="a OR b", columns={"x": {"missing": ["?"]}})
    assert [each.settings for each in ranked] == [
        {"tables.t.columns.x.missing": ["?", "999"]},
        {"tables.t.where": "(a OR b) AND ((z < 0) IS NOT TRUE)"},
        {"tables.t.checks.y_negative": "(y < 0) IS NOT TRUE"},
    ]
