"""The `features` section: named groups of model inputs."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from basketlift.errors import suggest
from basketlift.project.fields import ColumnName, ColumnNames, Duration, Name, OneOrMore, Section


def _each_once(windows: tuple[Duration, ...]) -> tuple[Duration, ...]:
    if not windows or any(window.count == 0 and not window.endless for window in windows):
        raise ValueError("Give at least one window, each with a length, such as [28d, all].")
    return tuple(dict.fromkeys(windows))


class Columns(Section):
    columns: ColumnNames = Field(description="Columns of the target's table.")


class Lookup(Section):
    lookup: Name = Field(description="A keyed table; with a `time`, as of the cutoff.")
    columns: ColumnNames = Field((), description="Its columns to use; by default all that suit.")


class FromEvents(Section):
    windows: Annotated[tuple[Duration, ...], OneOrMore, AfterValidator(_each_once)] = Field(
        (Duration.parse("all"),), description="How far before the cutoff events are read."
    )
    where: str | None = Field(None, description="Only events that meet this condition.")
    entity: ColumnName | None = Field(
        None, description="The events' entity column, if it is named unlike the target's."
    )


class Rollup(FromEvents):
    rollup: Name = Field(description="The table of events to summarise.")
    values: ColumnNames = Field((), description="Numbers to total and average.")
    distinct: ColumnNames = Field((), description="Columns whose different values are counted.")


class Transpose(FromEvents):
    transpose: Name = Field(description="The table of events to spread over levels.")
    by: ColumnName = Field(description="The column whose levels become features.")
    values: ColumnNames = Field((), description="Numbers to total for each level.")
    max_levels: int = Field(5000, ge=1, le=500_000, description="The commonest levels kept.")


class Rules(FromEvents):
    rules: int = Field(ge=1, le=5000, description="How many of the strongest rules become flags.")


FeatureGroup = Columns | Lookup | Rollup | Transpose | Rules

# `columns` is last, because a lookup may list columns too.
KINDS: dict[str, type[FeatureGroup]] = {
    "lookup": Lookup,
    "rollup": Rollup,
    "transpose": Transpose,
    "rules": Rules,
    "columns": Columns,
}


def _group(given: Any) -> Any:
    if isinstance(given, Section):
        return given
    keys = list(given) if isinstance(given, dict) else []
    for key, kind in KINDS.items():
        if key in keys:
            return kind.model_validate(given)
    raise ValueError(
        f"A group needs a key that names its kind. {suggest(''.join(keys[:1]), KINDS)}"
    )


Group = Annotated[FeatureGroup, BeforeValidator(_group)]
