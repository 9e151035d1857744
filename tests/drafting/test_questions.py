"""The questions that a draft offers."""

import re

import numpy as np
import pandas as pd
import pytest
from drafting.drafts import START, flat, league, warehouse

DAY = pd.Timedelta(days=1)


def test_a_shop_is_asked_about_lapsing_a_category_and_spend(draft):
    tables = warehouse(customers=250, every=10)
    drafted = draft(**tables)
    lapsing, category, spend = drafted.targets
    who = {"events": "lines", "entity": "customer_id", "active": "84d", "horizon": "28d"}
    assert lapsing == who | {"none": True}
    assert re.fullmatch("category = '(Tea|Soap|Rice|Jam|Oil)'", category["any"])
    assert spend == who | {"sum": "price * quantity"}

    sales, away = flat(tables), []
    for back in (28, 56, 84):
        cutoff = sales["order_date"].max() + (1 - back) * DAY
        after = (sales["order_date"] - cutoff).dt.days
        active = set(sales[after.between(-84, -1)]["customer_id"])
        coming = set(sales[after.between(0, 27)]["customer_id"])
        away += [customer not in coming for customer in active]
    assert f"stay away in the next 4 weeks? Lately {np.mean(away):.0%} did." in drafted.text


@pytest.mark.parametrize(
    ("every", "days", "horizon"),
    [(2, 500, "7d"), (10, 500, "28d"), (30, 900, "3mo"), (120, 2000, "12mo"), (120, 300, "56d")],
)
def test_the_horizon_suits_the_cycle_and_the_history(draft, every, days, horizon):
    drafted = draft(sales=flat(warehouse(customers=100, every=every, days=days)))
    assert {target["horizon"] for target in drafted.targets} == {horizon}


def test_where_few_return_the_question_is_who_does(draft):
    first = draft(sales=flat(warehouse(customers=2000, every=900))).targets[0]
    assert first["any"] is True
    assert "active" not in first


def test_where_the_long_absent_never_return_they_are_not_asked_about(draft):
    games = league(players=3000, seasons=20).sample(frac=0.35, random_state=0)
    first = draft(games=games).targets[0]
    assert first["any"] is True
    assert first["active"] == "36mo"


def test_few_customers_are_first_asked_for_an_amount(draft):
    drafted = draft(sales=flat(warehouse(customers=90)))
    assert drafted.targets[0]["sum"] == "price * quantity"
    assert drafted.text.count("may be too few") == 2


def test_a_short_history_is_asked_nothing(draft):
    drafted = draft(sales=flat(warehouse(days=20, every=3)))
    assert drafted.targets == []
    assert "sales covers 20 days, too few" in drafted.text


def test_a_clinic_is_asked_about_its_patients_and_names_no_doctor(draft):
    random = np.random.default_rng(0)
    doctors = [
        f"{given} {family}"
        for given in ("Anna", "Paul", "Olga")
        for family in ("Lee", "Kim", "Wu", "Li")
    ]
    appointments = {
        "DoctorId": random.integers(1, 400, 5000),
        "Seen by": random.choice(doctors, 5000),
        "MRN": random.integers(0, 300, 5000) * 37 + 100_000,
        "When": START + random.integers(0, 600, 5000) * DAY,
        "No-show": random.choice(["Yes", "No"], 5000, p=[0.1, 0.9]),
    }
    register = {"Record": np.arange(300) * 37 + 100_000, "Sex": ["F", "M"] * 150}
    drafted = draft(appointments=appointments, register=register)
    assert drafted.of_tables("lookup") == {"appointments": {"register": "mrn"}}
    assert {target["entity"] for target in drafted.targets} == {"mrn"}
    assert drafted.targets[0]["any"] == "no_show = 'Yes'"
    assert not any(doctor in drafted.text for doctor in doctors)


@pytest.mark.parametrize("with_payments", [False, True])
def test_a_default_is_asked_of_each_loan_and_is_no_event_of_its_first_day(draft, with_payments):
    random = np.random.default_rng(0)
    loans = pd.DataFrame({"loan_id": range(900), "client_id": random.integers(300, size=900)})
    loans["granted"] = START + random.integers(0, 700, 900) * DAY
    loans["defaulted"] = random.choice([0, 1], 900, p=[0.8, 0.2])
    payments = loans.sample(4000, replace=True, random_state=0)[["loan_id", "granted"]]
    payments["paid_on"] = payments.pop("granted") + random.integers(1, 60, 4000) * DAY
    drafted = draft(loans=loans, **{"payments": payments} if with_payments else {})
    target = drafted.project(0).target
    assert (target.table, target.column) == ("loans", "defaulted")
    assert (target.entity, target.cutoff) == ("client_id", "granted")
    assert "defaulted" not in str(drafted.targets[1:])


def test_nobody_buys_a_kind_of_visit(draft):
    tables = warehouse(customers=250, every=10)
    visits = tables["orders"].rename(columns={"order_id": "visit_id"})
    visits["kind"] = np.resize(["urgent", "routine", "dental"], len(visits))
    visits["fee"] = visits["visit_id"] % 90
    tests = tables["lines"].set_axis(["visit_id", "test_id", "a", "b"], axis=1)
    assert "Who will have kind = " in draft(visits=visits, tests=tests).text


def test_readings_at_a_set_pace_give_way_to_events_that_vary(draft):
    random = np.random.default_rng(0)
    days = pd.date_range(START, periods=300)
    readings = {"machine_id": np.repeat(range(80), 300), "at": np.tile(days, 80)}
    faults = {"machine_id": random.integers(0, 80, 700), "at": random.choice(days, 700)}
    drafted = draft(readings=readings, faults=faults)
    assert [(t["events"], t["entity"], t["any"]) for t in drafted.targets] == [
        ("faults", "machine_id", True)
    ]


def test_a_series_of_counts_has_no_entity(draft):
    random = np.random.default_rng(0)
    hours = pd.date_range(START, periods=9000, freq="h")
    drafted = draft(hours={"at": hours, "riders": random.poisson(random.gamma(4, 40, 9000))})
    assert not any("entity" in target for target in drafted.targets)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"default": ["no", "yes"], "age": [1, 2], "y": ["no", "yes"]}, {"column": "y"}),
        (
            {"Attrition_Flag": ["Stays", "Stays", "Gone"], "n": [1]},
            {"column": "attrition_flag", "positive": "Gone"},
        ),
        (
            {"age": [1, 2], "visit": [0, 1], "conversion": [0, 0, 1]},
            {"column": "conversion", "exclude": ["visit"]},
        ),
        ({"a": [1, 2, 3], "b": [4, 5, 6], "c": [1, 1, 2]}, {"column": "c", "positive": "2"}),
    ],
)
def test_a_recorded_outcome_is_offered(draft, columns, expected):
    drafted = draft(people={name: np.resize(values, 60) for name, values in columns.items()})
    assert drafted.targets == [{"table": "people"} | expected]
    assert drafted.project(0).target.column == expected["column"]


def test_those_who_left_seasons_ago_are_not_asked_about(draft):
    games = league()
    drafted = draft(games=games.assign(played=games.pop("season").astype(str) + "-10-31"))
    assert drafted.targets[0]["active"] == drafted.targets[0]["horizon"] == "12mo"

    squads = league().groupby("season")["player_id"].agg(set)
    gone = [p not in squads[year + 1] for year in (2009, 2010, 2011) for p in squads[year]]
    assert f"stay away in the next 12 months? Lately {np.mean(gone):.0%} did." in drafted.text


def test_no_question_repeats_who_comes_or_asks_what_they_are(draft):
    games = league()
    games["played"] = games.pop("season").astype(str) + "-10-31"
    games["club"] = [f"Club {number % 45}" for number in range(len(games))]
    who = games[["player_id", "played"]]
    drafted = draft(games=games, wages=who[1:], awards=who[games["goals"] > 6])
    assert [(t["events"], t.get("any")) for t in drafted.targets] == [
        ("games", None),
        ("awards", True),
    ]
