"""`ages`: how long before the cutoff a row's dates lie."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field

from basketlift.errors import ProjectError
from basketlift.features.kinds.contract import Join, Read, Tables, Use
from basketlift.features.kinds.rows import FromRow, RowGroup
from basketlift.features.wording import words
from basketlift.models.inputs import Input
from basketlift.project.fields import Name
from basketlift.project.references import is_dated
from basketlift.project.target import ColumnTarget

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.queries.examples import Examples
    from basketlift.features.queries.values import Value
    from basketlift.project.model import Project

_BIRTH = re.compile(r"birth|(^|_)(dob|born)(_|$)")
_DAYS_IN_A_YEAR = 365.25
_OLDEST = 130
"""A year of birth such as 0 stands for one that is not known."""


class Ages(FromRow):
    ages: Name = Field(description="A keyed table, or the target's, whose dates become ages.")

    def tables_named(self) -> dict[str, str]:
        return {"ages": self.ages}

    def is_of_own_row(self, target: object) -> bool:
        is_own = isinstance(target, ColumnTarget) and target.table == self.ages
        return is_own and not self.by and not self.via

    def mistakes(self, project: Project) -> Iterator[str]:
        if project.target and not is_dated(project.target):
            yield "An age is counted up to the cutoff. Give the target a `cutoff`."
        if not self.is_of_own_row(project.target):
            yield from super().mistakes(project)


class AgesGroup(RowGroup):
    settings: Ages
    years: list[str] = []
    """The sources that hold a year of birth, and no date."""

    def settle(self, planner: Planner) -> None:
        from basketlift.features.suitability import birth_years

        if not self.settings.is_of_own_row(planner.plan.target):
            self.locate(planner)
        self.years = birth_years(planner.tables(self.settings.ages))
        for source in self._dates(planner):
            column = planner.free_name(f"{source}_age", self.settings.ages)
            self.sources[column] = source
            title = f"{'years' if _BIRTH.search(source) else 'days'} since {words(source)}"
            title = f"age by {words(source)}" if source in self.years else title
            self.inputs.append(Input(column=column, group=self.name, title=title))

    def _dates(self, planner: Planner) -> list[str]:
        from basketlift.engine.columns import require_columns
        from basketlift.features.suitability import dates_of

        rows, target = planner.tables(self.settings.ages), planner.plan.target
        listed, dates = self.settings.columns, [*self.years, *dates_of(rows)]
        require_columns(rows, listed, f"features.{self.name}.columns")
        for column in (column for column in listed if column not in dates):
            raise ProjectError(
                f"features.{self.name}.columns: {column} is no date.",
                "Give it a type under `columns`.",
            )
        if isinstance(target, ColumnTarget) and self.settings.is_of_own_row(target):
            dates = [column for column in dates if column not in (target.cutoff, target.until)]
        return list(dict.fromkeys(listed)) or dates

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        if not self.settings.is_of_own_row(plan.target):
            yield from self.way_reads(plan)
        for each in self.inputs:
            yield Read(self.settings.ages, self.sources[each.column], Use.WORKED_FROM, each.column)

    def join(self, plan: FeaturePlan) -> Join | None:
        return None if self.settings.is_of_own_row(plan.target) else super().join(plan)

    def build(self, examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
        """A date that has not yet passed gives null, as one that is not yet filled in would."""
        from pyspark.sql import functions as F

        from basketlift.engine.columns import named, require_columns

        is_own, ages = self.settings.is_of_own_row(plan.target), {}
        rows = examples if is_own else self.with_sources(examples, plan, tables)
        for each in self.inputs:
            source = self.sources[each.column]
            require_columns(rows, [source] * is_own, f"features.{self.name}")
            since = named(source if is_own else each.column)
            if source in self.years:
                years = F.year("_cutoff") - since.cast("double")
                ages[each.column] = F.when(years.between(1, _OLDEST), years)
            else:
                days = F.datediff("_cutoff", since)
                ages[each.column] = F.when(days > 0, days / _days_a_unit(source))
        return rows.withColumns(ages)

    def sql(self, column: str, examples: Examples) -> Value:
        from basketlift.features.queries.functions import FUNCTIONS
        from basketlift.features.queries.templates import sql
        from basketlift.features.queries.values import Value

        source, is_own = self.sources[column], self.settings.is_of_own_row(examples.plan.target)
        since = examples.own(source) if is_own else self.sql_source(column, examples)
        if source in self.years:
            now = FUNCTIONS["year"](examples.clock, examples.cutoff).expression
            years = sql("now - CAST(born AS DOUBLE)", now=now, born=since.expression)
            age = sql("CASE WHEN x BETWEEN 1 AND oldest THEN x END", x=years, oldest=_OLDEST)
            return Value(age, "double")
        days = sql("cutoff - since", cutoff=examples.cutoff_day, since=examples.clock.day(since))
        unit = _days_a_unit(source)
        age = sql("CASE WHEN x > 0 THEN CAST(x AS DOUBLE) / unit END", x=days, unit=unit)
        return Value(age, "double")


def _days_a_unit(date: str) -> float:
    return _DAYS_IN_A_YEAR if _BIRTH.search(date) else 1
