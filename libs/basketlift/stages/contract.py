"""What a stage is given, and what it gives back."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from basketlift.engine.storage import Storage, is_local, storage_for
from basketlift.errors import ProjectError
from basketlift.project.model import Project
from basketlift.workspace.tables import Workspace

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


@dataclass(frozen=True)
class Outcome:
    summary: list[str]
    """A few lines for the closing summary."""
    warnings: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    """Plain JSON for the manifest, from which reports and later stages read."""
    alarms: list[str] = field(default_factory=list)


def plain(facts: dict[str, Any]) -> dict[str, Any]:
    """NumPy values as JSON has them, with None for whatever is not finite."""
    text = json.dumps(facts, default=lambda value: value.tolist())
    return dict(json.loads(text, parse_constant=lambda _: None))


class Stage(Protocol):
    """A module of this package. It imports Spark inside `run`, so that skipping it is quick."""

    def inputs(self, context: Context) -> object:
        """The settings and files that the result depends on, or None if it is never up to date.

        The workspace's own tables need not be listed: it notes which ones were read.
        """

    def run(self, context: Context) -> Outcome: ...


class Context(ExitStack):
    """A project with its workspace, and a Spark session that starts when it is first needed."""

    def __init__(self, project: Project, step: Callable[[str], None] = lambda text: None) -> None:
        super().__init__()
        self.project = project
        self.step = step
        self.stages: list[str] = []
        """Those of the run under way."""

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.project.workspace, lambda: self.spark)

    @cached_property
    def log(self) -> Path:
        location = self.project.workspace
        folder = location if is_local(location) else tempfile.mkdtemp(prefix="basketlift-")
        return Path(folder, "logs", "spark.log")

    @cached_property
    def spark(self) -> SparkSession:
        from basketlift.engine.session import require_shared, start_spark
        from basketlift.engine.settings import project_settings

        self.step("starting Spark")
        drivers = [table.jdbc_driver for table in self.project.tables.values()]
        packages = sorted({driver for driver in drivers if driver})
        spark = start_spark(self.project.name, self.log, self.project.spark, packages)
        require_shared(spark, self.project.workspace)
        self.enter_context(project_settings(spark, self.project.timezone))
        return spark

    def sized_for_the_mart(self) -> AbstractContextManager[None]:
        """Scales Spark's shuffles to the largest table, unless the project has its own setting."""
        from basketlift.engine.settings import PARTITIONS, partitions_for

        mart = self.workspace.manifest.latest.get("mart")
        if mart is None or PARTITIONS in self.project.spark:
            return nullcontext()
        return partitions_for(self.spark, max(t["rows"] for t in mart.facts["tables"].values()))

    def storage(self, location: str) -> Storage:
        return storage_for(location, lambda: self.spark)

    def stored(self, name: str) -> DataFrame:
        """All rows of a mart table."""
        if name not in self.project.tables:
            raise ProjectError(f"The project has no table {name}.", "Add it under `tables`.")
        return self.workspace.read(f"mart/{name}")

    def mart(self, name: str) -> DataFrame:
        """A mart table without its timed rows from `as_of` on."""
        from pyspark.sql import functions as F

        rows = self.stored(name)
        time, as_of = self.project.tables[name].time, self.project.as_of
        if time is None or as_of is None:
            return rows
        return rows.where(F.col(time).isNull() | (F.col(time) < F.lit(as_of)))

    def keep_own(self, stage: str, *tables: str) -> None:
        """Publishes tables again, unless another project that shares the workspace wrote them."""
        entry = self.workspace.manifest.latest.get(stage)
        for table in filter(self.workspace.has, tables):
            if entry and entry.project == self.project.name:
                self.workspace.keep(table)

    def facts(self, stage: str) -> dict[str, Any]:
        """What an earlier stage of this project published."""
        entry = self.workspace.manifest.latest.get(stage)
        if entry is None or entry.project != self.project.name:
            raise ProjectError(
                f"The {stage} stage has not run for this project.",
                f"Use `basketlift {stage}` first, or `basketlift run` for every stage.",
            )
        return entry.facts
