import numpy as np
import pandas as pd
import pytest

from basketlift.metrics.drift import Histogram, stability_index, usual_drift
from basketlift.scoring.results import Drift


def drift(before, now):
    known = Histogram.of(before)
    return stability_index(known.counts, known.count(now)), known.change_to(known.count(now))


@pytest.mark.parametrize(
    ("usual", "other", "words"),
    [
        (1, 0, "values above 0.5 went from 95% to 0% of rows"),
        (0, 1, "values above 0.5 went from 5% to 100% of rows"),
        (100, 99, "values above 99.5 went from 95% to 0% of rows"),
        (1, np.nan, "missing values went from 5% to 100% of rows"),
    ],
)
def test_a_flag_that_turns_over_has_drifted(usual, other, words):
    index, change = drift(np.repeat([usual, other], [950, 50]) * 1.0, np.full(400, other * 1.0))
    assert (index > 1, change) == (True, words)


def test_the_largest_move_of_a_category_is_named():
    before = pd.Categorical(np.repeat(["shop", "web", "phone"], [500, 200, 300]))
    now = pd.Categorical(np.repeat(["shop", "web", "phone"], [250, 650, 100]))
    assert drift(before, now)[1] == "'web' went from 20% to 65% of rows"


def test_a_rate_that_thins_a_little_with_the_calendar_has_not_drifted():
    orders = np.repeat([1.0, 2, 3], [600, 250, 150])
    assert drift(orders / 31, orders / 33)[0] == 0


def test_two_samples_of_one_population_do_not_drift():
    random = np.random.default_rng(0)
    for draw in (random.normal, lambda size: random.poisson(2, size) * 1.0):
        assert drift(draw(size=800), draw(size=200))[0] < 0.02


def test_chance_alone_raises_no_alarm_among_thousands_of_inputs_but_a_shift_does():
    random = np.random.default_rng(0)
    baselines = [Histogram.of(random.normal(size=100)) for _ in range(2000)]
    pairs = [(known.counts, known.count(random.normal(size=100))) for known in baselines]
    assert max(stability_index(*pair) for pair in pairs) > 0.25
    assert max(stability_index(*pair, among=2000) for pair in pairs) < 0.25
    shifted = baselines[0].count(random.normal(1.5, size=100))
    assert stability_index(baselines[0].counts, shifted, among=2000) > 0.25


@pytest.mark.parametrize(
    ("growth", "jump", "is_alarm"), [(0.5, 0, False), (0, 1.5, True), (0.2, 3, True)]
)
def test_an_input_that_always_moved_raises_an_alarm_only_by_moving_more(growth, jump, is_alarm):
    random, cutoffs = np.random.default_rng(0), np.repeat(np.arange(6), 1000)
    values = growth * cutoffs + random.normal(size=len(cutoffs))
    tested = values[cutoffs == 5]
    psi, _ = drift(tested, growth * 7 + jump + random.normal(size=1000))
    usual = usual_drift(Histogram.of(tested), values, cutoffs, 1)
    assert psi > 0.25
    assert Drift(name="x", title="x", psi=psi, usual=usual).is_beyond(0.25) == is_alarm
