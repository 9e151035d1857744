"""Which columns of an entity know its later events. No Spark."""

import numpy as np
import pytest

from basketlift.features.guard.hindsight import (
    LAST,
    Summaries,
    hindsight_evidence,
    named_in_hindsight,
    written_later,
)

DAYS = np.arange(360)


def shop(seed, first_cutoff, size=600):
    """Income and region drive how often people come, and their plan whether they leave."""
    random = np.random.default_rng(seed)
    income, region = random.normal(size=size), random.integers(3, size=size)
    plan = random.integers(2, size=size)
    leaves = np.where(random.random(size) < 0.2 + 0.4 * plan, random.integers(60, 300, size), 999)
    rate = 0.04 * np.exp(0.6 * income + 0.5 * region)
    came = (random.random((size, 360)) < rate[:, None]) & (leaves[:, None] > DAYS)

    def summary(days):
        seen = came & days
        return np.column_stack([seen.sum(1), np.where(seen.any(1), (seen * DAYS).max(1), np.nan)])

    days = {
        "before": first_cutoff > DAYS,
        "early": DAYS < 170,
        "late": DAYS >= 170,
        "whole": DAYS >= 0,
    }
    days["recent"] = days["before"] & days["late"]
    periods = {period: summary(own) for period, own in days.items()}
    count, last = periods["whole"].T
    honest = {
        "income": income,
        "region": region,
        "plan": plan,
        "born": random.normal(size=size),
        "orders_before_the_first_cutoff": periods["before"][:, 0],
        "recent_orders": summary((first_cutoff > DAYS) & (first_cutoff - 90 <= DAYS))[:, 0],
        "marital_status": region,
    }
    knowing = {
        "count": count,
        "count_a_week_ago": summary(DAYS < 353)[:, 0],
        "last": last,
        "days_since": 360 - last,
        "lapsed_60_days": (np.nan_to_num(last) < 300).astype(int),
        "band": np.digitize(count, [10, 30]),
        "has_left": (leaves < 999).astype(int),
    }
    return Summaries("sales", ["number of events", LAST], periods), honest, knowing


def test_what_was_known_at_a_late_cutoff_is_honest():
    events, honest, _ = shop(0, 330)
    assert [name for name in honest if hindsight_evidence(name, honest[name], events)] == []


@pytest.mark.parametrize("first_cutoff", [30, 120, 200])
@pytest.mark.parametrize("seed", range(3))
def test_what_follows_the_history_is_told_from_what_drives_it(seed, first_cutoff):
    events, honest, knowing = shop(seed, first_cutoff)
    assert [name for name in honest if hindsight_evidence(name, honest[name], events)] == []
    assert [name for name in knowing if not hindsight_evidence("x", knowing[name], events)] == []


def test_quantiles_of_a_lifetime_count_are_found_though_they_share_out_ties():
    random = np.random.default_rng(0)
    early, late = random.poisson(random.gamma(4, 0.3, 900), (2, 900)) + np.array([[1], [0]])
    counts = {"before": early, "recent": 0 * late, "early": early, "late": late}
    periods = {
        period: np.column_stack([count, np.zeros(900)]) * 1.0
        for period, count in (counts | {"whole": early + late}).items()
    }
    tercile = np.argsort(np.argsort(early + late, kind="stable")) * 3 // 900
    assert hindsight_evidence("x", tercile, Summaries("sales", ["number of events", LAST], periods))


@pytest.mark.parametrize("while_open", [np.nan, 9000])
@pytest.mark.parametrize("seed", range(3))
def test_what_is_written_with_a_later_date_is_told_from_what_leads_to_it(seed, while_open):
    random = np.random.default_rng(seed)
    born, plan = random.uniform(-9000, 0, 800), random.integers(2, size=800)
    joined = born + random.uniform(7000, 8000, 800)
    ends = joined + random.exponential(3000 + 6000 * plan)
    has_ended = ends < 9000
    dates = {"born": born, "joined": joined, "until": np.where(has_ended, ends, while_open)}
    honest = {"plan": plan, "year_born": born // 365, "cohort": np.digitize(joined, [2000, 5000])}
    knowing = {
        "gone": has_ended.astype(int),
        "months": (np.minimum(ends, 9000) - joined) // 30,
        "age_at_end": (dates["until"] - born) // 365,
    }
    found = {n: written_later(n, v, dates, ["until"]) for n, v in (honest | knowing).items()}
    assert {name for name in found if found[name]} == set(knowing)


def test_names_that_say_so():
    for name in ("lifetime_orders", "customer_ltv", "last_order_date", "spend_to_date"):
        assert named_in_hindsight(name)
    for name in ("death_year", "is_deceased", "cancellation_reason", "exit_month"):
        assert named_in_hindsight(name)
    for name in (
        "birth_year",
        "death_benefit",
        "last_name",
        "lifetime_member",
        "total_children",
        "birth_date",
        "region",
    ):
        assert not named_in_hindsight(name)
