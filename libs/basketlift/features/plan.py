"""Everything needed to build the same features again. It is stored with each model."""

from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, Field

from basketlift.learners.segmenter import Segmenter
from basketlift.models.inputs import Input
from basketlift.project.features import Group
from basketlift.project.target import EventTarget, Target
from basketlift.tasks import TASKS
from basketlift.tasks.contract import Task

if TYPE_CHECKING:
    from basketlift.learners.saved import Saved

FORMAT = 1
RESERVED = ("label", "split", "cutoff", "score", "as_of")
"""Columns of the results, whose names no input may take."""


class GroupPlan(BaseModel):
    settings: Group
    table: str = ""
    time: str | None = None
    key: tuple[str, ...] = ()
    """Of the table that is looked up."""
    on: tuple[str, ...] = ()
    sources: dict[str, str] = {}
    """For each input that is a plain column, the column that it is taken from."""
    history_start: int | None = None
    """The midnight before the table's first event, in microseconds."""
    itemsets: list[list[str]] = []
    segmenter: Segmenter | None = None
    inputs: list[Input] = []


class FeaturePlan(BaseModel, serialize_by_alias=True):
    format: int = FORMAT
    timezone: str
    target: Target
    key: tuple[str, ...]
    time: str | None = None
    """That of the target's events."""
    basket: tuple[str, ...] = ()
    item_levels: tuple[str, ...] = ()
    task_name: str = Field("binary", alias="task")
    classes: tuple[str, ...] = ()
    positive: tuple[str, ...] = ()
    groups: dict[str, GroupPlan] = {}
    naming: list[str] = []
    """Where the table has no key, the columns by which a person would know a row."""
    left_out: dict[str, str] = {}
    """Columns that are no inputs, with the reason."""

    @classmethod
    def of(cls, saved: "Saved") -> Self:
        return cls.model_validate(saved.card["plan"])

    @property
    def task(self) -> Task:
        return TASKS[self.task_name](self.classes, self.positive)

    @property
    def inputs(self) -> list[Input]:
        return [each for group in self.groups.values() for each in group.inputs]

    @property
    def dated(self) -> bool:
        return isinstance(self.target, EventTarget) or self.target.cutoff is not None

    @property
    def table(self) -> str:
        return self.target.events if isinstance(self.target, EventTarget) else self.target.table

    @property
    def identifying(self) -> list[str]:
        """What tells rows apart, less any column that is an input as well."""
        columns = dict.fromkeys((*self.key, *filter(None, [self.target.entity]), *self.naming))
        return [name for name in columns if name not in {each.column for each in self.inputs}]

    @property
    def question(self) -> object:
        """Equal for two plans whose models predict the same thing."""
        whom = {"cutoffs", "exclude", "table", "events", "active", "had", "had_not"}
        return self.task_name, self.classes, self.key, self.target.model_dump(exclude=whom)

    @property
    def event_tables(self) -> list[str]:
        """Those whose dated events the groups read."""
        return [group.table for group in self.groups.values() if group.history_start]

    def to_json(self) -> str:
        return self.model_dump_json(exclude_none=True)
