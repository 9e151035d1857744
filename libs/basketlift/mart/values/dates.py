"""Dates as people write them, with or without a time of day and an offset.

Arrow's own `strptime` turns 30 February into 2 March and knows no fractions of a second, so a
format is matched as a regular expression and its parts are checked against the calendar.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from basketlift.mart.values.cleaning import among, blank_out, keep_matches, matches
from basketlift.project.date_formats import COUNTED_FORMATS, date_pattern

ISO = "yyyy-MM-dd"
WRITTEN_FORMATS = (
    *(ISO, "yyyy/MM/dd", "yyyy.MM.dd", "yyyy-MMM-dd", "yyyy-MM", "yy-MM-dd"),
    *("dd/MM/yyyy", "MM/dd/yyyy", "dd-MM-yyyy", "MM-dd-yyyy", "dd.MM.yyyy"),
    *("dd/MM/yy", "MM/dd/yy", "dd-MM-yy", "MM-dd-yy", "dd.MM.yy"),
    *("dd MMM yyyy", "dd-MMM-yyyy", "dd/MMM/yyyy", "ddMMMyyyy", "MMM dd yyyy", "MMM yyyy"),
    *("dd MMM yy", "dd-MMM-yy", "dd/MMM/yy", "ddMMMyy"),
    *("yyyyMMdd HH:mm:ss", "yyyyMMdd'T'HHmmss"),
)
# Dates that look like numbers, each with the digits that it has in the years around ours.
_CENTURY = "(?:18|19|20|21)"
DIGIT_FORMATS = {
    "yyyyMMdd": rf"{_CENTURY}\d{{6}}(?:\.0)?",
    "yyyyMMddHHmmss": rf"{_CENTURY}\d{{12}}",
}
NUMERIC_FORMATS = {
    **DIGIT_FORMATS,
    "spreadsheet": r"[1-7]\d{4}(?:\.\d+)?",
    "epoch_seconds": r"\d{9,10}(?:\.\d+)?",
    "epoch_millis": r"\d{12,13}",
}
# What systems without null write for "no date" and "no end".
_PLACEHOLDERS = (
    *("0", "0.0", "-1", "000000", "00000000", "00000000000000", "00010101", "10101"),
    *("99991231", "99991231.0", "99999999", "99991231000000", "99991231235959", "2958465"),
    *("29991231", "47121231", "99990101", "99990909", "17530101", "-1.0"),
    *("00.00.0000", "00/00/0000", "00-00-0000", "0000/00/00", "0000-00-00 00:00:00.000000"),
)

INSTANT = pa.timestamp("us", "UTC")
CLOCK = pa.timestamp("us")
_SECOND, _DAY = 1_000_000, 86_400_000_000
_MONTHS = pa.array(
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
)
_ISO_CLOCK = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"
_FIRST_MOMENT, _LAST_MOMENT = np.array(["0001-01-01", "9999-12-31T23:59:59.999999"], "M8[us]")

Whole = NDArray[np.int64]


def to_instants(clock: pa.Array, offset: pa.Array, timezone: str) -> pa.Array:
    """The moment of each reading of a clock. Without an offset it is read in `timezone`."""
    local = pc.assume_timezone(clock, timezone, ambiguous="earliest", nonexistent="latest")
    stated = pc.subtract(clock.cast(pa.int64()), offset).cast(INSTANT)
    return within_calendar(pc.coalesce(stated, local.cast(INSTANT)))


def to_dates(clock: pa.Array) -> pa.Array:
    """The day of each reading, or null if it has a time of day."""
    is_midnight = pc.equal(clock, pc.floor_temporal(clock, unit="day"))
    return pc.if_else(is_midnight, clock, None).cast(pa.date32())


def to_local_days(clock: pa.Array, offset: pa.Array, timezone: str) -> pa.Array:
    """The day of each moment in `timezone`. A midnight is how programs write a day, in any zone."""
    moments = to_instants(clock, offset, timezone).cast(pa.timestamp("us", timezone))
    local = pc.if_else(offset.is_valid(), within_calendar(pc.local_timestamp(moments)), clock)
    return pc.coalesce(to_dates(clock), to_dates(pc.floor_temporal(local, unit="day")))


def within_calendar(moments: pa.Array) -> pa.Array:
    """Years 1 to 9999, beyond which Python has none. A zone can take an open end past them."""
    first, last = (int(end.astype(np.int64)) for end in (_FIRST_MOMENT, _LAST_MOMENT))
    micros = pc.max_element_wise(moments.cast(pa.int64()), first, skip_nulls=False)
    return pc.min_element_wise(micros, last, skip_nulls=False).cast(moments.type)


def any_past_midnight(clock: pa.Array) -> bool:
    return bool(pc.any(pc.not_equal(clock, pc.floor_temporal(clock, unit="day"))).as_py())


def has_time_of_day(texts: pa.Array, clock: pa.Array) -> bool:
    """Whether any of these dates is written with a time, be it midnight."""
    written = pc.match_substring_regex(texts, r":|^\d{9,}$|\d[ -]\d\d\.00\.00")
    return bool(pc.any(written).as_py()) or any_past_midnight(clock)


def without_placeholders(texts: pa.Array) -> pa.Array:
    return blank_out(texts, among(texts, _PLACEHOLDERS))


def read_clock(
    texts: pa.Array, date_format: str, last_year: int = 2049
) -> tuple[pa.Array, pa.Array]:
    """What calendar and clock show in each text, and its offset from UTC in microseconds.

    The first is null where the text does not fit, the second where it states no offset. A year
    of two digits is the latest such year up to `last_year`.
    """
    if date_format in COUNTED_FORMATS:
        return _counted(texts, date_format)
    if date_format == ISO and pc.all(matches(texts, _ISO_CLOCK)).as_py():
        try:
            return texts.cast(CLOCK), pa.nulls(len(texts), pa.int64())
        except pa.ArrowInvalid:
            pass  # One of them is not in the calendar, and the general reading finds which.
    if date_format in DIGIT_FORMATS:  # pandas writes 20240115.0 in a column with gaps.
        texts = pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1")
    found = pc.extract_regex(texts, date_pattern(date_format))
    parts = {field.name: part for field, part in zip(found.type, found.flatten(), strict=True)}
    day, is_day = _day(parts, last_year)
    time, is_time = _time_of_day(parts)
    fits = found.is_valid().to_numpy(zero_copy_only=False) & is_day & is_time
    clock = pa.array(day * _DAY + time, mask=~fits).cast(CLOCK)
    return within_calendar(clock), _offset(parts)


def _counted(texts: pa.Array, date_format: str) -> tuple[pa.Array, pa.Array]:
    """Dates that count days or seconds from a starting point."""
    counts = keep_matches(texts, r"-?\d{1,13}(?:\.\d+)?").cast(pa.float64())
    offset = pa.repeat(0, len(texts))
    if date_format == "spreadsheet":  # Days from 30 December 1899, on the local clock.
        seconds = pc.round(pc.multiply(pc.subtract(counts, 25569), 86400))
        offset = pa.nulls(len(texts), pa.int64())
    else:
        seconds = pc.divide(counts, 1000 if date_format == "epoch_millis" else 1)
    before_year_9000 = pc.less(pc.abs(seconds), 2e11)
    micros = pc.round(pc.multiply(pc.if_else(before_year_9000, seconds, None), _SECOND))
    return micros.cast(pa.int64()).cast(CLOCK), offset


def _part(parts: dict[str, pa.Array], name: str, default: int = 0) -> Whole:
    if name not in parts:
        return np.full(len(next(iter(parts.values()))), default)
    digits = parts[name].fill_null("")
    return np.asarray(pc.if_else(pc.equal(digits, ""), str(default), digits).cast(pa.int64()))


def _day(parts: dict[str, pa.Array], last_year: int) -> tuple[Whole, NDArray[np.bool_]]:
    """Days from 1970, and whether the calendar has such a day."""
    year, month, day = _part(parts, "year"), _part(parts, "month", 1), _part(parts, "day", 1)
    if "short_year" in parts:
        year = last_year - (last_year - _part(parts, "short_year")) % 100
    if "month_name" in parts:
        month = np.asarray(pc.index_in(pc.ascii_lower(parts["month_name"]), _MONTHS).fill_null(-1))
        month = month + 1
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    real = (year >= 1) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return days.astype(np.int64), real


def _time_of_day(parts: dict[str, pa.Array]) -> tuple[Whole, NDArray[np.bool_]]:
    """Microseconds from midnight, and whether a clock shows such a time."""
    hour, minute, second = (_part(parts, name) for name in ("hour", "minute", "second"))
    if "half" in parts:
        half = pc.ascii_lower(parts["half"].fill_null(""))
        am, pm = (np.asarray(pc.equal(half, word)) for word in ("a", "p"))
        hour = np.where(am & (hour == 12), 0, np.where(pm & (hour < 12), hour + 12, hour))
    if "fraction" in parts:
        parts = {**parts, "micros": pc.utf8_rpad(parts["fraction"], 6, "0")}
    micros = ((hour * 60 + minute) * 60 + second) * _SECOND + _part(parts, "micros")
    # DB2 ends a day at 24.00.00.
    return micros, (micros <= _DAY) & (minute < 60) & (second < 60)


def _offset(parts: dict[str, pa.Array]) -> pa.Array:
    size = (_part(parts, "zone_hours") * 60 + _part(parts, "zone_minutes")) * 60 * _SECOND
    if "zone" not in parts:
        return pa.nulls(len(size), pa.int64())
    zone = parts["zone"].fill_null("")
    west = np.asarray(pc.match_substring(zone, "-"))
    return pa.array(np.where(west, -size, size), mask=np.asarray(pc.equal(zone, "")))
