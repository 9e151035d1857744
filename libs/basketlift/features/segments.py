"""Segments fitted on a sample, and given to every row in Spark."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import IntegerType, StructField, StructType

from basketlift.engine.columns import named
from basketlift.engine.sizes import first_rows
from basketlift.learners.segmenting import SAMPLE_ROWS
from basketlift.models.inputs import Input
from basketlift.models.rows import InputRows, read_rows
from basketlift.models.segmenter import Segmenter


def sample_of(rows: DataFrame, inputs: Sequence[Input]) -> InputRows:
    """The first rows by the hash `_order`."""
    columns = [named(each.column) for each in inputs]
    return read_rows(first_rows(rows, "_order", columns, SAMPLE_ROWS), inputs)


def with_segment(
    rows: DataFrame, segmenter: Segmenter, inputs: Sequence[Input], column: str
) -> DataFrame:
    columns = {axis.column for axis in segmenter.axes}
    used = [each for each in inputs if each.column in columns]

    def assign(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            yield batch.append_column(
                column, pa.array(segmenter.assign(read_rows(batch, used)), pa.int32())
            )

    rows = rows.drop(column)
    return rows.mapInArrow(
        assign, StructType([*rows.schema.fields, StructField(column, IntegerType())])
    )
