"""`season`: where in the year or the week the cutoff falls."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from basketlift.features.kinds.contract import Group, Read, Tables
from basketlift.models.inputs import Input
from basketlift.project.features import GroupSettings
from basketlift.project.fields import OneOrMore
from basketlift.project.references import is_dated

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.queries.examples import Examples
    from basketlift.features.queries.values import Value
    from basketlift.project.model import Project

_PATTERNS = {"quarter": "QQQ", "month": "MMMM", "weekday": "EEEE"}
_NAMES = {
    "quarter": "Q1 Q2 Q3 Q4",
    "month": "January February March April May June July August September October November "
    "December",
    "weekday": "Sunday Monday Tuesday Wednesday Thursday Friday Saturday",
}
"""What those patterns give, whatever the language of the machine."""


class Season(GroupSettings):
    season: Annotated[tuple[Literal["quarter", "month", "weekday"], ...], OneOrMore] = Field(
        min_length=1, description="The parts of the cutoff's date that become categories."
    )

    def mistakes(self, project: Project) -> Iterator[str]:
        if project.target and not is_dated(project.target):
            yield "A season is that of the cutoff. Give the target a `cutoff`."


class SeasonGroup(Group):
    settings: Season
    parts: dict[str, str] = {}
    """For each input, the part of the date that it holds."""

    def settle(self, planner: Planner) -> None:
        wanted = dict.fromkeys(self.settings.season)
        self.parts = {planner.free_name(f"{self.name}_{part}", self.name): part for part in wanted}
        self.inputs = [
            Input(
                column=column,
                group=self.name,
                title=part,
                kind="category",
                point_in_time=True,
                is_calendar=True,
            )
            for column, part in self.parts.items()
        ]

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        return iter(())

    def build(self, examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
        from pyspark.sql import functions as F

        patterns = {each.column: _PATTERNS[self.parts[each.column]] for each in self.inputs}
        return examples.withColumns({c: F.date_format("_cutoff", p) for c, p in patterns.items()})

    def sql(self, column: str, examples: Examples) -> Value:
        from basketlift.features.queries.functions import FUNCTIONS
        from basketlift.features.queries.templates import chosen
        from basketlift.features.queries.values import Value

        part = self.parts[column]
        number = FUNCTIONS[part.replace("weekday", "dayofweek")](examples.clock, examples.cutoff)
        return Value(chosen(number.expression, enumerate(_NAMES[part].split(), 1)), "text")
