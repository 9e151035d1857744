"""What the features stage finds."""

from datetime import date
from typing import ClassVar

from basketlift.metrics.records import Record
from basketlift.workspace.manifest import StageResult


class SplitCount(Record):
    examples: int = 0
    positives: int | None = None
    first: date | None = None
    last: date | None = None
    """The first and last cutoff."""


class Timeline(Record):
    """Moments in microseconds; all absent for undated examples."""

    fold_starts: list[int] = []
    first_validation: int | None = None
    last_training: int | None = None


class FeaturesResult(StageResult):
    stage: ClassVar[str] = "features"

    plan: str
    """The feature plan, as JSON."""
    final_plan: str | None = None
    """The same brought up to date on every closed example, if that changes anything."""
    as_of: date | None
    task: str
    splits: dict[str, SplitCount]
    test_rule: str
    timeline: Timeline
    groups: dict[str, int]
    """The number of columns in each."""
    left_out: dict[str, str]
