"""The mart's tables as a query reads them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from sqlglot import exp

from basketlift.errors import ProjectError, suggest
from basketlift.features.queries.clock import Clock
from basketlift.features.queries.templates import sql
from basketlift.features.queries.translation import translated
from basketlift.features.queries.values import Value, typed
from basketlift.project.model import Project
from basketlift.sql.names import column


@dataclass(frozen=True)
class MartTable:
    name: str
    project: Project
    schemas: Mapping[str, pa.Schema]
    clock: Clock

    def __post_init__(self) -> None:
        if self.name not in self.project.tables or self.name not in self.schemas:
            raise ProjectError(f"The mart has no table {self.name}.", "Add it under `tables`.")

    def __contains__(self, name: str) -> bool:
        return name in self._types

    def __getitem__(self, name: str) -> Value:
        if name not in self:
            raise ProjectError(
                f"Table {self.name} has no column '{name}'.", suggest(name, self._types)
            )
        return typed(column(name), self._types[name], f"Column {self.name}.{name}")

    @cached_property
    def _types(self) -> dict[str, pa.DataType]:
        return {field.name: field.type for field in self.schemas[self.name]}

    @property
    def visible(self) -> exp.Expr | None:
        """Leaves out timed rows from the project's `as_of` on."""
        name, as_of = self.project.tables[self.name].time, self.project.as_of
        if name is None or as_of is None:
            return None
        end = self.clock.start_of(as_of, self[name])
        return sql("x IS NULL OR x < as_of", x=self[name].expression, as_of=end)

    def expression(self, spark_sql: str, place: str) -> Value:
        """What a user wrote about its rows."""
        return translated(spark_sql, place, self.__getitem__, self.clock)
