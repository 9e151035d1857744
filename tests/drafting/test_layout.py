"""Keys, links and times."""

import numpy as np
import pandas as pd
import pytest
from drafting.drafts import START, flat, league, warehouse

LOOKUPS = {
    "lines": {"orders": "order_id", "products": "product_id"},
    "orders": {"customers": "customer_id"},
}


def test_lines_get_their_date_and_customer_from_the_header(draft):
    drafted = draft(**warehouse())
    assert drafted.of_tables("lookup") == LOOKUPS
    assert drafted.of_tables("time") == {"lines": "order_date", "orders": "order_date"}
    assert drafted.of_tables("key") == {
        "customers": ["customer_id"],
        "lines": ["order_id", "product_id"],
        "orders": ["order_id"],
        "products": ["product_id"],
    }
    assert drafted.baskets == ("lines", "order_id", "product_name")
    assert {(t["events"], t["entity"]) for t in drafted.targets} == {("lines", "customer_id")}


@pytest.mark.parametrize("seed", range(3))
def test_values_alone_show_the_same_mart(draft, seed):
    tables = warehouse(seed=seed)
    tables["orders"] = tables["orders"].drop(columns="shipped_date")
    letters = {"orders": "p", "lines": "q", "products": "r", "customers": "s"}
    nameless = {
        f"zz{letters[name]}": rows.set_axis(
            [f"{letters[name]}f{at}" for at in range(rows.shape[1])], axis=1
        )
        for name, rows in tables.items()
    }
    drafted = draft(**nameless)
    assert drafted.of_tables("lookup") == {
        "zzp": {"zzs": "pf1"},
        "zzq": {"zzp": "qf0", "zzr": "qf1"},
    }
    assert drafted.of_tables("time") == {"zzp": "pf2", "zzq": "pf2"}
    assert drafted.baskets == ("zzq", "qf0", "rf1")
    assert {target["entity"] for target in drafted.targets} == {"pf1"}


def test_names_that_differ_between_tables_are_linked(draft):
    tables = warehouse()
    for name in ("customers", "products", "orders"):
        tables[name] = tables[name].rename(columns={f"{name[:-1]}_id": "Id"})
    tables["orders"] = tables["orders"].rename(columns={"customer_id": "BillToCustNo"})
    tables["lines"] = tables["lines"].rename(columns={"order_id": "ORDERID", "product_id": "sku"})
    assert draft(**tables).of_tables("lookup") == {
        "lines": {"orders": "orderid", "products": "sku"},
        "orders": {"customers": "bill_to_cust_no"},
    }


@pytest.mark.parametrize("seed", range(3))
def test_small_integers_are_no_links(draft, seed):
    tables, random = warehouse(seed=seed), np.random.default_rng(seed)
    rows = len(tables["orders"])
    tables["orders"] = tables["orders"].assign(
        stars=random.integers(1, 6, rows),
        slot=random.integers(1, 32, rows),
        minutes=random.integers(1, 61, rows),
        store_id=random.integers(1, 61, rows),
        promo_id=random.integers(1, 13, rows),
        waited=random.geometric(0.08, rows).clip(max=60),
        temperature=random.integers(20, 45, rows),
    )
    rooms = {"id": range(1, 13), "floor": [1, 2, 3] * 4}
    lifts = {"id": range(1, 13), "load": range(101, 113)}
    assert draft(**tables, rooms=rooms, lifts=lifts).of_tables("lookup") == LOOKUPS


def test_one_name_for_different_ids_is_no_link(draft):
    tables = warehouse()
    tables["customers"]["customer_id"] += 5000
    assert "orders" not in draft(**tables).of_tables("lookup")


def test_a_composite_key_is_looked_up_whole(draft):
    tables = warehouse()
    lines = tables["lines"].assign(line_no=tables["lines"].groupby("order_id").cumcount() + 1)
    notes = lines.sample(300, replace=True, random_state=0)[["order_id", "line_no"]]
    drafted = draft(**tables | {"lines": lines, "notes": notes.assign(text="late")})
    assert drafted.of_tables("key")["lines"] == ["order_id", "line_no"]
    assert drafted.of_tables("lookup")["notes"] == {"lines": ["order_id", "line_no"]}


def test_columns_that_are_unique_by_accident_are_no_key(draft):
    random = np.random.default_rng(1)
    visits = pd.DataFrame(random.integers(0, 150, (80, 2)), columns=["patient_id", "drug_code"])
    assert not visits.duplicated().any()
    assert draft(visits=visits).of_tables("key") == {}


def test_a_dimension_with_versions_is_dated_but_asked_nothing(draft):
    tables = warehouse()
    versions = [
        tables["customers"].assign(valid_from=START + pd.Timedelta(days=days), tier=days)
        for days in (0, 100, 200)
    ]
    drafted = draft(**tables | {"customers": pd.concat(versions)})
    assert drafted.of_tables("lookup") == LOOKUPS
    assert drafted.of_tables("key")["customers"] == ["customer_id"]
    assert drafted.of_tables("time")["customers"] == "valid_from"
    assert {target["events"] for target in drafted.targets} == {"lines"}


def test_what_happens_later_is_not_dated_or_seen_earlier(draft):
    tables = warehouse()
    returned = tables["orders"].sample(200, random_state=0)
    refunds = {"order_id": returned["order_id"], "day": returned["order_date"] + pd.Timedelta("9D")}
    complaints = {"customer_id": returned["customer_id"], "text": "cold"}
    later = {"disputes": returned[["order_id"]], "returns": tables["lines"][["order_id"]][:300]}
    drafted = draft(**tables, **later, refunds=refunds, complaints=complaints)
    assert drafted.of_tables("time") == {
        "lines": "order_date",
        "orders": "order_date",
        "refunds": "day",
    }
    assert drafted.of_tables("lookup") == LOOKUPS | {
        **{name: {"orders": "order_id"} for name in ("refunds", *later)},
        "complaints": {"customers": "customer_id"},
    }


def test_facts_do_not_look_up_how_things_ended(draft):
    sales = flat(warehouse())
    returns = {"order_id": sales["order_id"].unique()[::9], "returned": "Yes"}
    gone = {"customer_id": range(1, 60), "day": pd.date_range("2022-09-01", periods=59)}
    drafted = draft(sales=sales, returns=returns, cancellations=gone)
    assert drafted.of_tables("lookup") == {}
    assert drafted.of_tables("time") == {"sales": "order_date", "cancellations": "day"}


def test_lines_are_dated_by_their_order_and_not_by_their_shipping(draft):
    tables = warehouse()
    tables["lines"]["ship_date"] = tables["lines"].merge(tables["orders"])["shipped_date"]
    assert draft(**tables).of_tables("time")["lines"] == "order_date"


def test_a_bare_id_links_only_where_it_is_borrowed(draft):
    people = {"id": range(100), "age": range(20, 120)}
    calls = {"id": np.resize(range(100), 700), "minutes": 3}
    drafted = draft(people=people, calls=calls, labels={"id": range(100), "churned": [0, 1] * 50})
    assert drafted.of_tables("lookup") == {"calls": {"people": "id"}, "labels": {"people": "id"}}


def test_a_calendar_dates_the_facts(draft):
    sales = flat(warehouse())
    days = pd.date_range(START, periods=600)
    sales["date_id"] = (sales.pop("order_date") - START).dt.days + 1
    drafted = draft(sales=sales, calendar={"date_id": range(1, 601), "full_date": days})
    assert drafted.of_tables("time") == {"sales": "full_date"}


def test_a_repeated_row_leaves_a_key_and_a_contradiction_is_pointed_out(draft):
    tables = warehouse()
    people = tables["customers"]
    repeated = draft(**tables | {"customers": pd.concat([people, people[:1]])})
    assert repeated.of_tables("lookup") == LOOKUPS
    contradicted = draft(customers=pd.concat([people, people[:1].assign(age=5)]))
    assert "customers" not in contradicted.of_tables("key")
    assert "customer_id is no key: 2 rows share" in contradicted.text


def test_receipts_that_are_numbered_anew_need_their_store_and_day(draft):
    sales = flat(warehouse())
    sales["store_id"] = sales["customer_id"] % 3
    sales["receipt"] = (
        sales.groupby(["store_id", "order_date"])["order_id"].rank("dense").astype(int)
    )
    drafted = draft(sales=sales.drop(columns="order_id"))
    assert drafted.baskets == ("sales", ["receipt", "store_id", "order_date"], "product_name")


def test_without_a_receipt_a_basket_is_a_visit(draft):
    sales = flat(warehouse())[["customer_id", "order_date", "product_name"]]
    assert draft(sales=sales).baskets == ("sales", ["customer_id", "order_date"], "product_name")


def test_unpaid_events_that_seldom_share_a_moment_make_no_baskets(draft):
    seen = flat(warehouse())[["customer_id", "order_date", "product_name"]]
    seconds = np.where(seen.index % 8, seen.index, 0)
    seen = seen.assign(order_date=seen["order_date"] + pd.to_timedelta(seconds, "s"))
    twins = seen[::5].assign(product_name="Good 0")
    assert "baskets" not in draft(views=pd.concat([seen, twins[twins.index % 3 > 0]])).settings


def check_ups(**columns):
    """80 patients come six times, and have twelve rows each time."""
    patient, visit, row = (each.ravel() for each in np.indices((80, 6, 12)))
    random = np.random.default_rng(0)
    day = START + pd.to_timedelta(patient // 2 + 30 * visit, "D")
    made = {name: make(random, visit, row) for name, make in columns.items()}
    return {"patient_id": patient + 100, "taken": day} | made


@pytest.mark.parametrize(
    "columns",
    [
        {"test_id": lambda random, visit, row: row},
        {"ward": lambda random, visit, row: random.integers(60, size=len(row)).astype("U2") + "W"},
        {
            "visit_id": lambda random, visit, row: np.arange(len(row)) // 12,
            "test": lambda random, visit, row: [f"T{number}" for number in row],
            "found": lambda random, visit, row: np.where(
                row, random.integers(300, size=len(row)) / 10, "<0.2"
            ),
        },
    ],
)
def test_what_was_measured_on_one_day_is_no_basket(draft, columns):
    assert "baskets" not in draft(labs=check_ups(**columns)).settings


def test_visits_that_are_numbered_for_each_patient_do_not_share_a_basket(draft):
    given = check_ups(
        visit=lambda random, visit, row: visit,
        drug_id=lambda random, visit, row: random.integers(90, size=len(row)),
    )
    assert draft(given=given).baskets == ("given", ["patient_id", "taken"], "drug_id")


def admissions(count=900):
    random = np.random.default_rng(0)
    patients = random.integers(100, size=count)
    rows = {
        "admission_id": range(count),
        "patient_id": patients,
        "sex": np.where(patients % 2, "F", "M"),
    }
    return pd.DataFrame(rows | {"seen": START + pd.to_timedelta(np.arange(count) // 2, "D")})


def test_events_that_tell_a_sex_are_no_table_of_people(draft):
    drafted = draft(admissions=admissions())
    assert drafted.of_tables("time") == {"admissions": "seen"}
    assert drafted.project(0).target.entity == "patient_id"


def test_people_who_share_households_are_no_events(draft):
    people = admissions().set_axis(["pid", "household_id", "sex", "created"], axis=1)
    later = pd.to_timedelta(np.arange(4500) % 101 + 450, "D")
    calls = pd.DataFrame({"pid": np.arange(4500) % 900, "called": START + later})
    assert draft(adults=people, calls=calls).of_tables("time") == {"calls": "called"}


def test_years_date_the_rows_of_people_who_come_back(draft):
    drafted = draft(games=league())
    assert drafted.of_tables("time") == {"games": "season"}
    assert drafted.of_tables("columns") == {"games": {"season": {"type": "date", "format": "yyyy"}}}
    assert drafted.project(0).target.entity == "player_id"


def test_years_stay_numbers_beside_days_or_months_and_without_people(draft, folder):
    games = league()
    cars = games.rename(columns={"player_id": "dealer_id", "season": "year"})
    injuries = games[["player_id"]].assign(day=START + pd.to_timedelta(games.index % 900, "D"))
    for tables in (
        {"games": games, "injuries": injuries},
        {"games": games.assign(month=games.index % 12 + 1)},
        {"cars": cars},
    ):
        assert draft(**tables).of_tables("columns") == {}
        for file in folder.iterdir():
            file.unlink()


def test_events_that_stop_early_get_no_time_unless_they_would_then_leak(draft):
    tables = warehouse()
    early = tables["orders"].query("order_date < '2023-03-01'")
    calls = early[["customer_id", "order_date"]].rename(columns={"order_date": "called"})
    refunds = early[["order_id", "shipped_date"]].rename(columns={"shipped_date": "refunded"})
    drafted = draft(**tables, calls=calls, refunds=refunds)
    assert set(drafted.of_tables("time")) == {"orders", "lines", "refunds"}
    lag = (tables["orders"]["order_date"].max() - calls["called"].max()).days + 1
    assert f"add `time: called`, and `max_lag: {lag}d`" in drafted.text
    assert "calls" not in str(drafted.targets)


def test_a_silence_over_the_last_cutoff_is_a_lag_too(draft):
    orders = warehouse(every=30)["orders"]
    days_back = (orders["order_date"].max() - orders["order_date"]).dt.days
    calls = orders[~days_back.between(10, 150)].sample(frac=0.5, random_state=0)
    drafted = draft(orders=orders, calls=calls[["customer_id", "order_date"]])
    assert drafted.targets[0]["horizon"] == "3mo"
    assert set(drafted.of_tables("time")) == {"orders"}
