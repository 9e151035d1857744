"""Uplift measures against brute force, hand calculation and simulations with known gains."""

import numpy as np
import pytest
from experiments import assigned, mailing, scored
from scipy import stats

from basketlift.metrics.balance import imbalance_p
from basketlift.project.training import Profit
from basketlift.tasks.uplift import NumberUplift, ResponseUplift

TASK = ResponseUplift(arms=("control", "mail"))


def by_true_gain(rows, seed=0, **more):
    people = mailing(rows, seed, **more)
    return people, scored(people["visit"], people["gain"] + people["noise"] / 1000, people["arm"])


@pytest.mark.parametrize("contacted", [0.5, 0.85])
def test_qini_and_the_top_agree_with_a_walk_down_the_list(contacted):
    people = mailing(500, contacted=contacted).assign(noise=np.arange(500) * 7 % 500)
    outcomes = scored(people["visit"], people["noise"], people["arm"])
    ordered, values = people.sort_values("noise", ascending=False), []
    for depth in range(1, 501):
        top = ordered[:depth]
        treated, controls = top["visit"][top["arm"] == 1], top["visit"][top["arm"] == 0]
        gained = treated.sum() - (len(treated) * controls.mean() if len(controls) else 0)
        values.append(1000 * gained / people["arm"].sum())
    line = values[-1] * np.arange(1, 501) / 500
    rates = ordered[:150].groupby("arm")["visit"].mean()
    assert TASK.measure(outcomes, "qini") == pytest.approx(np.mean(values - line))
    assert TASK.measure(outcomes, "uplift_top30") == pytest.approx(rates[1] - rates[0])


def test_equal_scores_are_no_ranking_whatever_the_order_of_rows():
    people = mailing(400).sort_values(["arm", "visit"])
    found = TASK.measure_all(scored(people["visit"], np.full(400, 0.1), people["arm"]))
    assert (found["qini"], found["uplift_spread"]) == pytest.approx((0, 0), abs=1e-9)
    assert found["uplift_top30"] == pytest.approx(found["uplift"])


def test_campaigns_with_different_control_shares_make_up_no_effect():
    """Half respond in the first and a tenth in the second, in both arms. Pooled: 46% and 23%."""
    sizes = [45, 45, 5, 5, 1, 9, 9, 81]
    labels, arms = np.repeat([1, 0] * 4, sizes), np.repeat([1, 1, 0, 0] * 2, sizes)
    outcomes = scored(labels, np.zeros(200), arms, np.repeat([7] * 4 + [9] * 4, sizes))
    assert TASK.measure(outcomes, "uplift") == pytest.approx(0)
    assert outcomes.effects.mean() == pytest.approx(0)


def test_among_several_arms_each_counts_for_those_whose_action_it_is():
    """The first adds 2 for the first group and the second 6 for the other, but nothing else."""
    group, arms = np.repeat([0, 1], 8), np.tile([0, 0, 1, 1, 1, 1, 1, 2], 2)
    spend = 10.0 + 2 * ((group == 0) & (arms == 1)) + 6 * ((group == 1) & (arms == 2))
    outcomes = scored(spend, np.array([[2, 0], [0, 6]])[group], arms)
    found = NumberUplift(arms=("none", "a", "b")).evidence(outcomes, 0, None, 0)
    assert (found.metrics["uplift"], found.metrics["uplift_top30"]) == pytest.approx((4, 6))
    assert [arm.uplift.value for arm in found.arms[1:]] == pytest.approx([1, 3])
    assert found.targeting.everyone_gets == "b"
    assert found.targeting.advantage.value == pytest.approx(16 * (4 - 3))


def test_fewer_churners_are_the_same_gain_as_more_who_stay():
    people, staying = by_true_gain(1000)
    churning = scored(1 - people["visit"], staying.scores, people["arm"], sign=-1)
    one, other = (TASK.evidence(each, 0, None, 0) for each in (staying, churning))
    assert other.metrics == pytest.approx(one.metrics, abs=0.5)
    for ours, theirs in zip(one.deciles, other.deciles, strict=True):
        assert dict(theirs.uplift) == pytest.approx(dict(ours.uplift))
        assert theirs.treated_mean == pytest.approx(1 - ours.treated_mean)


def test_intervals_cover_the_true_gains():
    covered = []
    for seed in range(30):
        people, outcomes = by_true_gain(1500, seed, contacted=0.8)
        truths = np.sort(people["gain"])[::-1].reshape(10, -1).mean(1)
        bands = TASK.evidence(outcomes, 0, None, seed).deciles
        covered += [b.uplift.low <= t <= b.uplift.high for b, t in zip(bands, truths, strict=True)]
    assert 0.92 < np.mean(covered) < 0.99


def test_the_threshold_leaves_out_only_whom_the_outcomes_say():
    people, outcomes = by_true_gain(4000)
    assert TASK.threshold(outcomes, None) == 0
    assert TASK.threshold(outcomes, Profit(contact_cost=2, response_value=10)) == 0.2
    alike = (np.random.default_rng(1).random(4000) < 0.1 + 0.1 * people["arm"]).astype(int)
    fanciful = scored(alike, 0.1 + people["noise"] / 10, people["arm"])
    assert TASK.threshold(fanciful, None) < fanciful.scores.min()
    dear = Profit(contact_cost=2, response_value=10)
    assert TASK.threshold(fanciful, dear) > fanciful.scores.max()
    assert TASK.doubt(fanciful, [], 0) is None


def test_a_ranking_that_the_test_contradicts_leaves_nobody_out():
    people, validated = by_true_gain(4000)
    test = scored(people["visit"][:300], -people["gain"][:300], people["arm"][:300])
    assert TASK.final_threshold(validated, validated, validated, None) == 0
    assert TASK.final_threshold(validated, test, test, None) < -0.3


def test_a_contact_that_changes_nothing_makes_no_list():
    people = mailing(4000, contacted=0)
    arms = np.arange(4000) % 2
    doubt = TASK.doubt(scored(people["visit"], people["loyal"], arms), [], 0)
    assert doubt.reason.startswith("contact is not shown to help")


def test_balance_in_one_block_is_pearsons_test():
    random = np.random.default_rng(0)
    levels, arms = random.integers(4, size=3000), random.integers(2, size=3000)
    table = stats.contingency.crosstab(levels, arms).count
    expected = stats.chi2_contingency(table).pvalue
    assert imbalance_p(levels, assigned(arms)) == pytest.approx(expected, rel=0.01)


def test_arms_drawn_within_blocks_look_random_only_within_them():
    random, found = np.random.default_rng(0), []
    for _ in range(300):
        blocks = random.integers(2, size=1000)
        levels, arms = random.poisson(1 + 2 * blocks), random.random(1000) < 0.5 + 0.4 * blocks
        found.append(imbalance_p(levels, assigned(arms.astype(int), blocks)))
    assert stats.kstest(found, "uniform").pvalue > 0.01
    assert imbalance_p(levels, assigned(arms.astype(int))) < 1e-6
