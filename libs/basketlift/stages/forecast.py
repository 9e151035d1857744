"""Forecasts each series, and reports how the forecasts fared in backtests."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.forecasting.results import ForecastResult
from basketlift.forecasting.series import calendar_of, forecasts
from basketlift.project.forecast import Forecast
from basketlift.reports.charts import Charts, add_forecast_chart
from basketlift.reports.pages import figure, percent
from basketlift.stages.context import Context, Outcome
from basketlift.training import runs
from basketlift.workspace.tracking import tracking

_DRAWN = 6
_BACKTESTED = ("error", "naive_error", "coverage")


def run(context: Context) -> Outcome:
    project, settings = context.project, context.project.forecast
    assert settings is not None
    rows, time = context.stored(settings.table), str(project.tables[settings.table].time)
    calendar = calendar_of(rows, time, settings, project.as_of, project.max_lag)
    context.step("backtesting and forecasting")
    with cached(forecasts(rows, time, settings, calendar)) as found:
        context.workspace.write("results/forecast", found.drop("history"))
        result = _result(found, settings)
    with tracking(project) as (client, experiment), runs.run(client, experiment, "forecast") as run:
        metrics = {f"backtest_{name}": getattr(result, name) for name in _BACKTESTED}
        runs.log(client, run, settings.model_dump(mode="json"), metrics)
        numbered = {f"series_{at}": svg for at, svg in enumerate(result.charts.values(), 1)}
        runs.log_charts(client, run, numbered)
    summary = [
        f"{result.series:,} series, {settings.periods} periods from {result.first}",
        f"backtests: mean error {figure(result.error)} against {figure(result.naive_error)} for "
        f"seasonal naive; {settings.coverage:.0%} intervals held {percent(result.coverage)}",
    ]
    return Outcome(result, summary)


def _result(found: DataFrame, settings: Forecast) -> ForecastResult:
    series, weight = found.where("history IS NOT NULL"), F.col("backtested")
    means = [
        F.try_divide(F.sum(weight * F.col(n)), F.sum(F.when(F.isnotnull(n), weight))).alias(n)
        for n in _BACKTESTED
    ]
    totals = series.agg(F.count("*").alias("series"), F.min("period").alias("first"), *means)
    methods = series.groupBy("method").count().orderBy(F.desc("count"), "method").collect()
    return ForecastResult(
        **totals.collect()[0].asDict(),
        wanted_coverage=settings.coverage,
        methods=list(map(tuple, methods)),
        charts=_charts(found, settings),
    )


def _charts(found: DataFrame, settings: Forecast) -> dict[str, str]:
    """Of the largest series."""
    names = [F.coalesce(F.col(column).cast("string"), F.lit("(missing)")) for column in settings.by]
    points = F.sort_array(F.collect_list(F.struct("period", "forecast", "lower", "upper")))
    name = F.concat_ws(", ", *names) if names else F.lit(settings.value or "rows")
    series = found.groupBy(name.alias("name")).agg(
        F.first("history", ignorenulls=True), points, F.sum("forecast").alias("size")
    )
    charts = Charts()
    for title, history, ahead, _ in series.orderBy(F.desc("size"), "name").head(_DRAWN):
        days = [settings.every.after(ahead[0].period, step) for step in range(-len(history), 0)]
        add_forecast_chart(charts, title, days, history, ahead)
    return charts
