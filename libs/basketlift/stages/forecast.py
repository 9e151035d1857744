"""Forecasts each series, and reports how the forecasts fared in backtests."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from basketlift.reports.pages import figure, percent
from basketlift.stages.contract import Context, Outcome, plain
from basketlift.workspace.tracking import tracking

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_DRAWN = 6


def inputs(context: Context) -> object:
    return context.project.forecast, context.project.max_lag


def run(context: Context) -> Outcome:
    from basketlift.engine.caching import cached
    from basketlift.forecasting.series import calendar_of, forecasts

    project, settings = context.project, context.project.forecast
    assert settings is not None
    rows, time = context.stored(settings.table), str(project.tables[settings.table].time)
    calendar = calendar_of(rows, time, settings, project.as_of, project.max_lag)
    context.step("backtesting and forecasting")
    with cached(forecasts(rows, time, settings, calendar)) as found:
        context.workspace.write("results/forecast", found.drop("history"))
        facts = plain(
            _totals(found)
            | {"charts": _charts(context, found), "wanted_coverage": settings.coverage}
        )
    with tracking(project) as (client, experiment):
        from basketlift.training import runs

        with runs.run(client, experiment, "forecast") as run_id:
            metrics = {
                f"backtest_{name}": facts[name] for name in ("error", "naive_error", "coverage")
            }
            runs.log(client, run_id, settings.model_dump(mode="json"), metrics)
            runs.log_charts(
                client,
                run_id,
                {f"series_{at + 1}": svg for at, svg in enumerate(facts["charts"].values())},
            )
    summary = [
        f"{facts['series']:,} series, {settings.periods} periods from {facts['first']}",
        f"backtests: mean error {figure(facts['error'])} against {figure(facts['naive_error'])} "
        "for seasonal naive; "
        f"{settings.coverage:.0%} intervals held {percent(facts['coverage'])}",
    ]
    return Outcome(summary, facts=facts)


def _totals(found: DataFrame) -> dict[str, Any]:
    from pyspark.sql import functions as F

    series = found.where("history IS NOT NULL")
    weight = F.col("backtested")
    means = [
        F.try_divide(F.sum(weight * F.col(name)), F.sum(F.when(F.isnotnull(name), weight))).alias(
            name
        )
        for name in ("error", "naive_error", "coverage")
    ]
    totals = series.agg(
        F.count("*").alias("series"), F.min("period").cast("string").alias("first"), *means
    )
    methods = series.groupBy("method").count().orderBy(F.desc("count"), "method").collect()
    return totals.collect()[0].asDict() | {"methods": [tuple(row) for row in methods]}


def _charts(context: Context, found: DataFrame) -> dict[str, str]:
    """Of the largest series."""
    from pyspark.sql import functions as F

    from basketlift.reports.charts import Charts, add_forecast_chart

    settings = context.project.forecast
    assert settings is not None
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
