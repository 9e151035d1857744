"""What may be given as a reason: an input, or one cell of a sparse input."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from basketlift.models.forms.contract import Comparison
from basketlift.models.inputs import Input
from basketlift.models.model import Member
from basketlift.models.preparation.preparer import Preparer, Typical
from basketlift.models.preparation.reduction import DROPPED, Reduced
from basketlift.models.rows import Array, InputRows, Matrix, Values, dense

_WINDOW = re.compile(r",? (in the last|per|fading by half each) (\d+ )?(day|week|month)s?| so far")
_MOST_ASKED = 400
"""A predictor is asked about so many of the inputs and sparse columns that it relies on most."""


class Causes:
    """They are numbered input after input, as wide as each is."""

    def __init__(self, inputs: Sequence[Input], typical: Typical) -> None:
        self.inputs, self.typical = inputs, typical
        self._starts = np.cumsum([0, *(each.width for each in inputs)])
        self._first = dict(zip((each.column for each in inputs), self._starts, strict=False))
        self._typical_row = {each.column: self._typical_values(each) for each in inputs}
        self.subjects = _subjects(inputs)

    def by_input(self, causes: Array) -> Iterator[tuple[Input, Array, Array]]:
        """Each input among these causes, the positions of its own, and their cells."""
        owners = np.searchsorted(self._starts, causes, "right") - 1
        order = np.argsort(owners, kind="stable")
        found, firsts = np.unique(owners[order], return_index=True)
        for at, among in zip(found, np.split(order, firsts[1:]), strict=False):
            yield self.inputs[at], among, causes[among] - self._starts[at]

    def made_typical(self, rows: InputRows, causes: Array) -> InputRows:
        """The rows, each with the typical value for one cause."""
        changed = dict(rows)
        for source, among, cells in self.by_input(causes):
            values, usual = rows[source.column], self._typical_row[source.column]
            if source.kind == "sparse":
                own, typical = np.ravel(values[among, cells]), dense(usual)[0, cells]
                # In two steps, so that rounding leaves nothing of the row's own value.
                for change in (-own, typical):
                    values = values + sparse.csr_matrix((change, (among, cells)), values.shape)
            elif source.kind == "category":
                values = values.add_categories(usual.categories.difference(values.categories))
                values[among] = usual[0]
            else:
                values = values.copy()
                values[among] = usual[0]
            changed[source.column] = values
        return changed

    def pushes(self, member: Member, rows: InputRows, outputs: Array) -> Matrix:
        """By row and cause, about how much lower the member would score with a typical value."""
        preparer = member.preparer
        typical = dense(preparer.transform(self._typical_row))[0]
        asked, found, start = _asked(member), [], 0
        for x in preparer.in_blocks(rows):
            own_outputs = outputs[start : start + x.shape[0]]
            found.append(member.predictor.pushes(Comparison(x, typical, asked, own_outputs)))
            start += x.shape[0]
        pushes = np.concatenate(found)
        whole = {
            self._first[name]: asked[columns[0]]
            for name, columns in preparer.columns_by_input.items()
            if name not in preparer.reduced and asked[columns[0]] >= 0
        }
        total = self._placed(pushes[:, list(whole.values())], np.array(list(whole), int))
        for name, numbers in _own_numbers(preparer, self._typical_row):
            own = asked[preparer.columns_by_input[name]]
            by_column = pushes[:, own[own >= 0]]
            cells = self._by_cell(preparer.reduced[name], rows, numbers[own >= 0], by_column)
            total += self._placed(cells, self._first[name] + np.arange(cells.shape[1]))
        return total

    def _by_cell(self, encoder: Reduced, rows: InputRows, columns: Array, pushes: Array) -> Matrix:
        """Shares out the pushes of some of the encoder's columns among the cells behind them."""
        name, homes = encoder.column, encoder.homes
        values, usual = rows[name], self._typical_row[name]
        excess = (values - usual[np.zeros(values.shape[0], int)]).tocoo()
        owners, cells = excess.row, excess.col
        if encoder.factors is None:
            places = np.full(homes.max() + 2, -1)  # The last is that of dropped cells.
            places[columns] = np.arange(len(columns))
            used = places[homes[cells]] >= 0
            owners, cells, amounts = owners[used], cells[used], np.abs(excess.data[used])
            targets = owners * len(columns) + places[homes[cells]]
            shares = amounts / np.bincount(targets, amounts)[targets]
            return sparse.csr_matrix(
                (pushes.ravel()[targets] * shares, (owners, cells)), values.shape
            )
        used = homes[cells] != DROPPED
        owners, cells, typical = owners[used], cells[used], dense(usual)[0, cells[used]]
        amounts = encoder.scaled(typical + excess.data[used]) - encoder.scaled(typical)
        moved = (encoder.transform(rows) - encoder.transform(self._typical_row))[:, columns]
        slopes = np.divide(pushes, moved, out=np.zeros(pushes.shape), where=moved != 0)
        rates = sum(
            slope[owners] * factor[homes[cells]]
            for slope, factor in zip(slopes.T, encoder.factors.T[columns], strict=True)
        )
        return sparse.csr_matrix((rates * amounts, (owners, cells)), values.shape)

    def _placed(self, pushes: Matrix, causes: Array) -> Matrix:
        found = sparse.csr_matrix(pushes)
        content = found.data, causes[found.indices], found.indptr
        return sparse.csr_matrix(content, shape=(found.shape[0], self._starts[-1]))

    def _typical_values(self, source: Input) -> Values:
        if source.kind == "sparse":
            return sparse.csr_matrix(np.nan_to_num(self.typical.cells[source.column]))
        value = self.typical.values[source.column]
        return np.array([value], float) if source.kind == "number" else pd.Categorical([value])


def _own_numbers(preparer: Preparer, row: InputRows) -> Iterator[tuple[str, Array]]:
    """For each sparse input that is used, which of its encoder's columns were kept."""
    start, kept = 0, preparer.kept
    for encoder in preparer.encoders if preparer.reduced else []:
        end = start + encoder.transform(row).shape[1]
        if encoder.column in preparer.reduced and encoder.column in preparer.columns_by_input:
            yield encoder.column, kept[(kept >= start) & (kept < end)] - start
        start = end


def _subjects(inputs: Sequence[Input]) -> Array:
    """A number for each cause. The cells of one level share it, as do one figure's windows."""
    numbers: dict[tuple[str, str], int] = {}
    found = []
    for each in inputs:
        figure = _WINDOW.sub("", each.title) if each.point_in_time else each.column
        own = [(each.column, level) for level in each.levels] or [(each.group, figure)]
        subjects = [numbers.setdefault(subject, len(numbers)) for subject in own]
        found.append(np.repeat(subjects, max(len(each.measures), 1)))
    return np.concatenate(found)


def _asked(member: Member) -> Array:
    """For each prepared column, the number under which the predictor is asked about it, or -1."""
    features, reduced = member.preparer.features, member.preparer.reduced
    keys = [at if f.input in reduced else f.input for at, f in enumerate(features)]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    together = np.array([numbers[key] for key in keys])
    reach = np.bincount(together, member.predictor.reach(len(keys)))
    strongest = np.argsort(-reach, kind="stable")[
        : np.clip(np.count_nonzero(reach), 1, _MOST_ASKED)
    ]
    asked = np.full(len(reach), -1)
    asked[strongest] = np.arange(len(strongest))
    return asked[together]
