"""Python objects on their way to and from Spark tasks, one pickled object a row."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

Job = TypeVar("Job")
SCHEMA = "payload binary"
_BATCH_BYTES = 64 << 20


def wrap(content: object, **labels: object) -> pa.RecordBatch:
    """One row: the `labels` as columns, then `payload`."""
    payload = pa.array([pickle.dumps(content, pickle.HIGHEST_PROTOCOL)], pa.binary())
    return pa.record_batch({name: [label] for name, label in labels.items()} | {"payload": payload})


def opened(payload: bytes) -> Any:
    return pickle.loads(payload)


def unwrap(batches: Iterable[pa.RecordBatch | pa.Table]) -> Iterator[Any]:
    for batch in batches:
        yield from (opened(payload.as_buffer()) for payload in batch["payload"])


def collect(payloads: DataFrame) -> list[Any]:
    return list(unwrap([payloads.select("payload").toArrow()]))


def spread(
    spark: SparkSession,
    contents: Iterable[object],
    to_rows: Callable[[Any], Iterable[pa.RecordBatch]],
    schema: Any,
) -> DataFrame:
    """The rows that tasks make of `contents`, which reach them in compact form."""
    table = pa.Table.from_batches(map(wrap, contents), pa.schema({"payload": pa.binary()}))

    def open_each(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for content in unwrap(batches):
            yield from to_rows(content)

    return spark.createDataFrame(table).mapInArrow(open_each, schema)


def fan_out(
    spark: SparkSession,
    jobs: Sequence[Job],
    work: Callable[[Job], Iterable[pa.RecordBatch]],
    schema: Any = SCHEMA,
    tasks: int | None = None,
) -> DataFrame:
    """The rows that `work` makes of each job, in order. By default each job is a task."""

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for at in batch["id"].to_pylist():
                yield from work(jobs[at])

    return spark.range(len(jobs), numPartitions=tasks or len(jobs)).mapInArrow(run, schema)


def rebatched(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    """Spark's batches joined into ones of up to about `rows`, to spread a set-up cost."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= rows or sum(each.nbytes for each in held) >= _BATCH_BYTES:
            yield pa.concat_batches(held)
            held = []
    if held:
        yield pa.concat_batches(held)
