"""Forecasts each series, and reports how the forecasts fared in backtests."""

from basketlift.engine.caching import cached
from basketlift.forecasting.series import forecasts
from basketlift.forecasting.summary import BACKTESTED, summary_of
from basketlift.forecasting.timeline import calendar_of
from basketlift.reports.charts import forecast_charts
from basketlift.reports.forecasts import ForecastWords
from basketlift.stages.context import Context, Outcome
from basketlift.training import runs
from basketlift.workspace.tracking import tracking


def run(context: Context) -> Outcome:
    project, settings = context.project, context.project.forecast
    assert settings is not None
    rows, time = context.stored(settings.table), str(project.tables[settings.table].time)
    calendar = calendar_of(rows, time, settings, project.as_of, project.max_lag)
    context.step("backtesting and forecasting")
    with cached(forecasts(rows, time, settings, calendar)) as found:
        context.workspace.write("results/forecast", found.drop("history", "expected_last"))
        result = summary_of(found, settings, calendar)
    words = ForecastWords(result)
    charts = forecast_charts(result.shown, calendar.every, words.unit)
    with tracking(project) as (client, experiment), runs.run(client, experiment, "forecast") as run:
        metrics = {f"backtest_{name}": getattr(result, name) for name in BACKTESTED}
        params = settings.model_dump(mode="json") | {"every": calendar.every}
        runs.log(client, run, params, metrics)
        numbered = {f"series_{at}": svg for at, svg in enumerate(charts.values(), 1)}
        runs.log_charts(client, run, numbered)
    return Outcome(result.model_copy(update={"charts": charts}), words.summary(), words.warnings())
