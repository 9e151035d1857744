import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from basketlift.words import counted, figure, listed, share


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((1, "entity"), "1 entity"),
        ((0, "entity"), "0 entities"),
        ((1200, "day"), "1,200 days"),
        ((2, "match"), "2 matches"),
        ((0.8, "response"), "1 response"),
        ((1, "row has", "rows have"), "1 row has"),
        ((11, "row has", "rows have"), "11 rows have"),
    ],
)
def test_a_noun_agrees_with_its_count(arguments, words):
    assert counted(*arguments) == words


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1e6, "1,000,000"),
        (999.99, "1,000"),
        (1.23456e-5, "0.00001235"),
        (-1e-17, "0"),
        (2.5, "2.5"),
        (100.0, "100"),
        (3e40, "3.0 × 10⁴⁰"),
        (float("nan"), "–"),
        (None, "–"),
    ],
)
def test_figures(value, text):
    assert figure(value) == text


@given(st.floats(-1e17, 1e17))
def test_a_figure_reads_back_to_four_digits(value):
    text = figure(value)
    assert re.fullmatch(r"-?\d{1,3}(,\d{3})*(\.\d*[1-9])?", text)
    assert float(text.replace(",", "")) == pytest.approx(value, rel=5.1e-4, abs=1e-12)


def test_a_share_is_never_rounded_to_none_or_all():
    parts = (0, 3 / 18_484, 0.004, 0.25, 0.996, 0.9999, 1)
    assert "|".join(map(share, parts)) == "0%|under 0.1%|0.4%|25%|99.6%|over 99.9%|100%"


def test_lists():
    found = [listed(list(names)) for names in ("", "a", "ab", "abcd", "abcde")]
    assert found == ["", "a", "a and b", "a, b, c and d", "a, b, c and 2 more"]
