"""A readout's intervals, over many simulated campaigns whose effect is known."""

import numpy as np
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from basketlift.metrics.increments import Stratum, Sums, detectable, detectable_rate, increment

CAMPAIGNS, STRATA = 1200, 20


def sums(values):
    return Sums(len(values), values.sum(), abs(values).sum(), (values**2).sum())


def read(outcomes, is_control, is_rate):
    parts = zip(np.array_split(outcomes, STRATA), np.array_split(is_control, STRATA), strict=True)
    return increment([Stratum(sums(y[~held]), sums(y[held])) for y, held in parts], is_rate)


def simulated(controls, chances, lift, spread=None, scale=1.0, returns=0.0):
    """Readouts, and the true increment. One of every ten ranks is held back."""
    random, size = np.random.default_rng(0), 10 * controls
    before = np.geomspace(*chances, size)
    after = np.minimum(before * lift, 1)
    readouts = []
    for _ in range(CAMPAIGNS):
        is_control = np.zeros(size, bool)
        is_control[10 * np.arange(controls) + random.integers(10, size=controls)] = True
        outcomes = 1.0 * (random.random(size) < np.where(is_control, before, after))
        if spread is not None:
            outcomes *= random.lognormal(0, spread, size) * np.where(is_control, 1, scale)
            outcomes *= np.where(random.random(size) < returns, -1, 1)
        readouts.append(read(outcomes, is_control, spread is None))
    worth = 1 if spread is None else np.exp(spread**2 / 2) * (1 - 2 * returns)
    return readouts, (after.mean() * scale - before.mean()) * worth


# Controls, the first and last chance, the lift; for spend its spread, scale and returns.
CASES = {
    "common responses": (150, (0.4, 0.2), 1.2),
    "a steep ranking": (100, (0.95, 0.05), 1.1),
    "rare responses": (200, (0.03, 0.005), 1.5),
    "no effect": (100, (0.2, 0.05), 1),
    "put off": (100, (0.3, 0.1), 0.6),
    "twenty controls": (20, (0.4, 0.1), 1.3),
    "skewed spend": (150, (0.5, 0.2), 1.1, 1.5, 1.1),
    "rare, skewed spend": (50, (0.15, 0.05), 1.4, 1.2),
    "steady spend": (30, (1, 1), 1, 0.2, 1.1),
    "spend with returns": (80, (0.5, 0.2), 1.2, 1, 1, 0.1),
}


@pytest.mark.parametrize("case", CASES)
def test_intervals_cover_the_true_increment_95_times_in_100(case):
    readouts, truth = simulated(*CASES[case])
    assert 0.93 <= np.mean([each.lower <= truth <= each.upper for each in readouts]) <= 0.975
    estimates = [each.estimate for each in readouts]
    assert np.mean(estimates) == pytest.approx(truth, abs=4 * np.std(estimates) / CAMPAIGNS**0.5)


@pytest.mark.parametrize(("hits", "held"), [(56, 4), (0, 0), (3, 0), (300, 40)])
def test_without_strata_a_rate_gets_newcombes_interval(hits, held):
    found = increment([Stratum(Sums(300, hits, hits, hits), Sums(40, held, held, held))], True)
    expected = confint_proportions_2indep(hits, 300, held, 40, method="newcomb")
    assert (found.lower, found.upper) == pytest.approx(expected, abs=1e-6)


def test_what_cannot_be_compared_has_no_interval():
    alone = increment([Stratum(Sums(10, 4, 4, 4), Sums())], True)
    assert (alone.contact, alone.estimate, alone.sign) == (0.4, None, 0)
    silent = increment([Stratum(Sums(10), Sums(5))], False)
    assert (silent.estimate, silent.lower, silent.sign) == (0, None, 0)


@pytest.mark.parametrize("rate", [0.02, 0.3])
def test_the_detectable_effect_shows_four_times_in_five(rate):
    lift = 1 + detectable_rate(rate, 1800, 200) / rate
    readouts, _ = simulated(200, (rate, rate), lift)
    assert np.mean([each.sign > 0 for each in readouts]) == pytest.approx(0.8, abs=0.06)


def test_two_arms_of_63_detect_half_a_standard_deviation():
    assert detectable(4, 63, 63) == pytest.approx(1, abs=0.01)
