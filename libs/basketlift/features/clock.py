"""Dates and durations as Spark columns, in the session's time zone."""

from datetime import date, timedelta

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named
from basketlift.project.periods import Duration


def micros(moment: Column) -> Column:
    """A timestamp, or a date's midnight, as microseconds since 1970."""
    return F.unix_micros(moment.cast("timestamp"))


def shifted(moment: Column, duration: Duration, times: int = 1) -> Column:
    """By the calendar, so that a day across a change of the clocks ends at the same hour."""
    interval = F.make_interval(
        months=F.lit(times * duration.months), days=F.lit(times * duration.days)
    )
    return moment.cast("timestamp") + interval


def complete_before(events: DataFrame, time: str) -> tuple[date, date] | None:
    """The day of the newest event, and the end of the last day that is known to be complete.

    A day with times of day may have been cut short; a table of whole days has all of its last.
    """
    moment = named(time).cast("timestamp")
    found = events.agg(
        F.max(moment).cast("date"), F.bool_and(moment == F.date_trunc("day", moment))
    )
    newest, whole_days = found.collect()[0]
    return newest and (newest, newest + timedelta(days=int(whole_days)))
