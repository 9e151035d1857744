"""What the explore and segment stages find."""

from datetime import date
from typing import ClassVar

from basketlift.metrics.records import Figure, Record
from basketlift.models.segmenter import SegmentDescription
from basketlift.training.results import Single
from basketlift.workspace.manifest import StageResult


class Shape(Record):
    quantiles: list[Figure] = []
    bars: list[int] = []
    levels: list[tuple[str, float]] = []
    """The commonest, with their shares."""


class ColumnProfile(Shape):
    name: str
    type: str
    missing: int
    distinct: int
    least: str | None
    greatest: str | None
    oddities: list[str]


class TableProfile(Record):
    rows: int
    sampled: int
    columns: list[ColumnProfile]
    volume: list[tuple[str, int]]


class CrossTable(Record):
    title: str
    down: str
    across: list[str]
    rows: list[tuple[str, list[Figure]]]


class RankedField(Single):
    metric: str


class ExploreResult(StageResult):
    stage: ClassVar[str] = "explore"

    tables: dict[str, TableProfile]
    pivots: list[CrossTable]
    ranking: list[RankedField]
    left_out: dict[str, str] = {}


class Segment(SegmentDescription, frozen=True):
    size: int


class SegmentResult(StageResult):
    stage: ClassVar[str] = "segment"

    as_of: date | None = None
    segments: list[Segment]
    entities: int
    sample: int
    silhouettes: dict[int, float]
