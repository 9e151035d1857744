"""What acting on scores earns, and the cutoff that earns the most."""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, Context

import numpy as np

from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.ranking import Confusion, Numbers, ScoreTable
from basketlift.project.training import Profit


def cost_matrix(profit: Profit, classes: Sequence[str]) -> Numbers:
    """The cost of each prediction (columns) for each actual class (rows). Earnings are negative."""
    if profit.costs:
        return np.array([[profit.costs.get(a, {}).get(p, 0.0) for p in classes] for a in classes])
    contact, response = profit.contact_cost or 0.0, profit.response_value or 0.0
    return np.array([[0.0, contact], [0.0, contact - response]])


def earned(confusion: Confusion, costs: Numbers) -> Numbers:
    """The profit over contacting nobody."""
    saved = costs[:, 0] - costs[:, 1]
    return np.asarray(confusion.false_positives * saved[0] + confusion.true_positives * saved[1])


def best_cutoff(table: ScoreTable, costs: Numbers | None) -> float:
    """The one with the most profit or, without costs, the highest F1."""
    merit = table.curve.rates()["f1"] if costs is None else earned(table.curve, costs)
    return table.cutoff_at(int(np.argmax(np.nan_to_num(merit))))


def chosen_cutoff(validation: Outcomes, profit: Profit | None) -> float | None:
    if validation.task != "binary":
        return None
    best = best_cutoff(validation.tables()[0], cost_matrix(profit, ("0", "1")) if profit else None)
    # Four digits, so that the cutoff as it is printed gives the same list.
    return best if best > 1 else float(Context(4, ROUND_FLOOR).create_decimal(repr(best)))
