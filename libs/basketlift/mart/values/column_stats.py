"""What a column's texts could be, as counts that add up across batches, tasks and files."""

import re
from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from basketlift.mart.values import dates, numbers
from basketlift.mart.values.cleaning import among, clean, matches, without_missing_words
from basketlift.project.date_formats import date_pattern
from basketlift.project.tables import Column

TRUE_OR_FALSE = "true/false"

_DATE_SHAPE = r"\d[-/.]\d+[-/.]|\d-\d|\d \d\d:|[^\W\d_].*\d\d"
_TOO_LONG_FOR_A_DOUBLE = r"-?\d{15,30}\.\d*[1-9]\d*|-?\d{19,30}(?:\.0*)?"
_TRAITS = {
    # Reading these as numbers would drop a zero, the plus of a telephone number, or digits.
    "code": r"0\d+|\+\d{8,}|\d{19,}",
    "cents": r".*[.,]00\D*",
}


@dataclass
class ColumnStats:
    """The tally of one column."""

    filled: int = 0
    """Cells with any text that is not plainly missing."""
    values: int = 0
    """Those that are not words such as NA either."""
    fits: Counter[str] = field(default_factory=Counter)
    """For each format, the number of values that can be read in it."""
    misfits: dict[str, str] = field(default_factory=dict)
    """For each format, a value that cannot."""
    traits: dict[str, str] = field(default_factory=dict)
    """Things seen at least once, such as "code" or "time of day", each with an example."""
    units: set[str] = field(default_factory=set)
    dated: int = 0
    """Values that fit at least one written date format."""
    placeholders: int = 0
    """Values such as 0 and 99991231, which among dates mean none."""
    digits: tuple[int, int] = (0, 0)
    """The most digits before and after the point, where the column may be a decimal."""
    example: str = ""

    def __add__(self, other: "ColumnStats") -> "ColumnStats":
        # A side that never tried a format, since nothing looked like it, is all misfits.
        misfits = {name: other.example for name in self.fits if name not in other.fits}
        misfits |= {name: self.example for name in other.fits if name not in self.fits}
        return ColumnStats(
            self.filled + other.filled,
            self.values + other.values,
            self.fits + other.fits,
            {name: text for name, text in misfits.items() if text} | other.misfits | self.misfits,
            other.traits | self.traits,
            self.units | other.units,
            self.dated + other.dated,
            self.placeholders + other.placeholders,
            most_digits(self.digits, other.digits),
            self.example or other.example,
        )


def most_digits(one: tuple[int, int], other: tuple[int, int]) -> tuple[int, int]:
    return max(one[0], other[0]), max(one[1], other[1])


def column_stats(cells: pa.Array, column: Column) -> ColumnStats:
    """The statistics of one batch of a column's cells."""
    counted = pc.value_counts(cells)
    texts, counts = clean(counted.field("values"), column), counted.field("counts")
    stats = ColumnStats(filled=_total(counts, texts.is_valid()))
    is_value = without_missing_words(texts).is_valid()
    texts, counts = texts.filter(is_value), counts.filter(is_value)
    if len(texts) == 0:
        return stats
    stats.values, stats.example = pc.sum(counts).as_py(), texts[0].as_py()[:80]
    _note(stats, "no region code", texts, pc.invert(matches(texts, "[A-Z]{2,5}")))
    if column.type in ("string", "category"):
        return stats
    _count_numbers(stats, texts, counts, column)
    _count_dates(stats, texts, counts, column)
    _count(stats, TRUE_OR_FALSE, texts, counts, matches(texts, "(?i)true|false"))
    return stats


def _count_numbers(stats: ColumnStats, texts: pa.Array, counts: pa.Array, column: Column) -> None:
    if pc.all(matches(texts, r"0|-?[1-9]\d{0,17}")).as_py():
        stats.fits.update(dict.fromkeys(numbers.NUMBER_FORMATS, stats.values))
        _note(stats, "plain above 1", texts, pc.invert(among(texts, ("-1", "0", "1"))))
        return
    are_plain = numbers.are_plain(texts)
    if not are_plain and not pc.any(matches(texts, r"\PL*|.{0,4}\PL*(?:[eE]\PL+)?.{0,4}")).as_py():
        return
    read = {name: numbers.plain_numbers(texts, name) for name in numbers.NUMBER_FORMATS}
    for name, plain in read.items():
        _count(stats, name, texts, counts, plain.is_valid())
        value = plain.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(value), value), pc.less(pc.abs(value), 1e18))
        _note(stats, f"fraction in {name}", texts, pc.invert(whole))
    point, comma = read.values()
    _note(stats, "two readings", texts, pc.not_equal(point, comma))
    either = pc.coalesce(point, comma)
    texts, either = texts.filter(either.is_valid()), either.drop_null()
    size = pc.abs(either.cast(pa.float64()))
    is_percent, above_one = pc.match_substring(texts, "%"), pc.greater(size, 1)
    _note(stats, "plain above 1", texts, pc.and_not(above_one, is_percent))
    _note(stats, "over 100%", texts, pc.and_(above_one, is_percent))
    large = either.filter(pc.greater_equal(size, 1e14))
    _note(stats, "long", large, matches(large, _TOO_LONG_FOR_A_DOUBLE))
    if len(either) and (column.type == "decimal" or "long" in stats.traits):
        before, after = (pc.max(digits).as_py() for digits in numbers.digits_of(either))
        stats.digits = before, after
    stats.units = set() if are_plain else numbers.units(texts)
    for trait, pattern in _TRAITS.items():
        _note(stats, trait, texts, matches(texts, pattern))


def _count_dates(stats: ColumnStats, texts: pa.Array, counts: pa.Array, column: Column) -> None:
    if column.format in numbers.NUMBER_FORMATS:
        return
    is_date = dates.without_placeholders(texts).is_valid()
    stats.placeholders = stats.values - _total(counts, is_date)
    if stats.placeholders:
        texts, counts = texts.filter(is_date), counts.filter(is_date)
    if len(texts) == 0:
        return
    formats = [column.format] if column.format else _date_formats_in_sight(texts)
    dated = pa.repeat(False, len(texts))
    for name in formats:
        clock, _ = dates.read_clock(texts, name)
        fitting = clock.is_valid()
        if not column.format and name in dates.NUMERIC_FORMATS:
            fitting = pc.and_(fitting, matches(texts, dates.NUMERIC_FORMATS[name]))
        else:
            dated = pc.or_(dated, fitting)
        _count(stats, name, texts, counts, fitting)
        if dates.has_time_of_day(texts.filter(fitting), clock.filter(fitting)):
            stats.traits["time of day"] = name
    stats.dated = _total(counts, dated)


def _date_formats_in_sight(texts: pa.Array) -> list[str]:
    """The formats that some of a spread of the texts look like: only those are worth a pass."""
    spread = texts[:: len(texts) // 200 + 1]
    shapes = pc.unique(pc.replace_substring_regex(spread, r"\d", "1"))
    shaped = [shape for shape in shapes.to_pylist() if re.search(_DATE_SHAPE, shape)]
    written = [
        name
        for name in dates.WRITTEN_FORMATS
        if any(re.match(date_pattern(name), text) for text in shaped)
    ]
    numeric = [
        name
        for name, pattern in dates.NUMERIC_FORMATS.items()
        if 2 * pc.sum(matches(spread, pattern)).as_py() > len(spread)
    ]
    return written + numeric


def _count(
    stats: ColumnStats, name: str, texts: pa.Array, counts: pa.Array, fitting: pa.Array
) -> None:
    fits = _total(counts, fitting)
    if fits:
        stats.fits[name] = fits
    if fits and len(misfits := texts.filter(pc.invert(fitting))):
        stats.misfits[name] = misfits[0].as_py()[:80]


def _note(stats: ColumnStats, trait: str, texts: pa.Array, showing: pa.Array) -> None:
    position = pc.index(showing, True).as_py()
    if position >= 0:
        stats.traits[trait] = texts[position].as_py()[:80]


def _total(counts: pa.Array, wanted: pa.Array) -> int:
    return int(pc.sum(counts.filter(wanted), min_count=0).as_py())
