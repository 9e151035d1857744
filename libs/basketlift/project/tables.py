"""The `tables` section: where each table of the mart comes from."""

from typing import Annotated

from pydantic import Field

from basketlift.project.fields import ColumnName, ColumnNames, Location, Name, OneOrMore, Section


class Table(Section):
    source: Annotated[tuple[Location, ...], OneOrMore] = Field((), description="Files to load.")
    sql: str | None = Field(None, description="Spark SQL over other tables.")
    format: str | None = Field(None, description="The files' format.")
    key: ColumnNames = Field((), description="The columns that identify a row.")
    time: ColumnName | None = Field(None, description="The column that dates a row.")
    where: str | None = Field(None, description="The condition that kept rows meet.")
    lookup: dict[Name, ColumnNames] = Field({}, description="Tables to join, by their keys.")
