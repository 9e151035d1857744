"""From the statistics of a table's files to a type for each column and a format for each file."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

from basketlift.errors import DataRefused
from basketlift.mart.values import dates
from basketlift.mart.values.column_names import (
    allows_date,
    is_code,
    is_identifier,
    says_date,
    years_ahead,
)
from basketlift.mart.values.column_stats import TRUE_OR_FALSE, ColumnStats, most_digits
from basketlift.mart.values.conversion import TEXT_TYPES, Reading
from basketlift.mart.values.numbers import NUMBER_FORMATS
from basketlift.project.tables import COMMA, POINT, Table
from basketlift.words import counted

# A column keeps its type through this share of unreadable values, whose rows are then rejected.
STRAY_SHARE = 0.01

_DATE_FORMATS = (*dates.WRITTEN_FORMATS, *dates.NUMERIC_FORMATS)


@dataclass(frozen=True)
class FileStats:
    """The statistics of one file's columns, in the file's order."""

    name: str
    columns: dict[str, ColumnStats]
    separator: str = ","
    stated: Mapping[str, str] = field(default_factory=dict)
    """The formats of the columns that the source holds as numbers or dates, and we wrote out."""

    @cached_property
    def number_habit(self) -> str | None:
        """How the file writes numbers, to judge by its other columns or else by its separator."""
        clear = [
            best[0]
            for stats in self.columns.values()
            if len(best := _best(stats, NUMBER_FORMATS)) == 1
            and stats.fits[best[0]] == stats.values
        ]
        if len(set(clear)) == 1:
            return clear[0]
        # Where the comma is the decimal mark, it does not separate fields.
        return POINT if self.separator == "," and COMMA not in clear else None


@dataclass(frozen=True)
class Settled:
    """What an earlier load decided for a column."""

    type: str
    format: str = ""
    na_is_missing: bool = True
    scales_percent: bool = False
    """Whether 5% is 0.05. In a column that was first loaded in format 1, it is 5."""
    digits: tuple[int, int] = (0, 0)
    """The room that a decimal needs before and after its point."""


@dataclass
class TypeInference:
    """Decides how one table's columns are read, and keeps notes on what a user should know."""

    name: str
    table: Table
    timezone: str
    files: list[FileStats]
    settled: Mapping[str, Settled] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def readings(self, column: str, known: str | None = None) -> list[Reading]:
        """A reading of the column for each file. `known` is a type that the source vouches for."""
        declared, earlier = self.table.column(column), self.settled.get(column)
        stats = self.stats(column)
        kind = declared.type or (earlier and earlier.type) or known or self.infer(column)
        among_regions = stats.values > 0 and "no region code" not in stats.traits
        na_is_missing = "NA" not in declared.map.values() and (
            earlier.na_is_missing if earlier else not among_regions
        )
        scales_percent = earlier.scales_percent if earlier else True
        digits = most_digits(stats.digits, earlier.digits if earlier else (0, 0))
        reading = Reading(
            kind,
            column=declared,
            timezone=self.timezone,
            na_is_missing=na_is_missing,
            is_identifier=is_identifier(column, self.table),
            scales_percent=scales_percent,
            digits=digits if kind == "decimal" else (0, 0),
            last_year=date.today().year + years_ahead(column),
        )
        self._note_surprises(column, reading, stats)
        return [replace(reading, format=spelling) for spelling in self._formats(column, kind)]

    def stats(self, column: str) -> ColumnStats:
        """The column's statistics over all files."""
        return sum((file.columns.get(column, ColumnStats()) for file in self.files), ColumnStats())

    def infer(self, column: str, *, dates_only: bool = False) -> str:
        """The type that the column's texts speak for."""
        stats, declared = self.stats(column), self.table.column(column).format
        strays = 0 if dates_only or is_identifier(column, self.table) else STRAY_SHARE
        enough = max(1.0, stats.values * (1 - strays))
        is_time = column == self.table.time or (declared and declared not in NUMBER_FORMATS)
        dated = max(stats.dated, self._fitting(column, _numeric_date_formats(column)))
        if dates_only and not allows_date(column):
            dated = stats.fits[dates.ISO]
        if is_time or (
            dated and dated >= max(1.0, (stats.values - stats.placeholders) * (1 - strays))
        ):
            return "timestamp" if "time of day" in stats.traits else "date"
        if dates_only:
            return "string"
        if declared or self._fitting(column, NUMBER_FORMATS) >= enough:
            self._note_possible_dates(column, stats)
            return self._kind_of_number(column, stats)
        if stats.fits[TRUE_OR_FALSE] >= enough:
            return "boolean"
        if strays and column not in self.settled:
            self._note_mixture(column, stats)
        return "string"

    def _kind_of_number(self, column: str, stats: ColumnStats) -> str:
        if "code" in stats.traits and not self.table.column(column).format:
            return "string"
        if len(stats.units) > 1:
            self.notes.append(
                f"{column} mixes {' and '.join(sorted(stats.units))}, so it stays text: "
                "convert it in a derived table."
            )
            return "string"
        if (
            "%" in stats.units
            and "plain above 1" in stats.traits
            and "over 100%" not in stats.traits
        ):
            self.notes.append(
                f"{column} mixes percentages and numbers such as {stats.traits['plain above 1']}, "
                "which may be meant as percentages too, so it stays text: convert it in a derived "
                "table."
            )
            return "string"
        if "long" in stats.traits:
            return "decimal"
        fractional = any(
            f"fraction in {spelling}" in file.columns[column].traits
            for file, spelling in zip(self.files, self._formats(column, "number"), strict=True)
            if column in file.columns
        )
        if fractional and is_code(column) and not self.table.column(column).format:
            return "string"
        # 14.00 is a price that happens to be whole, while 14.0 is how programs write 14.
        money = "cents" in stats.traits or stats.units
        return (
            "number"
            if fractional or (money and not is_identifier(column, self.table))
            else "integer"
        )

    def _note_surprises(self, column: str, reading: Reading, stats: ColumnStats) -> None:
        if reading.column.type == "date" and "time of day" in stats.traits:
            self.notes.append(f"{column} has times of day, which `type: date` leaves out.")
        if (
            reading.type in ("number", "decimal")
            and "%" in stats.units
            and not reading.scales_percent
        ):
            self.notes.append(f"{column} reads 5% as 5, as its first load did.")

    def _note_possible_dates(self, column: str, stats: ColumnStats) -> None:
        formats = dates.NUMERIC_FORMATS if allows_date(column) else dates.DIGIT_FORMATS
        is_open = column not in self.settled and not is_identifier(column, self.table)
        could_be = 0 < self._fitting(column, formats) == stats.values - stats.placeholders
        if is_open and could_be:
            self.notes.append(
                f"{column} is read as numbers. If values such as {stats.example} are dates, set "
                f"{self._place(column)}: date."
            )

    def _note_mixture(self, column: str, stats: ColumnStats) -> None:
        for spelling, fits in stats.fits.most_common(1):
            if 2 * fits >= stats.values and spelling in stats.misfits:
                which = f"of its {stats.values:,} values, such as '{stats.misfits[spelling]}',"
                misfits = counted(stats.values - fits, f"{which} is", f"{which} are")
                self.notes.append(
                    f"{column} stays text, since {misfits} "
                    "unlike the rest. To type it, set `type` and `missing` in "
                    f"{self._place(column)}."
                )

    def _fitting(self, column: str, formats: Collection[str]) -> int:
        """How many values fit, if each file may use the format that suits it best."""
        tallies = [file.columns[column].fits for file in self.files if column in file.columns]
        return sum(max((fits[name] for name in formats), default=0) for fits in tallies)

    def _formats(self, column: str, kind: str) -> list[str]:
        """The format of the column in each file."""
        declared = self.table.column(column).format
        if kind in (*TEXT_TYPES, "boolean", "binary"):
            return [declared or ""] * len(self.files)
        formats = _DATE_FORMATS if kind in ("date", "timestamp") else NUMBER_FORMATS
        options = [_best(file.columns.get(column, ColumnStats()), formats) for file in self.files]
        proven = {
            best[0]
            for file, best in zip(self.files, options, strict=True)
            if len(best) == 1 and column not in file.stated
        }
        proven |= {self.settled[column].format} if column in self.settled else set()

        def format_in(file: FileStats, best: list[str]) -> str:
            if file.stated.get(column) in formats:
                return file.stated[column]
            if declared or not best:
                return declared or formats[0]
            return self._choose(column, file, [name for name in best if name in proven] or best)

        return list(map(format_in, self.files, options))

    def _choose(self, column: str, file: FileStats, options: list[str]) -> str:
        stats = file.columns[column]
        if options[0] in NUMBER_FORMATS:
            if len(options) == 1 or "two readings" not in stats.traits:
                return options[0]
            if habit := file.number_habit:
                return habit
        elif stats.dated - stats.fits[options[0]] > STRAY_SHARE * stats.values:
            raise DataRefused(
                f"{file.name}: column {column} mixes date formats. Most values are like "
                f"{options[0]}, but '{stats.misfits[options[0]]}' is not.",
                f"Have it exported in one format, or keep it as text with `type: string` in "
                f"{self._place(column)}. With `format` there, the other rows are rejected.",
            )
        elif len(options) == 1:
            return options[0]
        example = stats.traits.get("two readings", stats.example)
        raise DataRefused(
            f"{file.name}: column {column} is ambiguous. Values such as '{example}' can be read "
            f"like {' or like '.join(options)}.",
            f'Say which, as in {self._place(column)}: {{format: "{options[0]}"}}.',
        )

    def _place(self, column: str) -> str:
        return f"tables.{self.name}.columns.{column}"


def _numeric_date_formats(column: str) -> Collection[str]:
    """The date formats that look like numbers, as far as the column's name allows them."""
    if says_date(column):
        return dates.NUMERIC_FORMATS
    return dates.DIGIT_FORMATS if allows_date(column) else ()


def _best(stats: ColumnStats, formats: Iterable[str]) -> list[str]:
    """The formats that the most values fit."""
    most = max(stats.fits[name] for name in formats)
    return [name for name in formats if most and stats.fits[name] == most]
