"""Python objects on their way to and from Spark tasks, one pickled object a row."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from basketlift.engine import driver
from basketlift.engine.frames import spark_schema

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
    contents: Sequence[Job],
    to_rows: Callable[[Job], pa.RecordBatch],
) -> DataFrame:
    """The rows made of one or more compact `contents`: by tasks, unless they fit the driver."""
    if made := _made_here(contents, to_rows, driver.driver_threads(spark)):
        return driver.frame_of(spark, pa.Table.from_batches(made))
    table = pa.Table.from_batches(map(wrap, contents))
    schema = spark_schema(to_rows(contents[-1]).schema)
    return spark.createDataFrame(table).mapInArrow(lambda rows: map(to_rows, unwrap(rows)), schema)


def _made_here(
    contents: Sequence[Job], to_rows: Callable[[Job], pa.RecordBatch], threads: int
) -> list[pa.RecordBatch]:
    """All the rows, or none once they promise to pass what the driver may hold."""
    made: list[pa.RecordBatch] = []
    if not threads:
        return made
    size = 0
    with ThreadPoolExecutor(threads) as pool:
        for batch in pool.map(to_rows, contents):
            made.append(batch)
            size += batch.nbytes
            if size / len(made) * len(contents) > driver.DRIVER_BYTES:
                pool.shutdown(cancel_futures=True)
                return []
    return made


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
    count = size = 0
    for batch in batches:
        held.append(batch)
        count, size = count + len(batch), size + batch.nbytes
        if count >= rows or size >= _BATCH_BYTES:
            yield pa.concat_batches(held) if held[1:] else batch
            held, count, size = [], 0, 0
    if held:
        yield pa.concat_batches(held)
