"""The `features` section: named groups of model inputs."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from basketlift.errors import suggest
from basketlift.project.fields import (
    ColumnName,
    ColumnNames,
    Duration,
    Name,
    OneOrMore,
    Section,
    Text,
    Texts,
)
from basketlift.project.forecast import SegmentCount


def _each_once(windows: tuple[Duration, ...]) -> tuple[Duration, ...]:
    if not windows or any(window.count == 0 and not window.endless for window in windows):
        raise ValueError("Give at least one window, each with a length, such as [28d, all].")
    return tuple(dict.fromkeys(windows))


class Columns(Section):
    columns: ColumnNames = Field(description="Columns of the target's table.")


class Lookup(Section):
    lookup: Name = Field(description="A keyed table; with a `time`, as of the cutoff.")
    columns: ColumnNames = Field((), description="Its columns to use; by default all that suit.")
    by: ColumnNames = Field((), description="The examples' columns that match its key.")


class Constructed(Section):
    sql: dict[ColumnName, Text] = Field(
        min_length=1, description="New inputs, as SQL over the columns and earlier features."
    )


class Segmented(Section):
    segments: SegmentCount = Field(
        description="k-means segments of the groups before, as a category."
    )


class Selection(Section):
    method: Literal["chi2", "information_gain", "l1"] = Field(
        "chi2", description="How a column's relation to the target is measured."
    )
    keep: int = Field(ge=1, description="The most columns kept.")


class Reduction(Section):
    """Fitted inside each fold, in this order."""

    min_examples: int = Field(5, ge=1, description="Levels in fewer examples are pooled.")
    merge: float | None = Field(
        None, gt=0, lt=1, description="Merges levels whose confidence is above this both ways."
    )
    select: Selection | None = Field(None, description="Keeps the columns that tell the most.")
    svd: int | None = Field(None, ge=1, le=2000, description="Replaces them by so many factors.")


class FromEvents(Section):
    windows: Annotated[tuple[Duration, ...], OneOrMore, AfterValidator(_each_once)] = Field(
        (Duration.parse("all"),), description="How far before the cutoff events are read."
    )
    where: str | None = Field(None, description="Only events that meet this condition.")
    entity: ColumnName | None = Field(
        None, description="The events' entity column, if it is named unlike the target's."
    )


Statistic = Literal["count", "sum", "mean", "min", "max", "recency", "tenure", "trend"]
Measure = Literal["count", "sum", "share", "recency"]


class Rollup(FromEvents):
    rollup: Name = Field(description="The table of events to summarise.")
    values: ColumnNames = Field((), description="Numbers to total and average.")
    distinct: ColumnNames = Field((), description="Columns whose different values are counted.")
    statistics: Annotated[tuple[Statistic, ...], OneOrMore] = Field(
        get_args(Statistic), description="What is worked out, besides distinct counts."
    )


class Transpose(FromEvents, Reduction):
    transpose: Name = Field(description="The table of events to spread over levels.")
    by: ColumnNames = Field(min_length=1, description="The columns whose levels become features.")
    cross: bool = Field(False, description="One level per combination, not side by side.")
    measures: Annotated[tuple[Measure, ...], OneOrMore] = Field(
        ("count", "sum", "recency"), min_length=1, description="What is kept for each level."
    )
    values: ColumnNames = Field((), description="Numbers to total for each level.")
    max_levels: int = Field(5000, ge=1, le=500_000, description="The commonest levels kept.")


def _count_or_named(given: Any) -> Any:
    if isinstance(given, int) and not 1 <= given <= 5000:
        raise ValueError("Take between 1 and 5000 rules.")
    return given


class Rules(FromEvents, Reduction):
    rules: Annotated[int | tuple[Texts, ...], BeforeValidator(_count_or_named)] = Field(
        description="How many of the strongest rules become flags, or each rule's items."
    )
    min_support: float | None = Field(None, gt=0, le=1, description="Default: that of `baskets`.")
    min_confidence: float | None = Field(None, ge=0, le=1, description="Default: likewise.")
    min_lift: float | None = Field(None, ge=0, description="Default: likewise.")


FeatureGroup = Columns | Lookup | Rollup | Transpose | Rules | Constructed | Segmented

# `columns` is last, because a lookup may list columns too.
KINDS: dict[str, type[FeatureGroup]] = {
    "lookup": Lookup,
    "rollup": Rollup,
    "transpose": Transpose,
    "rules": Rules,
    "sql": Constructed,
    "segments": Segmented,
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
