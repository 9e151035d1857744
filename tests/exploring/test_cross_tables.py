import random

import pytest

from basketlift.exploring.cross_tables import Side, cross_table, is_a_total
from basketlift.exploring.natural_order import natural_order
from basketlift.project.operations import Pivot
from basketlift.reports.profile import pivot_blocks, pivot_finding, pivot_places

SPEND = Pivot(table="sales", rows="shop", columns="size", value="sum(amount)")


@pytest.mark.parametrize(
    "levels",
    [
        "-10|-2|0|1.25|1.5|2|10",
        "January|February|April|December",
        "Mon|Tue|Fri|Sun",
        "S|M|L|XL",
        "0-1 Miles|1-2 Miles|2-5 Miles|5-10 Miles|10+ Miles",
        "Under 15K|15-24K|100-124K|250K+|unknown",
        "<1,000|1,000-2,000|10,000-20,000|>20,000",
        "0-500|500-1K|1K-5K|5-10K|10K+",
        "$50K-$250K|$250K-$1M|$1M-$5M|over $5M",
        "0-6m|6-12m|12+",
        "Q1|Q2|Q10",
        "2023-12-31|2024-01-02|2024-10-01",
        "Nov 2023|Jan 2024|Apr 2024",
    ],
)
def test_levels_come_back_in_their_order(levels):
    wanted = levels.split("|")
    assert natural_order(random.Random(0).sample(wanted, len(wanted))[::-1]) == wanted


def test_only_totals_are_cut_by_their_size():
    totals = ["count(*)", "SUM(a * b) / 1000", "round(sum(a), 2)", "count(DISTINCT a)"]
    others = ["avg(discount)", "sum(a) / sum(b)", "max(a)", "try_divide(sum(a), count(*))"]
    assert [value for value in totals + others if is_a_total(value)] == totals


def test_names_go_by_their_totals_and_the_missing_and_the_cut_come_last():
    cells = {(0, 0): 50, (1, 0): 1, (1, 1): 2, (2, 1): 30.5, (-1, 1): 100}
    cells |= {(0, None): 50, (1, None): 3, (2, None): 30.5, (-1, None): 100}
    cells |= {(None, 0): 51, (None, 1): 132.5, (None, None): 183.5}
    shops, sizes = Side("shop", ["(missing)", "Ely", "Rye"], 7), Side("size", ["10", "9"], 0)
    found = cross_table("spend", SPEND, cells, shops, sizes)
    assert found.across == ["9", "10"]
    assert found.rows == [
        ("Rye", [30.5, None]),
        ("Ely", [2, 1]),
        ("(missing)", [None, 50]),
        ("(7 others)", [100, None]),
    ]
    assert (found.row_totals, found.column_totals) == ([30.5, 3, 50, 100], [132.5, 51])
    assert found.cuts[0].startswith("of the 10 values of shop, the 3 with the largest totals")
    assert pivot_finding(found).endswith("50.00, 27% of the total: row (missing), column 10")


def test_a_wide_pivot_goes_on_below_and_an_average_is_no_sum():
    cells = {(row, column): 1e6 + 0.5 for row in (0, None) for column in (*range(24), None)}
    months = Side("size", list(map(str, range(24))), 0)
    found = cross_table("spend", SPEND, cells, Side("shop", ["Ely"], 0), months)
    blocks = pivot_blocks(found)
    assert (len(blocks) > 2, [at for block in blocks for at in block]) == (True, list(range(24)))
    assert (found.adds_up, pivot_places(found)) == (False, 0)
