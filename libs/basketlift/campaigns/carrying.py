"""Scored rows with the columns that a campaign filters on and hands to the mail house."""

from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import require_columns
from basketlift.errors import DataRefused, ProjectError
from basketlift.features.examples import Tables
from basketlift.features.plan import FeaturePlan
from basketlift.project.fields import ColumnNames
from basketlift.project.model import Project
from basketlift.scoring.attributes import matching_columns, with_attributes
from basketlift.words import counted

_OUR_NAMES = ("campaign", "arm", "action", "response_value", "expected_profit")


class Carried(NamedTuple):
    rows: DataFrame
    """One per scored row, with every column of the tables, and `_in_TABLE` for each."""
    columns: list[str]
    """Those asked for. One whose name was taken has its table's before it."""


def with_carried(
    rows: DataFrame,
    project: Project,
    plan: FeaturePlan,
    carry: dict[str, ColumnNames],
    tables: Tables,
) -> Carried:
    carried = []
    for name, wanted in carry.items():
        table, place = tables(name), f"campaign.carry.{name}"
        require_columns(table, wanted, place)
        usable = [c for c, kind in table.dtypes if kind != "binary" and not c.startswith("_")]
        for column in set(wanted) - set(usable):
            raise ProjectError(f"{place}: {column} cannot be carried.", "Take it out.")
        on = matching_columns(project, plan, name, table) or {}
        same = {c for c in usable if on.get(c) == c or c == plan.target.entity}
        # A name that is asked for from a later table is left for that one.
        later = {c for other, columns in carry.items() if other != name for c in columns}
        taken, names = {*rows.columns, *_OUR_NAMES, *later.difference(wanted)}, {}
        for column in (column for column in usable if column not in same):
            free = column
            while free in taken or (free != column and free in usable):
                free = f"{name}_{free}"
            names[column] = free
            taken.add(free)
        rows = with_attributes(rows, project, plan, name, table, names, place)
        rows = rows.withColumnRenamed("_matched", f"_in_{name}")
        carried += [names[column] for column in wanted if column in names]
    return Carried(rows, list(dict.fromkeys(carried)))


def gaps(contacts: DataFrame, tables: list[str], columns: list[str]) -> list[str]:
    """Warnings of contacts whom the file may give no way to reach."""
    if not tables:
        return []
    unmatched = [F.count_if(~F.col(f"_in_{name}")) for name in tables]
    blank = [F.count_if(F.col(column).isNull()) for column in columns]
    everyone, *counts = contacts.agg(F.count("*"), *unmatched, *blank).collect()[0]
    for name in (name for name, count in zip(tables, counts, strict=False) if count == everyone):
        raise DataRefused(
            f"campaign.carry: none of the {counted(everyone, 'contact')} has a row in {name}.",
            "Check that its `key` holds the same ids as the target's entity.",
        )
    lacking = [
        f"{column} for {count:,}"
        for column, count in zip(columns, counts[len(tables) :], strict=True)
        if count
    ]
    warning = (
        f"of the {counted(everyone, 'contact')}, the file lacks {', '.join(lacking)}. To pass "
        "over those who cannot be reached, draw another with `where: COLUMN IS NOT NULL`"
    )
    return [warning] * bool(lacking)
