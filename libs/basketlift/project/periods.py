"""Durations and dates as the project file writes them, with their calendar arithmetic."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, Self

from pydantic_core import CoreSchema, core_schema

from basketlift.errors import ProjectError

DAYS_IN_A_MONTH = 30.4375


class _WrittenAsText:
    """Lets pydantic read a class through `parse` and write it through `str`."""

    @classmethod
    def parse(cls, written: Any) -> Self:
        raise NotImplementedError

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda value: value if isinstance(value, cls) else cls.parse(value),
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.to_string_ser_schema(when_used="unless-none"),
        )


@dataclass(frozen=True)
class Duration(_WrittenAsText):
    """Whole days, weeks or calendar months, or `all` of history."""

    count: int
    unit: str

    @classmethod
    def parse(cls, written: Any) -> Self:
        if written == "all":
            return cls(0, "all")
        if found := re.fullmatch(r"(\d{1,4})(d|w|mo)", str(written)):
            return cls(int(found[1]), found[2])
        raise ValueError(f"'{written}' is no duration. Write it like 28d, 4w, 1mo or all.")

    @property
    def endless(self) -> bool:
        return self.unit == "all"

    @property
    def months(self) -> int:
        return self.count if self.unit == "mo" else 0

    @property
    def days(self) -> int:
        return self.count * {"d": 1, "w": 7}.get(self.unit, 0)

    @property
    def length(self) -> float:
        """In days, with months of the average length."""
        return self.days + DAYS_IN_A_MONTH * self.months

    def after(self, day: date, times: int = 1) -> date:
        """`times` this long after `day`. A month too short for the day gives its last one."""
        year, month = divmod(day.year * 12 + day.month - 1 + self.months * times, 12)
        last = calendar.monthrange(year, month + 1)[1]
        return date(year, month + 1, min(day.day, last)) + timedelta(self.days * times)

    def __str__(self) -> str:
        return "all" if self.endless else f"{self.count}{self.unit}"


@dataclass(frozen=True)
class Gap(_WrittenAsText):
    """A time from seconds to months, or with no unit a difference between numbers."""

    count: float
    unit: str

    @classmethod
    def parse(cls, written: Any) -> Self:
        if isinstance(written, timedelta):
            days, rest = divmod(written, timedelta(days=1))
            written = f"{written.total_seconds():f}s" if rest else f"{days}d"
        text = str(written)
        found = re.fullmatch(r"(\d{1,4})(d|w|mo)", text)
        if found := found or re.fullmatch(r"(\d{1,9}(?:\.\d+)?)(s|min|h|)", text):
            return cls(float(found[1]), found[2])
        raise ValueError(f"'{written}' is no gap. Write it like 30s, 15min, 2h, 28d, 4w or 1mo.")

    @property
    def is_time(self) -> bool:
        return bool(self.unit)

    @property
    def period(self) -> Duration | None:
        """The same, if it goes by the calendar."""
        return Duration(int(self.count), self.unit) if self.unit in ("d", "w", "mo") else None

    @property
    def length(self) -> float:
        """In seconds, if it is a time."""
        if self.period:
            return self.period.length * 86_400
        return self.count * {"min": 60, "h": 3600}.get(self.unit, 1)

    def __str__(self) -> str:
        return f"{self.count:.15g}{self.unit}"


@dataclass(frozen=True)
class Day(_WrittenAsText):
    """A date, or an offset from `as_of` such as `-90d`."""

    value: date | Duration

    @classmethod
    def parse(cls, written: Any) -> Self:
        if re.fullmatch(r"-\d+(d|w|mo)|0d", str(written)):
            return cls(Duration.parse(written.removeprefix("-")))
        if isinstance(written, date) and not isinstance(written, datetime):
            return cls(written)
        try:
            return cls(date.fromisoformat(str(written)))
        except ValueError:
            raise ValueError(
                f"'{written}' is no date. Write it like 2024-01-31, or like -90d to count back "
                "from as_of."
            ) from None

    def resolve(self, as_of: date | None) -> date:
        if isinstance(self.value, date):
            return self.value
        if as_of is None:
            raise ProjectError(f"'{self}' counts back from as_of, which is not set.", "Set as_of.")
        return self.value.after(as_of, -1)

    def __str__(self) -> str:
        return str(self.value) if isinstance(self.value, date) else f"-{self.value}"
