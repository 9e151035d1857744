"""Whether a column knows what its entity did after the cutoffs. Nothing here needs Spark.

An honest attribute, such as income, goes with early and late events alike, and with neither
exactly. A lifetime count equals a summary of all events, and today's status goes with late ones.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import stats

from basketlift.models.rows import Array

PERIODS = ("before", "recent", "early", "late", "whole")
"""The events before an entity's first cutoff, and the late ones among them; then the first and the
second half of all events, and both."""
LAST = "time of the last event"

_FEWEST_ENTITIES, _FEW_VALUES, _SUMMARIES_TRIED = 20, 8, 8
_ACTS = "order|purchase|visit|transaction|txn|sale|login|activity|payment|booking|response|seen"
_AMOUNTS = "value|spend|spent|revenue|amount|total|count|profit|margin|points"
_ENDS = "death|dth|cancel|cancellation|termination|closure|churn|exit|retirement|withdrawal"
_DETAILS = "year|month|day|reason|cause|fl|flag|city|state|country|place"
_SURELY = re.compile(
    rf"(^|_)(ltv|clv|cltv|(life_?time|all_time|ytd)_\w*({_ACTS}|{_AMOUNTS})s?|"
    rf"({_ACTS}|{_AMOUNTS})s?_(to_date|ytd|life_?time)|days_since_last|"
    rf"(last|latest|most_recent)_({_ACTS})|deceased|died|({_ENDS})_?({_DETAILS}))(_|$)"
)
_PERHAPS = re.compile(
    rf"(^|_)(({_ACTS})s|({_ACTS})_count|spend|spent|revenue|points|balance|recency|frequency|"
    r"monetary|rfm|(in)?active|churn(ed)?|lapsed|closed|cancell?ed|dormant)(_|$)"
    r"|^((current|customer|account|member|membership|subscription|lifecycle)_)?status$"
)


@dataclass
class Summaries:
    """What some entities did in one table of events, with a row for each entity."""

    table: str
    titles: list[str]
    periods: Mapping[str, Array]
    """A column for each title; NaN where an entity had no event."""

    @property
    def newest(self) -> float:
        return float(np.nan_to_num(self.periods["whole"][:, self.titles.index(LAST)]).max())

    @cached_property
    def compared(self) -> Array:
        """The entities with an early event. Of the others, late events alone can tell anything."""
        return np.asarray(~np.isnan(self.periods["early"][:, self.titles.index(LAST)]))

    @cached_property
    def ranks(self) -> dict[str, Array]:
        return {period: _ranks(values[self.compared]) for period, values in self.periods.items()}


def named_in_hindsight(name: str) -> bool:
    return _SURELY.search(name) is not None


def hindsight_evidence(name: str, values: Array, events: Summaries) -> str | None:
    """`values` are a column's numbers, dates or codes of levels, for the summaries' entities."""
    values = values[events.compared]
    levels = len(np.unique(values))
    if len(values) < _FEWEST_ENTITIES or levels < 2:
        return None
    is_few = levels <= _FEW_VALUES
    if values.dtype.kind == "i" and not is_few:
        # The codes of many levels have no order, so the commonest stand for all.
        commonest = np.argsort(-np.bincount(values), kind="stable")[: _FEW_VALUES - 1]
        values, is_few = np.where(np.isin(values, commonest), values, -1), True
    fits = {period: _best_fit(values, events.ranks[period], is_few) for period in PERIODS}
    before, recent, early, late, whole = (fits[period][0] for period in PERIODS)
    past, now = max(before, recent, early), max(late, whole)
    left = _left(now, past)
    if is_few:
        is_exact = whole >= 0.97 and left <= 0.1
        best = events.ranks["whole"][:, fits["whole"][1]]
        is_a_tier = whole >= 0.5 and _is_cut_from(values, best)
        is_a_summary = (is_exact or is_a_tier) and whole >= past + 0.05
    else:
        is_a_summary = whole >= 0.85 and left <= 0.25 and whole >= past + 0.003
    is_a_status = now >= 0.6 and left <= 0.6 and late >= early + 0.3
    is_likely = _bears_out_its_name(name, now, past) and now >= past + 0.05
    if not (is_a_summary or is_a_status or is_likely):
        return None
    title = events.titles[fits["whole" if whole >= late else "late"][1]]
    return (
        f"the {title} in {events.table}, with later events, explains {now:.0%} of it, and earlier "
        f"events only {past:.0%}"
    )


def written_later(
    name: str, values: Array, dates: Mapping[str, Array], later: Sequence[str]
) -> str | None:
    """Whether a column tells of one of its row's `later` dates, as a status or a length of stay.

    `dates` are all of the row's. What the others tell of the column was known beforehand.
    """
    levels = len(np.unique(values))
    is_few = levels <= _FEW_VALUES
    if len(values) < _FEWEST_ENTITIES or levels < 2 or (values.dtype.kind == "i" and not is_few):
        return None
    known = [each for date, each in dates.items() if date not in later]
    past = _best_fit(values, _ranks(np.column_stack(known)), is_few)[0] if known else 0.0
    titles, candidates = zip(*_dates_and_lengths(dates, later), strict=True)
    now, best = _best_fit(values, _ranks(np.column_stack(candidates)), is_few)
    left = _left(now, past)
    is_sure = (now >= 0.8 and left <= 0.25) if is_few else (now >= 0.995 and left <= 0.1)
    is_likely = is_few and _bears_out_its_name(name, now, past)
    if (is_sure or is_likely) and now >= past + 1e-4:
        return f"{titles[best]}, which lies after the cutoffs, explains {now:.0%} of it"
    return None


def _dates_and_lengths(
    dates: Mapping[str, Array], later: Sequence[str]
) -> Iterator[tuple[str, Array]]:
    for date in later:
        # While a row is open, its date is missing or the extract's, and a length runs on.
        for end in dates[date], np.nan_to_num(dates[date], nan=np.nanmax(dates[date])):
            yield date, end
            for other, start in dates.items():
                if other != date:
                    yield f"the time between {other} and {date}", end - start


def _left(now: float, past: float) -> float:
    """Of what the past leaves unexplained, the share that hindsight leaves too."""
    return (1 - now) / max(1 - past, 1e-9)


def _bears_out_its_name(name: str, now: float, past: float) -> bool:
    """Less evidence will do for a name such as `status`."""
    return bool(_PERHAPS.search(name)) and now >= 0.2 and _left(now, past) <= 0.85


def _is_cut_from(levels: Array, summary: Array) -> bool:
    """Whether each level has a range of the summary. Quantiles may share out a tie at a border."""
    codes = np.unique(levels, return_inverse=True)[1]
    parts = (summary[codes == code] for code in range(codes.max() + 1))
    ranges = sorted((part.min(), part.max()) for part in parts)
    return all(lower[1] <= upper[0] for lower, upper in pairwise(ranges))


def _ranks(values: Array) -> Array:
    """Centred, of length 1, with missing values lowest."""
    ranks = stats.rankdata(np.nan_to_num(values, nan=-np.inf), axis=0)
    return _standardised(ranks)


def _standardised(columns: Array) -> Array:
    centred = columns - columns.mean(0)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9))


def _best_fit(values: Array, summaries: Array, is_few: bool) -> tuple[float, int]:
    """The most of a column's variance that one summary explains, and which summary that is."""
    if not is_few:
        fits = (_ranks(values) @ summaries) ** 2
        return float(fits.max()), int(fits.argmax())
    codes = np.unique(values, return_inverse=True)[1]
    flags = (codes[:, None] == np.arange(codes.max() + 1)).astype(float)
    linear = ((_standardised(flags).T @ summaries) ** 2).max(0)
    if linear.max() < 0.02:
        return float(linear.max()), int(linear.argmax())
    tried = np.argsort(-linear, kind="stable")[:_SUMMARIES_TRIED].tolist()
    return max((_explained_by_ranges(flags, summaries[:, at]), at) for at in tried)


def _explained_by_ranges(flags: Array, summary: Array) -> float:
    """How much of the flags' variance goes when the summary is cut into a range for each."""
    order = np.argsort(summary, kind="stable")
    sums = np.vstack([np.zeros(flags.shape[1]), np.cumsum(flags[order] - flags.mean(0), axis=0)])
    possible = np.flatnonzero(np.diff(summary[order])) + 1
    cuts, explained = np.array([0, len(summary)]), 0.0

    def between(first: Array, stop: Array) -> Array:
        return np.asarray(((sums[stop] - sums[first]) ** 2).sum(1) / (stop - first))

    for _ in range(flags.shape[1] - 1):
        if not len(possible := np.setdiff1d(possible, cuts)):
            break
        after = np.searchsorted(cuts, possible)
        first, stop = cuts[after - 1], cuts[after]
        gains = between(first, possible) + between(possible, stop) - between(first, stop)
        explained += gains.max()
        cuts = np.sort(np.append(cuts, possible[gains.argmax()]))
    return float(explained / (flags.var(0).sum() * len(flags)))
