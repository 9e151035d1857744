"""What the train stage finds."""

from datetime import date
from typing import Any, ClassVar

from pydantic import SerializeAsAny, ValidationInfo, field_validator

from basketlift.metrics.evidence import Evidence, Slice
from basketlift.metrics.records import Figure, Record
from basketlift.metrics.significance import Doubt
from basketlift.models.card import ResponseValue
from basketlift.models.explanations import Explanation
from basketlift.project.training import Profit
from basketlift.tasks import TASKS
from basketlift.workspace.manifest import StageResult


class Compared(Record):
    """A candidate, and how it did in validation."""

    name: str
    family: str
    settings: dict[str, bool | int | float | str]
    cv: dict[str, Figure]
    by_fold: list[dict[str, Figure]]
    seconds: float
    failure: str | None


class Single(Record):
    title: str
    column: str
    group: str
    merit: Figure
    """AUC or R² of the mean outcome by level or range, on the folds."""
    suspect: bool


class Gain(Record):
    """A difference in the merit metric, with its paired interval."""

    gain: Figure
    low: Figure
    high: Figure


IDLE = "added nothing measurable"


class GroupWorth(Record):
    group: str
    """Or a bundle of groups."""
    columns: int
    reached: Figure
    added: Gain
    left_out: Gain
    credited: bool
    """Whether the same family does clearly worse without it."""
    verdict: str = ""
    is_idle: bool = False
    """Whether it is neither credited, nor relied on by the winner."""


class ReductionCost(Record):
    group: str
    before: int
    after: int
    lift_lost: Figure
    lost: Gain


class Ladder(Record):
    metric: str
    family: str = "boosting"
    groups: list[GroupWorth]
    reductions: list[ReductionCost]
    placebo: Gain


class Importance(Record):
    """What the metric loses when an input, or a whole group, is shuffled."""

    metric: str
    inputs: list[tuple[str, str, Figure]]
    """Title, group and loss."""
    groups: list[tuple[str, Figure]]
    bundles: list[tuple[str, Figure]] = []
    levels: list[tuple[str, str]]
    """The title and group of the levels that the learner uses most."""


class Comparison(Record):
    """How the winner was chosen."""

    task: str
    metric: str
    seed: int
    validation: str
    training_rows: int
    search_rows: int
    refitted: bool = False
    class_sizes: dict[str, int]
    candidates: list[Compared]
    """The winner first."""
    passed_over: str | None = None
    """The candidate with the best figure, if the winner is simpler and within noise of it."""
    singles: list[Single]
    ladder: Ladder | None
    readable: dict[str, Explanation]


class Randomness(Record):
    """How alike the arms of an experiment are."""

    inputs: int
    least_even: str
    p: float
    """The chance that a random draw leaves any input as uneven as that one."""


class FinalModel(Record):
    """The winner as it was fitted again, after the test, on every closed example."""

    examples: int
    threshold: float | None
    recent: int | None
    """How many of the latest examples its calibration and threshold rest on, if they are dated."""
    share: float | None = None
    """Of the examples that it had not seen, those that reach the threshold."""


class TrainResult(Comparison, StageResult):
    stage: ClassVar[str] = "train"

    target: str
    population: str = ""
    """Whom it is predicted for, in words."""
    profit: Profit | None = None
    """With a mean for a `value` that varies."""
    value: ResponseValue | None = None
    doubt: Doubt | None = None
    randomness: Randomness | None = None
    final: FinalModel | None = None
    campaign_date: date | None = None
    """The cutoff of the one campaign whose profit the test gives, if it has just one."""
    test: SerializeAsAny[Evidence]
    slices: dict[str, list[Slice]]
    importance: Importance
    charts: dict[str, str]
    run_id: str
    version: int
    promoted: bool
    promotion: str

    @field_validator("test", mode="before")
    @classmethod
    def _as_its_task_reads_it(cls, given: Any, info: ValidationInfo) -> Evidence:
        return TASKS[info.data["task"]].evidence_type.model_validate(given)
