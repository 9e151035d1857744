"""The main report, with a section for each stage's result."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from basketlift.baskets.results import MineResult
from basketlift.exploring.results import ExploreResult, SegmentResult
from basketlift.features.results import FeaturesResult
from basketlift.forecasting.results import ForecastResult
from basketlift.mart.results import MartResult
from basketlift.reports.pages import render
from basketlift.scoring.results import MonitorResult, ScoreResult
from basketlift.tasks import TASKS
from basketlift.training.results import TrainResult
from basketlift.workspace.manifest import Entry, StageResult

RESULTS: dict[str, type[StageResult]] = {
    kind.stage: kind
    for kind in (
        *(MartResult, ExploreResult, MineResult, FeaturesResult, TrainResult),
        *(ScoreResult, MonitorResult, SegmentResult, ForecastResult),
    )
}


class Section(NamedTuple):
    result: StageResult
    warnings: Sequence[str] = ()
    alarms: Sequence[str] = ()

    @classmethod
    def of(cls, entry: Entry) -> "Section":
        return cls(
            entry.result(RESULTS.get(entry.stage, StageResult)), entry.warnings, entry.alarms
        )


def render_index(project: str, sections: Mapping[str, Section]) -> str:
    return render("index.html", project=project, sections=sections, TASKS=TASKS)
