"""What a run gives back to Python."""

import html
from typing import TYPE_CHECKING

from basketlift.project.model import Project
from basketlift.stages.context import Context
from basketlift.workspace.manifest import Entry

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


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
        """One of `index`, `rules` and `explore`."""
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
