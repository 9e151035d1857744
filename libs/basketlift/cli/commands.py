"""What the commands that are no stages do. None of them publishes anything."""

from pathlib import Path
from typing import TYPE_CHECKING

from basketlift.engine.storage import is_local
from basketlift.errors import ProjectError, naming_a_full_disk
from basketlift.project.model import Project
from basketlift.project.tables import driver_package
from basketlift.stages.context import Context
from basketlift.words import counted
from basketlift.workspace.destinations import Destination
from basketlift.workspace.export_order import AS_USUAL, Arrangement
from basketlift.workspace.names import SCORES
from basketlift.workspace.tracking import PREVIOUS, champion_version, tracking

if TYPE_CHECKING:
    from basketlift.workspace.exporting import Arranged

STREAM_SCORES = "results/stream_scores"


def check_deep(project: Project) -> None:
    from basketlift.stages.dry_run import DryRun

    with Context(project, only_reads=True) as context:
        DryRun(context).run()


def export(
    project: Project,
    table: str,
    file: Path,
    where: str | None = None,
    arrangement: Arrangement = AS_USUAL,
) -> str:
    """Returns what was written, in words."""
    from basketlift.workspace import export_files
    from basketlift.workspace.small_exports import export_small

    export_files.require_no_source(project, file)
    export_files.writer_of(file)
    with Context(project) as context, naming_a_full_disk(str(file.parent)):
        small = context.workspace.small_files(table)
        if small and (
            done := export_small(small, table, file, where, project.timezone, arrangement)
        ):
            return done
        chosen, words = _arranged(context, table, where, arrangement)
        export_files.write_file(file, table, chosen.outgoing())
    return words


def write_back(
    project: Project,
    table: str,
    to: Destination,
    where: str | None = None,
    arrangement: Arrangement = AS_USUAL,
) -> str:
    """Returns what was written, in words."""
    from pyspark.sql import SparkSession

    from basketlift.workspace import export_catalog
    from basketlift.workspace.export_jdbc import write_database

    is_own_session = SparkSession.getActiveSession() is None
    drivers = [driver_package(to.database.url, to.database)] if to.database else []
    with Context(project, drivers=drivers) as context:
        if is_own_session and not to.database:
            export_catalog.require_lasting(context.spark, to)
        chosen, words = _arranged(context, table, where, arrangement)
        if to.database:
            write_database(chosen, to, project.name)
        else:
            export_catalog.write_catalog(chosen.rows, to, project)
    return words


def _arranged(
    context: Context, table: str, where: str | None, arrangement: Arrangement
) -> tuple["Arranged", str]:
    from basketlift.workspace import exporting

    rows, which = context.workspace.read(table), ""
    if table == SCORES:
        rows, which = exporting.one_list(rows, where)
    chosen = exporting.arranged(rows, table, where, arrangement)
    return chosen, f"{counted(chosen.total, 'row')}{which}"


def promote(project: Project, version: int | None) -> int:
    """Returns the version that is now the champion."""
    with tracking(project) as (client, _):
        from basketlift.workspace import registry

        version = version or champion_version(client, project.name, PREVIOUS)
        if version is None:
            raise ProjectError("There is no previous champion to go back to.", "Name a version.")
        registry.load(client, project.name, version)
        registry.set_champion(client, project.name, version)
    return version


def stream(project: Project, source: str, *, once: bool) -> None:
    with Context(project) as context:
        from basketlift.scoring.lists import eligible_model
        from basketlift.scoring.streaming import Stream

        source = str(Path(source).absolute()) if is_local(source) else source.rstrip("/")
        if not context.storage(source).exists(f"{source}/_delta_log"):
            raise ProjectError(
                f"{source} is no Delta table.", "Name one with the columns of results/scoring_rows."
            )
        version, saved, _ = eligible_model(project, context.workspace.manifest)
        output = context.workspace.path(STREAM_SCORES)
        arriving, scored = context.storage(source), context.storage(output)
        Stream(context.spark, source, arriving, output, scored, version, saved).run(once=once)
