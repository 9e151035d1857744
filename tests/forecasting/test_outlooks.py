"""One series at a time, without Spark. Each is generated, so its right continuation is known."""

from datetime import date

import holidays
import numpy as np
import pandas as pd
import pytest

from basketlift.forecasting import methods
from basketlift.forecasting.backtests import outlook
from basketlift.forecasting.calendar import Calendar, grain_of, period_of
from basketlift.forecasting.patterns import Pattern
from basketlift.project.periods import Duration

WEEK = np.array([1.1, 1.15, 1.15, 1.15, 1.2, 0.7, 0.55])


def continued(values, ahead, every="1d", start="2021-01-04", place=None, known=None, coverage=0.8):
    every = Duration.parse(every)
    first = period_of(pd.Timestamp(start).date(), every)
    now = first + len(values)
    known = np.empty((len(values) + ahead, 0)) if known is None else known
    calendar = Calendar(first, now, now + ahead, every, place)
    return outlook(np.asarray(values, float), known, calendar, coverage)


def forecast(*arguments, **options):
    return continued(*arguments, **options).prediction.forecast


def share_held(found, actual):
    return np.mean((found.prediction.lower <= actual) & (actual <= found.prediction.upper))


@pytest.mark.parametrize("weeks", [6, 30, *range(104, 111)])
def test_a_line_continues(weeks):
    line = 10.0 + np.arange(weeks + 13)
    assert forecast(line[:weeks], 13, "1w") == pytest.approx(line[weeks:], abs=0.05)


def test_a_line_of_days_gets_no_weekly_pattern():
    assert forecast(10 + np.arange(200), 14) == pytest.approx(210 + np.arange(14), abs=0.05)


@pytest.mark.parametrize(("every", "slope"), [("1d", 1), ("1w", 1), ("1mo", 1), ("1w", -1)])
def test_a_noisy_line_continues(every, slope):
    line = 200.0 + slope * np.arange(120)
    noisy = line + np.random.default_rng(0).normal(0, 2, 120)
    assert forecast(noisy[:107], 13, every) == pytest.approx(line[107:], abs=3)


@pytest.mark.parametrize("place", [None, "US"])
@pytest.mark.parametrize("start", ["2018-01-01", "2020-01-06", "2021-01-04", "2022-01-03"])
@pytest.mark.parametrize("noise", [0, 3])
def test_the_peak_falls_in_the_week_of_christmas(start, place, noise):
    mondays = pd.date_range(start, "2024-01-22", freq="W-MON")
    sales = np.where((mondays.month == 12) & (mondays.day > 18) & (mondays.day <= 25), 300, 100)
    noisy = sales + np.random.default_rng(0).normal(0, noise, len(sales))
    assert mondays[-9] == pd.Timestamp("2023-11-27")
    assert forecast(noisy[:-8], 8, "1w", start, place) == pytest.approx(sales[-8:], rel=0.06)


def test_a_peak_moves_with_easter():
    mondays = pd.date_range("2020-01-06", "2024-04-29", freq="W-MON")
    holy_weeks = pd.to_datetime(
        ["2020-04-06", "2021-03-29", "2022-04-11", "2023-04-03", "2024-03-25"]
    )
    sales = np.where(mondays.isin(holy_weeks), 200, 100)
    noisy = sales + np.random.default_rng(0).normal(0, 3, len(sales))
    assert forecast(noisy[:-9], 9, "1w", mondays[0]) == pytest.approx(sales[-9:], rel=0.06)


@pytest.mark.parametrize(("zeros", "coverage"), [(0.8, 0.8), (0.8, 0.95), (0.5, 0.8), (0.85, 0.9)])
def test_occasional_demand_gets_its_mean_and_honest_ranges(zeros, coverage):
    random, held, means = np.random.default_rng(0), [], []
    for _ in range(12):
        demand = (random.random(256) > zeros) * random.gamma(4, 2.5, 256)
        found = continued(demand[:200], 56, coverage=coverage)
        assert (found.prediction.lower == 0).all()
        assert found.silence == 0
        held.append(share_held(found, demand[200:]))
        means.append(found.prediction.forecast.mean())
    assert coverage - 0.03 < np.mean(held) < coverage + 0.06
    assert np.mean(means) == pytest.approx(10 * (1 - zeros), rel=0.15)


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.95])
@pytest.mark.parametrize("wandering", [0, 3])
def test_ranges_hold_about_what_they_promise(coverage, wandering):
    random, held = np.random.default_rng(0), []
    for _ in range(20):
        level = 200 + np.cumsum(random.normal(0, wandering, 94))
        values = level + random.normal(0, 6, 94)
        held.append(share_held(continued(values[:80], 14, "1mo", coverage=coverage), values[80:]))
    assert np.mean(held) == pytest.approx(coverage, abs=0.09 if coverage < 0.9 else 0.04)


def test_a_surprise_after_a_flawless_past_gives_a_range_of_its_own_size():
    values = np.append(10.0 + np.arange(60), 100 + np.resize([0, 4, -3], 12))
    _, _, lower, upper = continued(values, 8, "1w").prediction
    assert (upper - lower).max() < 150


@pytest.fixture(scope="module")
def riders():
    """Five years of days, with both seasons. A holiday is like a Sunday."""
    days = pd.date_range("2019-01-07", "2023-12-31")
    is_holiday = days.isin(pd.to_datetime(list(holidays.US(years=range(2019, 2024)))))
    yearly = 1 + 0.2 * np.sin(2 * np.pi * days.dayofyear / 365.25)
    level = (1000 + 0.1 * np.arange(len(days))) * yearly
    expected = pd.Series(level * np.where(is_holiday, WEEK[6], WEEK[days.weekday]), days)
    return expected, expected * np.random.default_rng(0).normal(1, 0.03, len(days))


@pytest.mark.parametrize("place", [None, "US"])
def test_years_of_days_beat_the_rules_of_thumb(riders, place):
    values, errors = riders[1].to_numpy(), []
    for origin in len(values) - np.array([28, 140, 200, 300]):
        past, actual = values[:origin], values[origin : origin + 28]
        last_year = past[-364:-336] * past[-28:].sum() / past[-392:-364].sum()
        median = np.tile(np.median(past[-28:].reshape(4, 7), axis=0), 4)
        ours = forecast(past, 28, "1d", "2019-01-07", place)
        errors.append([np.abs(each - actual).mean() for each in (ours, last_year, median)])
    ours, *theirs = np.mean(errors, axis=0)
    assert ours < 0.8 * min(theirs)


@pytest.mark.parametrize("place", [None, "US"])
def test_holidays_are_foreseen_with_or_without_their_names(riders, place):
    expected, seen = riders
    found = forecast(seen[:"2023-11-19"], 42, "1d", "2019-01-07", place)
    assert found == pytest.approx(expected["2023-11-20":].to_numpy(), rel=0.08)


@pytest.mark.parametrize("closed", [1, 2])
def test_a_holiday_just_before_the_origin_does_not_drag_the_level(closed):
    usual = 1000 * np.resize(WEEK, 158)
    values = usual * np.random.default_rng(0).normal(1, 0.03, 158)
    values[144 - closed : 144] *= 0.2
    assert forecast(values[:144], 14) == pytest.approx(usual[144:], rel=0.05)


@pytest.mark.parametrize(("every", "since"), [("1d", 14), ("1w", 6), ("1mo", 5)])
def test_a_lasting_step_is_followed(every, since):
    values = np.append(np.full(100, 100), np.full(since, 200))
    noisy = values + np.random.default_rng(0).normal(0, 4, len(values))
    assert forecast(noisy, 6, every) == pytest.approx(200, rel=0.1)


def test_a_closed_weekday_is_zero_until_it_opens():
    values = 100 + np.random.default_rng(0).normal(0, 4, 420)
    values[6:350:7] = 0
    _, *lines = continued(values[:350], 7).prediction
    assert [line[6] for line in lines] == [0, 0, 0]
    assert forecast(values, 7) == pytest.approx(100, rel=0.15)


def test_a_known_promotion_is_in_the_forecast():
    random = np.random.default_rng(0)
    promoted = random.random(134) < 0.2
    expected = 100 + 60 * promoted
    known = np.column_stack([promoted, random.normal(size=134), np.ones(134)])
    found = forecast(expected[:120] + random.normal(0, 4, 120), 14, known=known)
    assert promoted[120:].any()
    assert found == pytest.approx(expected[120:], rel=0.05)


def test_values_below_zero_keep_their_season():
    wave = 10 * np.sin(2 * np.pi * np.arange(72) / 12)
    noisy = wave + np.random.default_rng(0).normal(0, 0.5, 72)
    assert forecast(noisy[:60], 12, "1mo") == pytest.approx(wave[60:], abs=1)


def test_a_series_that_has_stopped_is_zero():
    values = np.append(np.random.default_rng(0).normal(300_000, 40_000, 150), np.zeros(4))
    found = continued(values, 8, "1w")
    assert (found.silence, found.prediction.method) == (4, "stopped")
    assert not found.prediction.forecast.any()


def test_a_pause_that_comes_every_winter_is_no_stop():
    mondays = pd.date_range("2020-03-02", "2024-04-29", freq="W-MON")
    sales = np.where(mondays.month.isin([12, 1, 2]), 0, 100)
    found = continued(sales[:-12], 12, "1w", mondays[0])
    assert found.silence == 0
    assert found.prediction.forecast[0] < 15
    assert found.prediction.forecast[-6:] == pytest.approx(100, rel=0.15)


def summer_shop(every, start, periods, seed=0):
    """Expected and actual sales of a shop that is open from May to September."""
    days = pd.date_range(start, periods=periods, freq={"1mo": "MS", "1w": "W-MON"}[every])
    expected = np.where(days.month.isin(range(5, 10)), 100, 0)
    return expected, expected * np.random.default_rng(seed).normal(1, 0.1, periods)


@pytest.mark.parametrize(("every", "past", "ahead"), [("1mo", 24, 12), ("1w", 105, 26)])
def test_two_years_of_a_summer_shop_backtest_like_naive_and_give_useful_ranges(every, past, ahead):
    errors, lowest = [], []
    for month in range(5, 10):
        expected, sales = summer_shop(every, f"2021-{month}-01", past + ahead, seed=month)
        found = continued(sales[:past], ahead, every, f"2021-{month}-08")
        errors.append([found.error, found.naive_error])
        lowest += list(found.prediction.lower[expected[past:] > 0])
        assert np.abs(found.prediction.forecast - expected[past:]).mean() < 8
    ours, naive = np.mean(errors, axis=0)
    assert ours < 1.2 * naive
    assert np.median(lowest) > 60


def test_a_summer_shop_that_opens_a_week_late_keeps_its_level():
    _, sales = summer_shop("1w", "2021-05-03", 157)
    assert (sales[104] > 0, sales[156]) == (True, 0)
    assert forecast(sales, 8, "1w", "2021-05-03") == pytest.approx(100, rel=0.25)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("every", "year"), [("3mo", 4), ("1mo", 12), ("1w", 52)])
def test_a_season_of_any_length_gets_finite_numbers_of_its_own_size(every, year):
    random = np.random.default_rng(0)
    for _ in range(12):
        is_open = np.arange(random.integers(year, 3 * year)) % year < random.integers(1, year)
        sales = is_open * random.normal(100, 10, len(is_open))
        _, middle, lower, upper = continued(sales, year, every).prediction
        assert ((middle >= 0) & (middle < 200)).all()
        assert not ((lower > middle) | (middle > upper)).any()


def test_a_closure_that_another_year_did_not_have_is_no_season():
    sales = np.random.default_rng(0).normal(100, 5, 26)
    sales[16:19] = 0
    assert forecast(sales, 12, "1mo").min() > 60


@pytest.mark.parametrize("months", [8, 36])
def test_one_empty_month_is_a_stop_after_steady_sales(months):
    sales = np.random.default_rng(0).normal(1000, 100, months)
    sales[-3] *= 4
    assert continued(np.append(sales, 0), 6, "1mo").silence == 1


def test_a_last_month_that_is_far_off_is_pointed_out_unless_it_is_so_every_year():
    sales = np.random.default_rng(0).normal(1000, 50, 48)
    assert np.isnan(continued(sales, 6, "1mo").expected_last)
    sales[-1] *= 0.3
    assert continued(sales, 6, "1mo").expected_last == pytest.approx(1000, rel=0.1)
    sales[11:-1:12] *= 0.3
    assert np.isnan(continued(sales, 6, "1mo").expected_last)


def test_one_empty_month_is_no_stop_after_a_few_orders_a_month():
    assert continued([2, 1, 4, 3, 1, 5, 2, 3, 1, 4, 3, 6, 0], 6, "1mo").silence == 0


def test_an_empty_month_does_not_count_against_a_series_that_went_on():
    sales = np.random.default_rng(0).normal(1000, 20, 60)
    sales[43] = 0
    found = continued(sales, 6, "1mo")
    assert found.silence == 0
    assert found.error < found.naive_error


@pytest.mark.parametrize(("every", "since"), [("1mo", 6), ("1w", 6), ("1d", 10)])
def test_the_range_after_a_sudden_drop_suits_the_new_level(every, since):
    levels = np.append(np.full(36, 1000), np.full(since, 200))
    sales = levels * np.random.default_rng(0).normal(1, 0.05, len(levels))
    _, _, lower, upper = continued(sales, 6, every).prediction
    assert ((lower < 200) & (upper > 200)).all()
    assert upper.max() < 450


def test_unknown_values_are_neither_judged_nor_taken_for_a_stop_at_zero():
    values = 100 + np.random.default_rng(0).normal(0, 2, 80)
    judged = continued(values, 4, "1w").backtested
    values[-6:] = np.nan
    found = continued(values, 4, "1w")
    assert found.silence == 6
    assert found.backtested <= judged - 6
    assert found.prediction.forecast == pytest.approx(100, abs=4)


def test_a_range_after_unknown_values_is_as_wide_as_one_that_far_ahead():
    walk = 500 + np.cumsum(np.random.default_rng(0).normal(0, 10, 100))
    far = continued(walk, 4, "1w").prediction
    late = continued(np.append(walk, [np.nan] * 3), 1, "1w").prediction
    assert late.upper - late.lower == pytest.approx((far.upper - far.lower)[-1], rel=0.3)


def test_the_naive_error_is_that_of_repeating_the_last_week():
    found = continued(np.arange(200), 7)
    assert found.naive_error == pytest.approx(7)
    assert list(found.naive) == list(range(193, 200))


def singular(*_):
    raise np.linalg.LinAlgError


def undefined(values, predictors, *_):
    return Pattern(*np.full((2, len(predictors)), np.nan))


@pytest.mark.parametrize("failing", [singular, undefined])
def test_a_method_that_fails_is_not_named(monkeypatch, failing):
    monkeypatch.setattr(methods, "pattern_of", failing)
    values = 100 + np.random.default_rng(0).normal(0, 4, 70)
    found = continued(values, 7).prediction
    assert (found.method, list(found.forecast)) == ("seasonal naive", list(values[-7:]))


@pytest.mark.parametrize("values", [[7], [3, 9, 4, 8], [5] * 40], ids=len)
def test_what_cannot_be_fitted_gets_its_mean_under_that_name(values):
    found = continued(values, 3).prediction
    assert (found.method, list(found.forecast)) == ("recent mean", [np.mean(values)] * 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("every", ["1d", "3d", "1w", "4w", "1mo", "5mo", "12mo"])
def test_any_series_gets_finite_numbers_in_order_whatever_its_unit(every):
    random = np.random.default_rng(0)
    for length in (1, 2, 5, 9, 15, 31, 64, 130):
        values = random.standard_t(2, length) + random.choice([0, 30])
        values *= random.random(length) < random.choice([0.1, 0.6, 1])
        values = np.abs(values) if random.random() < 0.7 else values
        _, middle, lower, upper = continued(values, 5, every, place="DE").prediction
        assert np.isfinite(middle).all()
        assert not ((lower > middle) | (middle > upper)).any()
        assert values.min() < 0 or not (lower < 0).any()
        larger = forecast(values * 2**30, 5, every, place="DE")
        assert larger / 2**30 == pytest.approx(middle, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    ("frequency", "grain"),
    {
        **{"D": "1d", "B": "1d", "3D": "1d", "W-SUN": "1w", "2W": "2w", "4W": "4w"},
        **{"MS": "1mo", "ME": "1mo", "BME": "1mo", "QE": "3mo", "YS": "12mo"},
    }.items(),
)
def test_the_dates_show_their_period(frequency, grain):
    days = list(pd.date_range(date(2020, 1, 1), periods=30, freq=frequency).date)
    assert str(grain_of(days)) == str(grain_of(days[:9] + days[11:])) == grain


def test_an_old_refund_does_not_let_falling_sales_go_below_zero():
    sales = 300 - 2.9 * np.arange(100)
    sales[20] = -40
    found = continued(sales, 13, "1w").prediction
    assert found.forecast.min() == found.lower.min() == 0


def test_a_balance_that_is_often_negative_may_be_forecast_so():
    assert forecast(100 - 2.0 * np.arange(60), 6, "1w").max() < 0
