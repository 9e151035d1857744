"""Counts over all forecast series, and the details of those that a page can show."""

from collections import Counter

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from basketlift.engine.columns import named
from basketlift.forecasting.calendar import Calendar, period_start
from basketlift.forecasting.results import ForecastResult, Point, SeriesForecast
from basketlift.project.forecast import Forecast

MOST_SHOWN, MOST_STOPPED = 30, 10
BACKTESTED = ("error", "naive_error", "coverage")
_SAME = ("method", *BACKTESTED, "backtested", "stopped_since", "history", "expected_last")


def summary_of(found: DataFrame, settings: Forecast, calendar: Calendar) -> ForecastResult:
    """`found` has a row for each series and period ahead. The result has no charts yet."""
    series = _series(found, settings)
    weight = F.col("backtested")
    sums = [F.sum(weight * F.col(name)).alias(name) for name in BACKTESTED]
    weights = [F.sum(F.when(F.isnotnull(n), weight)).alias(f"{n}_weight") for n in BACKTESTED]
    groups = series.groupBy("method", "standing").agg(F.count("*").alias("n"), *sums, *weights)
    counted = groups.orderBy("method", "standing").collect()
    methods, standings = _counts(counted, "method"), _counts(counted, "standing")
    shown = series.orderBy(F.desc("size"), "name").head(MOST_SHOWN)
    if sum(row.standing == "stopped" for row in shown) < standings["stopped"]:
        stopped = series.where("standing = 'stopped'")
        latest = stopped.orderBy(F.desc("stopped_since"), F.desc("size"), "name").head(MOST_STOPPED)
        shown += [row for row in latest if row not in shown]
    error, naive_error, coverage = (_mean(counted, name) for name in BACKTESTED)
    return ForecastResult(
        series=methods.total(),
        first=period_start(calendar.now, calendar.every),
        error=error,
        naive_error=naive_error,
        coverage=coverage,
        wanted_coverage=settings.coverage,
        methods=methods.most_common(),
        charts={},
        value=settings.value,
        by=list(settings.by),
        every=calendar.every,
        standings=standings,
        shown=_details(shown),
    )


def _series(found: DataFrame, settings: Forecast) -> DataFrame:
    """A row for each series."""
    keys = [named(column) for column in settings.by]
    words = [F.coalesce(key.cast("string"), F.lit("(missing)")) for key in keys]
    name = F.concat_ws(", ", *words) if words else F.lit(settings.value or "rows")
    points = F.sort_array(F.collect_list(F.struct(*Point.model_fields)))
    same = [F.first(column, ignorenulls=True).alias(column) for column in _SAME]
    # In a struct, no key can share its name with a column that is added here.
    grouped = found.groupBy(F.struct(F.lit(0), *keys).alias("key"), name.alias("name"))
    sized = grouped.agg(points.alias("points"), *same).withColumn("size", _size())
    is_worse = F.col("error") > F.col("naive_error") + 1e-9 * F.col("size")
    standing = (
        F.when(F.isnotnull("stopped_since"), "stopped")
        .when(F.isnull("error") | F.isnull(F.col("points")[0]["upper"]), "untested")
        .when(is_worse, "worse")
        .otherwise("sound")
    )
    return sized.withColumn("standing", standing).drop("key")


def _size() -> Column:
    return F.aggregate(F.array_compact("history"), F.lit(0.0), lambda total, v: total + F.abs(v))


def _counts(groups: list[Row], column: str) -> Counter:
    return sum((Counter({group[column]: group.n}) for group in groups), Counter())


def _mean(groups: list[Row], name: str) -> float | None:
    weight = sum(group[f"{name}_weight"] or 0 for group in groups)
    return sum(group[name] or 0 for group in groups) / weight if weight else None


def _details(rows: list[Row]) -> list[SeriesForecast]:
    """Keys such as ("a, b", "c") and ("a", "b, c") read alike, so the later one gets a number."""
    seen: Counter[str] = Counter()
    details = []
    for row in rows:
        fields = row.asDict(recursive=True)
        seen[row.name] += 1
        fields["name"] += f" ({seen[row.name]})" if seen[row.name] > 1 else ""
        details.append(SeriesForecast(**{key: fields[key] for key in SeriesForecast.model_fields}))
    return details
