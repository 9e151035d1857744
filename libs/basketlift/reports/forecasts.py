"""A forecast in words, for the page and the terminal."""

import math
from datetime import date, timedelta
from statistics import fmean

from basketlift.forecasting.calendar import period_of
from basketlift.forecasting.results import ForecastResult, SeriesForecast, Standing
from basketlift.reports.pages import number, percent
from basketlift.words import counted, listed

_NOUNS = {(1, 0): "day", (7, 0): "week", (0, 1): "month", (0, 3): "quarter", (0, 12): "year"}
_VERDICTS = {"stopped": "Stopped", "worse": "Worse than naive", "untested": "Too short to test"}
_NAMED = 3
_SHORTFALL = 0.15
"""Ranges that held this much less than they promise are pointed out."""


class ForecastWords:
    def __init__(self, result: ForecastResult) -> None:
        self._result, self._every = result, result.every
        self.noun = _NOUNS.get((self._every.days, self._every.months), f"{self._every} period")
        self.unit = f"{result.value or 'rows'} a {self.noun}"
        self.ahead = len(result.shown[0].points) if result.shown else 0

    def periods(self, count: int) -> str:
        return counted(count, self.noun)

    def period(self, start: date) -> str:
        """Short, for a table."""
        if self.noun == "month":
            return f"{start:%b %Y}"
        return f"{start:%a} " * (self.noun == "day") + f"{start.day} {start:%b %Y}"

    def first_period(self) -> str:
        prefix = "" if self.noun in ("day", "month") else f"{self.noun} from "
        return prefix + self.period(self._result.first)

    def span(self) -> str:
        first = self._result.first
        last = self._every.after(first, self.ahead) - timedelta(1)
        return f"{self.periods(self.ahead)}, from {_day(first)} to {_day(last)}"

    def naive(self) -> str:
        if self.noun == "day":
            return "the latest such weekday"
        if self._every.length > 250 or 12 % (self._every.months or 1):
            return f"the latest {self.noun}"
        return f"the same {self.noun} a year before or, without one, the latest {self.noun}"

    def amount(self, series: SeriesForecast, value: float | None) -> str:
        """All figures of a series have the same decimals, which give its usual value 3 digits."""
        usual = _mean([abs(each) for each in series.history if each])
        return number(value, min(max(2 - math.floor(math.log10(usual or 100)), 0), 12))

    def bounds(self, series: SeriesForecast, at: int) -> str:
        if not series.has_range:
            return "no range"
        point = series.points[at]
        if point.lower == point.upper == 0:
            return "closed"
        return f"{self.amount(series, point.lower)} to {self.amount(series, point.upper)}"

    def total(self, series: SeriesForecast) -> str:
        return self.amount(series, sum(point.forecast for point in series.points))

    def latest_total(self, series: SeriesForecast) -> str | None:
        """Of as many periods as are forecast, if all are known."""
        known = [each for each in series.history[-self.ahead :] if each is not None]
        return self.amount(series, sum(known)) if len(known) == self.ahead else None

    def verdict(self, series: SeriesForecast) -> str:
        is_better = (series.error or 0) < 0.98 * (series.naive_error or 0)
        return _VERDICTS.get(series.standing, "Beats naive" if is_better else "As good as naive")

    def is_too_narrow(self, series: SeriesForecast) -> bool:
        held = series.coverage if series.has_range else None
        return held is not None and held < self._result.wanted_coverage - _SHORTFALL

    def summary(self) -> list[str]:
        result = self._result
        tested = sum(result.standings.get(each, 0) for each in ("sound", "worse"))
        lines = [f"{result.series:,} series of {self.unit}, for {self.span()}"]
        if tested:
            lines.append(
                f"backtests: {result.standings.get('worse', 0):,} of {tested:,} running series did "
                f"worse than naive; {result.wanted_coverage:.0%} ranges held "
                f"{percent(result.coverage)}"
            )
        return lines

    def warnings(self) -> list[str]:
        """What stands in the way of planning on a forecast, each with what to do."""
        kinds = self._stopped, self._surprising, self._worse, self._too_narrow, self._untested
        return [warning for kind in kinds for warning in kind()]

    def advice(self) -> str | None:
        if not self._result.standings.get("sound"):
            return None
        if self._result.standings["sound"] == self._result.series:
            return "Plan on these forecasts, and allow for their ranges"
        return f"Plan on the forecast for {self._names('sound')}, and allow for the range"

    def _stopped(self) -> list[str]:
        stopped = self._with("stopped")
        if not stopped:
            return []
        state = "been exactly 0" if stopped[0].history[-1] == 0 else "had no value"
        forecast = "0" if stopped[0].method == "stopped" else "carried on from before"
        remedy = "Find out whether that is real or rows are missing from the extract"
        if self._result.standings["stopped"] > 1:
            names = self._names("stopped")
            return [f"{names} have stopped, and are forecast as {forecast}. {remedy}"]
        (series,), first = stopped, self._result.first
        assert series.stopped_since
        quiet = period_of(first, self._every) - period_of(series.stopped_since, self._every)
        before = _mean([each for each in series.history[:-quiet] if each is not None][-8:])
        earlier = f", after about {self.amount(series, before)} a {self.noun}" if before else ""
        return [
            f"{_name(series)} has stopped: it has {state} for {self.periods(quiet)}, since "
            f"{_day(series.stopped_since)}{earlier}. Its forecast is {forecast}. {remedy}"
        ]

    def _surprising(self) -> list[str]:
        odd = [each for each in self._result.shown if each.expected_last is not None]
        if not odd:
            return []
        found = [
            f"{_name(each)} had {self.amount(each, each.history[-1])} where about "
            f"{self.amount(each, each.expected_last)} was expected"
            for each in odd
        ]
        return [
            f"in the last {self.noun}, {_listed(found, len(found))}. One such {self.noun} moves a "
            "forecast little, so find out whether it will last, or the extract is wrong"
        ]

    def _worse(self) -> list[str]:
        if not self._result.standings.get("worse"):
            return []
        return [
            f"{self._names('worse')} did worse than naive in backtests. Plan for the whole range, "
            "and not on the single figure"
        ]

    def _too_narrow(self) -> list[str]:
        narrow = [each for each in self._result.shown if self.is_too_narrow(each)]
        if not narrow:
            return []
        names = _listed([_name(each) for each in narrow], len(narrow))
        return [f"the ranges of {names} were too narrow in backtests. Allow for more"]

    def _untested(self) -> list[str]:
        if not self._result.standings.get("untested"):
            return []
        return [
            f"there is too little history to test {self._names('untested')}. Treat it as a guess"
        ]

    def _with(self, standing: Standing) -> list[SeriesForecast]:
        return [each for each in self._result.shown if each.standing == standing]

    def _names(self, standing: Standing) -> str:
        names = [_name(each) for each in self._with(standing)]
        return _listed(names, self._result.standings[standing])


def _name(series: SeriesForecast) -> str:
    """In quotes, as a name may be a bare number or start with a small letter."""
    return f"“{series.name}”"


def _listed(names: list[str], count: int) -> str:
    """One more name is as short as saying that there is one more."""
    names = names[: _NAMED + (count == _NAMED + 1)]
    if count > len(names):
        names = [*names, f"{count - len(names):,} {'more ' * bool(names)}series"]
    return listed(names)


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _mean(values: list[float]) -> float:
    return fmean(values) if values else 0.0
