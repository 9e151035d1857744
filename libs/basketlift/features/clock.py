"""Dates and durations as Spark columns, in the session's time zone."""

from datetime import date, timedelta
from itertools import pairwise
from statistics import median_low

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import TimestampType

from basketlift.engine.columns import named
from basketlift.project.periods import Duration

_DAY = 86_400_000_000
_DAYS_SEEN = 5000
_REAL_DAYS = [(day - date(1970, 1, 1)).days for day in (date.min, date(9000, 12, 31))]
"""Later ones stand for an open end."""
_STRAY_SHARE = 0.001


def micros(moment: Column) -> Column:
    """A timestamp, or a date's midnight, as microseconds since 1970."""
    return F.unix_micros(moment.cast("timestamp"))


def day_of(rows: DataFrame, time: str) -> Column:
    """A column's dates. In UTC they are a division away; Spark's cast builds a calendar date."""
    is_instant = isinstance(rows.schema[time].dataType, TimestampType)
    if is_instant and rows.sparkSession.conf.get("spark.sql.session.timeZone") == "UTC":
        since_midnight = F.pmod(F.unix_micros(named(time)), F.lit(_DAY))
        days = F.call_function("div", F.unix_micros(named(time)) - since_midnight, F.lit(_DAY))
        return F.date_from_unix_date(days.cast("int"))
    return named(time).cast("date")


def shifted(moment: Column, duration: Duration, times: int = 1) -> Column:
    """By the calendar, so that a day across a change of the clocks ends at the same hour."""
    interval = F.make_interval(
        months=F.lit(times * duration.months), days=F.lit(times * duration.days)
    )
    return moment.cast("timestamp") + interval


def complete_before(events: DataFrame, time: str) -> tuple[date, date] | None:
    """The day of the newest event, and the end of the last day that is known to be complete.

    A day with times of day may have been cut short; a table of whole days has all of its last.
    Stray rows far ahead of the others do not count.
    """
    date_column = F.col("day")
    days = events.groupBy(day_of(events, time).alias("day")).agg(
        F.count("*").alias("rows"), F.max(named(time)).alias("last")
    )
    real = days.where(F.unix_date(date_column).between(*_REAL_DAYS))
    is_whole = F.col("last").cast("timestamp") == date_column.cast("timestamp")
    found = real.select("day", "rows", is_whole).orderBy(F.desc("day")).limit(_DAYS_SEEN).collect()
    if not found:
        return None
    newest = newest_real_day({day: rows for day, rows, _ in found}, date.today())
    whole_days = all(at_midnight for day, _, at_midnight in found if day <= newest)
    return newest, newest + timedelta(days=int(whole_days))


def newest_real_day(rows: dict[date, int], today: date) -> date:
    """The last day with rows, before any long silence after which come only mistakes.

    Those are rows that are dated after today, or a mere handful that are over a year later.
    """
    days, total = sorted(rows), sum(rows.values())
    gaps = [(later - day).days for day, later in pairwise(days)]
    unusual = 10 * median_low(gaps or [0])
    left = total
    for (day, later), gap in zip(pairwise(days), gaps, strict=True):
        left -= rows[day]
        is_ahead = day <= today < later and gap > min(unusual, 366)
        is_handful = left <= max(1, _STRAY_SHARE * total) and gap > max(unusual, 366)
        if is_ahead or is_handful:
            return day
    return days[-1]
