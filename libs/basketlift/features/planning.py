"""Settles what each feature group holds, from the training side of the data alone."""

from collections.abc import Mapping
from functools import cache, cached_property

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import require_columns
from basketlift.errors import DataRefused, ProjectError
from basketlift.features.auto.planning import AutoPlan
from basketlift.features.building import with_features
from basketlift.features.clock import micros
from basketlift.features.event_rows import history_start
from basketlift.features.guard.guard import Guard
from basketlift.features.guard.sources import EXCLUDED
from basketlift.features.kinds.columns import Columns
from basketlift.features.kinds.contract import Step, Tables
from basketlift.features.plan import RESERVED, FeaturePlan, group_for
from basketlift.features.results import Timeline
from basketlift.features.suitability import NAMING, kind_of, suitable, unsuitable
from basketlift.mart.width import require_width
from basketlift.models.inputs import Input
from basketlift.project.model import Project
from basketlift.project.origins import Source
from basketlift.project.references import plans_features
from basketlift.project.target import ColumnTarget


class Planner:
    """Fills in a plan's groups, and is what their kinds draw on as they settle."""

    def __init__(
        self,
        project: Project,
        plan: FeaturePlan,
        tables: Tables,
        examples: DataFrame,
        timeline: Timeline,
        stored: Tables | None = None,
    ) -> None:
        """`stored` gives the tables with their rows from `as_of` on."""
        self.project, self.plan, self.timeline = project, plan, timeline
        self.tables = cache(tables)
        self.stored = cache(stored) if stored and project.as_of else self.tables
        self.examples = examples
        self.training = examples.where("_split = 'train'")
        self._taken = {*RESERVED, *examples.columns}
        self._history_starts: dict[tuple[str, str], int | None] = {}
        self._planned: set[str] = set()
        self.repeated: set[Source] = set()
        """Attributes that `auto` found among events, which the guard judges as undated."""
        self.notes: list[str] = []
        """What `auto` passed over, and why."""
        self.guard = Guard(self)

    def add_groups(self) -> None:
        if plans_features(self.project):
            self._plan_groups()
        plan, wanted = self.plan, self.project.features or {"columns": Columns(columns=())}
        if plan.is_keyless:
            reasons = self._unsuitable_own.items()
            plan.naming = [c for c, why in reasons if why in NAMING and c not in RESERVED]
        plan.groups = {name: group_for(name, settings) for name, settings in wanted.items()}
        for name, group in plan.groups.items():
            if not self._is_last(name):
                group.settle(self)
        self.screen_groups()
        require_width("The table that `features` makes", len(plan.inputs))

    def _plan_groups(self) -> None:
        """From here on, all is as if the project file had the planned groups."""
        auto, written = AutoPlan(self), self.project.features
        groups, self.notes = auto.groups(), auto.notes
        if not groups:
            raise DataRefused(
                f"`features: auto` finds nothing to learn from. {'; '.join(self.notes)}",
                "Write `features`.",
            )
        self._planned = {name for name in groups if groups[name] is not written.get(name)}
        self.project = self.project.model_copy(update={"features": groups})
        self.repeated = auto.tables.repeated
        self.guard = Guard(self)

    def screen_groups(self) -> None:
        """Has the guard take out what it objects to, and settles the last step on what is left."""
        groups = self.plan.groups
        last = [name for name in groups if self._is_last(name)]
        groups |= {name: group_for(name, groups[name].settings) for name in last}
        self.guard.screen([group for group in groups.values() if group.inputs])
        taken = set(self._taken)
        for name in last:
            groups[name].settle(self)
            self.guard.screen([groups[name]])
        self._taken = taken
        for name in [name for name in groups if name in self._planned and not groups[name].inputs]:
            del groups[name]

    @property
    def early_examples(self) -> DataFrame:
        """The training examples from before any that are validated."""
        starts = self.timeline.fold_starts
        return (
            self.training.where(micros(F.col("_cutoff")) < starts[0]) if starts else self.training
        )

    def training_events(self, events: DataFrame) -> DataFrame:
        """Those that a training example may see."""
        return self._events_before(events, self.timeline.last_training)

    def early_events(self, events: DataFrame) -> DataFrame:
        """Those from before any example that is validated."""
        return self._events_before(events, self.timeline.first_validation)

    def _events_before(self, events: DataFrame, moment: int | None) -> DataFrame:
        if self.plan.dated:
            return events.where(F.col("_time") < F.lit(moment))
        return events.join(self.training, "_entity", "semi")

    def history_start(self, table: str, time: str) -> int | None:
        if (table, time) not in self._history_starts:
            self._history_starts[table, time] = history_start(self.tables(table), time)
        return self._history_starts[table, time]

    def with_features_before(self, group: str, examples: DataFrame) -> DataFrame:
        """The examples with the inputs that are built before those of a group of the last step."""
        names = list(self.plan.groups)
        later = {name for name in names[names.index(group) :] if self._is_last(name)}
        groups = {name: self.plan.groups[name] for name in names if name not in later}
        return with_features(examples, self.plan.model_copy(update={"groups": groups}), self.tables)

    def _is_last(self, group: str) -> bool:
        return self.plan.groups[group].step == Step.FEATURES

    def used_names(self) -> set[str]:
        return {*RESERVED, *(each.column for each in self.plan.inputs)}

    def free_name(self, column: str, prefix: str) -> str:
        """Takes a name that no other column has."""
        while column in self._taken:
            column = f"{prefix}_{column}"
        self._taken.add(column)
        return column

    def plain_inputs(self, group: str, rows: DataFrame, sources: Mapping[str, str]) -> list[Input]:
        """An input for each name, which holds a column of the rows as it is."""
        titles = {field.name: field.metadata.get("title") for field in rows.schema}
        return [
            Input(
                column=column,
                group=group,
                title=(column == source and titles[source]) or column,
                kind=kind_of(rows, source),
            )
            for column, source in sources.items()
        ]

    def listed(self, group: str, rows: DataFrame, columns: tuple[str, ...]) -> list[str]:
        """The columns that a group names, checked."""
        require_columns(rows, columns, f"features.{group}.columns")
        for column in columns:
            wrong_type = kind_of(rows, column) is None and "neither number nor text"
            if reason := self._the_target.get(column) or wrong_type:
                raise ProjectError(
                    f"features.{group}.columns: {column} is {reason}.",
                    "Remove it, or derive an input from it with `sql`.",
                )
        return list(dict.fromkeys(columns))

    def own_columns(self) -> list[str]:
        """Those of the target's table that suit as inputs."""
        unknown = set(self.plan.target.exclude) - set(self.training.columns)
        for table in self.project.tables if unknown else ():
            unknown -= set(self.tables(table).columns)
        require_columns(self.training, sorted(unknown), "target.exclude")
        self.plan.left_out |= self._unsuitable_own
        return suitable(self.training, self._unsuitable_own)

    def suitable_columns(self, table: str) -> list[str]:
        """Those of another table that suit as inputs."""
        reasons = self._unsuitable(self.tables(table), self.project.tables[table].key)
        self.plan.left_out |= reasons
        return suitable(self.tables(table), reasons)

    @property
    def _the_target(self) -> dict[str, str]:
        target = self.plan.target
        if not isinstance(target, ColumnTarget):
            return {}
        arm = {target.uplift.column: "the arm"} if target.uplift else {}
        return {target.column: "the target"} | arm

    @cached_property
    def _unsuitable_own(self) -> dict[str, str]:
        return self._unsuitable(self.training, (*self.plan.key, self.plan.target.entity or ""))

    def _unsuitable(self, rows: DataFrame, keys: tuple[str, ...]) -> dict[str, str]:
        target = self.plan.target
        known = dict.fromkeys(keys, "a key") | dict.fromkeys(target.exclude, EXCLUDED)
        return {
            column: reason
            for column, reason in unsuitable(rows, known | self._the_target).items()
            if column not in target.trust or reason not in NAMING
        }
