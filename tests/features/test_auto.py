"""`features: auto` on a lender's mart, which has several hops and no baskets."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from basketlift.features import examples, splits
from basketlift.features.auto.planning import AutoPlan, _topic
from basketlift.features.building import as_inputs, with_features
from basketlift.features.planning import Planner
from basketlift.project.loading import load_project
from basketlift.reports.feature_file import feature_file
from basketlift.training.bundles import bundles_of

PROJECT = """
name: lender
as_of: 2024-01-01
tables:
  districts: {source: x.csv, key: district_id}
  clients: {source: x.csv, key: id}
  holders: {source: x.csv}
  transfers: {source: x.csv, time: booked}
  loans: {source: x.csv, key: loan_id, time: granted}
  payments: {source: x.csv, time: paid_on}
  checks: {source: x.csv, time: made}
  reviews: {source: x.csv, key: review_id}
target: {table: reviews, column: bad, entity: client_id, cutoff: day, until: 30d}
validation: {test: {from: 2023-11-01}}
"""
LAST_TRAINING = pd.Timestamp("2023-10-01")


def days(random, count, start="2023-01-01", length=365):
    return pd.Timestamp(start) + pd.to_timedelta(random.integers(length, size=count), "D")


def lender(seed=0):
    random, ids = np.random.default_rng(seed), np.arange(60)
    clients = {"id": ids, "district_id": ids % 5, "born": days(random, 60, "1970-01-01", 9000)}
    clients["email"] = [f"client{each % 30}@example.org" for each in ids]
    loans = pd.DataFrame({"loan_id": range(300), "client_id": random.choice(ids, 300)})
    loans = loans.assign(granted=days(random, 300), amount=random.integers(1, 50, 300) * 100)
    loans["closed_on"] = loans["granted"] + pd.to_timedelta(random.integers(20, 90, 300), "D")
    loans["status"] = random.choice(["repaid", "written off"], 300)
    payments = loans.sample(900, replace=True, random_state=seed)[["loan_id", "granted"]]
    payments["paid_on"] = payments.pop("granted") + pd.to_timedelta(
        random.integers(20, size=900), "D"
    )
    payments["fee"] = random.integers(9, size=900)
    transfers = {"account_id": random.integers(40, size=1500), "booked": days(random, 1500)}
    transfers |= {
        "amount": random.integers(500, size=1500),
        "way": random.choice(["in", "out"], 1500),
    }
    loans["worth"] = loans.groupby("client_id")["amount"].transform("sum")
    months = pd.date_range("2023-04-01", "2023-12-01", freq="MS").date
    reviews = pd.merge(pd.Series(ids, name="client_id"), pd.Series(months, name="day"), "cross")
    reviews = reviews.assign(review_id=reviews.index, bad=random.integers(2, size=len(reviews)))
    checks = {"client_id": random.choice(ids, 600), "made": days(random, 600)}
    bands = random.choice(["low", "high", "top"], 60)
    clients |= {"band_code": [band[0] for band in bands], "band": bands}
    clients["partner_birth_year"] = np.where(ids % 9, 1950 + ids % 40, 0)
    checks |= {"metric": random.choice(["bureau's", "${HOME}"], 600), "value": random.random(600)}
    return {
        "checks": pd.DataFrame(checks),
        "districts": pd.DataFrame({"district_id": range(5), "jobless": [3.5, 4, 9, 2, 6]}),
        "clients": pd.DataFrame(clients),
        "holders": pd.DataFrame({"client_id": ids, "account_id": ids % 40}),
        "transfers": pd.DataFrame(transfers),
        "loans": loans,
        "payments": payments,
        "reviews": reviews,
    }


def with_another_future(frames):
    """Later events are other ones, and what was still undecided ends otherwise."""
    other, changed = lender(seed=1), dict(frames)
    other["loans"]["loan_id"] += 1000
    other["transfers"]["way"] = "sideways"
    other["checks"]["metric"] = "a new one"
    times = {"transfers": "booked", "loans": "granted", "payments": "paid_on", "checks": "made"}
    for table, time in times.items():
        past, future = frames[table], other[table]
        parts = past[past[time] < LAST_TRAINING], future[future[time] >= LAST_TRAINING]
        changed[table] = pd.concat(parts, ignore_index=True)
    loans, reviews = changed["loans"], frames["reviews"]
    loans.loc[loans["closed_on"] >= LAST_TRAINING, "status"] = "written off"
    loans["worth"] = loans.groupby("client_id")["amount"].transform("sum")
    is_later = reviews["day"] >= LAST_TRAINING.date()
    changed["reviews"] = reviews.assign(bad=reviews["bad"] ^ is_later.astype(int))
    return changed


def planner_of(project, tables):
    plan, as_of = examples.plan_examples(project, tables.get, tables.get)
    found = examples.examples_of(plan, tables.get, as_of, 0)
    rows = splits.with_split(found, plan, project.validation, as_of)[0].localCheckpoint()
    return Planner(
        project, plan, tables.get, rows, splits.timeline_of(rows, plan, project.validation)
    )


def planned(spark, project, frames):
    """The plan, and the examples up to the last training cutoff with their inputs."""
    tables = {name: spark.createDataFrame(rows).coalesce(1) for name, rows in frames.items()}
    planner = planner_of(project, tables)
    planner.add_groups()
    plan = planner.plan
    built = with_features(planner.training, plan, tables.get)
    built = built.select("client_id", "day", *as_inputs(built, plan)).toPandas()
    return plan, built.set_index(["client_id", "day"]).sort_index()


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    file = tmp_path_factory.mktemp("auto") / "project.yaml"
    file.write_text(PROJECT)
    return file


@pytest.fixture(scope="module")
def first(spark, file):
    return planned(spark, load_project(file), lender())


def test_every_table_is_reached_and_the_guard_applies(first):
    plan, _ = first
    reads = {(read.table, read.column) for g in plan.groups.values() for read in g.reads(plan)}
    assert {table for table, _ in reads} == set(lender())
    assert ("clients", "email") not in reads
    assert plan.barred["clients"]["email"].startswith("personal")
    assert plan.barred["loans"]["worth"].startswith("follows the whole history")
    assert ("loans", "worth") not in reads


def test_features_over_several_hops_equal_those_of_pandas(first):
    frames, cutoff = lender(), pd.Timestamp("2023-08-01")
    found = first[1].xs(date(2023, 8, 1), level="day")
    transfers = frames["transfers"].merge(frames["holders"]).query("booked < @cutoff")
    payments = frames["payments"].merge(frames["loans"]).query("paid_on < @cutoff")
    closed = frames["loans"].query("closed_on < @cutoff")
    earlier = frames["reviews"][frames["reviews"]["day"] < cutoff.date()]
    clients = frames["clients"].merge(frames["districts"]).set_index("id")
    checks = dict(list(frames["checks"].query("made < @cutoff").groupby("metric")))
    expected = {
        "checks_bureau_s_value_mean_all": checks["bureau's"].groupby("client_id")["value"].mean(),
        "checks_home_value_max_all": checks["${HOME}"].groupby("client_id")["value"].max(),
        "transfers_amount_mean_all": transfers.groupby("client_id")["amount"].mean(),
        "payments_fee_max_all": payments.groupby("client_id")["fee"].max(),
        "loans_ended_recency": (cutoff - closed.groupby("client_id")["closed_on"].max()).dt.days,
        "past_mean_all": earlier.groupby("client_id")["bad"].mean(),
        "jobless": clients["jobless"],
        "partner_birth_year_age": 2023 - clients["partner_birth_year"].replace(0, np.nan),
        "born_age": (cutoff - clients["born"]).dt.days / 365.25,
    }
    for column, values in expected.items():
        assert list(found[column]) == pytest.approx(list(values.reindex(found.index)), nan_ok=True)


def test_an_attribute_comes_once_and_in_the_form_that_lasts(first):
    plan, built = first
    assert "band" in built
    assert plan.left_out["band_code"] == "the same levels as band"
    assert not {"band_code", "partner_birth_year"} & set(built)


def test_titles_say_which_table_and_column_are_meant(first):
    inputs = {each.column: each for each in first[0].inputs}
    assert inputs["transfers_amount_mean_all"].title == "average amount so far (transfers)"
    assert set(map(inputs["transfers_by_way"].level_title, (1, 2))) == {"way in", "out"}


def test_a_bundle_holds_the_groups_of_one_table(first):
    bundles = bundles_of(first[0])
    assert {"transfers", "transfers_rhythm", "transfers_by_way"} <= set(bundles["transfers*"])
    renamed = {name.replace("payments", "loans_paid"): g for name, g in first[0].groups.items()}
    bundles = bundles_of(first[0].model_copy(update={"groups": renamed}))
    assert "loans_paid_rhythm" in bundles["loans_paid*"]
    assert "loans_paid" not in bundles["loans*"]


def test_random_labels_show_in_no_feature(first):
    labels = lender()["reviews"].set_index(["client_id", "day"])["bad"]
    numbers = first[1].select_dtypes("number")
    varying = numbers.loc[:, numbers.count().ge(300) & numbers.nunique().gt(1)]
    assert "past_last" in varying
    assert varying.corrwith(labels).abs().max() < 0.2


def test_the_future_changes_neither_the_plan_nor_a_feature(spark, file, first):
    plan, built = planned(spark, load_project(file), with_another_future(lender()))
    assert plan.groups == first[0].groups
    assert built.map(str).equals(first[1].map(str))


def test_the_written_groups_are_a_part_of_a_project_file(file, first):
    groups = {name: group.written() for name, group in first[0].groups.items()}
    pasted = file.with_name("pasted.yaml")
    pasted.write_text(PROJECT + feature_file(groups, None, ["a note\nof two lines"]))
    assert load_project(pasted).features == groups


@pytest.mark.parametrize(
    ("condition", "is_set_apart"),
    [("category = 'c3' -- the dog's", True), ("category != 'c3'", False), ("true", False)],
)
def test_an_affinity_leaves_the_labels_own_events_to_their_groups(
    spark, tmp_path, condition, is_set_apart
):
    random = np.random.default_rng(0)
    items = random.integers(200, size=9000)
    sales = {"client_id": random.integers(80, size=9000), "sold": days(random, 9000)}
    sales |= {
        "item": [f"i{n}" for n in items],
        "category": [f"c{n % 20}" if n else None for n in items],
    }
    (file := tmp_path / "project.yaml").write_text(
        "name: shop\nas_of: 2024-01-01\ntables: {sales: {source: x.csv, time: sold}}\n"
        f'target: {{events: sales, entity: client_id, horizon: 7d, any: "{condition}",'
        " cutoffs: {from: -98d, to: -7d, every: 7d}}"
    )
    project, table = load_project(file), spark.createDataFrame(pd.DataFrame(sales)).coalesce(1)
    planner = planner_of(project, {"sales": table})
    groups = AutoPlan(planner).groups().values()
    (group,) = (each for each in groups if getattr(each, "affinity", False))
    expected = np.sum(items % 20 != 3) if is_set_apart else 9000
    assert table.where(group.where or "true").count() == expected


@pytest.mark.parametrize(
    ("condition", "name"),
    [
        ("category = 'DOG FOODS'", "dog_foods"),
        ("species = 'PP'", "species_pp"),
        ("category != 'DOG FOODS'", "matching"),
    ],
)
def test_the_labels_events_are_named_for_what_they_are(condition, name):
    assert _topic(condition) == name
