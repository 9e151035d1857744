"""What stands in for a missing value. It depends on the row alone, never on its batch."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier

from basketlift.models.rows import Array, InputRows, uniform_hash

_DRAWN_FROM = 1000


def mode(values: Array) -> object:
    """Of several equally common values, the least."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()]


class Imputer:
    """Fills one number or category. `rows` are all the inputs, which `draw` and `model` read."""

    def __init__(self, column: str, method: str, constant: float | str, rows: InputRows) -> None:
        self.column, self.method = column, method
        self.is_number = isinstance(rows[column], np.ndarray)
        self.others = sorted(
            c for c, v in rows.items() if c != column and getattr(v, "ndim", 2) == 1
        )
        known = ~pd.isna(rows[column])
        seen = np.asarray(rows[column])[known]
        self.numbers = [
            c
            for c in self.others
            if method == "model"
            and isinstance(rows[c], np.ndarray)
            and not np.isnan(rows[c][known]).all()
        ]
        if method == "constant" or not len(seen):
            self.method = "constant"
            suits = self.is_number != isinstance(constant, str)
            self.value: object = constant if suits else (0.0 if self.is_number else None)
        elif method == "draw":
            self.pool = np.sort(seen)[
                ((np.arange(_DRAWN_FROM) + 0.5) * len(seen) / _DRAWN_FROM).astype(int)
            ]
        elif method == "model" and self.numbers:
            learner = (
                HistGradientBoostingRegressor(max_iter=50, early_stopping=False, random_state=0)
                if self.is_number
                else DecisionTreeClassifier(max_depth=8, min_samples_leaf=10, random_state=0)
            )
            self.model = learner.fit(self._predictors(rows)[known], seen)
        else:
            self.method = "constant"
            by_mode = method == "mode" or not self.is_number
            self.value = (
                mode(seen) if by_mode else np.mean(seen) if method == "mean" else np.median(seen)
            )

    def filled(self, rows: InputRows) -> Array:
        values = np.array(rows[self.column])
        gaps = pd.isna(values)
        if not gaps.any():
            return values
        values = values if self.is_number else values.astype(object)
        if self.method == "constant":
            values[gaps] = self.value
        elif self.method == "model":
            values[gaps] = self.model.predict(self._predictors(rows)[gaps])
        else:
            values[gaps] = self.pool[
                (self._lots(rows, gaps) * _DRAWN_FROM).astype(int) % _DRAWN_FROM
            ]
        return values

    def _predictors(self, rows: InputRows) -> Array:
        return np.column_stack([rows[column] for column in self.numbers])

    def _lots(self, rows: InputRows, gaps: Array) -> Array:
        """Chance that follows from the row's other values."""
        others = pd.DataFrame({c: rows[c][gaps] for c in self.others} | {"": np.zeros(gaps.sum())})
        return uniform_hash(
            pd.util.hash_pandas_object(others, index=False).to_numpy(), sum(self.column.encode())
        )
