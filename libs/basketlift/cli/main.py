"""The command line. Each command imports what it needs, so that `--help` is quick."""

import json
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from basketlift import __version__
from basketlift.engine.yarn import known_to_yarn
from basketlift.errors import (
    BasketliftError,
    ProjectError,
    naming_a_full_disk,
    redact,
)
from basketlift.stages import STAGES

if TYPE_CHECKING:
    from basketlift.project.model import Project

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

ProjectFile = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project file.")]
AsOf = Annotated[
    str | None, typer.Option(metavar="DATE", help="The data is complete before this date.")
]
ModelVersion = Annotated[int | None, typer.Option(help="Default: the champion.")]
IfDue = Annotated[bool, typer.Option("--if-due", help="Do nothing if the stage is up to date.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY.PATH=VALUE", help="Outrank a setting of the file."),
]
_NO_SPARK = (
    "PySpark is not installed. Use `pip install .` in basketlift's folder. On a platform "
    "that has its own Spark, start the job with spark-submit instead."
)


@contextmanager
def _exit_status() -> Iterator[None]:
    """Turns failures into a message and the documented exit status."""
    try:
        with naming_a_full_disk("."):
            yield
    except BasketliftError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(error.status) from None
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "pyspark":
            print(_NO_SPARK, file=sys.stderr)
            raise typer.Exit(ProjectError.status) from None
        print(redact(traceback.format_exc()), file=sys.stderr)
        print("basketlift failed unexpectedly. What it had published is whole.", file=sys.stderr)
        raise typer.Exit(1) from None


def _load(file: Path, overrides: list[str] | None, as_of: str | None = None) -> "Project":
    from basketlift.project.loading import load_project
    from basketlift.workspace.ownership import opened

    return opened(load_project(file, _settings(overrides) | ({"as_of": as_of} if as_of else {})))


def _settings(overrides: list[str] | None, model_version: int | None = None) -> dict[str, object]:
    from basketlift.project.loading import parse_overrides

    chosen = {} if model_version is None else {"score.model_version": model_version}
    return parse_overrides(overrides or []) | chosen


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """From warehouse extracts to a ranked list of customers, with evidence that it holds."""


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put it.")] = Path(
        "demo"
    ),
) -> None:
    """Write a year of real grocery data and a project file, then run it."""
    from basketlift import api
    from basketlift.demo import write_demo

    with _exit_status():
        api.run(write_demo(folder))


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The extracts.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path(
        "project.yaml"
    ),
) -> None:
    """Draft a project file from the extracts in a folder."""
    from basketlift.drafting.writing import draft_project, next_step

    with _exit_status():
        if output.exists():
            raise ProjectError(f"{output} exists already.", "Name another file with -o.")
        text = draft_project(folder.resolve(), output.resolve().parent)
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, encoding="utf-8")
    print(f"Wrote {output}. {next_step(text)}, then use `basketlift run {output}`.")


@app.command()
def check(
    project: ProjectFile,
    deep: Annotated[
        bool, typer.Option("--deep", help="Also resolve columns and SQL, with Spark.")
    ] = False,
    as_of: AsOf = None,
    overrides: Overrides = None,
) -> None:
    """Report the mistakes in a project file together."""
    with _exit_status():
        loaded = _load(project, overrides, as_of)
        if deep:
            from basketlift.cli import commands

            commands.check_deep(loaded)
    unchecked = "" if deep else " Files, columns and SQL are checked only with --deep."
    print(f"{project} has no mistakes.{unchecked}")


def _run(
    project: Path,
    stages: list[str] | None,
    overrides: list[str] | None,
    as_of: str | None,
    if_due: bool = False,
) -> None:
    from basketlift import api

    with _exit_status():
        api.run(_load(project, overrides, as_of), stages, if_due=if_due)


@app.command()
def run(project: ProjectFile, as_of: AsOf = None, overrides: Overrides = None) -> None:
    """Run every stage that is not up to date."""
    _run(project, None, overrides, as_of)


def _stage_command(stage: str) -> Callable[..., None]:
    def command(
        project: ProjectFile, as_of: AsOf = None, overrides: Overrides = None, if_due: IfDue = False
    ) -> None:
        _run(project, [stage], overrides, as_of, if_due)

    return command


def _score(
    project: ProjectFile,
    model_version: ModelVersion = None,
    as_of: AsOf = None,
    overrides: Overrides = None,
    if_due: IfDue = False,
    rows: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Score this file instead, and publish nothing."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, .xlsx or .parquet file for those rows."),
    ] = None,
) -> None:
    from basketlift import api

    with _exit_status():
        settings = _settings(overrides, model_version)
        if bool(rows) != bool(output):
            raise ProjectError(
                "--rows and -o go together.",
                "Give both. For the workspace's own list, use `basketlift export`.",
            )
        if rows and output:
            api.score_file(project, rows, output, as_of=as_of, overrides=settings)
        else:
            api.run(project, ["score"], as_of=as_of, overrides=settings, if_due=if_due)


def _maintain(
    project: ProjectFile,
    backup: Annotated[
        Path | None, typer.Option(help="Only copy the workspace to this folder.")
    ] = None,
    restore: Annotated[
        Path | None, typer.Option(help="Only bring it back from this folder.")
    ] = None,
    as_of: AsOf = None,
    overrides: Overrides = None,
) -> None:
    from basketlift.workspace import ownership
    from basketlift.workspace.upkeep import copy_workspace

    if not (backup or restore):
        _run(project, ["maintain"], overrides, as_of)
        return
    with _exit_status():
        loaded = _load(project, overrides)
        if backup:
            copy_workspace(loaded.workspace, str(backup))
        else:
            ownership.restore(loaded, str(restore))
    print(f"Copied {loaded.workspace if backup else restore} to {backup or loaded.workspace}.")


for _name, _listing in STAGES.items():
    _own: dict[str, Callable[..., None]] = {"score": _score, "maintain": _maintain}
    app.command(_name, help=_listing.description, rich_help_panel="Stages")(
        _own.get(_name) or _stage_command(_name)
    )


@app.command()
def campaign(
    project: ProjectFile,
    name: Annotated[str, typer.Argument(help="A name that was used before gives the same rows.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, .xlsx or .parquet file of those to contact."),
    ] = None,
    as_of: AsOf = None,
    overrides: Overrides = None,
) -> None:
    """Draw the best eligible entities, and hold back a control group for `monitor` to read out."""
    from basketlift import api

    with _exit_status():
        api.campaign(_load(project, overrides, as_of), name, output)


@app.command()
def export(
    project: ProjectFile,
    table: Annotated[str, typer.Argument(help="Such as results/scores or mart/orders.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .xlsx or .parquet file.")
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="[DATABASE:]SCHEMA.TABLE",
            help="A table of Spark's catalog, or of one of the project's `databases`.",
        ),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Even if this project did not make that table.")
    ] = False,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="Only these columns, in this order.")
    ] = None,
    sort: Annotated[
        str | None, typer.Option(metavar="A,B", help='Such as "region, score desc".')
    ] = None,
    where: Annotated[
        str | None, typer.Option(help="Only rows that meet this SQL condition.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Write a table out. Of results/scores, the latest date unless --where names as_of."""
    from basketlift.cli import commands
    from basketlift.workspace.destinations import Destination
    from basketlift.workspace.export_order import Arrangement

    with _exit_status():
        loaded, arrangement = _load(project, overrides), Arrangement(columns, sort)
        if output and not to:
            written = commands.export(loaded, table, output, where, arrangement)
        elif to and not output:
            destination = Destination.of(loaded, to, replace)
            written = commands.write_back(loaded, table, destination, where, arrangement)
        else:
            raise ProjectError("Say where the rows go.", "Give either -o FILE or --to TABLE.")
    print(f"Wrote {output or to}: {written}.")


@app.command()
def sql(
    project: ProjectFile,
    dialect: Annotated[str, typer.Option(help="duckdb, postgres, spark, snowflake or bigquery.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write. Default: print it.")
    ] = None,
    model_version: ModelVersion = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="Default: that of the latest scores.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Write the whole scorer, from the mart's tables to the score, as one checked SELECT."""
    from basketlift import api

    with _exit_status():
        settings = _settings(overrides, model_version)
        query = api.scoring_query(project, dialect, output, as_of=as_of, overrides=settings)
    print(f"Wrote {output}: {query.summary}" if output else query.rstrip())


@app.command()
def promote(
    project: ProjectFile,
    version: Annotated[int | None, typer.Argument(help="Default: the previous champion.")] = None,
    overrides: Overrides = None,
) -> None:
    """Make a model version the champion, or roll back to the one before."""
    from basketlift.cli import commands

    with _exit_status():
        print(f"Version {commands.promote(_load(project, overrides), version)} is the champion.")


@app.command()
def stream(
    project: ProjectFile,
    source: Annotated[str, typer.Argument(help="A Delta table of modelling rows.")],
    once: Annotated[bool, typer.Option("--once", help="Stop after the rows now there.")] = False,
    overrides: Overrides = None,
) -> None:
    """Score rows as they arrive, each exactly once, into results/stream_scores."""
    from basketlift.cli import commands

    with _exit_status():
        commands.stream(_load(project, overrides), source, once=once)


@app.command()
def schema(
    markdown: Annotated[bool, typer.Option("--markdown", help="As a page to read.")] = False,
) -> None:
    """Print the project file's JSON Schema, for editors."""
    from basketlift.project.reference import json_schema, reference_page

    print(reference_page().rstrip() if markdown else json.dumps(json_schema(), indent=1))


@app.command()
def ui(
    project: ProjectFile,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 5000,
    overrides: Overrides = None,
) -> None:
    """Serve the project's runs and models in the MLflow UI, on this machine only."""
    from basketlift.workspace.tracking import serve_ui

    with _exit_status():
        serve_ui(_load(project, overrides), port)


def job(stage: str) -> None:
    """Runs one stage on the arguments of a spark-submit script."""
    with known_to_yarn():
        app([stage, *sys.argv[1:]], prog_name="basketlift")
