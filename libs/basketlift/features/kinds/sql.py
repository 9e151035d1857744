"""`sql`: inputs that users write as expressions over an example's columns and other features."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from basketlift.errors import ProjectError
from basketlift.features.kinds.contract import EXAMPLES, Group, Read, Step, Tables, Use
from basketlift.features.wording import words
from basketlift.models.inputs import Input
from basketlift.project.features import GroupSettings
from basketlift.project.fields import ColumnName, Text
from basketlift.project.target import ColumnTarget

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.queries.examples import Examples
    from basketlift.features.queries.values import Value
    from basketlift.project.model import Project


class Sql(GroupSettings):
    sql: dict[ColumnName, Text] = Field(
        min_length=1, description="New inputs, as SQL over the columns and earlier features."
    )


class SqlGroup(Group):
    step: ClassVar[Step] = Step.FEATURES

    settings: Sql

    def check(self, project: Project, plan: FeaturePlan, tables: Mapping[str, DataFrame]) -> None:
        from basketlift.project.sql import reads_other_rows, reads_the_clock

        for column, sql in self.settings.sql.items():
            if reads_other_rows(sql):
                raise self._sees_other_rows(column)
            if reads_the_clock(sql) and not plan.dated:
                raise ProjectError(
                    f"{self._place(column)} reads today's date, so it would change with the day "
                    "of the run.",
                    "Give the target a `cutoff`, for which it then stands, or write a date.",
                )

    def settle(self, planner: Planner) -> None:
        from basketlift.engine.columns import is_row_wise, with_lenient_sql
        from basketlift.project.sql import columns_read

        self.check(planner.project, planner.plan, {})
        rows = planner.with_features_before(self.name, planner.training.limit(0))
        visible = rows.drop(*_hidden(rows, planner.plan))
        for column, sql in self.settings.sql.items():
            if column in rows.columns or planner.free_name(column, "taken") != column:
                raise ProjectError(f"{self._place(column)}: that name is taken.", "Choose another.")
            if not planner.guard.allows(column, columns_read(sql)):
                continue
            if not is_row_wise(visible, sql, self._place(column)):
                raise self._sees_other_rows(column)
            visible = with_lenient_sql(visible, column, sql, self._place(column))
            kind = self._kind(visible, column)
            self.inputs.append(
                Input(column=column, group=self.name, title=words(column), kind=kind)
            )

    def _kind(self, rows: DataFrame, column: str) -> str:
        from basketlift.features.suitability import kind_of

        if (kind := kind_of(rows, column)) is None:
            raise ProjectError(
                f"{self._place(column)} is neither a number nor text.",
                "Use `datediff` or `month` on dates.",
            )
        return kind

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        from basketlift.project.sql import columns_read

        for each in self.inputs:
            for column in columns_read(self.settings.sql[each.column]):
                yield Read(EXAMPLES, column, Use.WORKED_FROM, each.column)

    def build(self, examples: DataFrame, plan: FeaturePlan, tables: Tables) -> DataFrame:
        from basketlift.engine.columns import with_lenient_sql
        from basketlift.project.sql import with_clock_at

        for each in self.inputs:
            sql = self.settings.sql[each.column]
            if plan.meanings > 1:
                sql = with_clock_at(sql, "_cutoff")
            examples = with_lenient_sql(examples, each.column, sql, self._place(each.column))
        return examples

    def sql(self, column: str, examples: Examples) -> Value:
        from basketlift.features.queries.translation import translated
        from basketlift.project.sql import with_clock_at

        sql = self.settings.sql[column]
        if examples.plan.meanings > 1:
            sql = with_clock_at(sql, "_cutoff")
        return translated(sql, self._place(column), examples.value, examples.clock)

    def _place(self, column: str) -> str:
        return f"features.{self.name}.sql.{column}"

    def _sees_other_rows(self, column: str) -> ProjectError:
        cause = f"{self._place(column)} reads other rows, and so could see the future."
        return ProjectError(cause, "Use a rollup.")


def _hidden(rows: DataFrame, plan: FeaturePlan) -> list[str]:
    target = plan.target
    outcome = [target.column, str(target.until)] if isinstance(target, ColumnTarget) else []
    return [*target.exclude, *outcome, *(name for name in rows.columns if name.startswith("_"))]
