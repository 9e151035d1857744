"""The suppression tables, whole: an opt-out counts however late it came, and none may be lost."""

from collections.abc import Sequence
from functools import reduce

from pyspark.sql import DataFrame

from basketlift.campaigns.selection import entity_columns
from basketlift.campaigns.suppression import Suppression, SuppressionList
from basketlift.errors import DataRefused
from basketlift.features.plan import FeaturePlan
from basketlift.mart.checks import lost_rows
from basketlift.mart.derived import derive, tables_read
from basketlift.mart.loading import Load
from basketlift.mart.results import MartResult
from basketlift.stages.context import Context
from basketlift.words import counted


def suppressed(
    context: Context, names: Sequence[str], rows: DataFrame, plan: FeaturePlan, carry: Sequence[str]
) -> Suppression:
    """Those of the rows whom any of the tables names."""
    tables = context.project.tables
    sources = [context.stored(name) for name in (plan.table, *carry) if name in tables]
    found = [Suppression(rows.select("_entity").limit(0), [])]
    for name in dict.fromkeys(names):
        _require_whole(context, name)
        listed = SuppressionList(name, tables[name], _with_later_rows(context, name))
        found.append(listed.among(rows, entity_columns(plan), sources))
    entities = reduce(DataFrame.union, [each.entities for each in found])
    return Suppression(entities, [warning for each in found for warning in each.warnings])


def _require_whole(context: Context, name: str) -> None:
    if not context.result(MartResult).tables[name].total("rejected"):
        return
    if lost := lost_rows(context.workspace.read(f"rejects/{name}")).count():
        raise DataRefused(
            f"campaign.suppress: {counted(lost, f'row of {name} was', f'rows of {name} were')} "
            "rejected, and may name people who must not be contacted.",
            f"See rejects/{name}. Mend them, or loosen the table's `key`, `checks` or types.",
        )


def _with_later_rows(context: Context, name: str) -> DataFrame:
    """The mart's derived tables see nothing from `as_of` on, so they are derived again."""
    project = context.project
    table = project.tables[name]
    if not (table.sql and project.as_of):
        return context.stored(name)
    inputs = {n: _with_later_rows(context, n) for n in tables_read(name, project.tables)}
    rows = derive(context.spark, name, table.sql, inputs)
    rows = Load(project, name, context.stored).with_lookups(rows).rows
    return rows.where(table.where) if table.where else rows
