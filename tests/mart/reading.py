"""Reads files as the mart does, but in this process, so that many cases run quickly."""

import pyarrow as pa

from basketlift.engine.storage import LocalStorage
from basketlift.mart.extracts import find_extracts
from basketlift.mart.files import plan_reading
from basketlift.project.tables import Table


def plan(source, timezone="UTC", earlier=None, **settings):
    table = Table(source=str(source), **settings)
    extracts = find_extracts("t", table, lambda _: LocalStorage())
    return plan_reading(None, "t", table, extracts, timezone, earlier or {})


def read_all(source, **settings):
    reading = plan(source, **settings)
    batches = [batch for part in reading.parts for batch in reading.typed_rows(part)]
    return pa.Table.from_batches(batches, reading.schema.arrow)


def read(source, **settings):
    """The rows, none of which may be rejected."""
    table = read_all(source, **settings)
    assert table["_reason"].drop_null().to_pylist() == []
    return table.drop_columns(["_file", "_row", "_reason", "_text"]).to_pylist()
