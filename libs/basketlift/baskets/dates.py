"""The days that the lines span, which a few mistaken dates must not stretch."""

from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F

from basketlift.baskets.kernel.rows import Array
from basketlift.engine.columns import named

_EPOCH = date(1970, 1, 1)
_LATER_SHARE = 0.25
_LONGEST_PAUSE = 7
_STRAY_SHARE, _STRAY_PACE = 0.01, 0.02


class Span(NamedTuple):
    first: date
    last: date
    outside: int
    """How many dated lines it leaves out."""

    @classmethod
    def of(cls, counts: pa.Table) -> "Span | None":
        """`counts` has the `lines` of each `day` since 1970. None if no line has a day."""
        dated = counts.select(["day", "lines"]).drop_null().sort_by("day")
        if not len(dated):
            return None
        days, lines = dated["day"].to_numpy(), dated["lines"].to_numpy()
        first, last = trading_span(days, lines)
        outside = int(lines[(days < first) | (days > last)].sum())
        return cls(_EPOCH + timedelta(first), _EPOCH + timedelta(last), outside)

    @property
    def later_from(self) -> date | None:
        """The start of its last quarter."""
        length = self.last - self.first
        return self.last - length * _LATER_SHARE if length else None

    def day_of(self, time: str) -> Column:
        """Null outside the span."""
        day = named(time).cast("date")
        return F.when(day.between(self.first, self.last), day)


def trading_span(days: Array, lines: Array) -> tuple[int, int]:
    """The first and last of the sorted `days`, but for strays at either end."""
    return -_last_day(-days[::-1], lines[::-1]), _last_day(days, lines)


def _last_day(days: Array, lines: Array) -> int:
    """Strays come after a pause, and are few both among all lines and for the time they add."""
    beyond = lines.sum() - lines.cumsum()
    usual = np.median(lines) * (days[-1] - days)
    are_few = beyond <= np.minimum(_STRAY_SHARE * lines.sum(), _STRAY_PACE * usual)
    pauses = np.diff(days, append=np.inf) > _LONGEST_PAUSE
    return int(days[np.argmax(pauses & are_few)])
