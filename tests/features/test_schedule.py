"""Default cutoffs, windows and seasons."""

from datetime import date, timedelta

import pandas as pd
import pytest
import shop
from hypothesis import given
from hypothesis import strategies as st

from basketlift.errors import DataRefused
from basketlift.features import examples
from basketlift.features.auto.windows import seasons_for, windows_for
from basketlift.features.schedule import Tally, quiet_start, schedule
from basketlift.features.timeline import Cohort, fold_starts
from basketlift.project.loading import load_project
from basketlift.project.periods import Duration

AS_OF = date(2024, 3, 31)
horizons = st.sampled_from(["1d", "3d", "1w", "10d", "28d", "1mo", "60d", "3mo", "6mo", "12mo"])


def cutoffs(horizon, days, entities=5000, others=None):
    arrivals = {AS_OF - timedelta(days): entities} | (others or {})
    return schedule(arrivals, Duration.parse(horizon), AS_OF).days(AS_OF)


@given(horizons, st.floats(6, 60), st.sampled_from([30, 5000, 10**7]))
def test_six_horizons_leave_room_for_a_test_and_forward_folds(written, times, entities):
    horizon = Duration.parse(written)
    history = max(round(times * horizon.length), 10)
    days = cutoffs(written, history, entities)
    assert AS_OF - timedelta(history) < days[0]
    assert AS_OF - timedelta(3) <= horizon.after(days[-1]) <= AS_OF
    assert 7 <= len(days) <= 60
    first_test = days[-((len(days) + 4) // 5)]
    training = [day for day in days if horizon.after(day) <= first_test]
    cohorts = [Cohort(d.toordinal(), horizon.after(d).toordinal(), 100, 30) for d in training]
    assert fold_starts(cohorts, 5, binary=True)


def test_a_long_history_gets_cutoffs_a_horizon_apart_and_more_for_few_entities():
    many, few = cutoffs("28d", 3000), cutoffs("28d", 3000, entities=200)
    assert many == [AS_OF - timedelta(28 * back) for back in range(12, 0, -1)]
    assert (len(few), few[-12:]) == (60, many)


def test_stray_old_dates_and_late_arrivals_move_no_cutoff():
    others = {date(1900, 1, 1): 40, AS_OF - timedelta(20): 10**6}
    assert cutoffs("28d", 365, 500, others) == cutoffs("28d", 365, 500)


@pytest.mark.parametrize(
    ("responses", "quiet"),
    [
        ([0, 0, 0, 60, 190, 310], 3),
        ([1, 0, 3, 60, 190, 310], 3),
        ([50, 0, 0, 60, 190, 310], 0),
        ([20, 40, 80, 160, 320], 0),
        ([0, 0, 4, 6, 5], 0),
        ([0, 0, 0], 0),
        ([], 0),
    ],
)
def test_a_quiet_start_is_more_than_growth_a_lull_or_chance(responses, quiet):
    assert quiet_start([Tally(1000, count) for count in responses]) == quiet


@pytest.mark.parametrize(
    "label", ["any: item = 'jam'", "none: item = 'jam'", "sum: \"if(item = 'jam', amount, 0)\""]
)
def test_default_cutoffs_begin_with_the_launch_whatever_the_test_holds(label, spark, write_project):
    target = (
        f"as_of: 2024-10-27\ntarget: {{events: sales, entity: customer, horizon: 14d, {label}}}"
    )
    project, sales = load_project(write_project(shop.PROJECT + target)), shop.sales(days=300)

    def days(rows):
        tables = {"sales": spark.createDataFrame(rows).coalesce(1)}
        plan, as_of = examples.plan_examples(project, tables.get, tables.get)
        return plan.target.cutoffs.days(as_of)

    launched = sales[(sales["item"] != "jam") | (sales["at"] >= "2024-06-25")]
    fortnights = list(pd.date_range("2024-06-23", "2024-10-13", freq="14D").date)
    assert days(launched) == fortnights
    if label.startswith("any"):
        withdrawn = launched[(launched["item"] != "jam") | (launched["at"] < "2024-09-15")]
        assert days(withdrawn) == fortnights
        assert days(sales)[0] < date(2024, 3, 1)


def test_a_history_no_longer_than_the_horizon_is_refused():
    with pytest.raises(DataRefused, match=r"Shorten `target\.horizon`"):
        cutoffs("60d", 60)


@pytest.mark.parametrize(
    ("horizon", "cycle", "history", "days"),
    [
        (28, 6, 300, (7, 28, 91)),
        (28, 6, 2000, (7, 28, 91, 364)),
        (7, 180, 2000, (91, 364, 728)),
        (180, None, 200, (14, 56)),
    ],
)
def test_windows_follow_the_horizon_and_the_cycle_within_the_history(horizon, cycle, history, days):
    assert windows_for(horizon, cycle, history).days == days


def test_a_season_must_have_come_round_again():
    def seasons(periods, step):
        return seasons_for(list(pd.date_range("2020-01-01", periods=periods, freq=step).date))

    assert seasons(18, "MS") == seasons(30, "7D") == []
    assert seasons(24, "MS") == ["month"]
    assert seasons(90, "D") == ["weekday"]
