"""A table's rows as an entity's events, and the cells that groups take from them."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import as_id, named
from basketlift.features.clock import micros
from basketlift.features.kinds.contract import Tables
from basketlift.features.links import Hop


def as_events(table: DataFrame, entity: str, time: str | None) -> DataFrame:
    """The rows that have an entity and a time, which are put in `_entity` and `_time`."""
    moment = micros(named(time)) if time else F.lit(0).cast("long")
    events = table.withColumns({"_entity": as_id(table, entity), "_time": moment})
    return events.dropna(subset=["_entity", "_time"])


def linked_events(
    table: DataFrame, entity: str, time: str | None, hops: Sequence[Hop], tables: Tables
) -> DataFrame:
    """A row for each event and each entity that the hops lead it to.

    The entity is that of the last table that has its column. No event is older than any dated row
    on its way, so a link that was made later shows nothing earlier.
    """
    holders = [at for at, hop in enumerate(hops) if entity in tables(hop.table).columns]
    added = {"_time": micros(named(time)) if time else F.lit(None).cast("long")}
    added |= {} if holders else {"_entity": as_id(table, entity)}
    events = table.dropna(subset=[time]) if time else table
    events = events.withColumns(added | _ids(table, hops[0].on, "_on"))
    for place, hop in enumerate(hops):
        rows, on = tables(hop.table), _ids(tables(hop.table), hop.key, "_on")
        onward = _ids(rows, hops[place + 1].on, "_next") if place + 1 < len(hops) else {}
        own = {"_entity": as_id(rows, entity)} if holders[-1:] == [place] else {}
        since = micros(named(hop.time)) if hop.time else F.lit(None).cast("long")
        links = rows.groupBy(*(cell.alias(name) for name, cell in (on | onward | own).items()))
        joined = events.join(links.agg(F.min(since).alias("_since")), list(on))
        events = joined.withColumn("_time", F.greatest("_time", "_since")).drop("_since", *on)
        events = events.withColumnsRenamed({name: name.replace("_next", "_on") for name in onward})
    if not time and not any(hop.time for hop in hops):
        events = events.withColumn("_time", F.lit(0).cast("long"))
    return events.dropna(subset=["_entity", "_time"])


def _ids(rows: DataFrame, columns: Sequence[str], prefix: str) -> dict[str, Column]:
    return {f"{prefix}{at}": as_id(rows, column) for at, column in enumerate(columns)}


def not_before(events: DataFrame, time: str) -> DataFrame:
    """The events that have this date, and dated by it if it is later."""
    dated = events.dropna(subset=[time])
    return dated.withColumn("_time", F.greatest("_time", micros(named(time))))


def history_start(table: DataFrame, time: str) -> int | None:
    """The midnight before a table's first event, in microseconds."""
    return table.agg(micros(F.min(named(time)).cast("date"))).collect()[0][0]


def value_cells(columns: Sequence[str]) -> dict[str, Column]:
    return {f"_value{at}": named(column).cast("double") for at, column in enumerate(columns)}


def distinct_cells(columns: Sequence[str]) -> dict[str, Column]:
    hashes = [F.when(named(c).isNotNull(), F.xxhash64(named(c))) for c in columns]
    return {f"_distinct{at}": column for at, column in enumerate(hashes)}


def day_cell() -> dict[str, Column]:
    """Days since 1970 by the calendar of the session's zone."""
    return {"_day": F.unix_date(F.timestamp_micros("_time").cast("date"))}
