"""What in a table's columns deserves a second look, judged from a sample without Spark."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

import pandas as pd

from basketlift.exploring.columns import is_dated, is_number
from basketlift.exploring.odd_numbers import (
    are_negatives_odd,
    fences,
    is_zero_odd,
    placeholders,
)
from basketlift.exploring.results import ColumnProfile
from basketlift.project.quoting import sql_name, sql_text
from basketlift.words import figure, listed

_RARE_SHARE, _RARE_ROWS = 0.02, 2
_MOST_WORDS, _MOST_SPELLINGS, _MOST_GROUPS, _LONGEST_CODE = 10, 20, 250, 24
_PLACEHOLDER_WORDS = {"unknown", "?", "-", "null", "n/a", "xxx", "tbd"}
_PLACEHOLDER_DAYS = re.compile(r"(0001|1753|1900|1970)-01-01|1899-12-3[01]|(2999|9999)-\d\d-\d\d")
_OPEN_END = re.compile(r"(^|_)(end\w*|to|until|thru|through|expir\w+)(_|$)")
_FIXED_CODE = re.compile(r"(^|_)(zip|zipcode|post_?code|postal|plz|phone|fax)(_|$)")
_CODE = re.compile(r"(^|_)(id|key|code|no|nr|number|sku|uuid)$")


class Kind(Enum):
    EMPTY = auto()
    CONSTANT = auto()
    GAP = auto()
    NEEDED = auto()
    """A gap in a column that the project rests on."""
    KEY = auto()
    PLACEHOLDER = auto()
    PLACEHOLDER_WORD = auto()
    TEXT_AMONG_NUMBERS = auto()
    OUTLIERS = auto()
    NEGATIVE = auto()
    ZERO = auto()
    PATTERN = auto()
    SPELLINGS = auto()


@dataclass(frozen=True)
class Oddity:
    column: str
    kind: Kind
    words: str
    where: str
    """SQL that is true of the rows that have it."""
    values: tuple[str, ...] = ()
    """Those that stand for no value."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """For each rare one, the usual one."""


@dataclass(frozen=True)
class Roles:
    """What the project file says of a table's columns."""

    has_key: bool = False
    identifying: frozenset[str] = frozenset()
    looked_up: frozenset[str] = frozenset()
    """These are judged in the table that they come from."""
    optional: frozenset[str] = frozenset()
    needed: Mapping[str, str] = field(default_factory=dict)
    """For each, what becomes of a row without it."""


def is_code(name: str) -> bool:
    """Whether its values name things, and measure nothing."""
    return bool(_CODE.search(name) or _FIXED_CODE.search(name))


def table_oddities(
    columns: list[ColumnProfile], sample: pd.DataFrame, rows: int, roles: Roles
) -> list[Oddity]:
    own = [column for column in columns if column.name not in roles.looked_up]
    found = [oddity for column in columns for oddity in _gaps(column, rows, roles)]
    for column in own:
        is_named = is_code(column.name) or column.name in roles.identifying
        found += _in_values(column, sample, rows, is_named=is_named)
    if not roles.has_key and 1 < rows == len(sample):
        keys = [c.name for c in own if _CODE.search(c.name) and c.distinct == rows]
        found += [Oddity(name, Kind.KEY, "different in every row", "true") for name in keys[:1]]
    return found


def _is_rare(count: int, among: int) -> bool:
    """More than this is the way of the data, and no slip."""
    return 0 < count <= max(_RARE_SHARE * among, _RARE_ROWS) and 2 * count < among


def _gaps(column: ColumnProfile, rows: int, roles: Roles) -> Iterator[Oddity]:
    name, where = column.name, f"{sql_name(column.name)} IS NULL"
    if column.missing and name in roles.needed:
        yield Oddity(name, Kind.NEEDED, f"empty, so the row {roles.needed[name]}", where)
    elif not column.missing or name in roles.looked_up or name in roles.optional:
        return
    elif column.missing == rows:
        yield Oddity(name, Kind.EMPTY, "wholly empty", where)
    elif _is_rare(column.missing, rows):
        yield Oddity(name, Kind.GAP, "missing, though nearly always filled", where)


def _in_values(
    column: ColumnProfile, sample: pd.DataFrame, rows: int, *, is_named: bool
) -> Iterator[Oddity]:
    name, known = column.name, sample[column.name].dropna()
    if column.least is None or column.greatest is None or known.empty:
        return
    if column.least == column.greatest:
        if rows > 1 and not column.missing:
            yield Oddity(name, Kind.CONSTANT, "constant", "true")
    elif is_dated(column.type):
        yield from _in_dates(name, known, (column.least[:10], column.greatest[:10]))
    elif is_number(column.type):
        # A sample may miss the one wild value, which the table's own ends do not.
        ends = pd.Series([float(column.least), float(column.greatest)])
        numbers = pd.concat([known.astype(float), ends[~ends.isin(known)]], ignore_index=True)
        yield from _in_numbers(name, sql_name(name), numbers, is_named=is_named)
    elif column.type == "string":
        yield from _in_text(name, sample, is_named=is_named)


def _in_dates(name: str, known: pd.Series, ends: tuple[str, str]) -> Iterator[Oddity]:
    for day in filter(_PLACEHOLDER_DAYS.fullmatch, dict.fromkeys(ends)):
        year, years = int(day[:4]), {value.year for value in known.unique()}
        is_open_end = day == ends[1] and _OPEN_END.search(name)
        if years - {year} and not years & {year - 1, year + 1} and not is_open_end:
            where = f"CAST({sql_name(name)} AS DATE) = DATE '{day}'"
            yield Oddity(name, Kind.PLACEHOLDER, f"{day} looks like a placeholder", where, (day,))


def _in_numbers(name: str, sql: str, numbers: pd.Series, *, is_named: bool) -> Iterator[Oddity]:
    """A value has one oddity at most, and is then no part of what the others are judged by."""
    numbers = numbers[numbers.abs() < float("inf")]
    others, signed = [], []
    for value in placeholders(numbers, is_named=is_named):
        text, numbers = _literal(value), numbers[numbers != value]
        others.append(f"{sql} != {text}")
        words = f"{text} looks like a placeholder"
        yield Oddity(name, Kind.PLACEHOLDER, words, f"{sql} = {text}", _spelled(text, numbers))
    if is_named or numbers.empty:
        return
    if are_negatives_odd(name, numbers):
        words = f"negative, down to {figure(numbers.min(), 6)}"
        yield Oddity(name, Kind.NEGATIVE, words, " AND ".join([f"{sql} < 0", *others]))
        numbers, signed = numbers[numbers >= 0], [f"{sql} >= 0"]
    if is_zero_odd(numbers):
        numbers, signed = numbers[numbers != 0], [f"{sql} > 0"]
        words = f"zero, far below the next value, {figure(numbers.min(), 6)}"
        yield Oddity(name, Kind.ZERO, words, f"{sql} = 0", _spelled("0", numbers))
    for sign, fence, farthest in fences(numbers):
        words = (
            f"far {'above' if sign == '>' else 'below'} the rest, out to {figure(farthest, 6)} "
            f"where the median is {figure(numbers.median())}"
        )
        where = " AND ".join([f"{sql} {sign} {_literal(fence)}", *others, *signed * (sign == "<")])
        yield Oddity(name, Kind.OUTLIERS, words, where)


def _spelled(text: str, others: pd.Series) -> tuple[str, ...]:
    """`missing` goes by the extract's text, which among fractions may have zeros to spare."""
    is_plain = "." in text or (others % 1 == 0).all()
    return (text,) if is_plain else (text, f"{text}.0", f"{text}.00")


def _literal(value: float) -> str:
    return figure(value, 15, grouped=False) if abs(value) < 1e18 else repr(float(value))


def _in_text(name: str, sample: pd.DataFrame, *, is_named: bool) -> Iterator[Oddity]:
    known, sql = sample[name].dropna(), sql_name(name)
    counts = known.value_counts()
    numbers = pd.to_numeric(counts.index.to_series(), errors="coerce")
    texts = counts[numbers.isna()]
    # Codes have leading zeros, or many values with a letter, as cancelled invoices do.
    are_codes = is_named or len(texts) > _MOST_WORDS or counts.index.str.match(r"0\d").any()
    if not are_codes and _is_rare(texts.sum(), len(known)):
        number, values = f"try_cast({sql} AS DOUBLE)", tuple(texts.index)
        words = f"text among numbers, such as {_quoted(values)}"
        where = f"{sql} IS NOT NULL AND {number} IS NULL"
        yield Oddity(name, Kind.TEXT_AMONG_NUMBERS, words, where, values)
        yield from _in_numbers(name, number, known.map(numbers).astype(float), is_named=False)
        return
    stand_ins = counts.index[counts.index.str.lower().isin(_PLACEHOLDER_WORDS)]
    for word in stand_ins:
        words = f"'{word}' looks like a placeholder"
        yield Oddity(name, Kind.PLACEHOLDER_WORD, words, f"{sql} = {sql_text(word)}", (word,))
    yield from _spellings(name, counts.drop(stand_ins))
    yield from _patterns(name, known[~known.isin(stand_ins)], sample)


def _spellings(name: str, counts: pd.Series) -> Iterator[Oddity]:
    """`counts` has the commonest first."""
    usual: dict[str, str] = {}
    pairs = ((text, usual.setdefault(text.casefold(), text)) for text in counts.index)
    unusual = [pair for pair in pairs if pair[0] != pair[1]]
    if rare := dict(unusual[:_MOST_SPELLINGS]):
        words = f"spellings that differ only in case, such as {_quoted(unusual[0])}"
        words += f" (the {len(rare)} commonest)" if len(unusual) > len(rare) else ""
        where = f"{sql_name(name)} IN ({', '.join(map(sql_text, rare))})"
        yield Oddity(name, Kind.SPELLINGS, words, where, spellings=rare)


def _patterns(name: str, known: pd.Series, sample: pd.DataFrame) -> Iterator[Oddity]:
    """Only in postcodes and the like does the number of digits count."""
    if known.empty or known.str.len().median() > _LONGEST_CODE:
        return
    repeats = "" if _FIXED_CODE.search(name) else "+"
    forms = known.str.replace(f"[A-Za-z]{repeats}", "A", regex=True)
    forms = forms.str.replace(f"[0-9]{repeats}", "9", regex=True)
    usual = forms.value_counts().index[0]
    is_odd = forms != usual
    if "9" in usual and _is_rare(is_odd.sum(), len(known)) and not _is_explained(is_odd, sample):
        odd = known[is_odd].groupby(forms[is_odd], sort=False).first()
        words = f"in another form than '{known[~is_odd].iloc[0]}', such as {_quoted(tuple(odd))}"
        where = f"{sql_name(name)} NOT RLIKE {_as_regex(usual, repeats)}"
        yield Oddity(name, Kind.PATTERN, words, where)


def _as_regex(form: str, repeats: str) -> str:
    """As SQL, with an anchor that `sql_text` would disguise."""
    parts = []
    for run in re.finditer(r"(.)\1*", form, re.DOTALL):
        sign, length = run[1], len(run[0])
        if signs := {"A": "[A-Za-z]", "9": "[0-9]"}.get(sign):
            parts.append(signs + (repeats or f"{{{length}}}"))
        else:
            parts.append(run[0] if sign in " -" else re.escape(run[0]))
    return sql_text(f"^{''.join(parts)}").removesuffix("'") + "$'"


def _is_explained(is_odd: pd.Series, sample: pd.DataFrame) -> bool:
    """Whether another column tells the odd rows from the rest, as a country does postcodes."""
    for other, values in sample.loc[is_odd.index].items():
        is_place = "country" in str(other)
        is_category = pd.api.types.is_string_dtype(values.dropna())
        if other == is_odd.name or not (is_place or is_category):
            continue
        groups = is_odd.groupby(values)
        if groups.ngroups <= _MOST_GROUPS:
            is_large = groups.size() > (0 if is_place else _RARE_ROWS)
            if groups.sum()[is_large & (groups.mean() > 0.9)].sum() >= 0.9 * is_odd.sum():
                return True
    return False


def _quoted(texts: tuple[str, ...]) -> str:
    return listed([f"'{text[:40]}'" for text in texts[:3]])
