"""Runs one stage. Importing this, or a stage, takes seconds, so it waits until one is due."""

from contextlib import AbstractContextManager, nullcontext, suppress
from importlib import import_module

from basketlift.engine.columns import sql_on_data
from basketlift.engine.settings import PARTITIONS, partitions_for
from basketlift.mart.results import MartResult
from basketlift.stages.context import Context, Outcome


def execute(context: Context, name: str) -> Outcome:
    """If the stage fails, what it wrote is undone."""
    stage = import_module(f"basketlift.stages.{name}")
    try:
        with sql_on_data(), sized_for_the_mart(context):
            outcome: Outcome = stage.run(context)
    except BaseException:
        # If Spark itself has died this fails too; the manifest still names the good versions.
        with suppress(Exception):
            context.workspace.roll_back()
        raise
    return outcome


def sized_for_the_mart(context: Context) -> AbstractContextManager[None]:
    """Scales Spark's shuffles to the largest table, unless the project has its own setting."""
    mart = context.workspace.manifest.result(MartResult)
    if mart is None or PARTITIONS in context.project.spark:
        return nullcontext()
    return partitions_for(context.spark, max(table.rows for table in mart.tables.values()))
