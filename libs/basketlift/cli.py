"""The command line. Each command imports what it needs, so that `--help` is quick."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from basketlift import __version__
from basketlift.errors import BasketliftError, redact
from basketlift.stages import STAGES

if TYPE_CHECKING:
    from basketlift.project.model import Project

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

ProjectFile = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project file.")]
AsOf = Annotated[
    str | None, typer.Option(metavar="DATE", help="The data is complete before this date.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY.PATH=VALUE", help="Outrank a setting of the file."),
]


@contextmanager
def _exit_status() -> Iterator[None]:
    """Turns failures into a message and the documented exit status."""
    try:
        yield
    except BasketliftError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(error.status) from None
    except Exception:
        print(redact(traceback.format_exc()), file=sys.stderr)
        print("basketlift failed unexpectedly. What it had published is whole.", file=sys.stderr)
        raise typer.Exit(1) from None


def _load(file: Path, overrides: list[str] | None, as_of: str | None = None) -> "Project":
    from basketlift.project.loading import load_project, parse_overrides

    return load_project(
        file, parse_overrides(overrides or []) | ({"as_of": as_of} if as_of else {})
    )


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
    from basketlift import pipeline
    from basketlift.demo import write_demo

    with _exit_status():
        pipeline.run(write_demo(folder))


@app.command()
def check(project: ProjectFile, as_of: AsOf = None, overrides: Overrides = None) -> None:
    """Report all the mistakes in a project file, without starting Spark."""
    with _exit_status():
        _load(project, overrides, as_of)
    print(f"{project} has no mistakes.")


def _stage_command(stages: list[str] | None) -> Callable[..., None]:
    def command(project: ProjectFile, as_of: AsOf = None, overrides: Overrides = None) -> None:
        from basketlift import pipeline

        with _exit_status():
            pipeline.run(_load(project, overrides, as_of), stages)

    return command


app.command("run", help="Run every stage that is not up to date.")(_stage_command(None))
for _name, _listing in STAGES.items():
    app.command(_name, help=_listing.description, rich_help_panel="Stages")(_stage_command([_name]))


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
    app([stage, *sys.argv[1:]], prog_name="basketlift")
