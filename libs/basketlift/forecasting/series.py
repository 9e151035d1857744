"""From a table's rows to series by period, and from each series to its forecast."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StructType

from basketlift.engine.columns import named
from basketlift.engine.frames import arrow_schema
from basketlift.engine.settings import cores
from basketlift.errors import DataRefused, ProjectError
from basketlift.forecasting.backtests import outlook
from basketlift.forecasting.calendar import MONDAY, Calendar, period_start
from basketlift.project.forecast import MOST_AHEAD, Forecast
from basketlift.project.periods import Duration

_RESULT = (
    "period date, forecast double, lower double, upper double, method string, error double, "
    "naive_error double, coverage double, backtested int, naive double, stopped_since date, "
    "history array<double>, expected_last double"
)


def _period(time: str, every: Duration) -> Column:
    if every.months:
        return F.floor(
            (12 * (F.year(named(time)) - 1970) + F.month(named(time)) - 1) / every.months
        )
    return F.floor(F.datediff(named(time), F.lit(MONDAY)) / every.days)


def forecasts(rows: DataFrame, time: str, settings: Forecast, calendar: Calendar) -> DataFrame:
    """A row for each series and period ahead. Each series is forecast inside one task."""
    value = F.sum(named(settings.value)) if settings.value else F.count("*")
    means = [
        F.avg(named(c).cast("double")).alias(f"_predictor{at}")
        for at, c in enumerate(settings.predictors)
    ]
    period = _period(time, calendar.every)
    rows = rows.where(period.between(calendar.first, calendar.stop - 1))
    totals = rows.groupBy(*settings.by, period.alias("_period")).agg(
        value.cast("double").alias("_value"), *means
    )
    if means:
        ahead = totals.where(F.col("_period") >= calendar.now).dropna(
            subset=[f"_predictor{at}" for at in range(len(means))]
        )
        if (found := ahead.select("_period").distinct().count()) < calendar.ahead:
            raise DataRefused(
                f"The predictors are known for {found} of the {calendar.ahead} periods ahead.",
                f"Add future rows, with {settings.value or 'the value'} left empty, or shorten "
                "the horizon.",
            )

    def one(series: pa.Table) -> pa.Table:
        found = _forecast(series.to_pandas().set_index("_period"), settings, calendar)
        keys = {column: pa.repeat(series[column][0], calendar.ahead) for column in settings.by}
        schema = pa.schema([*map(series.schema.field, settings.by), *result])
        return pa.table({name: (keys | found)[name] for name in schema.names}, schema)

    added = DataType.fromDDL(_RESULT)
    assert isinstance(added, StructType)
    if taken := [column for column in settings.by if column in added.names]:
        raise ProjectError(
            f"forecast.by: results/forecast has a column `{taken[0]}` of its own.",
            "Give the table's column another name.",
        )
    result, keyed = arrow_schema(added), totals.withColumn("_all", F.lit(0))
    spread = keyed.repartition(4 * cores(rows.sparkSession), "_all", *settings.by)
    return spread.groupBy("_all", *settings.by).applyInArrow(
        one, StructType([totals.schema[c] for c in settings.by] + added.fields)
    )


def _forecast(totals: pd.DataFrame, settings: Forecast, calendar: Calendar) -> dict[str, pa.Array]:
    """A series begins with its first row or, if all are in the future, with one empty period."""
    first, ahead = min(totals.index.min(), calendar.now - 1), calendar.ahead
    totals = totals.reindex(range(first, calendar.stop))
    values = totals["_value"].iloc[: calendar.now - first].to_numpy(float)
    past = np.where(np.isfinite(values), values, 0 if settings.gaps == "zero" else np.nan)
    known = totals.filter(like="_predictor").astype(float).replace([np.inf, -np.inf], np.nan)
    predictors = known.interpolate(limit_direction="both").fillna(0).to_numpy()
    found = outlook(past, predictors, calendar, settings.coverage)
    method, forecast, lower, upper = found.prediction
    stopped = period_start(calendar.now - found.silence, calendar.every) if found.silence else None
    same = {
        "method": method,
        "error": found.error,
        "naive_error": found.naive_error,
        "coverage": found.coverage,
        "backtested": found.backtested,
        "stopped_since": stopped,
        "expected_last": found.expected_last,
    }
    # Enough to compare with, and little enough that the forecast stands out in a chart.
    shown = max(3 * ahead, 2 * min(calendar.season, 12), 12) + min(found.silence, MOST_AHEAD)
    columns = {
        "period": [
            period_start(each, calendar.every) for each in range(calendar.now, calendar.stop)
        ],
        **{"forecast": forecast, "lower": lower, "upper": upper, "naive": found.naive},
        **{name: [None if pd.isna(value) else value] * ahead for name, value in same.items()},
        "history": [past[-shown:].tolist(), *[None] * (ahead - 1)],
    }
    return {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
