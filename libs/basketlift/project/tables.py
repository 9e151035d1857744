"""The `tables` section: where each table of the mart comes from, and what its rows must meet."""

import codecs
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from basketlift.project.date_formats import COUNTED_FORMATS, date_pattern
from basketlift.project.fields import (
    ColumnName,
    ColumnNames,
    Location,
    Name,
    OneOrMore,
    Section,
    Text,
    Texts,
)

Type = Literal["string", "category", "integer", "number", "decimal", "boolean", "date", "timestamp"]
Format = Literal[
    "csv", "baskets", "jsonl", "parquet", "xlsx", "sas7bdat", "xpt", "sav", "dta", "delta", "jdbc"
]

POINT, COMMA = "1,234.5", "1.234,5"
POSTGRES_DRIVER = "org.postgresql:postgresql:42.7.15"
_FORMAT_SPELLINGS = {"tsv": "csv", "text": "csv", "json": "jsonl", "excel": "xlsx", "zsav": "sav"}
_SEPARATOR_SPELLINGS = {"tab": "\t", r"\t": "\t", "space": " "}


class Column(Section):
    type: Type | None = Field(None, description="Overrules the type that the values suggest.")
    format: Text | None = Field(
        None, description=f'A date pattern such as dd/MM/yyyy, or "{POINT}" or "{COMMA}".'
    )
    missing: Texts = Field((), description="Further spellings of a missing value.")
    map: dict[Text, Text] = Field({}, description="Values to recode.")
    optional: bool = Field(False, description="Whether later extracts may lack the column.")

    @field_validator("format")
    @classmethod
    def _format_is_understood(cls, spelling: str | None) -> str | None:
        if spelling and spelling not in (POINT, COMMA, *COUNTED_FORMATS):
            date_pattern(spelling)
        return spelling


_UNDECLARED = Column()


class Database(Section):
    table: str | None = Field(None, description="The table or view; default: the mart's name.")
    query: str | None = Field(None, description="A query in the database's own SQL.")
    user: str | None = Field(None, repr=False, description="Such as ${DB_USER}.")
    password: Text | None = Field(
        None, repr=False, exclude=True, description="Such as ${DB_PASSWORD}."
    )
    partition_by: str | None = Field(
        None,
        description="A number or date column that splits the read; in PostgreSQL, a table's key.",
    )
    partitions: int = Field(
        4, ge=1, le=256, description="The most connections that read at a time."
    )
    driver: str | None = Field(None, description="Maven coordinates of the JDBC driver.")
    driver_class: str | None = Field(
        None, description="Its class, where Spark has the JAR already."
    )


class Login(Section):
    url: str = Field(repr=False, description="Such as jdbc:postgresql://HOST/DATABASE.")
    user: str | None = Field(None, repr=False, description="Such as ${DW_USER}.")
    password: Text | None = Field(
        None, repr=False, exclude=True, description="Such as ${DW_PASSWORD}."
    )
    driver: str | None = Field(None, description="As for a table's `jdbc`.")
    driver_class: str | None = Field(None, description="Likewise.")

    @field_validator("url")
    @classmethod
    def _is_jdbc(cls, url: str) -> str:
        if not url.startswith("jdbc:"):
            raise ValueError("Write a JDBC address, such as jdbc:postgresql://HOST/DATABASE.")
        return url


def is_postgres(url: str) -> bool:
    return url.startswith("jdbc:postgresql:")


def driver_package(url: str, access: Database | Login) -> str | None:
    """The JDBC driver to fetch."""
    return access.driver or (
        POSTGRES_DRIVER if is_postgres(url) and not access.driver_class else None
    )


def _type_alone(given: Any) -> Any:
    return {"type": given} if isinstance(given, str) else given


class Table(Section):
    source: Annotated[tuple[Location, ...], OneOrMore] = Field(
        (), repr=False, description="Files, folders or globs; a Delta table; or a JDBC URL."
    )
    sql: str | None = Field(None, description="Spark SQL over other tables.")
    catalog: str | None = Field(None, description="A table of Spark's catalog, such as dw.sales.")
    jdbc: Database = Field(Database(), description="What to read from a JDBC source, and how.")
    format: Format | None = Field(None, description="Default: by the file's ending.")
    separator: str | None = Field(None, description="The character between fields, or `tab`.")
    encoding: str | None = Field(None, description="Such as cp1252; default: UTF-8.")
    header: bool | tuple[ColumnName, ...] | None = Field(
        None, description="`false`, or the names that a headerless file lacks."
    )
    skip: int | None = Field(None, ge=0, description="The filled lines above the header.")
    keep_totals: bool = Field(False, description="Whether a closing `Total` row is data.")
    sheet: Texts = Field((), description="The sheets of a workbook to read.")
    load: Literal["replace", "append", "merge"] = Field(
        "replace", description="What new extracts do to the rows already there."
    )
    key: ColumnNames = Field((), description="The columns that identify a row.")
    time: ColumnName | None = Field(None, description="The column that dates a row.")
    columns: dict[ColumnName, Annotated[Column, BeforeValidator(_type_alone)]] = Field(
        {}, description="Types, formats and recodings."
    )
    where: str | None = Field(None, description="The condition that kept rows meet.")
    checks: dict[Text, str] = Field({}, description="Named conditions; failing rows are rejected.")
    lookup: dict[Name, ColumnNames] = Field({}, description="Tables to join, by their keys.")
    max_rejects: float = Field(
        0.01, ge=0, le=1, description="The share of rejected rows past which a load is refused."
    )
    max_loss: float = Field(
        0.5, ge=0, le=1, description="The share of its rows that a table may lose in one load."
    )
    allow_empty: bool = Field(False, description="Whether an extract may have no rows.")

    def column(self, name: str) -> Column:
        return self.columns.get(name) or _UNDECLARED

    @property
    def is_jdbc(self) -> bool:
        return any(source.startswith("jdbc:") for source in self.source)

    @property
    def jdbc_driver(self) -> str | None:
        return driver_package(next(iter(self.source), ""), self.jdbc)

    @field_validator("format", mode="before")
    @classmethod
    def _usual_format_name(cls, name: Any) -> Any:
        return _FORMAT_SPELLINGS.get(str(name), name)

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        separator = separator and _SEPARATOR_SPELLINGS.get(separator, separator)
        if separator is not None and len(separator.encode()) != 1:
            raise ValueError("A separator is one ASCII character, or `tab` or `space`.")
        return separator

    @field_validator("encoding")
    @classmethod
    def _encoding_exists(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"'{name}' is no encoding. Try utf-8, cp1252 or utf-16.") from None

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if sum(map(bool, (self.source, self.sql, self.catalog))) != 1:
            raise ValueError("Give exactly one of `source`, `sql` and `catalog`.")
        if self.load == "merge" and not self.key:
            raise ValueError("`load: merge` needs a `key`.")
        if self.sql and self.load != "replace":
            raise ValueError("A derived table is always rebuilt. Remove `load`.")
        if self.load == "append" and (self.catalog or self.is_jdbc or self.format == "delta"):
            raise ValueError("`load: append` goes file by file. Use `merge` for a table.")
        return self
