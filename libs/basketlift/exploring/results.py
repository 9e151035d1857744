"""What the explore and segment stages find."""

from datetime import date
from typing import Any, ClassVar

from basketlift.metrics.records import Figure, Record
from basketlift.models.segmenter import Segmenter
from basketlift.training.results import Single
from basketlift.workspace.manifest import StageResult


class Shape(Record):
    quantiles: list[Figure] = []
    bars: list[int] = []
    levels: list[tuple[str, float]] = []
    """The commonest, with their shares of all rows, filled or not."""


class ColumnProfile(Shape):
    name: str
    type: str
    missing: int
    distinct: int
    least: str | None
    greatest: str | None
    oddities: list[str] = []


class TableProfile(Record):
    rows: int
    sampled: int
    columns: list[ColumnProfile]
    volume: list[tuple[str, int]]


class Problem(Record):
    table: str
    words: str
    columns: dict[str, int]
    """The rows that it touches in each. The name is empty where it is about whole rows."""
    among: int
    advice: str
    settings: dict[str, Any] = {}
    """What deals with it, by dotted keys."""
    is_minor: bool = False


class CrossTable(Record):
    name: str = ""
    title: str
    down: str
    across: list[str]
    rows: list[tuple[str, list[Figure]]]
    row_totals: list[Figure] = []
    column_totals: list[Figure] = []
    total: Figure = None
    adds_up: bool = True
    """Whether the totals are the sums of their cells, as those of an average are not."""
    largest: tuple[int, int] | None = None
    """The row and column of the largest cell, leaving aside those that pool the cut levels."""
    cuts: list[str] = []


class Level(Record):
    """Some values of a field, with the mean outcome of their examples."""

    words: str
    mean: float


class Relation(Record):
    direction: str
    highest: Level
    lowest: Level
    outcome: str = ""
    """The class or the arm that the means are of, where there are several."""


class RankedField(Single):
    metric: str
    relation: Relation | None = None
    """None if chance would explain it, and for copies and fields far down the ranking."""
    copy_of: str | None = None
    """The column of a better field that says nearly the same."""


class ExploreResult(StageResult):
    stage: ClassVar[str] = "explore"

    tables: dict[str, TableProfile]
    problems: list[Problem] = []
    """The gravest first."""
    pivots: list[CrossTable]
    target: str = ""
    ranking: list[RankedField]
    ranked_since: date | None = None
    """For an event target, the first of the cutoffs whose examples were ranked."""
    left_out: dict[str, str] = {}


class Trait(Record):
    words: str
    offset: float
    """From everyone's mean, in standard deviations."""
    is_share: bool
    here: float | None
    overall: float | None
    measure: str = ""
    """What `here` and `overall` are. Format 1 had means."""
    column: str = ""


class Response(Record):
    """The mean outcome of a segment's closed examples, with its 95% interval."""

    examples: int
    mean: float
    low: Figure
    high: Figure
    overall: float
    outcome: str = ""
    """Of many classes, the one in which the segment most exceeds everyone."""


class Segment(Record):
    segment: int
    name: str = ""
    words: str
    traits: list[Trait]
    size: int
    response: Response | None = None
    is_new: bool = False
    """Whether an earlier run had segments, and none like this one."""


class SegmentResult(StageResult):
    stage: ClassVar[str] = "segment"

    as_of: date | None = None
    segments: list[Segment]
    entities: int
    unit: str = "entity"
    """What one of them is called."""
    sample: int
    silhouettes: dict[int, float]
    segmenter: Segmenter | None = None
    """Its centres are in the order of `segments`. The next run goes on from it."""
    retired: list[int] = []
    """The numbers of the run before that no segment carries on."""
    target: str = ""
    is_rate: bool = True
    response_date: date | None = None
    """The cutoff whose examples gave the responses, unless all did."""

    @property
    def silhouette(self) -> float:
        return self.silhouettes.get(len(self.segments), max(self.silhouettes.values()))
