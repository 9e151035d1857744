"""From a table's dates to its period, its whole periods of history, and those to forecast."""

from datetime import date, timedelta

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import require_columns
from basketlift.errors import DataRefused, ProjectError
from basketlift.features.clock import complete_before, day_of
from basketlift.features.suitability import kind_of
from basketlift.forecasting.calendar import DAY, Calendar, grain_of, period_of, period_start
from basketlift.project.forecast import MOST_AHEAD, Forecast
from basketlift.project.periods import Duration

FEWEST_PERIODS, MOST_PERIODS = 4, 20_000
_DAYS_SEEN = 5000


def calendar_of(
    rows: DataFrame, time: str, settings: Forecast, as_of: date | None, max_lag: Duration
) -> Calendar:
    """Only whole periods are history. A table with one date a period is taken to hold totals."""
    _require_numbers(rows, settings)
    known = rows.dropna(subset=[time, *filter(None, [settings.value])])
    if (ends := complete_before(known, time)) is None:
        raise DataRefused(f"Table {settings.table} has no dated values.", "Check its `time`.")
    newest, complete = ends
    oldest, days = _days(known, time, newest)
    grain = grain_of(days)
    every = settings.every or grain
    if len({period_of(day, every) for day in days}) == len(days) and every != DAY:
        grain = every
    begun = oldest
    if grain != DAY and grain.length <= every.length:
        begun = period_start(period_of(oldest, grain), grain)
        complete = period_start(period_of(newest, grain) + 1, grain)
    if as_of and not max_lag.endless and as_of > max(complete, max_lag.after(newest)):
        raise DataRefused(
            f"as_of is {as_of}, but {settings.table} ends on {newest}.",
            "Load the late extract, or choose an earlier as_of.",
        )
    first, now = period_of(begun - timedelta(1), every) + 1, period_of(as_of or complete, every)
    if not FEWEST_PERIODS <= now - first <= MOST_PERIODS:
        raise DataRefused(
            f"{settings.table} has {max(0, now - first):,} whole periods of {every} from {oldest}; "
            f"a forecast needs {FEWEST_PERIODS} to {MOST_PERIODS:,}.",
            "Change `every`, or leave out stray dates with `where`.",
        )
    if (ahead := settings.periods(every)) > MOST_AHEAD:
        raise ProjectError(
            f"forecast.horizon: {settings.horizon} is more than {MOST_AHEAD} periods of {every}.",
            "Choose a longer `every`.",
        )
    return Calendar(first, now, now + ahead, every, settings.holidays)


def _require_numbers(rows: DataFrame, settings: Forecast) -> None:
    numbers = [*filter(None, [settings.value]), *settings.predictors]
    require_columns(rows, [*numbers, *settings.by], "forecast")
    for column in numbers:
        if kind_of(rows, column) != "number":
            raise ProjectError(
                f"forecast: {column} is no number.", "Give it a type under `columns`."
            )


def _days(rows: DataFrame, time: str, newest: date) -> tuple[date, list[date]]:
    """The first day with a row, and the latest such days in order."""
    days = rows.select(day_of(rows, time).alias("day")).where(F.col("day") <= newest)
    latest = F.slice(F.sort_array(F.collect_set("day"), asc=False), 1, _DAYS_SEEN)
    oldest, found = days.agg(F.min("day"), latest).collect()[0]
    return oldest, found[::-1]
