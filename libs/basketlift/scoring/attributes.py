"""Columns of the mart's tables beside scored rows: addresses, or what a response is worth."""

from collections.abc import Mapping

from pyspark.sql import DataFrame

from basketlift.engine.columns import named
from basketlift.errors import DataRefused, ProjectError
from basketlift.features.plan import FeaturePlan
from basketlift.mart.lookups import look_up
from basketlift.project.model import Project
from basketlift.project.references import identity_of, lookup_key
from basketlift.project.target import ColumnTarget


def matching_columns(
    project: Project, plan: FeaturePlan, name: str, table: DataFrame
) -> dict[str, str] | None:
    """For each column by which the table finds a scored row's own, the one that it matches."""
    entity, key = plan.target.entity, lookup_key(project.tables[name])
    if name == plan.table and isinstance(plan.target, ColumnTarget):
        return {column: column for column in plan.key}
    if key and set(key) <= {*plan.key, entity}:
        return {column: column for column in key}
    ours = entity or (plan.key[0] if len(plan.key) == 1 else None)
    if ours and ours in table.columns:
        return {ours: ours}
    return {key[0]: ours} if ours and len(key) == 1 else None


def with_attributes(
    rows: DataFrame,
    project: Project,
    plan: FeaturePlan,
    name: str,
    table: DataFrame,
    columns: Mapping[str, str],
    place: str,
) -> DataFrame:
    """One row per row, with `_matched` and the table's `columns` under the names given for them.

    Of a dated table, the latest row counts.
    """
    settings, on = project.tables[name], matching_columns(project, plan, name, table)
    if on is None:
        raise ProjectError(
            f"{place}: nothing says which row of {name} belongs to a scored one.",
            "Give the table a `key` that holds the target's `entity`.",
        )
    is_unique = set(on) in ({*identity_of(project, name)}, {"_file", "_row"})
    time = None if is_unique else settings.time
    if not (is_unique or time):
        _require_one_row_each(table, list(on), name, place)
    key = {column: f"_wanted{at}" for at, column in enumerate(on)}
    renamed = [*key.items(), *columns.items(), *([(time, "_since")] if time else [])]
    side = table.select(*(named(old).alias(new) for old, new in renamed))
    side = side.dropna(subset=["_since"]) if time else side
    since = time and "_since"
    joined = look_up(
        rows, side, on=[*on.values()], key=[*key.values()], prefix=name, valid_from=since
    )
    return joined.drop("_since")


def _require_one_row_each(table: DataFrame, key: list[str], name: str, place: str) -> None:
    if not table.dropna(subset=key).groupBy(*key).count().where("count > 1").isEmpty():
        raise DataRefused(
            f"{place}: table {name} has several rows for one {', '.join(key)}.",
            "Give it a `time`, so that the latest counts, or choose one with `sql`.",
        )
