"""Late extracts and breaks, from events counted by day."""

from datetime import date, timedelta

import numpy as np
import pytest

from basketlift.errors import DataRefused
from basketlift.features.continuity import breaks, require_current, weekly
from basketlift.project.periods import Duration

MONDAY, ONE_DAY = date(2024, 7, 1), Duration.parse("1d")


def by_day(counts):
    """The counts of the days before MONDAY, the latest first."""
    return {MONDAY - timedelta(back): n for back, n in enumerate(counts, 1) if n}


@pytest.mark.parametrize(
    ("counts", "is_late"),
    [
        ([5] * 100, False),
        ([0] + [5] * 100, True),
        ([0] * 60 + [5] * 100, True),
        ([0] * 42 + [5] * 100 + [0] * 300 + [1], True),
        ([0, 0, 5, 5, 5, 5, 5] * 10, False),
        ([0] * 7 + [0, 0, 5, 5, 5, 5, 5] * 10, True),
        (([0] * 29 + [900]) * 8, False),
        ([0] * 30 + ([0] * 29 + [900]) * 8, True),
    ],
)
def test_a_table_is_late_by_its_own_rhythm(counts, is_late):
    require_current("sales", by_day(counts), MONDAY, Duration.parse("all"))
    if not is_late:
        assert require_current("sales", by_day(counts), MONDAY, ONE_DAY) is None
        return
    with pytest.raises(DataRefused, match=f"newest event in sales is of {max(by_day(counts))}"):
        require_current("sales", by_day(counts), MONDAY, ONE_DAY)


def test_a_short_or_doubled_load_is_named():
    for latest, words in (
        (10, "fell to 70 in the last week"),
        (200, "rose to 1,400 in the last week"),
    ):
        (found,) = breaks("sales", weekly(by_day([latest] * 7 + [100] * 99), MONDAY), {})
        assert found == f"sales {words}, from 700"


def test_an_earlier_holiday_hides_no_break():
    assert breaks("sales", np.array([0, 700, 700, 3, *[700] * 20]), {})


def test_a_level_that_stops_is_named_but_not_one_that_follows_the_table():
    bikes, socks = np.array([0] * 4 + [280] * 20), np.array([300] * 4 + [900] * 20)
    found = breaks("sales", bikes + socks, {"kind is bikes": bikes, "kind is socks": socks})
    assert [line.split(" in the")[0] for line in found] == [
        "sales fell to 1,200",
        "sales where kind is bikes fell to 0",
    ]


def test_chance_and_growth_are_no_breaks():
    random = np.random.default_rng(0)
    for rate in np.repeat([1, 7, 20, 300], 50):
        counts = random.poisson(rate * np.linspace(1.5, 1, 196))
        assert breaks("sales", weekly(by_day(counts), MONDAY), {}) == []
