"""Scores modelling rows as they arrive in a Delta table.

Spark's stream follows the appends. It passes over each commit that also removes rows, such as an
overwrite or a MERGE. What that brought is found by comparing the table before and after.
"""

import json
import re
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from basketlift.engine.columns import named, require_columns
from basketlift.engine.failures import SPARK_ERRORS
from basketlift.engine.storage import Storage
from basketlift.features.plan import FeaturePlan
from basketlift.models.saved import SavedModel
from basketlift.training.evaluation import with_scores
from basketlift.workspace import commits

_POLL_SECONDS = 5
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
        rows = self.spark.readStream.format("delta").option("skipChangeCommits", "true")
        writer = self._scored(rows.load(self.source)).writeStream.format("delta")
        writer = writer.option("checkpointLocation", self._checkpoint)
        query = (writer.trigger(availableNow=True) if once else writer).start(self.output)
        try:
            has_ended = False
            while not has_ended:
                has_ended = bool(query.awaitTermination(_POLL_SECONDS))
                self._score_changes(str(query.id))
        finally:
            query.stop()

    @property
    def _checkpoint(self) -> str:
        return f"{self.output}/_checkpoint"

    @cached_property
    def _plan(self) -> FeaturePlan:
        return FeaturePlan.of(self.saved)

    @cached_property
    def _columns(self) -> list[str]:
        return list(dict.fromkeys([*self._plan.key, *(each.column for each in self._plan.inputs)]))

    def _scored(self, rows: DataFrame) -> DataFrame:
        require_columns(rows, self._columns, self.source)
        scored = with_scores(rows, self.saved.model, self._plan, self._plan.key)
        return scored.withColumn("model_version", F.lit(self.version))

    def _score_changes(self, stream_id: str) -> None:
        note = f"{self._checkpoint}/compared-up-to"
        is_noted = self.storage.exists(note)
        start = int(self.storage.read(note)) if is_noted else self._first_version()
        if start is None:
            return
        due = self._versions_after(start)
        for at in filter(self._replaces_rows, due):
            self._score_change(at, stream_id)
        if due or not is_noted:
            self.storage.write(note, str(max(due, default=start)).encode())

    def _versions_after(self, start: int) -> list[int]:
        """Lists a log, which may be long, only if it has moved on."""
        last, following = (commits.commit_file(self.source, at) for at in (start, start + 1))
        if self.source_storage.exists(last) and not self.source_storage.exists(following):
            return []
        return [at for at in commits.versions_of(self.source_storage, self.source) if at > start]

    def _first_version(self) -> int | None:
        """Of the source, as the stream's oldest batch saw it. None until a batch is written."""
        batches = self.storage.find(f"{self._checkpoint}/commits", "[0-9]*")
        if not batches:
            return None
        oldest = min(int(batch.location.rpartition("/")[2]) for batch in batches)
        lines = self.storage.read(f"{self._checkpoint}/offsets/{oldest}").splitlines()
        offset = json.loads(lines[-1])
        return int(offset["reservoirVersion"]) - (not offset["isStartingVersion"])

    def _replaces_rows(self, at: int) -> bool:
        actions = commits.actions_of(self.source_storage, self.source, at)
        changes = {
            kind
            for action in actions
            for kind in ("add", "remove")
            if action.get(kind, {}).get("dataChange")
        }
        return len(changes) == 2 and commits.commit_info(actions).get("operation") != "DELETE"

    def _score_change(self, at: int, stream_id: str) -> None:
        """If the version before is vacuumed, all rows count as new. If this one is, none does."""
        for earlier in (at - 1, None):
            try:
                if (rows := self._new_rows(at, earlier)) is not None:
                    writer = self._scored(rows).write.format("delta").mode("append")
                    writer.options(txnAppId=f"{stream_id}-changes", txnVersion=at).save(self.output)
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
