"""Ensembles of binary trees: forests and boosters, whichever library grew them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
from scipy import sparse

from basketlift.models.arrays import Stored
from basketlift.models.forms.contract import Comparison, Predictor
from basketlift.models.forms.descent import LEAF, add_leaves, add_pushes
from basketlift.models.forms.links import Link, gradients, scores_of
from basketlift.models.rows import Array, Matrix
from basketlift.project.families import Settings

_BLOCK_CELLS, _BLOCK_ROWS = 250_000, (128, 8192)


@dataclass(frozen=True)
class Nodes:
    """The nodes of some trees. A row goes to the second child if its value is above the threshold.

    A leaf has the column -1, and itself for both children.
    """

    roots: Stored
    slots: Stored
    """For each tree, the first output that its values are added to."""
    columns: Stored
    thresholds: Stored
    missing_right: Stored
    children: Stored
    values: Stored
    """A row for each node. Only those of leaves count."""

    def __post_init__(self) -> None:
        """The compiled loops check no bounds."""
        parts = self.thresholds, self.missing_right, self.children, self.values
        count = len(self.columns)
        is_whole = all(len(part) == count for part in parts) and len(self.slots) == len(self.roots)
        if not is_whole or max(self.roots.max(), self.children.max()) >= count:
            raise ValueError("the arrays of its trees do not belong together")

    @classmethod
    def of(
        cls,
        columns: Array,
        thresholds: Array,
        missing_left: Array,
        children: Array,
        values: Array,
        roots: Array | None = None,
    ) -> Self:
        """In the types that the loops are compiled for. A leaf is any node of negative column."""
        is_leaf, itself = columns < 0, np.arange(len(columns))
        roots = np.zeros(1) if roots is None else roots
        return cls(
            roots.astype(np.uint32),
            np.zeros(len(roots), np.uint32),
            np.where(is_leaf, LEAF, columns).astype(np.int32),
            np.array(thresholds, float),
            missing_left == 0,
            np.where(is_leaf[:, None], itself[:, None], children).astype(np.uint32, "C"),
            np.array(values, float, order="C"),
        )

    @classmethod
    def joined(cls, parts: Sequence["Nodes"], *, apart: bool = False) -> Self:
        """All their trees, which add to the same outputs or, `apart`, each part's to its own."""
        starts = np.cumsum([0, *(len(part.columns) for part in parts[:-1])]).tolist()
        placed = list(zip(parts, starts, strict=True))
        return cls(
            np.concatenate([part.roots + start for part, start in placed]),
            np.concatenate([part.slots + (at if apart else 0) for at, part in enumerate(parts)]),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.thresholds for part in parts]),
            np.concatenate([part.missing_right for part in parts]),
            np.concatenate([part.children + start for part, start in placed]),
            np.concatenate([part.values for part in parts]),
        )

    def totals(self, x: Matrix) -> Array:
        """By row and output, the sum over the trees."""
        totals = np.zeros((x.shape[0], int(self.slots.max()) + self.values.shape[1]))
        for rows, block in self._blocks(x):
            add_leaves(block, *self._arrays(), totals[rows])
        return totals

    def pushes(self, comparison: Comparison, rates: Array) -> Array:
        """`rates` turns a change in each row's totals into one of its score."""
        pushes = np.zeros((len(rates), comparison.count))
        usual, causes = comparison.typical[self.columns], comparison.causes
        turns = (usual > self.thresholds) | (np.isnan(usual) & self.missing_right)
        for rows, block in self._blocks(comparison.x):
            add_pushes(block, *self._arrays(), turns, causes, rates[rows], pushes[rows])
        return pushes

    def _arrays(self) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
        splits = self.columns, self.thresholds, self.missing_right, self.children
        return self.roots, self.slots, *splits, self.values

    def _blocks(self, x: Matrix) -> Iterator[tuple[slice, Array]]:
        """Dense rows, few enough to stay near the processor."""
        count, width = x.shape
        if self.columns.max() >= width:
            raise ValueError(f"These trees read more than {width} columns.")
        size = int(np.clip(_BLOCK_CELLS // width, *_BLOCK_ROWS))
        blocks = [slice(start, start + size) for start in range(0, count, size)]
        if not sparse.issparse(x):
            yield from ((rows, np.ascontiguousarray(x[rows])) for rows in blocks)
            return
        # One buffer is filled and wiped, at a cost that follows the filled cells alone.
        buffer, x = np.zeros((size, width), x.dtype), x.tocsr()
        for rows in blocks:
            offsets = x.indptr[rows.start : rows.stop + 1]
            filled, height = slice(offsets[0], offsets[-1]), len(offsets) - 1
            cells = np.repeat(np.arange(height) * width, np.diff(offsets)) + x.indices[filled]
            buffer.ravel()[cells] = x.data[filled]
            yield rows, buffer[:height]
            buffer.ravel()[cells] = 0


@dataclass(frozen=True)
class Ensemble(Predictor):
    """A margin is the total of the leaves, over `divisor`, plus the intercept."""

    nodes: Nodes
    link: Link = "identity"
    divisor: float = 1.0
    intercepts: Stored | None = None
    median_weights: Stored | None = None
    """If given, each tree has a slot of its own, and the score is their weighted median."""
    gains: Stored | None = None
    """For each column, how much its splits helped in training."""
    rounds: int | None = None
    """How many a booster found that it needs."""

    @property
    def tuned(self) -> Settings:
        return {} if self.rounds is None else {"trees": self.rounds}

    def predict(self, x: Matrix) -> Array:
        totals = self.nodes.totals(x)
        if self.median_weights is not None:
            return _weighted_median(totals, self.median_weights)
        margins = totals / self.divisor
        if self.intercepts is not None:
            margins += self.intercepts
        return scores_of(margins, self.link)

    def strengths(self) -> Array | None:
        return self.gains

    def pushes(self, comparison: Comparison) -> Array:
        if (weights := self.median_weights) is not None:
            rates = np.tile(weights / weights.sum(), (len(comparison.outputs), 1))
        else:
            scores = self.predict(comparison.x)
            rates = gradients(scores, self.link, comparison.outputs) / self.divisor
        return self.nodes.pushes(comparison, rates)


@dataclass(frozen=True)
class Trees(Ensemble):
    form: Literal["trees"] = field(default="trees", kw_only=True)

    @classmethod
    def side_by_side(cls, boosters: Sequence["Trees"], link: Link) -> Self:
        """From a booster of each output's margin."""
        nodes = Nodes.joined([booster.nodes for booster in boosters], apart=True)
        return cls(nodes, link, gains=np.sum([booster.gains for booster in boosters], axis=0))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Pooled(Predictor):
    """The mean score of ensembles that each saw a part of the rows."""

    members: list[Trees]
    form: Literal["pooled"] = field(default="pooled", kw_only=True)

    def predict(self, x: Matrix) -> Array:
        return np.asarray(sum(member.predict(x) for member in self.members) / len(self.members))

    def strengths(self) -> Array | None:
        return self.members[0].strengths()

    def pushes(self, comparison: Comparison) -> Array:
        total = sum(member.pushes(comparison) for member in self.members)
        return np.asarray(total / len(self.members))


def _weighted_median(values: Array, weights: Array) -> Array:
    order, rows = np.argsort(values, axis=1), np.arange(len(values))
    reached = np.cumsum(weights[order], axis=1)
    middle = (reached >= 0.5 * reached[:, -1:]).argmax(1)
    return np.asarray(values[rows, order[rows, middle]])
