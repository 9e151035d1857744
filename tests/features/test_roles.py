"""What `auto` makes of a table's columns, and the groups that follow."""

from dataclasses import replace

import numpy as np
import pandas as pd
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


def test_totals_are_not_scaled_where_most_entities_came_once_or_twice():
    regulars, kinds = table(amount=levels(900), category=levels(5))
    rare = replace(regulars, entities=np.arange(ROWS) // 2)
    for profile, expected in ((regulars, None), (rare, False)):
        found, _ = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
        assert {found[name].get("scaled") for name in ("", "rhythm", "by_category")} == {expected}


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


def between(least, most):
    return lambda random, who, day: random.integers(least, most + 1, ROWS)


def clock(random, who, day):
    return random.integers(6, 24, ROWS) * 100 + random.integers(60, size=ROWS)


@pytest.mark.parametrize(
    ("name", "make", "use"),
    [
        ("flight", between(1, 900), None),
        ("flights", between(1, 900), "summed"),
        ("spend_in_store", between(1, 900), "summed"),
        ("day", between(1, 31), None),
        ("minute", between(0, 59), None),
        ("minute", between(0, 90), "summed"),
        ("start_time", clock, "averaged"),
        ("hour", between(5, 23), "averaged"),
        ("air_time", between(600, 2000), "summed"),
        ("wait_time", between(0, 9), "summed"),
        ("pickup_lat", lambda random, *_: 40 + random.random(ROWS), "averaged"),
    ],
)
def test_codes_clocks_and_places_are_not_summed(name, make, use):
    profile, kinds = table(**{name: make})
    roles = roles_of(profile, Columns(kinds, kinds), True)
    assert ("summed" if roles.varying.numbers else "averaged" if roles.shared else None) == use


def test_the_numbers_that_no_group_has_are_known():
    profile, kinds = table(**{f"n{at}": levels(900) for at in range(20)})
    found, plan = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
    used = {column for group in found.values() for column in group.get("values", ())}
    assert set(plan.beyond_the_budget) == set(kinds) - used != set()


def test_what_describes_a_bought_thing_is_summed_only_where_nothing_was_paid():
    profile, kinds = table(amount=levels(900), length=levels(200))
    for own, summed in ((["amount"], {"amount"}), ([], {"amount", "length"})):
        found, _ = groups(profile, roles_of(profile, Columns(kinds, own), True))
        assert set(found[""]["values"]) == summed
        assert set(found["latest"]["values"]) == summed
        assert found["latest"].get("shared", []) == (["length"] if own else [])


def site(**others):
    """Of each day's visits, some lead to clicks, and some of those to calls or to sign-ups."""
    random = np.random.default_rng(1)
    visits = random.geometric(0.01, ROWS)
    clicks = random.binomial(visits, 0.6)
    made = {"calls": random.binomial(clicks, 0.1), "visits": visits, "clicks": clicks}
    made |= {"signups": random.binomial(clicks, 0.3), "faults": random.poisson(2, ROWS)}
    made |= {name: make(made) for name, make in others.items()}
    profile, kinds = table(**{name: lambda *_, values=v: values for name, v in made.items()})
    return groups(profile, roles_of(profile, Columns(kinds, kinds), True))[0]


def test_counts_that_rise_with_a_larger_one_are_divided_by_it():
    found = site(again=lambda made: made["visits"] - 1, fee=lambda made: made["clicks"] * 3)
    assert found["ratios"]["values"] == ["clicks", "signups", "calls"]
    assert found["ratios"]["per"] == "visits"
    profile, kinds = table(amount=levels(900), quantity=levels(20), a=levels(50), b=levels(70))
    assert "ratios" not in groups(profile, roles_of(profile, Columns(kinds, kinds), True))[0]


def test_what_is_divided_already_is_not_added_up_whatever_its_name():
    found = site(
        ctr=lambda made: made["clicks"] / made["visits"],
        hours=lambda made: made["visits"] / 7 + made["faults"] * 2,
    )
    assert found["latest"]["shared"] == ["ctr"]
    assert "hours" in found["latest"]["values"]


@pytest.mark.parametrize(
    ("name", "make", "is_added"),
    [
        ("rating", lambda random, *_: random.random(ROWS), False),
        ("note", lambda random, *_: 1 + random.binomial(4, 0.7, ROWS), False),
        ("guests", lambda random, *_: 1 + random.binomial(4, 0.2, ROWS), True),
        ("quantity", levels(6), True),
    ],
)
def test_marks_on_a_scale_are_not_added_up(name, make, is_added):
    profile, kinds = table(**{name: make})
    found, _ = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
    assert found["latest"]["values" if is_added else "shared"] == [name]


def test_the_grain_lasts_and_fits_the_budget():
    profile, kinds = table(
        item=levels(1500),
        campaign=lambda random, who, day: day // 4,
        category=lambda random, who, day: np.arange(ROWS) % 60,
        kategorie=lambda random, who, day: 100 - np.arange(ROWS) % 60,
        grade=levels(4),
    )
    found, plan = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
    assert [group["by"] for group in found.values() if "by" in group] == [
        "category",
        ["grade"],
        "item",
    ]
    assert [name for name, group in found.items() if group.get("affinity")] == ["by_item"]
    of_classes = dict(replace(plan, has_one_outcome=False).groups())
    assert (of_classes["by_item"].get("affinity"), of_classes["by_item"]["svd"]) == (None, 16)


def test_without_categories_the_grain_is_the_item_and_not_one_of_its_details():
    profile, kinds = table(phase=levels(70), item=levels(60))
    found, _ = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
    assert [group["by"] for group in found.values() if "by" in group] == ["item"]


def test_a_few_categories_are_transposed_beside_a_finer_column():
    profile, kinds = table(phase=levels(70), category=levels(4), grade=levels(3))
    found, _ = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
    assert [g["by"] for g in found.values() if "by" in g] == ["phase", "category", ["grade"]]
    assert found["by_category"]["measures"] == ["count", "recency"]


def test_a_range_that_grew_lately_is_still_a_grain():
    def category(random, who, day):
        return random.integers(np.where(day < 200, 3, 15))

    profile, kinds = table(category=category, campaign=lambda random, who, day: day // 20)
    found, _ = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
    assert [group["by"] for group in found.values() if "by" in group] == ["category"]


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
    own, looked_up = ["quantity", "ship_via", "duration"], ["units_in_stock", "weight"]
    profile, kinds = table(**dict.fromkeys(own + looked_up, levels(8)))
    roles = roles_of(profile, Columns(kinds, own), True)
    assert roles.varying == (["quantity", "duration", "weight"], ["ship_via"])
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


def running_total(random, who, day):
    steps = pd.Series(random.normal(size=ROWS)).iloc[np.argsort(day, kind="stable")]
    return steps.groupby(who[steps.index]).cumsum().sort_index().to_numpy()


def test_a_balance_or_a_weight_is_never_added_up_and_has_its_lowest():
    profile, kinds = table(
        amount=running_total,
        kilos=running_total,
        account_balance=levels(900),
        interest_rate=levels(800),
        minutes=lambda random, who, day: who + random.normal(size=ROWS),
    )
    found, _ = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
    assert summed(found) == {"amount", "minutes"}
    assert set(found["shared"]["values"]) == set(found["latest"]["shared"])
    assert set(found["shared"]["values"]) == {"kilos", "account_balance", "interest_rate"}
    assert "min" in found["shared"]["statistics"]


def test_numbers_beyond_the_budget_still_give_their_latest_value():
    profile, kinds = table(**{f"n{at}": levels(50) for at in range(11)})
    found, _ = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
    assert len(found[""]["values"]) < 11
    assert set(found["latest"]["values"]) == set(kinds)


def test_a_number_that_is_mostly_zero_gets_the_rhythm_of_its_other_days():
    def at_times(share):
        return lambda random, who, day: (random.random(ROWS) < share) * random.random(ROWS)

    def flag(random, who, day):
        return random.random(ROWS) < 0.1

    profile, kinds = table(amount=at_times(0.9), refund=at_times(0.05), late=flag)
    found, _ = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
    conditions = {g["where"] for g in found.values() if "rhythm" in g and "where" in g}
    assert conditions == {"refund != 0"}


def test_a_rare_event_is_no_attribute_but_a_tier_that_seldom_changes_is():
    profile, kinds = table(
        bounced=lambda random, who, day: (who < 8) & (day % 5 == 0),
        tier=lambda random, who, day: (who % 3 == 0) | ((who < 8) & (day > 150)),
    )
    roles = roles_of(profile, Columns(kinds, kinds), True)
    assert (roles.varying.columns, roles.fixed.columns) == (["bounced"], ["tier"])


def test_a_product_that_was_discontinued_since_is_not_used():
    profile, kinds = table(amount=levels(900), discontinued=levels(2))
    assert roles_of(profile, Columns(kinds, ["amount"]), True).unsafe == ["discontinued"]


def test_a_period_is_no_level_but_a_day_of_the_week_is():
    profile, kinds = table(
        term_id=lambda random, who, day: day // 20,
        shift_id=lambda random, who, day: day % 7,
        order_id=lambda random, who, day: day * 200 + who,
    )
    assert roles_of(profile, Columns(kinds, kinds), True).varying.labels == ["shift_id", "order_id"]


def test_a_small_budget_goes_to_numbers_that_tell_most_and_differ():
    effort, luck = np.random.default_rng(1).random((2, ROWS))

    def near(source, noise):
        return lambda random, who, day: source + noise * random.random(ROWS)

    profile, kinds = table(
        spell=lambda random, who, day: 1 + (random.random(ROWS) < 0.05) * levels(3)(random, 0, 0),
        runs=near(effort, 0.7),
        hits=near(effort, 0.7),
        innings=near(effort, 0),
        saves=near(luck, 0),
    )
    numbers = roles_of(profile, Columns(kinds, kinds), True).varying.numbers
    assert numbers[:2] == ["innings", "saves"]


def test_a_row_number_and_the_day_of_a_course_are_not_summed():
    profile, kinds = table(
        seq=lambda random, who, day: pd.Series(who).groupby(who).cumcount().to_numpy() + 1,
        dy=lambda random, who, day: day + 7 * who,
        dose=levels(900),
    )
    found, _ = groups(profile, roles_of(profile, Columns(kinds, kinds), True))
    assert summed(found) == {"dose"}
    assert found["latest"]["shared"] == ["dy"]


@pytest.mark.parametrize(("date", "late"), [("fin_on", {"n", "fin_dy"}), ("due_on", set())])
def test_numbers_that_count_up_to_a_later_date_are_read_from_then(date, late):
    wait = np.random.default_rng(1).integers(1, 400, ROWS)
    profile, kinds = table(
        dose=levels(900),
        status=levels(3),
        n=lambda random, who, day: wait * 24,
        fin_dy=lambda random, who, day: day + wait + 3 * who,
        **{date: lambda random, who, day: (day + wait) * DAY},
    )
    roles = roles_of(profile, Columns(kinds, kinds, is_updated=True), True)
    assert (set(roles.late.columns), roles.ended) == (late, date if late else None)
    assert roles.unsafe == ["status"]


@pytest.mark.parametrize(("number", "reading"), [("res", "res"), ("sales_amount", None)])
def test_a_panel_of_readings_is_known_by_its_values(number, reading):
    random = np.random.default_rng(0)
    who, day = (np.repeat(random.integers(n, size=ROWS // 6), 6) for n in (200, 900))
    test = np.arange(ROWS) % 6
    found = np.round(random.normal(10 + 4 * test, 1), 1)
    made = {"category": test, "limit": test * 5 % 6, number: found, "item": found * 10 % 97}
    profile = Profile(who, day * DAY, {name: each.astype(float) for name, each in made.items()})
    kinds = {column: "category" if column in TEXTS else "number" for column in made}
    roles = roles_of(profile, Columns(kinds, kinds), True)
    assert (roles.reading, roles.reading_kind) == (reading, reading and "category")
    assert set(roles.varying.columns) == ({"res", "category"} if reading else set(made))


def test_readings_that_never_recur_leave_the_other_columns():
    profile, kinds = table(
        test_id=levels(6), value=lambda random, who, day: random.random(ROWS), ward_id=levels(9)
    )
    roles = roles_of(profile, Columns(kinds, kinds), True)
    assert (roles.reading, roles.varying.labels) == ("value", ["test_id", "ward_id"])


def test_named_readings_stay_readings_though_a_visits_rows_repeat_one():
    random = np.random.default_rng(0)
    who, day, value = (np.repeat(random.integers(n, size=ROWS // 2), 2) for n in (200, 900, 5000))
    made = {"test_id": np.arange(ROWS) % 6.0, "value": value.astype(float)}
    kinds = dict.fromkeys(made, "number")
    roles = roles_of(Profile(who, day * DAY, made), Columns(kinds, kinds), True)
    assert (roles.reading, roles.reading_kind, roles.shared) == ("value", "test_id", [])


def test_a_basket_is_no_panel_though_each_item_has_its_size():
    item = np.random.default_rng(1).integers(40, size=ROWS)
    profile, kinds = orders(
        item_id=lambda random, who, day: item,
        grams=lambda random, who, day: item + random.random(ROWS),
    )
    assert roles_of(profile, Columns(kinds, kinds), True).reading is None
