"""What the mine stage finds."""

from datetime import date
from typing import ClassVar

from pydantic import ConfigDict

from basketlift.baskets.offers.results import OffersResult
from basketlift.baskets.sequences.results import SequencesResult
from basketlift.metrics.records import Figure, Record
from basketlift.workspace.manifest import StageResult


class Finding(Record):
    """A row of `results/rules`, whose other measures are its further fields."""

    model_config = ConfigDict(extra="allow", ser_json_inf_nan="null")

    segment: str | None
    antecedent: list[str]
    consequent: str
    count: int
    confidence: Figure
    lift: float
    adjusted_lift: Figure = None
    """None in what 0.1.0 stored."""
    buyers: int | None = None
    """The different customers among its baskets, where the project names them."""
    variant: bool
    """Whether it tells much the same story as a stronger rule, two of whose items it repeats."""


class Merging(Record):
    confidence: float
    saved: int
    sweep: list[tuple[float, int]]
    """The levels that other confidences would save."""


class MineResult(StageResult):
    """Without a `baskets` section, all that tells of baskets keeps its default."""

    stage: ClassVar[str] = "mine"

    item: str = ""
    merge: Merging | None = None
    baskets: int = 0
    later_from: date | None = None
    itemsets: int = 0
    rules: int = 0
    sound: int = 0
    """The rules that are significant and not redundant."""
    min_count: int = 0
    segmented: bool = False
    findings: list[Finding] = []
    offers: OffersResult | None = None
    sequences: SequencesResult | None = None
