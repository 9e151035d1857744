"""Scores modelling rows as they arrive in a Delta table.

Spark's stream follows the appends. It passes over each commit that also removes rows, such as an
overwrite or a MERGE. What that brought is found by comparing the table before and after.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.streaming.query import StreamingQuery

from basketlift.engine.columns import named, require_columns
from basketlift.engine.failures import SPARK_ERRORS
from basketlift.engine.storage import Storage
from basketlift.features.plan import FeaturePlan
from basketlift.models.saved import SavedModel
from basketlift.scoring.stream_progress import COMPARED, STARTED_AT, Progress
from basketlift.training.evaluation import with_scores
from basketlift.workspace import commits

_POLL_SECONDS = 5
_NEW_COLUMNS = re.compile("DELTA_SCHEMA_CHANGED|INCOMPATIBLE_SCHEMA_CHANGE")
_VACUUMED = re.compile(
    "FILE_NOT_EXIST|FileNotFoundException|BEYOND_DELETED_FILE_RETENTION|Cannot time travel"
)


@dataclass(frozen=True)
class Stream:
    """Delta commits each batch together with its number, so a restart scores no row twice."""

    spark: SparkSession
    source: str
    source_storage: Storage
    output: str
    storage: Storage
    version: int
    saved: SavedModel

    def run(self, *, once: bool) -> None:
        while True:
            query = self._start(once)
            try:
                while not query.awaitTermination(_POLL_SECONDS):
                    self._score_changes(query.id)
            except SPARK_ERRORS as error:
                if not (_NEW_COLUMNS.search(str(error)) and self._pass_new_columns(query.id)):
                    raise
            else:
                self._score_changes(query.id)
                return
            finally:
                query.stop()

    @cached_property
    def _progress(self) -> Progress:
        return Progress(self.storage, f"{self.output}/_checkpoint")

    @cached_property
    def _plan(self) -> FeaturePlan:
        return FeaturePlan.of(self.saved)

    @cached_property
    def _columns(self) -> list[str]:
        return list(dict.fromkeys([*self._plan.key, *(each.column for each in self._plan.inputs)]))

    def _start(self, once: bool) -> StreamingQuery:
        rows = self.spark.readStream.format("delta").option("skipChangeCommits", "true")
        if (start := self._progress.noted(STARTED_AT)) is not None:
            rows = rows.option("startingVersion", start)
        writer = self._scored(rows.load(self.source)).writeStream.format("delta")
        writer = writer.option("checkpointLocation", self._progress.checkpoint())
        return (writer.trigger(availableNow=True) if once else writer).start(self.output)

    def _scored(self, rows: DataFrame) -> DataFrame:
        require_columns(rows, self._columns, self.source)
        scored = with_scores(rows, self.saved.model, self._plan, self._plan.key)
        return scored.withColumn("model_version", F.lit(self.version))

    def _score_changes(self, stream_id: str) -> None:
        noted = self._progress.noted(COMPARED)
        compared = self._progress.read_up_to(min) if noted is None else noted
        if compared is None:
            return
        due = self._versions_after(compared)
        for at in due:
            actions = self._actions(at)
            is_delete = commits.commit_info(actions).get("operation") == "DELETE"
            if _changes(actions) == {"add", "remove"} and not is_delete:
                self._score_version(at, f"{stream_id}-changes")
        if due or noted is None:
            self._progress.note(COMPARED, max(due, default=compared))

    def _pass_new_columns(self, stream_id: str) -> bool:
        """Spark cannot cross a change of columns, so a new stream takes over from there."""
        read = self._progress.read_up_to(max)
        if read is None:
            return False
        unread = {at: self._actions(at) for at in self._versions_after(read)}
        redefined = [at for at, actions in unread.items() if any("metaData" in a for a in actions)]
        if not redefined or redefined[-1] == self._progress.noted(STARTED_AT):
            return False
        self._score_changes(stream_id)
        for at, actions in unread.items():
            if at < redefined[-1] and _changes(actions) == {"add"}:
                self._score_version(at, f"{stream_id}-appends")
        self._progress.note(STARTED_AT, redefined[-1])
        return True

    def _actions(self, at: int) -> list[dict[str, Any]]:
        return commits.actions_of(self.source_storage, self.source, at)

    def _versions_after(self, start: int) -> list[int]:
        """Lists a log, which may be long, only if it has moved on."""
        last, following = (commits.commit_file(self.source, at) for at in (start, start + 1))
        if self.source_storage.exists(last) and not self.source_storage.exists(following):
            return []
        return [at for at in commits.versions_of(self.source_storage, self.source) if at > start]

    def _score_version(self, at: int, writer_id: str) -> None:
        """If the version before is vacuumed, all rows count as new. If this one is, none does."""
        for earlier in (at - 1, None):
            try:
                if (rows := self._new_rows(at, earlier)) is not None:
                    writer = self._scored(rows).write.format("delta").mode("append")
                    writer.options(txnAppId=writer_id, txnVersion=at).save(self.output)
                return
            except SPARK_ERRORS as error:
                if not _VACUUMED.search(str(error)):
                    raise

    def _new_rows(self, at: int, earlier: int | None) -> DataFrame | None:
        rows = self._rows_at(at)
        before = None if earlier is None else self._rows_at(earlier)
        if rows is None or before is None or before.dtypes != rows.dtypes:
            return rows
        return rows.exceptAll(before)

    def _rows_at(self, at: int) -> DataFrame | None:
        """None where the table then held the inputs of another model."""
        rows = self.spark.read.format("delta").option("versionAsOf", at).load(self.source)
        if not set(self._columns) <= set(rows.columns):
            return None
        return rows.select(*map(named, self._columns))


def _changes(actions: list[dict[str, Any]]) -> set[str]:
    """Whether a commit adds rows, removes some, or both. Compaction does neither."""
    kinds = ("add", "remove")
    return {kind for action in actions for kind in kinds if action.get(kind, {}).get("dataChange")}
