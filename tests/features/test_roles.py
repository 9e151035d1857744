"""What `auto` makes of a table's columns, and the groups that follow."""

import numpy as np
import pytest

from basketlift.features.auto.events import Budget, EventPlan
from basketlift.features.auto.profiles import Profile
from basketlift.features.auto.roles import Columns, roles_of
from basketlift.features.auto.windows import Windows
from basketlift.features.sweeps import DAY

ROWS = 6000
TEXTS = {"category", "kategorie", "campaign", "item", "tier", "status", "grade", "phase"}


def table(**columns):
    """200 entities over 300 days. Each column is a function of a generator, entities and days."""
    random = np.random.default_rng(0)
    who, day = random.integers(200, size=ROWS), random.integers(300, size=ROWS)
    made = {name: make(random, who, day).astype(float) for name, make in columns.items()}
    kinds = {
        c: "category" if c in TEXTS else "date" if c.endswith("_on") else "number" for c in made
    }
    return Profile(who, day * DAY, made), kinds


def levels(count):
    return lambda random, who, day: random.integers(count, size=ROWS)


def groups(profile, roles, wanted=()):
    plan = EventPlan("t", {}, profile, roles, Windows((28, 91), 91), Budget(80, 200), wanted)
    return dict(plan.groups()), plan


def test_ids_copies_and_the_calendar_are_not_summed():
    profile, kinds = table(
        weight=levels(900),
        amount=lambda random, who, day: np.arange(ROWS) % 977,
        cents=lambda random, who, day: np.arange(ROWS) % 977 * 100,
        shop_id=levels(5),
        serial=lambda random, who, day: day * 50 + random.integers(50, size=ROWS),
        month=lambda random, who, day: day // 30 % 3,
        age=lambda random, who, day: 20 + who % 50,
    )
    roles = roles_of(profile, Columns(kinds, kinds), True)
    assert roles.varying == (["amount", "weight"], ["shop_id"])
    assert roles.fixed.numbers == ["age"]


def test_the_grain_lasts_and_fits_the_budget():
    profile, kinds = table(
        item=levels(1500),
        campaign=lambda random, who, day: day // 4,
        category=lambda random, who, day: np.arange(ROWS) % 60,
        kategorie=lambda random, who, day: 100 - np.arange(ROWS) % 60,
        grade=levels(4),
    )
    found, _ = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
    assert [group["by"] for group in found.values() if "by" in group] == ["category", ["grade"]]


def test_without_categories_the_grain_is_the_item_and_not_one_of_its_details():
    profile, kinds = table(phase=levels(70), item=levels(60))
    found, _ = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
    assert [group["by"] for group in found.values() if "by" in group] == ["item"]


def test_what_is_settled_at_closing_is_read_from_then():
    is_open = np.arange(ROWS) % 3 == 0
    profile, kinds = table(
        amount=levels(900),
        closed_on=lambda random, who, day: np.where(is_open, np.nan, (day + 40) * DAY),
        status=levels(3),
        phase=lambda random, who, day: is_open,
        days_late=levels(60),
    )
    roles = roles_of(profile, Columns(kinds, kinds, wanted=["status"]), True)
    found, plan = groups(profile, roles, ["status"])
    found |= {f"label {name}": group for name, group in plan.labelled_groups("status = 'bad'")}
    for column in ("status", "phase", "days_late"):
        readers = [group for group in found.values() if column in str(group)]
        assert {group.get("time") for group in readers} == {"closed_on"}


@pytest.mark.parametrize(
    ("known", "unsafe"),
    [
        ({"own": ["status"]}, []),
        ({"own": ["status"], "is_updated": True}, ["status"]),
        ({"own": []}, ["status"]),
        ({"own": [], "trusted": ["status"]}, []),
    ],
)
def test_a_status_that_may_be_rewritten_is_not_used(known, unsafe):
    profile, kinds = table(status=levels(3))
    assert roles_of(profile, Columns(kinds, **known), True).unsafe == unsafe


def test_todays_stock_and_a_carrier_are_no_measurements_of_a_sale():
    own, looked_up = ["quantity", "ship_via", "balance"], ["units_in_stock", "weight"]
    profile, kinds = table(**dict.fromkeys(own + looked_up, levels(8)))
    roles = roles_of(profile, Columns(kinds, own), True)
    assert roles.varying == (["quantity", "balance", "weight"], ["ship_via"])
    assert (roles.late.columns, roles.unsafe) == ([], ["units_in_stock"])


def orders(**columns):
    """Three lines to an order. Each column is a function of a generator."""
    random = np.random.default_rng(0)
    who, day = (np.repeat(random.integers(n, size=ROWS // 3), 3) for n in (200, 900))
    made = {name: make(random, who, day).astype(float) for name, make in columns.items()}
    return Profile(who, day * DAY, made), dict.fromkeys(made, "number")


def summed(found):
    return {
        column
        for group in found.values()
        if "sum" in group.get("statistics", ["sum"])
        for column in group.get("values", ())
    }


def test_what_the_lines_of_an_order_repeat_is_never_added_up():
    profile, kinds = orders(
        amount=levels(900),
        freight=lambda random, who, day: np.repeat(random.random(ROWS // 3), 3),
        postage=lambda random, who, day: day % 2 * 4.95,
        fare=lambda random, who, day: 2.5 + day % 3,
        age=lambda random, who, day: 20 + who % 50,
    )
    found, _ = groups(
        profile, roles_of(profile, Columns(kinds, kinds, of_headers=["postage"]), True)
    )
    assert summed(found) == {"amount", "fare"}
    assert set(found["latest"]["shared"]) == {"freight", "postage", "age"}
    assert set(found["shared"]["values"]) == {"freight", "postage"}


def test_a_rare_event_is_no_attribute_but_a_tier_that_seldom_changes_is():
    profile, kinds = table(
        bounced=lambda random, who, day: (who < 8) & (day % 5 == 0),
        tier=lambda random, who, day: (who % 3 == 0) | ((who < 8) & (day > 150)),
    )
    roles = roles_of(profile, Columns(kinds, kinds), True)
    assert (roles.varying.columns, roles.fixed.columns) == (["bounced"], ["tier"])
