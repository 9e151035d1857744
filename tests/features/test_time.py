"""What a feature means at a cutoff, now and for models of format 1."""

from datetime import date

import pytest

from basketlift.errors import ProjectError
from basketlift.features.building import with_features
from basketlift.features.plan import FeaturePlan, group_for
from basketlift.features.sweeps import DAY
from basketlift.mart.lookups import look_up
from basketlift.project.sql import with_clock_at

TARGET = {"table": "offers", "column": "y", "entity": "who", "cutoff": "sent", "until": "7d"}
NEW_YEAR = (date(2024, 1, 1) - date(1970, 1, 1)).days * DAY
TIERS = """
SELECT 1 who, * FROM VALUES (DATE '2024-01-01', 'old'), (DATE '2024-03-01', 'new') t(since, tier)
"""
CLOCKS = {
    "a": "datediff(current_date(), DATE '2024-02-29')",
    "b": "day(CURRENT_DATE) + day(curdate())",
    "c": "hour(now()) + hour(current_timestamp) + hour(localtimestamp())",
    "d": "day(DATE 'yesterday') + day(CAST('Today' AS DATE))",
    "e": "unix_timestamp() % 86400 / 3600",
}


def plan_of(meanings=2, **group):
    inputs = [{"column": column, "group": "g", "title": column} for column in group.pop("columns")]
    groups = {"g": {"name": "g", "inputs": inputs, **group}}
    return FeaturePlan(timezone="UTC", target=TARGET, key=(), groups=groups, meanings=meanings)


@pytest.fixture
def mornings(spark):
    moments = "VALUES (TIMESTAMP '2024-03-01 09:00:00'), (TIMESTAMP '2024-03-02 09:00:00') t(sent)"
    return spark.sql(f"SELECT 1 who, '1' _entity, sent, sent _at, sent _cutoff FROM {moments}")


def values(rows, *columns):
    return [[row[column] for column in columns] for row in sorted(rows.collect())]


@pytest.mark.parametrize(("meanings", "first"), [(2, "old"), (1, "new")])
def test_a_row_dated_by_day_is_seen_from_the_next_day(spark, mornings, meanings, first):
    group = {"time": "since", "key": ["who"], "on": ["who"], "sources": {"tier": "tier"}}
    plan = plan_of(meanings, settings={"lookup": "tiers"}, columns=["tier"], **group)
    built = with_features(mornings, plan, lambda _: spark.sql(TIERS))
    assert values(built, "tier") == [[first], ["new"]]


def test_so_it_is_in_the_targets_own_table(spark, mornings):
    how = {"on": ["who"], "key": ["who"], "prefix": "t", "valid_from": "since"}
    found = look_up(mornings, spark.sql(TIERS), at=mornings["sent"], strictly_before=True, **how)
    assert values(found, "tier") == [["old"], ["new"]]


def test_today_is_the_examples_cutoff(mornings):
    built = with_features(mornings, plan_of(settings={"sql": CLOCKS}, columns=CLOCKS), None)
    assert values(built, *CLOCKS) == [[1, 2, 27, 30, 9], [2, 4, 27, 3, 9]]


def test_text_and_columns_that_only_sound_like_the_clock_stay():
    sql = "IF(due = 'today' AND note = 'now()', now, unix_timestamp(sent)) + s.current_date"
    assert with_clock_at(sql, "_cutoff") == sql


def test_the_clock_is_refused_where_there_is_no_cutoff_to_stand_for():
    plan = plan_of(settings={"sql": CLOCKS}, columns=[])
    undated = FeaturePlan(timezone="UTC", target={"table": "t", "column": "y"}, key=())
    with pytest.raises(ProjectError, match=r"features\.g\.sql\.a reads today's date"):
        group_for("g", plan.groups["g"].settings).check(None, undated, {})
    filtered = plan_of(settings={"rollup": "sales", "where": "at > now()"}, columns=[])
    with pytest.raises(ProjectError, match=r"features\.g\.where reads today's date"):
        filtered.groups["g"].check(None, plan, {})


@pytest.mark.parametrize("first_day", ["2022-06-01", "2024-02-01"])
def test_a_daily_customer_buys_30_times_a_month_whatever_history_is_loaded(
    spark, mornings, first_day
):
    """The model was trained on events from 2024-01-01."""
    days = f"explode(sequence(DATE '{first_day}', DATE '2024-03-05'))"
    settings = {"rollup": "sales", "statistics": "count"}
    group = {"table": "sales", "time": "at", "history_start": NEW_YEAR}
    plan = plan_of(settings=settings, columns=["count"], **group)
    built = with_features(mornings, plan, lambda _: spark.sql(f"SELECT 1 who, {days} AS at"))
    assert values(built, "count") == [[pytest.approx(30)]] * 2
