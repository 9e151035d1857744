from datetime import date

import numpy as np
import pandas as pd
import pytest

from basketlift.errors import DataRefused, ProjectError
from basketlift.forecasting.calendar import period_start
from basketlift.forecasting.timeline import calendar_of
from basketlift.project.forecast import Forecast
from basketlift.project.periods import Duration

HOLIDAYS = pd.to_datetime(
    [
        *("2023-01-02", "2023-01-16", "2023-02-20", "2023-05-29", "2023-06-19", "2023-07-04"),
        *("2023-09-04", "2023-11-23", "2023-12-25", "2024-01-01", "2024-01-15", "2024-02-19"),
        *("2024-05-27", "2024-06-19"),
    ]
)


def test_many_series_with_weekends_holidays_and_gaps(tmp_path, run_project, read_table):
    random = np.random.default_rng(0)
    days = pd.bdate_range("2023-01-02", "2024-06-28").difference(HOLIDAYS)
    rows = [
        (store, day, 100 * store + 30 * (day.weekday() == 4) + random.normal(0, 5))
        for store in (1, 2, 3)
        for day in days
        if store < 3 or day.year == 2023
    ]
    pd.DataFrame([*rows, (4, days[-1], 7)], columns=["store", "day", "sales"]).to_csv(
        tmp_path / "sales.csv", index=False
    )
    text = (
        "name: t\ntables: {sales: {source: sales.csv, time: day}}\n"
        "forecast: {table: sales, value: sales, by: store, horizon: 1w, holidays: US}"
    )
    entry = run_project(text)["forecast"]
    table = read_table("results/forecast")
    found = {(row["store"], row["period"]): row["forecast"] for row in table}
    assert len(found) == 4 * 7
    assert found[4, date(2024, 7, 2)] == pytest.approx(7)
    assert found[2, date(2024, 6, 29)] == found[2, date(2024, 6, 30)] == 0
    assert found[2, date(2024, 7, 2)] == pytest.approx(200, rel=0.1)
    assert found[2, date(2024, 7, 4)] < 100
    stops = {(row["store"], row["stopped_since"]) for row in table if row["stopped_since"]}
    assert stops == {(3, date(2023, 12, 30))}
    assert found[3, date(2024, 7, 2)] == 0
    assert entry.facts["standings"] == {"sound": 2, "stopped": 1, "untested": 1}
    assert "“3” has stopped: it has been exactly 0 for 182 days" in entry.warnings[0]
    with pytest.raises(DataRefused, match="ends on 2024-06-28"):
        run_project(text, as_of="2024-08-01")


def calendar(spark, frequency, **settings):
    """Of rows from January 2021 to December 2023."""
    days = pd.date_range("2021-01-01", "2023-12-31", freq=frequency).date
    rows = spark.createDataFrame(pd.DataFrame({"day": days}))
    return calendar_of(rows, "day", Forecast(table="t", **settings), None, Duration.parse("7d"))


@pytest.mark.parametrize(
    ("frequency", "settings", "every", "history", "ahead"),
    [
        ("MS", {"horizon": 6}, "1mo", 36, 6),
        ("ME", {"horizon": "90d"}, "1mo", 36, 3),
        ("ME", {"horizon": 2, "every": "3mo"}, "3mo", 12, 2),
        ("W-SUN", {"horizon": 6}, "1w", 157, 6),
    ],
    ids=["first of the month", "last of the month", "months in quarters", "Sundays"],
)
def test_one_row_a_period_is_its_total(spark, frequency, settings, every, history, ahead):
    found = calendar(spark, frequency, **settings)
    assert (str(found.every), found.now - found.first, found.ahead) == (every, history, ahead)
    assert period_start(found.now, found.every) == date(2024, 1, 1)


def test_too_many_of_the_periods_that_were_found_are_refused(spark):
    with pytest.raises(ProjectError, match="48mo is more than 1000 periods of 1d"):
        calendar(spark, "D", horizon="48mo")
