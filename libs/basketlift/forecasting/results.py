"""What the forecast stage finds."""

from datetime import date
from typing import ClassVar, Literal

from basketlift.metrics.records import Figure, Record
from basketlift.project.periods import Duration
from basketlift.workspace.manifest import StageResult

Standing = Literal["stopped", "worse", "untested", "sound"]
"""`worse` and `sound` are against the naive forecast."""


class Point(Record):
    period: date
    forecast: float
    lower: Figure
    upper: Figure
    naive: float


class SeriesForecast(Record):
    name: str
    standing: Standing
    method: str
    history: list[Figure]
    """The latest periods. None where a gap is not taken for zero."""
    points: list[Point]
    error: Figure
    naive_error: Figure
    coverage: Figure
    backtested: int
    stopped_since: date | None
    expected_last: Figure = None
    """Only where the last period came out quite otherwise."""

    @property
    def has_range(self) -> bool:
        return self.method != "stopped" and self.points[0].upper is not None


class ForecastResult(StageResult):
    stage: ClassVar[str] = "forecast"

    series: int
    first: date
    error: Figure
    """Over all series, like `naive_error` and `coverage`."""
    naive_error: Figure
    coverage: Figure
    wanted_coverage: float
    methods: list[tuple[str, int]]
    """How many series each method was chosen for."""
    charts: dict[str, str]
    """By the name of a series."""
    value: str | None = None
    by: list[str] = []
    every: Duration = Duration.parse("1d")
    standings: dict[Standing, int] = {}
    shown: list[SeriesForecast] = []
    """The largest series, and some that have stopped. Format 1 has none."""
