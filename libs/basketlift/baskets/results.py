"""What the mine stage finds."""

from datetime import date
from typing import ClassVar

from pydantic import ConfigDict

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
    variant: bool
    """Whether it shares two items with a stronger rule, and so tells much the same story."""


class Merging(Record):
    confidence: float
    saved: int
    sweep: list[tuple[float, int]]
    """The levels that other confidences would save."""


class MineResult(StageResult):
    stage: ClassVar[str] = "mine"

    item: str
    merge: Merging | None
    baskets: int
    later_from: date | None
    itemsets: int
    rules: int
    sound: int
    """The rules that are significant and not redundant."""
    min_count: int
    segmented: bool
    findings: list[Finding]
