"""Where the data ends, whatever stray dates it has."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from basketlift.engine.settings import project_settings
from basketlift.features.clock import complete_before, day_of, newest_real_day

TODAY = date(2026, 6, 1)
YEAR = {date(2024, 1, 1) + timedelta(days): 10 for days in range(366)}
LAST = date(2024, 12, 31)


@pytest.mark.parametrize(
    ("rows", "newest"),
    [
        (YEAR, LAST),
        (YEAR | {date(2042, 3, 1): 1}, LAST),
        (YEAR | {date(2026, 3, 1): 1, date(2204, 3, 1): 2}, LAST),
        (YEAR | {date(2099, 12, 31): 5000}, LAST),
        (YEAR | {date(1900, 1, 1): 5000}, LAST),
        ({LAST: 3, date(2042, 3, 1): 1}, LAST),
        ({LAST: 1}, LAST),
        # Business after a pause, a quiet month, a census, and plans that run past today.
        (YEAR | {date(2026, 3, 1): 10}, date(2026, 3, 1)),
        (YEAR | {date(2025, 2, 1): 1}, date(2025, 2, 1)),
        ({date(year, 1, 1): 1 for year in range(1950, 2021, 10)}, date(2020, 1, 1)),
        ({date(2026, month, 1): 1 for month in range(1, 13)}, date(2026, 12, 1)),
    ],
)
def test_newest_real_day(rows, newest):
    assert newest_real_day(rows, TODAY) == newest


def test_open_ends_and_strays_move_neither_end(spark):
    moments = ["2024-05-01", "2024-05-02", "2242-05-02 10:00:00", "9999-12-31 23:59:59", None]
    events = spark.createDataFrame([(moment,) for moment in moments], "at string")
    assert complete_before(events, "at") == (date(2024, 5, 2), date(2024, 5, 3))


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu"])
def test_an_instant_falls_on_the_day_of_the_projects_zone(spark, zone):
    midnights = [datetime(year, 3, 1, tzinfo=UTC) for year in (1931, 1969, 1970, 2024, 9999)]
    moments = [each + timedelta(microseconds=step) for each in midnights for step in (-1, 0, 1)]
    with project_settings(spark, zone):
        rows = spark.createDataFrame([(each,) for each in moments], "at timestamp")
        found = [day for (day,) in rows.select(day_of(rows, "at")).collect()]
    assert found == [each.astimezone(ZoneInfo(zone)).date() for each in moments]
