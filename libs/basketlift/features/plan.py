"""Everything needed to build the same features again. It is stored with each model."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, SerializeAsAny, model_validator

from basketlift.errors import ProjectError
from basketlift.features.kinds.contract import Group
from basketlift.features.migration import from_format_1
from basketlift.features.questions import Question
from basketlift.models.inputs import Input
from basketlift.project.features import GroupSettings, kind_among
from basketlift.project.target import EventTarget, Target
from basketlift.tasks import TASKS
from basketlift.tasks.contract import Task

if TYPE_CHECKING:
    from basketlift.models.saved import SavedModel

FORMAT = 2
RESERVED = ("label", "split", "cutoff", "score", "as_of")
"""Columns of the results, whose names no input may take."""


def group_for(name: str, settings: GroupSettings) -> Group:
    """A group that is not yet settled."""
    return _of_its_kind({"name": name, "settings": settings.model_dump()})


def _of_its_kind(given: Any) -> Group:
    if isinstance(given, Group):
        return given
    if (kind := kind_among(given["settings"])) is None:
        raise ProjectError(
            f"Feature group {given['name']} is of a kind that this release does not have.",
            "Upgrade basketlift.",
        )
    return kind.model_validate(given)


class FeaturePlan(BaseModel, serialize_by_alias=True):
    format: int = FORMAT
    meanings: int = FORMAT
    """The format in which it was trained, whose features it keeps.

    In 1, distinct counts are scaled like sums, events older than the training's are seen, a
    lookup's row is seen on its own day, and `current_date()` is the day of the run.
    """
    timezone: str
    target: Target
    label: str | None = None
    """A fingerprint of how the label is worked out; format 1 had none."""
    key: tuple[str, ...]
    time: str | None = None
    """That of the target's events."""
    basket: tuple[str, ...] = ()
    item_levels: tuple[str, ...] = ()
    task_name: str = Field("binary", alias="task")
    classes: tuple[str, ...] = ()
    positive: tuple[str, ...] = ()
    arms: tuple[str, ...] = ()
    """Of an experiment, the control first."""
    lowers: bool = False
    """Whether its gain is a fall in the outcome, as for churn."""
    groups: dict[str, Annotated[SerializeAsAny[Group], BeforeValidator(_of_its_kind)]] = {}
    naming: list[str] = []
    """Where the table has no key, the columns by which a person would know a row."""
    left_out: dict[str, str] = {}
    """Columns that are no inputs, with the reason."""
    barred: dict[str, dict[str, str]] = {}
    """Those that the guard left out, by their tables. No model's list may rest on them."""

    @classmethod
    def read(cls, stored: str | Mapping[str, Any]) -> Self:
        """A stored plan of any released format, from JSON text or data."""
        data = json.loads(stored) if isinstance(stored, str) else dict(stored)
        return cls.model_validate({"format": None} | data)

    @classmethod
    def of(cls, saved: "SavedModel") -> Self:
        return cls.read(saved.card.plan)

    @model_validator(mode="before")
    @classmethod
    def _in_todays_format(cls, given: Any) -> Any:
        found = given.get("format", FORMAT) if isinstance(given, dict) else FORMAT
        if found not in (1, FORMAT):
            raise ProjectError(
                f"The feature plan has format {found}, and this release reads up to {FORMAT}.",
                "Upgrade basketlift.",
            )
        return from_format_1(given) if found == 1 else given

    @property
    def task(self) -> Task:
        return TASKS[self.task_name](self.classes, self.positive, self.arms, self.lowers)

    @property
    def inputs(self) -> list[Input]:
        return [each for group in self.groups.values() for each in group.inputs]

    def inputs_before(self, group: str) -> list[Input]:
        earlier = list(self.groups.values())[: list(self.groups).index(group)]
        return [each for other in earlier for each in other.inputs]

    @property
    def dated(self) -> bool:
        return isinstance(self.target, EventTarget) or self.target.cutoff is not None

    @property
    def table(self) -> str:
        return self.target.events if isinstance(self.target, EventTarget) else self.target.table

    @property
    def is_keyless(self) -> bool:
        """Whether rows are known only by their place in a file, which a new export may change."""
        return self.key == ("_file", "_row")

    @property
    def identifying(self) -> list[str]:
        """What tells rows apart, less any column that is an input as well."""
        columns = dict.fromkeys((*self.key, *filter(None, [self.target.entity]), *self.naming))
        inputs = {each.column for each in self.inputs}
        return [name for name in columns if name not in inputs]

    @property
    def question(self) -> Question:
        whom = {"cutoffs", "exclude", "trust", "table", "events", "active", "had", "had_not"}
        whom.add("uplift")  # The task and the arms say it, whichever campaigns are learned from.
        target = self.task_name, self.classes, self.key, self.target.model_dump(exclude=whom)
        return Question.of((*target, *self.arms, *["lowers"] * self.lowers), self.label)

    @property
    def event_tables(self) -> list[str]:
        """Those whose dated events the groups read."""
        return [table for group in self.groups.values() if (table := group.dated_events)]

    def to_json(self) -> str:
        return self.model_dump_json(exclude_none=True)
