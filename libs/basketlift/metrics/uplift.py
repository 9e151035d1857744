"""What contact causes, down a list of predicted gains.

The outcomes have an assignment, and a column of scores for each treatment. An example's score is
its highest, and its action the treatment with that score.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.ranking import Numbers, ratio


class Arms(NamedTuple):
    """Weighted totals of those who got their action, and of the controls.

    An outcome that contact is to lower counts as negative, so that an uplift is always a gain.
    """

    treated: Numbers
    treated_outcome: Numbers
    controls: Numbers
    control_outcome: Numbers

    @property
    def treated_mean(self) -> Numbers:
        return np.asarray(ratio(self.treated_outcome, self.treated))

    @property
    def control_mean(self) -> Numbers:
        return np.asarray(ratio(self.control_outcome, self.controls))

    @property
    def uplift(self) -> Numbers:
        return self.treated_mean - self.control_mean

    def between(self) -> "Arms":
        """From running totals, those of each stretch."""
        return Arms(*map(np.diff, self))


@dataclass(frozen=True)
class UpliftTable:
    """Running totals after 0, 1, 2 ... distinct scores, highest first. Ties share their rank."""

    scores: Numbers
    taken: Numbers
    arms: Arms

    @classmethod
    def of(cls, outcomes: Outcomes, weights: Numbers | None = None) -> Self:
        assert outcomes.assignment
        weights = outcomes.weights if weights is None else weights
        scores, row = outcomes.best_ranks
        balanced, arm = outcomes.assignment.balanced(weights), outcomes.assignment.arms
        treated, controls = balanced * (arm == outcomes.choices + 1), balanced * (arm == 0)
        labels = outcomes.assignment.sign * outcomes.labels
        columns = weights, treated, treated * labels, controls, controls * labels
        taken, *totals = (np.append(0.0, np.bincount(row, each).cumsum()) for each in columns)
        return cls(scores, taken, Arms(*totals))

    def top(self, shares: ArrayLike) -> Arms:
        depths = np.multiply(shares, self.taken[-1])
        return Arms(*(np.interp(depths, self.taken, totals) for totals in self.arms))

    def share_from(self, threshold: float) -> float:
        """Of the examples, those that score this or more."""
        rows = np.searchsorted(-self.scores, -threshold, "right")
        return float(ratio(self.taken[rows], self.taken[-1]))

    def curve(self, shares: ArrayLike) -> Numbers:
        """The Qini curve (Radcliffe 2007): the outcome gained, for each 1,000 treated in all."""
        return np.interp(np.multiply(shares, self.taken[-1]), self.taken, self._gained())

    def qini(self) -> float:
        """The curve's mean height above the straight line to its end."""
        if not self.arms.controls[-1]:
            return float("nan")
        gained, shares = self._gained(), self.taken / self.taken[-1]
        return float(np.trapezoid(gained - shares * gained[-1], shares))

    def _gained(self) -> Numbers:
        arms = self.arms
        without_contact = arms.treated * np.nan_to_num(arms.control_mean)
        return np.asarray(1000 * ratio(arms.treated_outcome - without_contact, arms.treated[-1]))


def expected_qini(outcomes: Outcomes, believed: Numbers) -> float:
    """The Qini that the outcomes' order and actions would reach if these gains were true."""
    row, shares = outcomes.best_ranks[1], outcomes.weights / outcomes.weights.sum()
    gains = believed[np.arange(len(believed)), outcomes.choices]
    taken, gained = (
        np.append(0.0, np.bincount(row, each).cumsum()) for each in (shares, shares * gains)
    )
    return float(1000 * np.trapezoid(gained - taken * gained[-1], taken))


def arm_means(outcomes: Outcomes, weights: Numbers) -> Numbers:
    """The mean outcome if everyone were in each arm."""
    assert outcomes.assignment
    assignment = outcomes.assignment
    balanced = assignment.balanced(weights)
    totals = assignment.totals(balanced * outcomes.labels).sum(0)
    return np.asarray(ratio(totals, assignment.totals(balanced).sum(0)))


def centred(outcomes: Outcomes, weights: Numbers) -> tuple[Numbers, Numbers]:
    """The scores and the doubly robust effects, each less its mean."""
    scores = outcomes.scores - outcomes.scores[0]  # So that equal scores give exactly 0.
    shares, effects = ratio(weights, weights.sum()), outcomes.effects
    return scores - shares @ scores, effects - shares @ effects


def uplift_spread(outcomes: Outcomes, weights: Numbers) -> float:
    """The standard deviation of the true gains that the scores tell apart.

    It is the effects' covariance with the standardised scores. Its square is what the scores,
    once calibrated, take off the squared error of one gain for everyone.
    """
    scores, effects = centred(outcomes, weights)
    shares = ratio(weights, weights.sum())
    spreads = np.sqrt(shares @ scores**2)
    return float(np.mean(shares @ (scores * effects) / np.where(spreads > 0, spreads, np.inf)))


def ranking_z(parts: Sequence[Outcomes]) -> float:
    """By how many standard errors the scores go with the effects, within each part."""
    products = [np.multiply(*centred(part, part.weights)).sum(1) for part in parts]
    return _z_score(np.nan_to_num(np.concatenate(products)), Outcomes.joined(parts))


def gain_z(outcomes: Outcomes, over: float = 0.0) -> float:
    """By how many standard errors the mean gain of the actions exceeds this one."""
    if not len(outcomes.labels):
        return 0.0
    gains = outcomes.effects[np.arange(len(outcomes.labels)), outcomes.choices]
    return _z_score(gains - over, outcomes)


def _z_score(values: Numbers, outcomes: Outcomes) -> float:
    """Of the mean. An entity's examples count as one draw."""
    weights, unit = outcomes.weights, np.unique(outcomes.units, return_inverse=True)[1]
    total = weights @ values
    deviations = np.bincount(unit, weights * (values - total / weights.sum()))
    return float(np.nan_to_num(ratio(total, np.sqrt(deviations @ deviations))))
