"""Dates and durations in the project's time zone, whatever the session's.

As in Spark's tasks, a moment is a number of microseconds since 1970, and a day a number of days.
"""

from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlglot import exp

from basketlift.features.queries.templates import Part, sql
from basketlift.features.queries.values import Value, wrong_type
from basketlift.project.periods import Duration
from basketlift.sql import literals
from basketlift.sql.dialects import DUCKDB, POSTGRES, Dialect

DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CITIES = {"CET": "Brussels", "MET": "Brussels", "EET": "Athens", "WET": "Lisbon"}
"""PostgreSQL takes these zones' names for those of their winter time."""


class _Spelling(NamedTuple):
    micros: str
    """Of a timestamp."""
    timestamp: str
    """Of a moment."""
    on_the_wall: str
    """What the zone's clocks show at a timestamp, as if it were a moment in UTC."""
    off_the_wall: str
    """The moment at which they show that."""
    day: str = "x - DATE '1970-01-01'"
    date: str = "DATE '1970-01-01' + CAST(x AS INT)"
    months_later: str = "CAST(x + n * INTERVAL '1 month' AS DATE)"


_POSTGRES_MICROS = "CAST(EXTRACT(EPOCH FROM {}) * 1000000 AS BIGINT)"
_SPELLINGS = {
    "duckdb": _Spelling(
        "epoch_us(x)",
        "make_timestamptz(CAST(x AS BIGINT))",
        "epoch_us(x AT TIME ZONE place)",
        "epoch_us(make_timestamp(CAST(x AS BIGINT)) AT TIME ZONE place)",
    ),
    "postgres": _Spelling(
        _POSTGRES_MICROS.format("x"),
        "CAST('epoch' AS TIMESTAMPTZ) + x * INTERVAL '1 microsecond'",
        _POSTGRES_MICROS.format("x AT TIME ZONE place"),
        _POSTGRES_MICROS.format(
            "(CAST('epoch' AS TIMESTAMP) + x * INTERVAL '1 microsecond') AT TIME ZONE place"
        ),
    ),
    "spark": _Spelling(
        "unix_micros(x)",
        "timestamp_micros(x)",
        "unix_micros(from_utc_timestamp(x, place))",
        "unix_micros(to_utc_timestamp(timestamp_micros(x), place))",
        "unix_date(x)",
        "date_from_unix_date(CAST(x AS INT))",
        "add_months(x, n)",
    ),
    "snowflake": _Spelling(
        "date_part('epoch_microsecond', x)",
        "to_timestamp_tz(x, 6)",
        "date_part('epoch_microsecond', CAST(convert_timezone(place, x) AS TIMESTAMP_NTZ))",
        "date_part('epoch_microsecond', convert_timezone(place, 'UTC', to_timestamp_ntz(x, 6)))",
        months_later="DATEADD(MONTH, n, x)",
    ),
    "bigquery": _Spelling(
        "unix_micros(x)",
        "timestamp_micros(x)",
        "unix_micros(timestamp(datetime(x, place)))",
        "unix_micros(timestamp(datetime(timestamp_micros(x)), place))",
        "unix_date(x)",
        "date_from_unix_date(x)",
        "DATE_ADD(x, INTERVAL (n) MONTH)",
    ),
}


def whole_spans(length: exp.Expr, span: Part) -> exp.Expr:
    """Rounded down. A double divides exactly enough for lengths of up to 285 years."""
    return sql("CAST(FLOOR(x / span) AS BIGINT)", x=length, span=span)


class Clock:
    def __init__(self, zone: str, dialect: Dialect) -> None:
        self.zone, self.dialect = zone, dialect
        self._spelling = _SPELLINGS[dialect.name]

    def moment(self, value: Value) -> exp.Expr:
        """Of a timestamp, or of a date's midnight."""
        if value.kind == "instant":
            return self._spelled(self._spelling.micros, value.expression)
        return self.midnight(self.day(value))

    def day(self, value: Value) -> exp.Expr:
        if value.kind == "date":
            return self._spelled(self._spelling.day, value.expression)
        if value.kind != "instant":
            raise wrong_type(value, "a time")
        spelling = self._spelling.micros if self.zone == "UTC" else self._spelling.on_the_wall
        return whole_spans(self._spelled(spelling, value.expression), DAY)

    def day_at(self, moment: exp.Expr) -> exp.Expr:
        return whole_spans(self.on_the_wall(moment), DAY)

    def date_of(self, day: exp.Expr) -> Value:
        return Value(self._spelled(self._spelling.date, day), "date")

    def timestamp(self, moment: exp.Expr) -> Value:
        return Value(self._spelled(self._spelling.timestamp, moment), "instant")

    def months_later(self, day: exp.Expr, months: Part) -> exp.Expr:
        later = self._spelled(self._spelling.months_later, self.date_of(day).expression, n=months)
        return self.day(Value(later, "date"))

    def midnight(self, day: exp.Expr) -> exp.Expr:
        """Where the clocks show it twice, the first."""
        wall = sql("x * micros", x=day, micros=DAY)
        if self.zone == "UTC":
            return wall
        if self.dialect not in (DUCKDB, POSTGRES):
            return self._off_the_wall(wall)
        # These take the second of two like times, so the day before is sure to have ended.
        last = self._off_the_wall(sql("x - 1", x=wall))
        return sql("LEAST(x, eve + 1)", x=self._off_the_wall(wall), eve=last)

    def on_the_wall(self, moment: exp.Expr) -> exp.Expr:
        if self.zone == "UTC":
            return moment
        return self._spelled(self._spelling.on_the_wall, self.timestamp(moment).expression)

    def jump(self, moment: exp.Expr, duration: Duration, times: int) -> exp.Expr:
        """How far the clocks on the wall move in so many durations."""
        if not duration.months:
            return sql("days * micros", days=times * duration.days, micros=DAY)
        day = self.day_at(moment)
        later = self.months_later(day, times * duration.months)
        return sql("(later - x) * micros", later=later, x=day, micros=DAY)

    def shifted(self, moment: exp.Expr, jump: exp.Expr) -> exp.Expr:
        """To the same time of day. As in Spark, an hour that comes twice keeps the offset."""
        plain = sql("x + jump", x=moment, jump=jump)
        if self.zone == "UTC":
            return plain
        wall = sql("x + jump", x=self.on_the_wall(moment), jump=jump)
        return sql(
            "CASE WHEN shown = wall THEN plain ELSE moved END",
            shown=self.on_the_wall(plain),
            wall=wall,
            plain=plain,
            moved=self._off_the_wall(wall),
        )

    def start_of(self, day: date, like: Value) -> exp.Expr:
        """A constant to compare a column of times with, so that an index or partitions help."""
        if like.kind == "date":
            return literals.day(day)
        if like.kind != "instant":
            raise wrong_type(like, "a time")
        return literals.instant(self._first_of(day))

    def moment_of(self, day: date) -> exp.Expr:
        """Of its midnight."""
        return self.constant((self._first_of(day) - _EPOCH) // timedelta(microseconds=1))

    def constant(self, moment: int) -> exp.Expr:
        """With its date in a comment."""
        number = literals.whole(moment)
        shown = (_EPOCH + timedelta(microseconds=moment)).astimezone(ZoneInfo(self.zone))
        number.add_comments([shown.date().isoformat()])
        return number

    def _first_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), ZoneInfo(self.zone))

    def _off_the_wall(self, wall: exp.Expr) -> exp.Expr:
        return self._spelled(self._spelling.off_the_wall, wall)

    def _spelled(self, template: str, x: exp.Expr, **parts: Part) -> exp.Expr:
        place = f"Europe/{_CITIES[self.zone]}" if self.zone in _CITIES else self.zone
        return sql(template, self.dialect.name, x=x, place=place, **parts)
