"""Which arm of an experiment each example was in, and what that lets its outcome tell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from basketlift.metrics.ranking import Numbers, ratio


@dataclass(frozen=True)
class Assignment:
    """Within a block, such as one campaign, everyone had the same chance of each arm."""

    arms: NDArray[np.int64]
    """The control is 0."""
    blocks: NDArray[np.int64]
    arm_count: int
    sign: int = 1
    """-1 where the gain is a fall in the outcome, as for churn."""
    expected: Numbers | None = None
    """Each outcome as predicted without knowing it or its arm. Taking that off removes noise."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arms, blocks = zip(*((part.arms, part.blocks) for part in parts), strict=True)
        return cls(np.concatenate(arms), np.concatenate(blocks), parts[0].arm_count, parts[0].sign)

    def take(self, rows: NDArray[Any]) -> Self:
        expected = None if self.expected is None else self.expected[rows]
        return replace(self, arms=self.arms[rows], blocks=self.blocks[rows], expected=expected)

    @cached_property
    def block_numbers(self) -> NDArray[np.intp]:
        """The blocks, counted from 0."""
        return np.unique(self.blocks, return_inverse=True)[1]

    def totals(self, values: Numbers) -> Numbers:
        """By block and arm."""
        cells = self.block_numbers * self.arm_count + self.arms
        size = (self.block_numbers.max(initial=0) + 1) * self.arm_count
        return np.asarray(np.bincount(cells, values, size), float).reshape(-1, self.arm_count)

    def balanced(self, weights: Numbers) -> Numbers:
        """Weights under which each arm stands for everyone; 0 in a block that lacks an arm."""
        sizes = self.totals(weights)
        is_whole = (sizes > 0).all(1, keepdims=True)
        inverse_chances = np.where(is_whole, ratio(sizes.sum(1, keepdims=True), sizes), 0.0)
        return np.asarray(weights * inverse_chances[self.block_numbers, self.arms])

    def effects(self, labels: NDArray[Any], weights: Numbers) -> Numbers:
        """By example and treatment, a noisy but unbiased gain over the control.

        These are doubly robust scores (Robins, Rotnitzky and Zhao 1994). Their mean over any
        group that was chosen by its inputs estimates that group's gain.
        """
        surprises = labels - (0.0 if self.expected is None else self.expected)
        balanced, rows = self.balanced(weights), np.arange(len(labels))
        means = ratio(self.totals(weights * surprises), self.totals(weights))[self.block_numbers]
        means[rows, self.arms] += ratio(balanced, weights) * (surprises - means[rows, self.arms])
        effects, is_compared = self.sign * (means[:, 1:] - means[:, :1]), balanced > 0
        overall = ratio(weights[is_compared] @ effects[is_compared], weights[is_compared].sum())
        return np.where(is_compared[:, None], effects, overall)
