"""What a stage is given, and what it gives back."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from basketlift.engine.outages import naming_an_outage
from basketlift.engine.storage import Storage, is_local
from basketlift.engine.stores import Stores
from basketlift.engine.yarn import require_lasting
from basketlift.errors import NoList, ProjectError, naming_a_full_disk
from basketlift.project.model import Project
from basketlift.workspace.lock import Lease, file_lock, lease
from basketlift.workspace.manifest import Entry, Result, StageResult
from basketlift.workspace.names import CAMPAIGNS
from basketlift.workspace.ownership import require_own
from basketlift.workspace.tables import Workspace

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


@dataclass(frozen=True)
class Outcome:
    """What a stage's `run(context)` returns."""

    result: StageResult
    summary: list[str]
    """A few lines for the terminal."""
    warnings: list[str] = field(default_factory=list)
    alarms: list[str] = field(default_factory=list)
    refusal: NoList | None = None
    """What the run ends with, though the result is published."""


class Context(ExitStack):
    """A project with its workspace, and a Spark session that starts when it is first needed."""

    def __init__(
        self,
        project: Project,
        step: Callable[[str], None] = lambda text: None,
        *,
        only_reads: bool = False,
        drivers: Sequence[str | None] = (),
    ) -> None:
        """If it `only_reads`, even Spark's log stays out. JDBC `drivers` add to the tables' own."""
        super().__init__()
        self.project = project
        self.step = step
        self.stages: list[str] = []
        """Those of the run under way."""
        self.campaign = ""
        """The name of the one that it draws."""
        self.lease: Lease | None = None
        """Held by a run that writes to a remote workspace."""
        self._only_reads = only_reads
        self._drivers = {*drivers, *(table.jdbc_driver for table in project.tables.values())}
        self._stores = Stores(project.spark, lambda: self.log, lambda: self.spark)
        require_lasting(project.workspace)
        self.enter_context(naming_a_full_disk(project.workspace))
        self.enter_context(naming_an_outage())

    def lock(self) -> None:
        """Makes this run the workspace's one writer. While it waits, it has no executors."""
        location, minutes = self.project.workspace, self.project.wait_minutes
        if is_local(location):
            self.enter_context(file_lock(location, minutes))
        else:
            on_wait = partial(self.step, "waiting for another run")
            self.lease = self.enter_context(
                lease(location, self.storage(location), minutes, on_wait)
            )

    @cached_property
    def workspace(self) -> Workspace:
        location = self.project.workspace
        storage = self.lease or self.storage(location)
        require_own(self.project, storage, claim=bool(self.stages))
        return Workspace(location, storage, lambda: self.spark)

    @cached_property
    def log(self) -> Path:
        location = self.project.workspace
        is_inside = is_local(location) and not self._only_reads
        folder = location if is_inside else tempfile.mkdtemp(prefix="basketlift-")
        return Path(folder, "logs", "spark.log")

    @cached_property
    def spark(self) -> SparkSession:
        from basketlift.engine.deployment import require_shared, session_for
        from basketlift.engine.executor_environment import require_same_environment
        from basketlift.engine.settings import project_settings

        self.step("starting Spark")
        packages = sorted(filter(None, self._drivers))
        spark = session_for(self.project.name, self.log, self.project.spark, packages)
        require_same_environment(spark)
        require_shared(spark, self.project.workspace)
        self.enter_context(project_settings(spark, self.project.timezone))
        return spark

    def storage(self, location: str) -> Storage:
        return self._stores.storage(location)

    def stored(self, name: str) -> DataFrame:
        """All rows of a mart table."""
        if name not in self.project.tables:
            raise ProjectError(f"The project has no table {name}.", "Add it under `tables`.")
        return self.workspace.read(f"mart/{name}")

    def mart(self, name: str) -> DataFrame:
        """A mart table without its timed rows from `as_of` on, or the record of campaigns."""
        if name == CAMPAIGNS:
            return self._campaigns()
        return self.before_as_of(name, self.stored(name))

    def before_as_of(self, name: str, rows: DataFrame) -> DataFrame:
        """`rows` are some or all of that mart table's."""
        time, as_of = self.project.tables[name].time, self.project.as_of
        if time is None or as_of is None:
            return rows
        return rows.where(f"`{time}` IS NULL OR `{time}` < DATE '{as_of}'")

    def _campaigns(self) -> DataFrame:
        if not self.workspace.has(CAMPAIGNS):
            raise ProjectError(
                "target.uplift.campaigns: this workspace has no campaigns.",
                "Draw one with `basketlift campaign` from a model without `uplift`, and learn "
                "from it once its outcomes are known.",
            )
        return self.workspace.read(CAMPAIGNS)

    def entry(self, stage: str) -> Entry:
        """What an earlier stage published."""
        entry = self.workspace.manifest.latest.get(stage)
        if entry is None:
            raise ProjectError(
                f"The {stage} stage has not run for this project.",
                f"Use `basketlift {stage}` first, or `basketlift run` for every stage.",
            )
        return entry

    def result(self, kind: type[Result]) -> Result:
        return self.entry(kind.stage).result(kind)
