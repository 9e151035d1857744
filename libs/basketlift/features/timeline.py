"""Where forward folds begin, planned from the number of training examples on each day."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

LEAST_TO_TRAIN = 0.2
"""The share of the examples whose outcome must be known before the first fold is judged."""
LEAST_TO_JUDGE = 5
"""The fewest examples of each of two classes in a fold."""


class Cohort(NamedTuple):
    """Training examples that share the day of their cutoff and the day by which they close."""

    day: int
    closed_by: int
    examples: int
    positives: int


def fold_starts(cohorts: Sequence[Cohort], folds: int, *, binary: bool) -> list[int]:
    """The first day of each validation block, or none if no block can follow known outcomes.

    Blocks are whole days, and hold about equally many examples of the rarer class.
    """
    positives, examples = (
        sum(getattr(c, count) for c in cohorts) for count in ("positives", "examples")
    )
    rare: Counter[int] = Counter()
    common: Counter[int] = Counter()
    closing: Counter[int] = Counter()
    for cohort in cohorts:
        counts = (
            (cohort.positives, cohort.examples - cohort.positives)
            if binary
            else (cohort.examples,) * 2
        )
        fewer, more = counts if 2 * positives <= examples else reversed(counts)
        rare[cohort.day] += fewer
        common[cohort.day] += more
        closing[max(cohort.closed_by, cohort.day + 1)] += fewer
    known, needed = 0, max(LEAST_TO_TRAIN * rare.total(), LEAST_TO_JUDGE)
    for first in sorted(closing):
        known += closing[first]
        if known >= needed:
            starts = _balanced([day for day in sorted(common) if day >= first], rare, common, folds)
            if len(starts) >= 2:
                return starts
            break
    return _single_start(rare, common, closing)


def _single_start(rare: Counter[int], common: Counter[int], closing: Counter[int]) -> list[int]:
    """The day that leaves the most of the rarer class both before it and from it on."""
    rare_left, common_left, known, best = rare.total(), common.total(), 0, (0, 0)
    for day in sorted({*common, *closing}):
        known += closing[day]
        if day in common:
            best = max(best, (min(known, rare_left, common_left), day))
        rare_left, common_left = rare_left - rare[day], common_left - common[day]
    return [best[1]] if best[0] >= LEAST_TO_JUDGE else []


def _balanced(days: list[int], rare: Counter[int], common: Counter[int], folds: int) -> list[int]:
    starts: list[int] = []
    left, held, others = sum(rare[day] for day in days), 0, 0
    for position, day in enumerate(days):
        blocks_left = folds - len(starts) + 1
        is_full = (
            held + rare[day] / 2 >= (held + left) / blocks_left
            or len(days) - position < blocks_left
        )
        if not starts or (len(starts) < folds and is_full and min(held, others) >= LEAST_TO_JUDGE):
            starts.append(day)
            held, others = 0, 0
        left, held, others = left - rare[day], held + rare[day], others + common[day]
    return starts if min(held, others) >= LEAST_TO_JUDGE else starts[:-1]
