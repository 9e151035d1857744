"""`outcomes`: the target's own past, as far as it was known at the cutoff."""

from __future__ import annotations

from collections.abc import Iterator
from operator import methodcaller
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from basketlift.errors import ProjectError
from basketlift.features import wording
from basketlift.features.kinds.contract import Read, Tables, Use
from basketlift.features.kinds.events import WithTotals
from basketlift.features.kinds.statistics import Statistic, StatisticsGroup
from basketlift.project.fields import ColumnNames, Duration, Name
from basketlift.project.target import ColumnTarget, EventTarget

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame
    from sqlglot import exp

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.queries.mart import MartTable
    from basketlift.features.queries.values import Value
    from basketlift.project.model import Project


class Outcomes(WithTotals):
    needs_dates: ClassVar[bool] = True

    outcomes: Name = Field(description="The target's table, whose earlier outcomes are read.")
    values: ColumnNames = Field((), description="Further numbers of those rows, to average.")

    def tables_named(self) -> dict[str, str]:
        return {"outcomes": self.outcomes}

    def columns_named(self) -> dict[str, tuple[str, ...]]:
        return {"values": self.values}

    def event_table(self, project: Project) -> str | None:
        """Examples are no stream of events, whose end would say up to when the data is complete."""
        return None if isinstance(project.target, ColumnTarget) else self.outcomes

    def mistakes(self, project: Project) -> Iterator[str]:
        target = project.target
        assert target is not None
        own = target.events if isinstance(target, EventTarget) else target.table
        if self.outcomes != own or self.via or self.entity:
            yield f"These are the target's: write `outcomes: {own}`, with no `via` or `entity`."
        elif isinstance(target, ColumnTarget) and self.time:
            yield "An example's outcome is seen from its `until` on. Remove `time`."
        elif isinstance(target, EventTarget) and target.rule:
            yield "The past of a `rule` is a `rules` group that lists its items."
        else:
            yield from super().mistakes(project)


class OutcomesGroup(StatisticsGroup):
    settings: Outcomes
    of_examples: bool = False
    """Whether the rows are a column target's, each of which is seen once its outcome is known."""

    def locate(self, project: Project, plan: FeaturePlan, tables: Tables) -> None:
        super().locate(project, plan, tables)
        if isinstance(plan.target, ColumnTarget):
            self.of_examples, self.time = True, plan.target.cutoff

    def settle_inputs(self, planner: Planner, events: DataFrame) -> None:
        if planner.plan.classes:
            raise ProjectError(
                f"features.{self.name}: outcomes of many classes have no rate.",
                "Remove the group, or name the `positive` classes.",
            )
        super().settle_inputs(planner, events)

    @property
    def dated_events(self) -> str | None:
        return None if self.of_examples else super().dated_events

    @property
    def scan(self) -> object:
        return self.name if self.of_examples else super().scan

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        from basketlift.project.sql import columns_read

        yield from super().reads(plan)
        target = plan.target
        if isinstance(target, EventTarget):
            yield from (Read(self.table, c, Use.WORKED_FROM) for c in columns_read(_sql(target)))
            return
        yield Read(self.table, target.column, Use.WORKED_FROM)
        if isinstance(target.until, str):
            yield Read(self.table, target.until, Use.MATCHED)

    def events(self, tables: Tables, plan: FeaturePlan) -> DataFrame:
        from basketlift.features.column_targets import closed_examples_as_events

        if self.of_examples:
            return closed_examples_as_events(tables(self.table), plan)
        return super().events(tables, plan)

    @property
    def day_clocks(self) -> list[tuple[str, str]]:
        return [] if self.of_examples else super().day_clocks

    def cells(self, events: DataFrame, plan: FeaturePlan) -> dict[str, Column]:
        """The outcome follows the `values`."""
        from pyspark.sql import functions as F

        from basketlift.features.event_rows import value_cells

        target, values = plan.target, self.settings.values
        outcome = F.expr(_sql(target)) if isinstance(target, EventTarget) else F.col("_label")
        as_number = F.coalesce(outcome.cast("double"), F.lit(0.0))
        return value_cells(values) | {f"_value{len(values)}": as_number}

    def sql_moment(self, rows: MartTable, plan: FeaturePlan) -> exp.Expr | None:
        from basketlift.features.queries.eligibility import known_at

        return known_at(rows, plan) if self.of_examples else super().sql_moment(rows, plan)

    def sql_values(self, rows: MartTable, plan: FeaturePlan) -> list[tuple[str, Value]]:
        from basketlift.features.queries.eligibility import label_of
        from basketlift.features.queries.values import or_zero

        target = plan.target
        if isinstance(target, EventTarget):
            setting = "any" if target.any else "none" if target.none else "sum"
            outcome = rows.expression(_sql(target), f"target.{setting}")
        else:
            outcome = label_of(rows, plan).value
        return [*super().sql_values(rows, plan), ("outcome", or_zero(outcome))]

    def statistics(self, plan: FeaturePlan) -> Iterator[Statistic]:
        target, longest = plan.target, self.settings.longest_window()
        if isinstance(target, EventTarget):
            yield from self._of_events(target)
        else:
            yield from self._of_examples(target, plan.task.counts_responses)
        for position, column in enumerate(self.settings.values):
            title = f"average {wording.words(column)} of earlier {wording.events_of(self.table)}"
            compute = methodcaller("summary", longest, position, "mean")
            yield Statistic(f"{column}_mean", title, compute, column)

    def _of_events(self, target: EventTarget) -> Iterator[Statistic]:
        longest, outcome = self.settings.longest_window(), len(self.settings.values)
        sql, events = _sql(target), wording.events_of(self.table)
        which = "" if sql == "true" else f" with {wording.brief(sql)}"
        if which:
            title = f"days since last {wording.event_of(self.table)}{which}"
            yield Statistic("recency", title, methodcaller("recency_of", longest, outcome))
        for window in self.settings.windows:
            during, in_total = wording.during(window, True), self.settings.in_total(window, True)
            if which:
                total = (
                    f"total {wording.brief(sql)}" if target.sum else f"number of {events}{which}"
                )
                compute = methodcaller("summary", window, outcome, "sum")
                yield Statistic(f"rate_{window}", total + in_total, compute)
            if which and not target.sum:
                compute = methodcaller("summary", window, outcome, "mean")
                yield Statistic(f"share_{window}", f"share of {events}{which}{during}", compute)
            if window == longest or window.length > 2 * target.horizon.length:
                yield self._spans(window, target.horizon, f"{events}{which}{during}")

    def _spans(self, window: Duration, horizon: Duration, what: str) -> Statistic:
        title = f"share of spans of {wording.length(horizon)} that had {what}"
        compute = methodcaller("spans_with", window, len(self.settings.values), horizon)
        return Statistic(f"spans_{window}", title, compute)

    def _of_examples(self, target: ColumnTarget, is_a_response: bool) -> Iterator[Statistic]:
        longest, outcome = self.settings.longest_window(), len(self.settings.values)
        name, rows = wording.words(target.column), wording.events_of(self.table)
        closed = f"closed {wording.event_of(self.table)}"
        yield Statistic(
            "last", f"{name} of the last {closed}", methodcaller("last", longest, outcome)
        )
        yield Statistic("closed", f"days since last {closed}", methodcaller("recency", longest))
        if is_a_response:
            title = f"days since last {closed} with a positive {name}"
            yield Statistic("recency", title, methodcaller("recency_of", longest, outcome))
        for window in self.settings.windows:
            title = f"number of closed {rows}{self.settings.in_total(window, True)}"
            yield Statistic(f"count_{window}", title, methodcaller("count", window))
            average = "share positive" if is_a_response else "average"
            title = f"{name} of closed {rows}{wording.during(window, True)}, {average}"
            yield Statistic(
                f"mean_{window}", title, methodcaller("summary", window, outcome, "mean")
            )


def _sql(target: EventTarget) -> str:
    return str(target.any or target.none or target.sum)
