"""What acting on scores earns, and the threshold that earns the most."""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, Context

import numpy as np

from basketlift.metrics.intervals import widest, wilson
from basketlift.metrics.outcomes import Outcomes
from basketlift.metrics.ranking import Confusion, Numbers, ScoreTable, ratio
from basketlift.metrics.records import Figure, Interval, Record
from basketlift.project.training import Profit


class Earnings(Record):
    """Of contacting those who reach a threshold, over contacting nobody."""

    contacts: float
    responses: float
    profit: float
    interval: Interval
    everyone: float
    """The profit of contacting them all."""
    roi: Figure
    examples: float | None = None
    """Those among whom the contacts were chosen."""


def cost_matrix(profit: Profit, classes: Sequence[str] = ("0", "1")) -> Numbers:
    """The cost of each prediction (columns) for each actual class (rows). Earnings are negative."""
    if profit.costs:
        return np.array([[profit.costs.get(a, {}).get(p, 0.0) for p in classes] for a in classes])
    return np.array([[0.0, profit.cost], [0.0, profit.cost - profit.value]])


def cost_and_value(profit: Profit) -> tuple[float, float]:
    """Of one contact and of one response, in whichever way they were given."""
    costs = cost_matrix(profit)
    others, responders = costs[:, 0] - costs[:, 1]
    return float(-others), float(responders - others)


def earned(confusion: Confusion, costs: Numbers) -> Numbers:
    """The profit over contacting nobody."""
    saved = costs[:, 0] - costs[:, 1]
    return np.asarray(confusion.false_positives * saved[0] + confusion.true_positives * saved[1])


def earnings(test: Outcomes, threshold: float, profit: Profit, seed: int) -> Earnings:
    costs, (table,) = cost_matrix(profit), test.tables()

    def profit_under(weights: Numbers) -> float:
        return float(earned(test.tables(weights)[0].confusion(threshold), costs))

    confusion, made = table.confusion(threshold), profit_under(test.weights)
    contacts = confusion.true_positives + confusion.false_positives
    others, responders = costs[:, 0] - costs[:, 1]
    rates = np.array(wilson(confusion.true_positives, contacts))
    low, high = np.sort(contacts * (rates * responders + (1 - rates) * others))
    return Earnings(
        examples=table.taken[-1],
        contacts=contacts,
        responses=confusion.true_positives,
        profit=made,
        interval=widest(test.interval(profit_under, seed), (low, high)),
        everyone=earned(table.curve, costs)[-1],
        roi=ratio(made, contacts * (profit.contact_cost or 0)),
    )


def best_threshold(table: ScoreTable, costs: Numbers | None) -> float:
    """The one with the most profit or, without costs, the highest F1. 0 takes everyone."""
    merit = table.curve.rates()["f1"] if costs is None else earned(table.curve, costs)
    rows = int(np.argmax(np.nan_to_num(merit)))
    return 0.0 if rows == len(table.scores) else table.threshold_at(rows)


def loses_to_everyone(outcomes: Outcomes, threshold: float, profit: Profit) -> bool:
    costs, (table,) = cost_matrix(profit), outcomes.tables()
    return bool(earned(table.confusion(threshold), costs) < earned(table.curve, costs)[-1])


def chosen_threshold(outcomes: Outcomes, profit: Profit | None) -> float:
    best = best_threshold(outcomes.tables()[0], cost_matrix(profit) if profit else None)
    # Four digits, so that the threshold as it is printed gives the same list.
    return best if best > 1 else float(Context(4, ROUND_FLOOR).create_decimal(repr(best)))
