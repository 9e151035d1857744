"""Rows that are given as a DataFrame, of Spark or of pandas."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from basketlift.engine.columns import only, quoted
from basketlift.engine.driver import frame_of
from basketlift.errors import DataRefused
from basketlift.mart.source_stats import gather_stats
from basketlift.mart.text.header import free_name, unique_names
from basketlift.mart.values.inference import FileStats
from basketlift.mart.values.typed import typed_cells
from basketlift.scoring.outside.retyping import PLACE, Retyping, Typed
from basketlift.workspace.export_files import Outgoing

_BATCH_ROWS = 200_000
_WITH_GAPS = {pa.int32(): pd.Int64Dtype(), pa.int64(): pd.Int64Dtype()}


class Given(Protocol):
    name: str
    """What messages call the rows."""
    columns: Sequence[str]
    """Under the names that the mart would give them."""

    def typed(self, spark: SparkSession, retyping: Retyping) -> Typed: ...


def names_beside(added: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """A new column whose name is taken gets a number, as `score_2` beside `Score`."""
    taken = {*present}
    return {name: free_name(name, 0, taken) for name in added}


def require_rows(name: str, rows: int) -> None:
    if not rows:
        raise DataRefused(f"{name} has no rows.", "Give some to score.")


class SparkRows:
    name = "The DataFrame"

    def __init__(self, rows: DataFrame) -> None:
        self._headings = rows.columns
        self.columns: Sequence[str] = unique_names(rows.columns)
        # Scores find their rows by number, so the rows must not be worked out a second time.
        plain = rows.toDF(*(f"c{at}" for at in range(len(self.columns))))
        self._rows = plain.withColumn(PLACE, F.monotonically_increasing_id()).localCheckpoint()

    def typed(self, spark: SparkSession, retyping: Retyping) -> Typed:
        require_rows(self.name, not self._rows.isEmpty())
        read = [f"c{self.columns.index(c)} AS {quoted(c)}" for c in retyping.settled]
        return retyping.of_frame(self._rows.selectExpr(PLACE, *read))

    def beside(self, scores: DataFrame) -> DataFrame:
        """The scores are worked out now, under the settings of the model."""
        own, added = self._rows.drop(PLACE).columns, scores.drop(PLACE).columns
        joined = self._rows.join(scores.localCheckpoint(), PLACE).orderBy(PLACE)
        return only(joined, [*own, *added]).toDF(*self._headings, *added)


class PandasRows:
    name = "The DataFrame"

    def __init__(self, rows: pd.DataFrame) -> None:
        self._rows = rows
        index = [name for name in rows.index.names if name is not None and name not in rows]
        self._cells = [cells for _, cells in rows.items()]
        self._cells += [rows.index.get_level_values(name).to_series() for name in index]
        self.columns: Sequence[str] = unique_names([str(name) for name in (*rows.columns, *index)])

    def typed(self, spark: SparkSession, retyping: Retyping) -> Typed:
        require_rows(self.name, len(self._rows))
        read = {c: _in_arrow(self._cells[self.columns.index(c)]) for c in retyping.settled}
        cells = [typed_cells(batch) for batch in pa.table(read).to_batches(_BATCH_ROWS)]
        found = gather_stats(cells, retyping.table)
        files = [(FileStats(self.name, found.columns, stated=found.stated_formats()), found)]
        schema = retyping.schema(files)
        rows = pa.Table.from_batches(schema.rows(cells, 0, "", rows_before=0))
        return Typed.of(frame_of(spark, rows), "_row", schema, files)

    def beside(self, scores: Outgoing) -> pd.DataFrame:
        table = pa.Table.from_batches(scores.batches)
        added = {
            name: pd.Series(cells.to_pylist(maps_as_pydicts="strict"), dtype=object)
            if pa.types.is_nested(cells.type)
            else cells.to_pandas(types_mapper=_WITH_GAPS.get)
            for name, cells in zip(table.column_names, table.columns, strict=True)
        }
        return self._rows.assign(**{name: cells.array for name, cells in added.items()})


def _in_arrow(cells: pd.Series) -> pa.Array:
    """A column of objects may mix numbers and words, as a file's does."""
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(cells.astype("string"), pa.string(), from_pandas=True)
