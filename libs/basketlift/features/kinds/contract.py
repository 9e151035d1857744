"""What every kind of feature group provides."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from enum import Enum, IntEnum
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

from pydantic import BaseModel

from basketlift.models.inputs import Input
from basketlift.project.features import KINDS, GroupSettings

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.queries.examples import Examples
    from basketlift.features.queries.values import Value
    from basketlift.project.model import Project

Tables = Callable[[str], "DataFrame"]
EXAMPLES = ""
"""Stands for a table where a group reads the examples: their own columns, and other features."""


class Step(IntEnum):
    """Groups are built in the order of what they draw on."""

    EVENTS = 0
    COLUMNS = 1
    FEATURES = 2


class Use(Enum):
    SHOWN = "its values are the input's values or levels"
    WORKED_FROM = "the input is worked out from it"
    MATCHED = "it only says which rows belong to an example"


class Read(NamedTuple):
    table: str
    column: str
    use: Use
    input: str | None = None
    """The column of the input that it is read for, unless it is read for all."""


class Join(NamedTuple):
    """The examples' columns `on` name the rows of a table that have the same `key`."""

    on: tuple[str, ...]
    table: str
    key: tuple[str, ...]


class Group(BaseModel):
    """The plan of one group. A kind narrows `settings`, and adds whatever else it must remember."""

    step: ClassVar[Step] = Step.COLUMNS
    without_sql: ClassVar[str | None] = None
    """What users can do instead, if the kind has no SQL."""

    name: str
    settings: GroupSettings
    inputs: list[Input] = []

    def check(self, project: Project, plan: FeaturePlan, tables: Mapping[str, DataFrame]) -> None:
        """For `check --deep`: raises a mistake that the schemas show. Broken tables are absent."""

    @abstractmethod
    def settle(self, planner: Planner) -> None:
        """Fills in the inputs and the rest of the plan, from the training side alone."""

    def update(self, planner: Planner) -> None:
        """Learns again whatever `settle` learned from the data. The columns stay as they are."""

    @abstractmethod
    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        """Every column that building the group reads."""

    def leave_out(self, inputs: Collection[str], reads: Collection[Read], planner: Planner) -> None:
        """Does without these inputs and these reads, which the guard objects to."""
        gone = {*inputs, *(read.input for read in reads)}
        self.inputs = [] if None in gone else [e for e in self.inputs if e.column not in gone]

    def join(self, plan: FeaturePlan) -> Join | None:
        """How it finds an example's rows in a table, if it does."""
        return None

    @abstractmethod
    def build(self, examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
        """The examples with a column for each input."""

    @classmethod
    def build_step(
        cls, groups: Sequence[Self], examples: DataFrame, plan: FeaturePlan, tables: Tables
    ) -> DataFrame:
        """The examples with all groups of this kind's step, whatever their kinds."""
        for group in groups:
            examples = group.build(examples, plan, tables)
        return examples

    def sql(self, column: str, examples: Examples) -> Value:
        """What `build` gives for one number or category, in a query."""
        raise self._no_sql()

    def sql_cells(self, cells: Collection[int], examples: Examples) -> str:
        """The name of a step with these cells of its sparse input, as `Supplied` describes it."""
        raise self._no_sql()

    def _no_sql(self) -> Exception:
        from basketlift.sql.refusal import NoSql

        kind = next((key for key in reversed(KINDS) if key in type(self.settings).model_fields), "")
        return NoSql(f"Feature group {self.name} ({kind})", self.without_sql or "Remove the group.")

    @property
    def dated_events(self) -> str | None:
        """The table whose events before each cutoff it reads."""
        return None

    @property
    def reads_the_past(self) -> bool:
        """Whether it reads only rows from before each cutoff, other than the example's own."""
        return False

    def written(self) -> GroupSettings:
        """Settings that give this group again, with whatever columns it chose listed."""
        return self.settings
