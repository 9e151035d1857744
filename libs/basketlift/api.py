"""Running a project from Python, and what that gives back."""

import html
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from basketlift.errors import ProjectError, naming_a_full_disk
from basketlift.pipeline import run_campaign, run_stages
from basketlift.project.loading import load_project
from basketlift.project.model import Project
from basketlift.reports.terminal import Terminal
from basketlift.stages.context import Context
from basketlift.workspace.manifest import Entry
from basketlift.workspace.ownership import opened

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

    from basketlift.stages.scoring_query import Written

Rows = TypeVar("Rows", "DataFrame", "pd.DataFrame")


class Page(str):
    """A report's HTML, which a notebook shows in a frame of its own."""

    def _repr_html_(self) -> str:
        look = 'width="100%" height="700" style="border: 0"'
        return f'<iframe srcdoc="{html.escape(self)}" sandbox="allow-scripts" {look}></iframe>'

    def __repr__(self) -> str:
        return f"<a report of {len(self):,} characters>"


class Results(dict[str, Entry]):
    """For each stage, its `summary`, `warnings` and `facts`."""

    def __init__(self, project: Project, entries: dict[str, Entry]) -> None:
        super().__init__(entries)
        self.project = project

    def table(self, name: str) -> "DataFrame":
        """A table of the workspace as it is now published, such as `results/rules`."""
        with Context(self.project) as context:
            return context.workspace.read(name)

    def report(self, name: str = "index") -> Page:
        """One of `index`, `rules`, `explore` and `campaign-NAME`."""
        with Context(self.project) as context:
            workspace = context.workspace
            return Page(workspace.storage.read(workspace.path(f"reports/{name}.html")).decode())

    def __repr__(self) -> str:
        return "\n".join(
            f"{stage}: {line}"
            for stage, entry in self.items()
            for line in entry.summary + entry.warnings
        )

    def _repr_pretty_(self, printer: object, cycle: bool) -> None:
        printer.text(repr(self))  # type: ignore[attr-defined]


def run(
    project: str | Path | Project,
    stages: Sequence[str] | None = None,
    *,
    as_of: date | str | None = None,
    overrides: Mapping[str, Any] | None = None,
    if_due: bool = False,
) -> Results:
    """Runs every configured stage that is not up to date or else the `stages` named.

    Named stages run even if they are up to date, unless `if_due` is set.

    `overrides` maps dotted keys, such as `validation.folds`, to values. Returns what each stage
    has published. Raises `ProjectError`, `DataRefused` or `Alarm` for statuses 2 to 4.
    """
    project = _opened(project, as_of, overrides)
    return Results(project, run_stages(project, stages, if_due))


def campaign(
    project: str | Path | Project,
    name: str,
    file: str | Path | None = None,
    *,
    as_of: date | str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Results:
    """Draws a campaign from the scores of `as_of` into `results/campaigns`, unless it exists.

    Those to contact are written to the `file`, which ends in .csv, .xlsx or .parquet.
    """
    project = _opened(project, as_of, overrides)
    return Results(project, run_campaign(project, name, Path(file) if file else None))


def score(
    project: str | Path | Project,
    rows: Rows,
    *,
    as_of: date | str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Rows:
    """A pandas or Spark DataFrame's rows in their order, with the champion's scores beside them.

    They are shaped like the target's table, or name its entities. The workspace is only read.
    """
    import pandas as pd
    from pyspark.sql import DataFrame

    from basketlift.stages import score_rows

    if not isinstance(rows, DataFrame | pd.DataFrame):
        raise ProjectError(
            f"`rows` is a {type(rows).__name__}, not a DataFrame of pandas or Spark.",
            "For a file, use `basketlift.score_file`.",
        )
    with Context(_opened(project, as_of, overrides, claim=False), only_reads=True) as context:
        scored, account = score_rows.score_frame(context, rows)
    Terminal().summary([("score", account.summary, account.warnings)])
    return scored


def score_file(
    project: str | Path | Project,
    rows: str | Path,
    output: str | Path,
    *,
    as_of: date | str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> None:
    """As `score`, from a file in any format of the mart to a .csv, .xlsx or .parquet file."""
    from basketlift.stages import score_rows

    project, terminal = _opened(project, as_of, overrides, claim=False), Terminal()
    with Context(project, terminal.step, only_reads=True) as context, terminal.stage("score"):
        account = score_rows.score_file(context, str(rows), Path(output))
    terminal.summary([("score", *account), ("file", [str(output)], [])])


def scoring_query(
    project: str | Path | Project,
    dialect: str,
    file: str | Path | None = None,
    *,
    as_of: date | str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> "Written":
    """One SELECT from the mart's tables to each example's key and `score`, also put in the `file`.

    It scores as of the latest scores, unless `as_of` is given. Raises `DataRefused` unless it gives
    the model's own scores on a sample of the mart.
    """
    from basketlift.stages.scoring_query import write_query

    is_dated = bool(as_of or "as_of" in (overrides or {}))
    project = _opened(project, as_of, overrides, claim=False)
    return write_query(project, dialect, Path(file) if file else None, is_dated=is_dated)


def _opened(
    project: str | Path | Project,
    as_of: date | str | None,
    overrides: Mapping[str, Any] | None,
    claim: bool = True,
) -> Project:
    if not isinstance(project, Project):
        project = load_project(
            project, {**(overrides or {}), **({"as_of": as_of} if as_of else {})}
        )
    elif as_of:
        project = project.model_copy(update={"as_of": date.fromisoformat(str(as_of))})
    with naming_a_full_disk(project.workspace):
        return opened(project, claim=claim)
