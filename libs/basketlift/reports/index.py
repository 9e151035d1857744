"""The main report, with a section for each stage's result."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from basketlift.baskets.results import MineResult
from basketlift.campaigns.results import CampaignResult
from basketlift.errors import RETRAIN, NoList
from basketlift.exploring.results import ExploreResult, SegmentResult
from basketlift.features.results import FeaturesResult
from basketlift.forecasting.results import ForecastResult
from basketlift.mart.results import MartResult
from basketlift.reports.campaigns import WORDS
from basketlift.reports.forecasts import ForecastWords
from basketlift.reports.pages import render
from basketlift.reports.segments import SegmentWords
from basketlift.reports.training import missed_level
from basketlift.reports.uplift import UpliftWords
from basketlift.scoring.results import MonitorResult, ScoreResult
from basketlift.tasks import TASKS
from basketlift.training.results import TrainResult
from basketlift.workspace.manifest import Entry, Manifest, StageResult
from basketlift.workspace.names import EXAMPLES

RESULTS: dict[str, type[StageResult]] = {
    kind.stage: kind
    for kind in (
        *(MartResult, ExploreResult, MineResult, FeaturesResult, TrainResult),
        *(ScoreResult, MonitorResult, SegmentResult, ForecastResult, CampaignResult),
    )
}


class Section(NamedTuple):
    result: StageResult
    warnings: Sequence[str] = ()
    alarms: Sequence[str] = ()
    is_heeded: bool = False
    """Whether the model that it tells of has been replaced since."""

    @classmethod
    def of(cls, entry: Entry) -> "Section":
        return cls(
            entry.result(RESULTS.get(entry.stage, StageResult)), entry.warnings, entry.alarms
        )


def render_index(
    project: str,
    sections: Mapping[str, Section],
    newer: Section | None = None,
    refusal: NoList | None = None,
) -> str:
    """`newer` is the latest training, where the section on training is an earlier model's."""
    calling = [sections.get(stage) for stage in ("score", "monitor", "train", "features")]
    heeded = [section for section in (newer, *calling) if section]
    actions = [str(refusal).rstrip(".")] if refusal else []
    actions += [warning for section in heeded for warning in section.warnings]
    alarms = [alarm for section in heeded for alarm in section.alarms]
    actions += [f"alarm: {'; '.join(alarms)}. {RETRAIN.rstrip('.')}"] if alarms else []
    return render(
        "index.html",
        project=project,
        sections=sections,
        newer=newer,
        actions=actions,
        TASKS=TASKS,
        say=WORDS,
        missed_level=missed_level,
        ForecastWords=ForecastWords,
        UpliftWords=UpliftWords,
        SegmentWords=SegmentWords,
    )


def render_latest(
    project: str, entries: Mapping[str, Entry], manifest: Manifest, refusal: NoList | None
) -> str:
    """The report tells of the model that made the list, which need not be the newest."""
    sections = {stage: Section.of(entry) for stage, entry in entries.items()}
    if refusal:  # An earlier list must not pass for today's.
        current = {stage: sections[stage] for stage in sections.keys() - {"score", "monitor"}}
        return render_index(project, current, refusal=refusal)
    if {"train", "monitor"} <= set(entries) and _has_replaced(entries["train"], entries["monitor"]):
        sections["monitor"] = sections["monitor"]._replace(alarms=(), is_heeded=True)
    if not {"train", "score"} <= set(entries) or (older := _behind_list(entries, manifest)) is None:
        return render_index(project, sections)
    return render_index(project, sections | older, newer=sections["train"])


def _has_replaced(trained: Entry, earlier: Entry) -> bool:
    return trained.finished > earlier.finished and trained.result(TrainResult).promoted


def _behind_list(entries: Mapping[str, Entry], manifest: Manifest) -> dict[str, Section] | None:
    """The sections of the model that scored, unless the newest is or has replaced that model."""
    scoring, newest = entries["score"].result(ScoreResult), entries["train"].result(TrainResult)
    if scoring.version in (None, newest.version) or _has_replaced(
        entries["train"], entries["score"]
    ):
        return None
    for trained in reversed(manifest.history("train")):
        if trained.result(TrainResult).version == scoring.version:
            built = manifest.writer_of("features", EXAMPLES, trained.read[EXAMPLES])
            return {each.stage: Section.of(each) for each in (trained, built) if each}
    return None
