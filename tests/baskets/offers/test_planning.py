"""Offers from generated purchases, without Spark."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pydantic import ValidationError
from sklearn.linear_model import Ridge

from basketlift.baskets.offers import demand, links
from basketlift.baskets.offers.candidates import RULES
from basketlift.baskets.offers.planning import plan_offers
from basketlift.baskets.offers.purchases import Catalogue, Histories, Purchases
from basketlift.project.baskets import Baskets
from basketlift.reports.offers import offer_warnings

ORIGIN, TODAY = date(1970, 1, 1), 250


def settings(recommend=None, **others):
    recommend = {"to": "who", "count": 3} | (recommend or {})
    return Baskets(table="t", basket="receipt", item="item", recommend=recommend, **others)


def as_sample(bought):
    rows = bought.assign(first=bought["day"], last=bought["day"], lines=1)
    rows = rows if "segment" in rows else rows.assign(segment="")
    table = pa.Table.from_pandas(rows, preserve_index=False)
    return table.cast(
        pa.schema(
            f.with_type(pa.string()) if f.name in ("item", "segment") else f for f in table.schema
        )
    )


def offers_from(bought, day=TODAY, rules=lambda day: RULES.empty_table(), **options):
    sample = as_sample(bought[bought["day"] < day])
    recommender, result = plan_offers(sample, settings(**options), ORIGIN + timedelta(day), rules)
    ids = np.unique(sample["recipient"])
    parts = [rows.to_pandas().assign(recipient=ids[at]) for at, rows in recommender.offers(sample)]
    return pd.concat(parts, ignore_index=True), result


def shoppers(seed=0, people=1200, days=TODAY + 56, purchases=12):
    """Each is more or less active, and keeps mostly to one of five aisles of 20 items."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), random.poisson(random.gamma(2, purchases / 2, people)))
    aisle = np.where(random.random(len(who)) < 0.8, who % 5, random.integers(5, size=len(who)))
    shelf = (20 * random.random(len(who)) ** 1.5).astype(int)
    items = [f"{'abcde'[a]}{s}" for a, s in zip(aisle, shelf, strict=True)]
    return pd.DataFrame(
        {"recipient": who, "item": items, "day": random.integers(days, size=len(who))}
    )


def plus(bought, who, item, day):
    return pd.concat([bought, pd.DataFrame({"recipient": who, "item": item, "day": day})])


def is_among(offers, bought):
    pairs = pd.MultiIndex.from_frame(offers[["recipient", "recommendation"]])
    return pairs.isin(pd.MultiIndex.from_frame(bought[["recipient", "item"]]))


@pytest.fixture(scope="module")
def shop():
    bought = shoppers()
    return bought[bought["day"] < TODAY], bought[bought["day"] >= TODAY], *offers_from(bought)


def test_everyone_gets_a_full_list_of_new_items_with_true_reasons(shop):
    past, _, offers, _ = shop
    lists = offers.groupby("recipient")
    assert set(offers["recipient"]) == set(past["recipient"])
    assert set(lists["rank"].agg(tuple)) == {(1, 2, 3)}
    assert (lists["recommendation"].nunique() == 3).all()
    assert lists["take_up"].is_monotonic_decreasing.all()
    assert not is_among(offers, past).any()
    cited = offers.explode("because").dropna(subset="because")
    assert len(cited) > len(offers) / 2
    assert is_among(cited.assign(recommendation=cited["because"]), past).all()
    assert (cited["because"].str[0] == cited["recommendation"].str[0]).mean() > 0.95
    assert all(map(str.endswith, cited["reason"], cited["because"]))


def test_take_up_is_what_is_then_bought(shop):
    _, later, offers, result = shop
    bought, likely = is_among(offers, later), offers["take_up"] > offers["take_up"].median()
    for half in (likely, ~likely):
        assert offers["take_up"][half].mean() == pytest.approx(bought[half].mean(), rel=0.25)
    assert bought[likely].mean() > 1.5 * bought[~likely].mean()
    assert result.backtest.trial(result.method).gain[0] > 0


def test_the_backtest_counts_what_the_offers_of_that_day_would_have_sold(shop):
    past, _, _, result = shop
    then, earlier = offers_from(past, TODAY - 56)
    test, tested = result.backtest, past[past["day"] >= TODAY - 56]
    assert (test.start, test.offers, earlier.method) == (earlier.start, len(then), "blend")
    assert test.trial("blend").bought == pytest.approx(is_among(then, tested).sum(), rel=0.05)

    known = past[past["day"] < TODAY - 56].drop_duplicates(["recipient", "item"])
    by_buyers = known.groupby("item").size().sort_values(ascending=False, kind="stable").index
    plain = [
        (who, item)
        for who, owned in known.groupby("recipient")["item"].agg(set).items()
        for item in [item for item in by_buyers if item not in owned][:3]
    ]
    plain = pd.DataFrame(plain, columns=["recipient", "recommendation"])
    assert test.trial("best_sellers").bought == is_among(plain, tested).sum()


def test_nothing_of_the_tested_period_reaches_what_is_judged_on_it(shop):
    past, _, _, result = shop
    everyone, asked = past["recipient"].unique(), []

    def rules(day):
        asked.append((day - ORIGIN).days)
        return RULES.empty_table()

    # A new item, and a known one among strangers, would be anyone's best guess with hindsight.
    changed = plus(plus(past, everyone, "a hit", TODAY - 9), range(5000, 9000), "e19", TODAY - 56)
    _, other = offers_from(changed, rules=rules)
    assert other.backtest == result.backtest
    assert sorted(asked) == [TODAY - 112, TODAY - 56, TODAY]


def test_what_is_bought_next_is_offered_in_that_order_only():
    random, who = np.random.default_rng(1), np.arange(0, 1200, 2)
    day = random.integers(TODAY, size=len(who))
    bought = plus(plus(shoppers(), who, "printer", day), who, "ink", day + 20)
    offers, _ = offers_from(plus(bought, np.arange(1, 100, 2), "ink", TODAY - 5))
    waiting = offers[offers["recipient"].isin(who[day >= TODAY - 20]) & (offers["rank"] == 1)]
    assert (waiting["recommendation"] == "ink").mean() > 0.9
    assert set(waiting.query("recommendation == 'ink'")["because"].str[0]) == {"printer"}


def test_a_rule_that_foretells_purchases_is_used_and_gives_its_measures():
    random, bought = np.random.default_rng(2), shoppers()
    first = bought.groupby(["item", "recipient"])["day"].min()
    holders = pd.concat([first["a0"], first["a1"]], axis=1).dropna().max(axis=1).astype(int)
    bought = plus(bought, holders.index, "glue", holders + random.integers(1, 56, len(holders)))
    rule = dict(zip(RULES.names, ["", ["a0", "a1"], "glue", 0.9, 7.0, 0.8], strict=True))
    stranger = rule | {"antecedent": ["a0", "unheard of"], "consequent": "e19"}
    offers, result = offers_from(
        bought, rules=lambda _: pa.Table.from_pylist([stranger, rule], RULES)
    )
    by_rule = offers.dropna(subset="confidence")
    assert result.backtest.trial("rules").bought > result.backtest.trial("recent").bought
    served = bought.query("item == 'glue' and day < @TODAY")["recipient"]
    waiting = set(holders.index[holders < TODAY]) - set(served)
    assert set(by_rule["recipient"]) == waiting
    assert set(zip(by_rule["recommendation"], by_rule["lift"], by_rule["reason"], strict=True)) == {
        ("glue", 7.0, "often in a basket with a0 and a1")
    }


def test_a_best_seller_that_stopped_selling_is_not_offered():
    who = np.arange(0, 1200, 2)
    offers, result = offers_from(plus(shoppers(), who, "gone", who % (TODAY - 10)))
    assert "gone" not in set(offers["recommendation"])
    assert result.withdrawn >= 1


def purchases_of(bought):
    sample = as_sample(bought)
    catalogue = Catalogue.of(sample, settings())
    return Purchases.of(sample, catalogue), catalogue


def test_only_a_silence_that_is_out_of_character_means_no_longer_sold():
    days_sold = {
        "daily": range(120),
        "daily, until a week ago": range(113),
        "daily, but not yesterday": range(119),
        "weekly": range(2, 120, 7),
        "weekly, until seven weeks ago": range(1, 72, 7),
        "once, a month ago": [90],
        "once, long ago": [30],
    }
    rows = [(0, item, day) for item, days in days_sold.items() for day in days]
    bought = pd.DataFrame(rows, columns=["recipient", "item", "day"])
    after_a_closure = plus(bought, [0], "daily", 134)
    for sales, day in ((bought, 120), (after_a_closure, 135)):
        past, catalogue = purchases_of(sales)
        stopped = catalogue.items.filter(~demand.on_sale(past, len(catalogue), day, 56))
        expected = {"daily, until a week ago", "weekly, until seven weeks ago", "once, long ago"}
        assert set(stopped.to_pylist()) == expected


def test_few_items_that_sell_steadily_are_taken_for_withdrawn():
    random = np.random.default_rng(5)
    item, day = np.nonzero(random.random((1000, 120)) < random.uniform(0.1, 0.9, (1000, 1)))
    past, _ = purchases_of(pd.DataFrame({"recipient": 0, "item": item.astype(str), "day": day}))
    assert demand.on_sale(past, 1000, 120, 56).mean() > 0.98


def test_last_years_season_lifts_an_item_and_is_warned_of():
    random, today = np.random.default_rng(3), 700
    bought = shoppers(days=today, purchases=8)
    bought = plus(
        bought, random.integers(1200, size=150), "sledge", random.integers(today, size=150)
    )
    winter = today - 364 + random.integers(56, size=400)
    offers, result = offers_from(plus(bought, np.arange(400), "sledge", winter), today)
    spring = winter - 150
    out_of_season, calm = offers_from(plus(bought, np.arange(400), "sledge", spring), today)
    times = [(each["recommendation"] == "sledge").sum() for each in (offers, out_of_season)]
    assert times[0] > 1.5 * times[1] > 0
    assert "too low" in offer_warnings(result, None)[0]
    assert offer_warnings(calm, None) == []
    assert "end 40 days before" in offer_warnings(calm, calm.start + timedelta(40))[0]


def test_the_item_model_is_a_ridge_regression_of_each_item_on_the_others():
    past, catalogue = purchases_of(shoppers(people=150))
    histories = Histories.of(past, len(catalogue), 400, 56)
    weights, intercepts = links.bought_with(histories, catalogue)
    owned = histories.owned.toarray()
    ridge = Ridge(alpha=10 * owned.sum(axis=1).mean()).fit(owned[:, 1:], owned[:, 0])
    assert weights.toarray()[:, 0] == pytest.approx([0, *ridge.coef_], abs=1e-5)
    assert intercepts[0] == pytest.approx(ridge.intercept_, abs=1e-5)


def test_items_past_the_commonest_are_still_offered_to_the_right_people(shop, monkeypatch):
    past, later, whole, _ = shop
    monkeypatch.setattr(links, "HEAD_ITEMS", 10)
    offers, _ = offers_from(past)
    assert is_among(offers, later).mean() > 0.85 * is_among(whole, later).mean()


def test_recipients_outside_the_sample_get_offers_whatever_they_bought(shop):
    start = ORIGIN + timedelta(TODAY)
    recommender, _ = plan_offers(
        as_sample(shop[0]), settings(), start, lambda _: RULES.empty_table()
    )
    rows = [(7, "rare", 240, "far away"), (8, "a0", 240, ""), (8, "rarer", 1, "")]
    strangers = as_sample(pd.DataFrame(rows, columns=["recipient", "item", "day", "segment"]))
    ((who, offers),) = recommender.offers(strangers)
    assert list(who) == [0, 0, 0, 1, 1, 1]
    assert offers["segment"].to_pylist() == ["far away"] * 3 + [""] * 3
    assert offers["because"].to_pylist() == [[]] * 3 + [["a0"]] * 3
    assert all("best-seller" in reason for reason in offers["reason"].to_pylist()[:3])
    assert offers["take_up"].null_count == 0


def test_a_segment_gets_its_own_best_sellers():
    random = np.random.default_rng(4)
    who = np.arange(3000) // 2
    store = np.array(["north", "south"])[who % 2]
    items = np.char.add(store, random.integers(8, size=3000).astype(str))
    bought = pd.DataFrame({"recipient": who, "item": items, "segment": store})
    bought = bought.assign(day=random.integers(TODAY, size=3000))
    offers, result = offers_from(bought, by="store")
    assert all(map(str.startswith, offers["recommendation"], offers["segment"]))
    assert result.backtest.trial("segment").gain[0] > 0


def test_only_what_the_settings_allow_is_offered_or_cited():
    bought = shoppers(people=300)
    aisles = bought.assign(item="aisle=" + bought["item"].str[0])
    both = pd.concat([bought.assign(item="item=" + bought["item"]), aisles])
    barred = {"bar": "item=a0", "bar_consequent": "item=b0", "bar_antecedent": "item=c0"}
    offers, _ = offers_from(both, hierarchy="aisle", **barred)
    offered, cited = set(offers["recommendation"]), set(offers["because"].explode())
    assert all(item.startswith("item=") for item in offered)
    assert {"item=a0", "item=b0", "item=c0"} & offered == {"item=c0"}
    assert {"item=a0", "item=b0", "item=c0"} & cited == {"item=b0"}
    offers, _ = offers_from(both, hierarchy="aisle", require_consequent=["aisle=a", "item=b1"])
    assert set(offers["recommendation"]) == {"aisle=a", "item=b1"}


@pytest.mark.parametrize(
    ("bought", "recommend", "cause"),
    [
        (
            plus(shoppers(days=70), [0], "a0", -9000),
            {},
            "needs 84 days of purchases, and there are 70",
        ),
        (shoppers(days=1), {}, "there are 1"),
        (shoppers(people=20, days=200), {}, "fewer than 30 recipients"),
        (shoppers(days=200), {"to": "receipt"}, "a basket buys nothing later"),
    ],
    ids=["short", "one day", "few", "baskets"],
)
def test_without_a_backtest_lists_are_full_and_no_take_up_is_invented(bought, recommend, cause):
    offers, result = offers_from(bought, int(bought["day"].max()) + 1, recommend=recommend)
    assert len(offers) == 3 * bought["recipient"].nunique()
    assert offers["take_up"].isna().all()
    assert result.backtest is None
    assert cause in offer_warnings(result, None)[0]


def test_a_shorter_period_tests_a_short_history():
    offers, result = offers_from(shoppers(days=70), 70, recommend={"period": "5w"})
    assert (result.backtest.bands, set(offers["period_days"])) == ([], {35})
    assert offers["take_up"].between(0.001, 0.9).all()


def test_where_nobody_comes_back_take_up_is_next_to_nothing():
    bought = shoppers()
    offers, _ = offers_from(bought.assign(day=bought["recipient"] % TODAY))
    assert offers["take_up"].between(1e-9, 0.001).all()


def test_one_item_leaves_nothing_to_offer():
    offers, result = offers_from(shoppers(people=50).assign(item="tea"))
    assert (len(offers), result.backtest) == (0, None)


@pytest.mark.parametrize("period", ["all", "0d"])
def test_a_period_needs_a_length(period):
    with pytest.raises(ValidationError, match="such as 56d"):
        settings({"period": period})
