import numpy as np
import pytest

from basketlift.baskets.dates import trading_span

YEAR = dict.fromkeys(range(365), 100)


@pytest.mark.parametrize(
    ("lines_by_day", "span"),
    [
        pytest.param(YEAR | {3650: 1}, (0, 364), id="a mistyped year"),
        pytest.param({-45_000: 90} | YEAR | {385: 3, 9000: 1}, (0, 364), id="at both ends"),
        pytest.param(YEAR | {379: 100}, (0, 379), id="a day after the holidays"),
        pytest.param(YEAR | {367: 1}, (0, 367), id="a day just begun"),
        pytest.param(YEAR | {3650: 5000}, (0, 3650), id="too many for a mistake"),
        pytest.param(dict.fromkeys(range(0, 6001, 30), 100), (0, 6000), id="months"),
        pytest.param({7: 1}, (7, 7), id="one line"),
    ],
)
def test_only_a_few_lines_far_from_the_rest_are_outside_the_span(lines_by_day, span):
    assert trading_span(*np.array(list(lines_by_day.items())).T) == span
