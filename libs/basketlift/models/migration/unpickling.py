"""Reads a format-1 pickle without running, or even importing, any class that it names."""

import pickle
from pathlib import Path
from typing import Any, Self

import numpy as np

from basketlift.errors import ProjectError
from basketlift.models.rows import Array

_HELD = {
    "basketlift": """Booster Branch Calibration Cart Coefficients Estimator Feature Imitation
        Imputer Member Model MultiwayTree Numbers OneHot Pooled Preparer Ranges Reduced Shares Split
        Style TargetMeans""",
    "collections": "OrderedDict defaultdict",
    "lightgbm": "Booster",
    "numpy": """MT19937 PCG64 SeedSequence __bit_generator_ctor __generator_ctor
        __pyx_unpickle_SeedSequence __randomstate_ctor ndarray""",
    "pandas": "Index _new_Index",
    "scipy": "csr_matrix",
    "sklearn": """AdaBoostClassifier AdaBoostRegressor AdamOptimizer BernoulliNB CyHalfSquaredError
        DecisionTreeClassifier DecisionTreeRegressor EuclideanDistance64 FunctionTransformer
        HalfSquaredError HistGradientBoostingRegressor IdentityLink Interval KDTree
        KNeighborsClassifier KNeighborsRegressor LabelBinarizer LinearDiscriminantAnalysis
        LogisticRegression MLPClassifier MLPRegressor Pipeline RandomForestClassifier
        RandomForestRegressor Ridge StandardScaler TransformedTargetRegressor Tree TreePredictor
        _BinMapper __pyx_unpickle_CyHalfSquaredError newObj rbf_kernel""",
}


class Record:
    """What was pickled of an object: its attributes, or else its `arguments` and `state`."""

    arguments: tuple[Any, ...]

    def __new__(cls, *arguments: Any) -> Self:
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state if isinstance(state, dict) else {"state": state})

    def __setitem__(self, key: Any, value: Any) -> None:
        """The items of a pickled mapping, such as a booster's validation scores, are not needed."""


class _Tree(Record):
    """Answers to the public names of scikit-learn's `Tree`."""

    def __setstate__(self, state: Any) -> None:
        nodes = state["nodes"]
        vars(self).update({name: nodes[name] for name in nodes.dtype.names})
        self.children_left, self.children_right = nodes["left_child"], nodes["right_child"]
        self.value = state["values"]


def _array(buffer: bytes, dtype: np.dtype, shape: Any, order: Any, axes: Any = None) -> Array:
    values = np.frombuffer(buffer, dtype).copy()
    if axes is not None:
        return values.reshape(shape).transpose(axes)
    return values.reshape(shape, order=order)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Libraries move their classes between private modules, so only the package counts."""
        package = module.partition(".")[0]
        arrays = {
            "dtype": np.dtype,
            "_frombuffer": lambda *parts: _array(*parts),
            "_reconstruct": lambda *_: np.empty(0),
            "scalar": lambda dtype, content: np.frombuffer(content, dtype)[0],
        }
        if package == "numpy" and name in arrays:
            return arrays[name]
        if name not in _HELD.get(package, "").split():
            raise ProjectError(
                f"This model's pickle names {module}.{name}, which no model of format 1 held.",
                "It was not opened. Restore it from a backup, or train again.",
            )
        return type(name, (_Tree if name == "Tree" else Record,), {})


def unpickled(file: Path) -> Any:
    with file.open("rb") as content:
        try:
            return _Unpickler(content).load()
        except pickle.UnpicklingError as error:
            raise ValueError(str(error)) from error
