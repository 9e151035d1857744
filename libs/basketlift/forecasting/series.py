"""From a table's rows to series by period, and from each series to its forecast."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StructType

from basketlift.engine.columns import named, require_columns
from basketlift.engine.frames import arrow_schema
from basketlift.engine.settings import cores
from basketlift.errors import DataRefused, ProjectError
from basketlift.features.clock import complete_before
from basketlift.features.suitability import kind_of
from basketlift.forecasting.backtests import outlook
from basketlift.forecasting.calendar import MONDAY, Calendar, period_of, period_start
from basketlift.project.forecast import Forecast
from basketlift.project.periods import Duration

FEWEST_PERIODS, MOST_PERIODS = 4, 20_000
_RESULT = (
    "period date, forecast double, lower double, upper double, method string, error double, "
    "naive_error double, coverage double, backtested int, history array<double>"
)


def _period(time: str, every: Duration) -> Column:
    if every.months:
        return F.floor(
            (12 * (F.year(named(time)) - 1970) + F.month(named(time)) - 1) / every.months
        )
    return F.floor(F.datediff(named(time), F.lit(MONDAY)) / every.days)


def calendar_of(
    rows: DataFrame, time: str, settings: Forecast, as_of: date | None, max_lag: Duration
) -> Calendar:
    """Only whole periods are history. A table with one date a period is taken to hold totals."""
    numbers, every = [*filter(None, [settings.value]), *settings.predictors], settings.every
    require_columns(rows, [*numbers, *settings.by], "forecast")
    for column in numbers:
        if kind_of(rows, column) != "number":
            raise ProjectError(
                f"forecast: {column} is no number.", "Give it a type under `columns`."
            )
    known = rows.dropna(subset=[time, *filter(None, [settings.value])])
    if (ends := complete_before(known, time)) is None:
        raise DataRefused(f"Table {settings.table} has no dated values.", "Check its `time`.")
    day = named(time).cast("date")
    oldest, days, periods = known.agg(
        F.min(day), F.count_distinct(day), F.count_distinct(_period(time, every))
    ).collect()[0]
    is_totals = days == periods and every.days != 1
    complete = period_start(period_of(ends[0], every) + 1, every) if is_totals else ends[1]
    if as_of and not max_lag.endless and as_of > max(complete, max_lag.after(ends[0])):
        raise DataRefused(
            f"as_of is {as_of}, but {settings.table} ends on {ends[0]}.",
            "Load the late extract, or choose an earlier as_of.",
        )
    first = period_of(oldest, every) if is_totals else period_of(oldest - timedelta(1), every) + 1
    now = period_of(as_of or complete, every)
    if not FEWEST_PERIODS <= now - first <= MOST_PERIODS:
        raise DataRefused(
            f"{settings.table} has {max(0, now - first):,} whole periods from {oldest}; a "
            f"forecast needs {FEWEST_PERIODS} to {MOST_PERIODS:,}.",
            "Change `every`, or leave out stray dates with `where`.",
        )
    return Calendar(first, now, now + settings.periods, every, settings.holidays)


def forecasts(rows: DataFrame, time: str, settings: Forecast, calendar: Calendar) -> DataFrame:
    """A row for each series and period ahead. Each series is forecast inside one task."""
    value = F.sum(named(settings.value)) if settings.value else F.count("*")
    means = [
        F.avg(named(c).cast("double")).alias(f"_predictor{at}")
        for at, c in enumerate(settings.predictors)
    ]
    period = _period(time, settings.every)
    rows = rows.where(period.between(calendar.first, calendar.stop - 1))
    totals = rows.groupBy(*settings.by, period.alias("_period")).agg(
        value.cast("double").alias("_value"), *means
    )
    if means:
        ahead = totals.where(F.col("_period") >= calendar.now).dropna(
            subset=[f"_predictor{at}" for at in range(len(means))]
        )
        if (found := ahead.select("_period").distinct().count()) < settings.periods:
            raise DataRefused(
                f"The predictors are known for {found} of the {settings.periods} periods ahead.",
                f"Add future rows, with {settings.value or 'the value'} left empty, or shorten "
                "the horizon.",
            )

    def one(series: pa.Table) -> pa.Table:
        found = _forecast(series.to_pandas().set_index("_period"), settings, calendar)
        keys = {
            column: pa.repeat(series[column][0], len(found["period"])) for column in settings.by
        }
        return pa.table(
            keys | found, pa.schema([series.schema.field(c) for c in settings.by] + list(result))
        )

    added = DataType.fromDDL(_RESULT)
    assert isinstance(added, StructType)
    result, keyed = arrow_schema(added), totals.withColumn("_all", F.lit(0))
    spread = keyed.repartition(4 * cores(rows.sparkSession), "_all", *settings.by)
    return spread.groupBy("_all", *settings.by).applyInArrow(
        one, StructType([totals.schema[c] for c in settings.by] + added.fields)
    )


def _forecast(totals: pd.DataFrame, settings: Forecast, calendar: Calendar) -> dict[str, pa.Array]:
    """A series begins with its first row or, if all are in the future, with one empty period."""
    first = min(totals.index.min(), calendar.now - 1)
    totals = totals.reindex(range(first, calendar.stop))
    values = totals["_value"].iloc[: calendar.now - first]
    past = (
        (values.interpolate(limit_direction="both") if settings.gaps == "interpolate" else values)
        .fillna(0)
        .to_numpy()
    )
    predictors = (
        totals.filter(like="_predictor").interpolate(limit_direction="both").fillna(0).to_numpy()
    )
    found = outlook(past, predictors, calendar, settings.coverage)
    ahead, floor = len(found.forecast), 0 if past.min() >= 0 else -np.inf
    same = {
        "method": found.method,
        "error": found.error,
        "naive_error": found.naive_error,
        "coverage": found.coverage,
        "backtested": found.judged,
    }
    numbers = {
        "forecast": found.forecast,
        "lower": np.maximum(found.forecast - found.margin, floor),
        "upper": found.forecast + found.margin,
    }
    return {
        "period": pa.array(
            [period_start(number, calendar.every) for number in range(calendar.now, calendar.stop)]
        ),
        **{name: pa.array(values, from_pandas=True) for name, values in numbers.items()},
        **{
            name: pa.array([None if pd.isna(value) else value] * ahead)
            for name, value in same.items()
        },
        "history": pa.array(
            [past[-max(4 * ahead, 3 * calendar.season) :].tolist(), *[None] * (ahead - 1)]
        ),
    }
