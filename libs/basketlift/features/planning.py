"""Settles what each feature group holds, from the training side of the data alone."""

from dataclasses import dataclass, field
from functools import cached_property

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.baskets.findings import strongest
from basketlift.baskets.lines import item_lines, require_items
from basketlift.baskets.mining import mine
from basketlift.engine.columns import named, require_columns
from basketlift.errors import ProjectError
from basketlift.features import rollups, transposition
from basketlift.features.building import with_features
from basketlift.features.clock import micros
from basketlift.features.events import wanted_events, with_levels
from basketlift.features.examples import Tables
from basketlift.features.plan import RESERVED, FeaturePlan, GroupPlan
from basketlift.features.results import Timeline
from basketlift.features.screening import NAMING, kind_of, label_sources, suitable, unsuitable
from basketlift.features.segments import sample_of
from basketlift.learners.segmenter import fit_segmenter
from basketlift.models.inputs import OTHER, Input
from basketlift.project.features import (
    Columns,
    FromEvents,
    Lookup,
    Reduction,
    Rollup,
    Rules,
    Segmented,
    Transpose,
)
from basketlift.project.model import Project
from basketlift.project.references import event_table, lookup_key
from basketlift.project.target import ColumnTarget

# A rule and its reverse have the same items, and so the same flag.
_RULES_PER_ITEMSET = 6


@dataclass
class Planner:
    project: Project
    plan: FeaturePlan
    tables: Tables
    examples: DataFrame
    timeline: Timeline
    taken: set[str] = field(default_factory=set)

    def add_groups(self) -> None:
        if self.plan.key == ("_file", "_row"):
            reasons = self._unsuitable.items()
            self.plan.naming = [c for c, why in reasons if why in NAMING and c not in RESERVED]
        self.taken = {*RESERVED, *self.examples.columns}
        for name, settings in (self.project.features or {"columns": Columns(columns=())}).items():
            group = self.plan.groups[name] = GroupPlan(settings=settings)
            if isinstance(settings, Columns):
                self._columns(name, group, settings)
            elif isinstance(settings, Lookup):
                self._lookup(name, group, settings)
            elif isinstance(settings, FromEvents):
                self._from_events(name, group, settings)
            elif isinstance(settings, Segmented):
                self._segments(name, group, settings)

    def forbidden(self) -> dict[str, str]:
        """Columns that may be no inputs even if a group names them."""
        target = self.plan.target
        reasons = dict.fromkeys(target.exclude, "excluded in the project file")
        return reasons | ({target.column: "the target"} if isinstance(target, ColumnTarget) else {})

    @cached_property
    def _training(self) -> DataFrame:
        return self.examples.where("_split = 'train'")

    @cached_property
    def _unsuitable(self) -> dict[str, str]:
        """Columns of the target's table that are no inputs by default, with the reason."""
        target = self.plan.target
        assert isinstance(target, ColumnTarget)
        sql = self.project.tables[target.table].sql
        sources = label_sources(self.examples.sparkSession, sql, target.column) if sql else set()
        barred = dict.fromkeys(sources, "used to work out the target")
        barred |= dict.fromkeys((*self.plan.key, target.entity or ""), "a key") | self.forbidden()
        return unsuitable(self._training, barred)

    def _all_but(self, rows: DataFrame, reasons: dict[str, str]) -> list[str]:
        self.plan.left_out |= reasons
        return suitable(rows, reasons)

    def _listed(self, name: str, rows: DataFrame, listed: tuple[str, ...]) -> list[str]:
        require_columns(rows, listed, f"features.{name}.columns")
        for column in listed:
            if reason := self.forbidden().get(column) or (
                kind_of(rows, column) is None and "neither number nor text"
            ):
                raise ProjectError(
                    f"features.{name}.columns: {column} is {reason}.",
                    "Remove it, or derive an input from it with `sql`.",
                )
        return list(dict.fromkeys(listed))

    def _columns(self, name: str, group: GroupPlan, settings: Columns) -> None:
        rows, used = self._training, {*RESERVED, *(each.column for each in self.plan.inputs)}
        if settings.columns:
            columns = self._listed(name, rows, settings.columns)
        else:
            require_columns(rows, self.plan.target.exclude, "target.exclude")
            columns = self._all_but(rows, self._unsuitable)
        for source in columns:
            column = self._free(source, self.plan.table) if source in used else source
            self._add_plain(name, group, rows, source, column)

    def _lookup(self, name: str, group: GroupPlan, settings: Lookup) -> None:
        table, rows = self.project.tables[settings.lookup], self.tables(settings.lookup)
        group.table, group.time, group.key = settings.lookup, table.time, lookup_key(table)
        by_entity = (
            len(group.key) == 1
            and self.plan.target.entity
            and group.key[0] not in self.examples.columns
        )
        group.on = settings.by or ((str(self.plan.target.entity),) if by_entity else group.key)
        require_columns(self.examples, group.on, f"features.{name}.by")
        if len(group.on) != len(group.key):
            raise ProjectError(
                f"features.{name}.by does not match the key of {group.table}.",
                f"Name one column for each of {', '.join(group.key)}.",
            )
        barred = dict.fromkeys(table.key, "a key") | self.forbidden()
        columns = self._listed(name, rows, settings.columns)
        for column in columns or self._all_but(rows, unsuitable(rows, barred)):
            self._add_plain(name, group, rows, column, self._free(column, settings.lookup))

    def _add_plain(
        self, name: str, group: GroupPlan, rows: DataFrame, source: str, column: str
    ) -> None:
        group.sources[column] = source
        title = rows.schema[source].metadata.get("title", column) if column == source else column
        group.inputs.append(
            Input(column=column, group=name, title=title, kind=kind_of(rows, source))
        )

    def _free(self, column: str, prefix: str) -> str:
        while column in self.taken:
            column = f"{prefix}_{column}"
        self.taken.add(column)
        return column

    def _from_events(self, name: str, group: GroupPlan, settings: FromEvents) -> None:
        dated = self.plan.dated
        group.table = event_table(self.project, settings)
        group.time = self.project.tables[group.table].time
        table = self.tables(group.table)
        events = wanted_events(table, name, group, self.plan)
        if dated and group.time:
            group.history_start = table.agg(
                micros(F.min(named(group.time)).cast("date"))
            ).collect()[0][0]
        if isinstance(settings, Rollup):
            group.inputs = [
                Input(
                    column=self._free(f"{name}_{each.name}", name),
                    group=name,
                    title=each.title,
                    point_in_time=dated,
                )
                for each in rollups.statistics(settings, dated)
            ]
            return
        if isinstance(settings, Transpose):
            levels = self._vocabulary(
                self._training_side(events, self.timeline.last_training), settings
            )
        else:
            assert isinstance(settings, Rules)
            group.itemsets = self._itemsets(name, events, settings)
            levels = [" + ".join(items) for items in group.itemsets]
        measures = [measure.title for measure in transposition.measures(settings, dated)]
        if not measures:
            raise ProjectError(
                f"features.{name}.measures leave nothing to work out.",
                "`sum` needs `values`, and `recency` dated examples.",
            )
        reduction = Reduction(**{key: getattr(settings, key) for key in Reduction.model_fields})
        if levels:
            group.inputs = [
                Input(
                    column=self._free(name, "sparse"),
                    group=name,
                    title=name,
                    kind="sparse",
                    point_in_time=dated,
                    levels=levels,
                    measures=measures,
                    reduction=reduction,
                )
            ]

    def _segments(self, name: str, group: GroupPlan, settings: Segmented) -> None:
        """Like rules, they are found among the examples from before any that are validated."""
        early = self._training
        if self.timeline.fold_starts:
            early = early.where(micros(F.col("_cutoff")) < self.timeline.fold_starts[0])
        built, inputs = with_features(early, self.plan, self.tables), self.plan.inputs
        group.segmenter = fit_segmenter(
            sample_of(built, inputs), inputs, settings.segments, self.project.seed
        )
        group.inputs = [
            Input(column=self._free(name, "segment"), group=name, title=name, kind="category")
        ]

    def _training_side(self, events: DataFrame, before: int | None) -> DataFrame:
        if self.plan.dated:
            return events.where(F.col("_time") < F.lit(before))
        return events.join(self._training, "_entity", "semi")

    def _vocabulary(self, events: DataFrame, settings: Transpose) -> list[str]:
        """The commonest levels in order of appearance, so that a later event renumbers none."""
        levels = (
            with_levels(events, settings)
            .groupBy("_name")
            .agg(F.min("_time").alias("first"), F.count("*").alias("events"))
        )
        kept = levels.orderBy(F.desc("events"), "_name").limit(settings.max_levels)
        return [OTHER, *(name for _, name in sorted(kept.select("first", "_name").collect()))]

    def _itemsets(self, name: str, events: DataFrame, settings: Rules) -> list[list[str]]:
        baskets, levels = self.project.baskets, self.plan.item_levels
        assert baskets is not None
        if not isinstance(settings.rules, int):
            require_items(
                item_lines(events, levels),
                [i for rule in settings.rules for i in rule],
                f"features.{name}.rules",
            )
            return [
                list(items)
                for items in dict.fromkeys(tuple(sorted(set(rule))) for rule in settings.rules)
            ]
        own = settings.model_dump(
            include={"min_support", "min_confidence", "min_lift"}, exclude_none=True
        )
        controls = baskets.model_copy(
            update=own | ({"min_count": None, "top": None} if settings.min_support else {})
        )
        lines = item_lines(self._training_side(events, self.timeline.first_validation), levels)
        found = mine(lines, baskets.basket, controls, levels=levels)
        rules, _ = strongest(
            found.rules, found.search.vocabulary, False, _RULES_PER_ITEMSET * settings.rules
        )
        itemsets = dict.fromkeys(
            tuple(sorted([*rule.antecedent, rule.consequent])) for rule in rules
        )
        return [list(items) for items in itemsets][: settings.rules]
