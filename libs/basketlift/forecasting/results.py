"""What the forecast stage finds."""

from datetime import date
from typing import ClassVar

from basketlift.metrics.records import Figure
from basketlift.workspace.manifest import StageResult


class ForecastResult(StageResult):
    stage: ClassVar[str] = "forecast"

    series: int
    first: date
    error: Figure
    naive_error: Figure
    coverage: Figure
    wanted_coverage: float
    methods: list[tuple[str, int]]
    """How many series each method was chosen for."""
    charts: dict[str, str]
