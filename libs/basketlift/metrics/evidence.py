"""The test results as plain data: numbers, tables, and the points of each curve."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketlift.metrics.outcomes import METRICS, Outcomes, middle_95, resamples
from basketlift.metrics.profit import cost_matrix, earned
from basketlift.metrics.ranking import Confusion, Numbers, ScoreTable, ratio
from basketlift.project.training import Profit

_POINTS, _RESIDUALS, _SLICES = 200, 1500, 40
_SHARES = np.linspace(0, 1, _POINTS + 1)


def evidence(
    test: Outcomes, cutoff: float | None, classes: tuple[str, ...], profit: Profit | None, seed: int
) -> dict[str, Any]:
    """The `cutoff` for two classes was chosen elsewhere, and is only measured here."""
    names = list(
        dict.fromkeys([*METRICS[test.task][:2], "lift_top10" if test.task != "classes" else "auc"])
    )
    draws = np.array(
        [
            [test.metric(name, test.weights * draw) for name in names]
            for draw in resamples(test.units, seed)
        ]
    )
    found: dict[str, Any] = {
        "examples": test.weights.sum(),
        "metrics": test.metrics(),
        "intervals": {
            name: middle_95(list(values)) for name, values in zip(names, draws.T, strict=True)
        },
    }
    costs = cost_matrix(profit, classes or ("0", "1")) if profit else None
    if test.task == "classes":
        return found | _many_classes(test, classes, costs)
    (table,) = test.tables()
    found |= {"mean": ratio(table.found[-1], table.taken[-1]), "deciles": table.bands()}
    found["mean_score"] = np.average(test.scores, weights=test.weights)
    found["curves"] = {"share": _SHARES, "gain": ratio(table.gain(_SHARES), table.found[-1])}
    if test.task == "number":
        shown = np.linspace(0, len(test.labels) - 1, min(_RESIDUALS, len(test.labels))).astype(int)
        found["curves"] |= {
            "predicted": test.scores[shown],
            "residual": (test.labels - test.scores)[shown],
        }
        return found
    assert cutoff is not None
    confusion = table.confusion(cutoff)
    found |= {"cutoff": cutoff, "confusion": vars(confusion), "rates": confusion.rates()}
    found["curves"] |= _against_cutoff(table)
    if profit and costs is not None:
        found["profit"] = _profit(test, cutoff, costs, profit.contact_cost, seed)
        found["curves"]["profit"] = np.interp(
            _SHARES * table.taken[-1], table.taken, earned(table.curve, costs)
        )
        if profit.contact_cost:
            found["curves"]["roi"] = ratio(
                found["curves"]["profit"], _SHARES * table.taken[-1] * profit.contact_cost
            )
    return found


def _against_cutoff(table: ScoreTable) -> dict[str, Numbers]:
    rows = np.unique(
        np.searchsorted(table.taken, _SHARES * table.taken[-1]).clip(1, len(table.scores))
    )
    rates = Confusion(*(counts[rows] for counts in vars(table.curve).values())).rates()
    return {"cutoff": table.scores[rows - 1], **rates}


def _profit(
    test: Outcomes, cutoff: float, costs: Numbers, contact_cost: float | None, seed: int
) -> dict[str, Any]:
    (table,) = test.tables()
    confusion = table.confusion(cutoff)
    contacts, profit = (
        confusion.true_positives + confusion.false_positives,
        float(earned(confusion, costs)),
    )
    return {
        "contacts": contacts,
        "responses": confusion.true_positives,
        "profit": profit,
        "interval": test.interval(
            lambda weights: float(earned(test.tables(weights)[0].confusion(cutoff), costs)), seed
        ),
        "everyone": earned(table.curve, costs)[-1],
        "roi": ratio(profit, contacts * (contact_cost or 0)),
    }


def _many_classes(
    test: Outcomes, classes: tuple[str, ...], costs: Numbers | None
) -> dict[str, Any]:
    predicted = test.scores.argmax(1) if costs is None else (test.scores @ costs).argmin(1)
    matrix = test.confusion_matrix(predicted, len(classes))
    hits, actual, called = np.diag(matrix), matrix.sum(1), matrix.sum(0)
    rates = Confusion(
        hits, called - hits, actual - hits, matrix.sum() - actual - called + hits
    ).rates()
    rows = [
        {"name": name, "examples": actual[at], "auc": table.auc(), "lift": table.lift(0.1)}
        | {rate: values[at] for rate, values in rates.items()}
        for at, (name, table) in enumerate(zip(classes, test.tables(), strict=True))
    ]
    return {
        "matrix": matrix,
        "classes": rows,
        "cost": None if costs is None else (matrix * costs).sum() / matrix.sum(),
    }


def broken_down(test: Outcomes, names: NDArray[Any]) -> list[dict[str, Any]]:
    """Results within each of the largest slices. Pooled lift may merely tell slices apart."""
    distinct, position = np.unique(names, return_inverse=True)
    sizes = np.bincount(position, test.weights)
    rows = []
    for at in np.sort(np.argsort(-sizes, kind="stable")[:_SLICES]):
        part = test.take(position == at)
        mean = None if test.task == "classes" else part.weights @ part.labels / sizes[at]
        rows.append(
            {"name": str(distinct[at]), "examples": sizes[at], "mean": mean} | part.metrics()
        )
    return rows
