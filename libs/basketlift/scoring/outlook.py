"""Whom a list marks for contact, and what its scores expect of one campaign."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import named
from basketlift.metrics.profit import cost_matrix, earned
from basketlift.metrics.ranking import Confusion
from basketlift.project.training import Profit
from basketlift.scoring.results import Outlook, ScoreResult


def with_contacts(
    scoring: ScoreResult, scored: DataFrame, contact: Column, profit: Profit | None, rates: bool
) -> ScoreResult:
    """The result with its counts. `rates` says whether scores are the chances of a response."""
    counts = {"contacts": F.count_if(contact), "responses": F.sum(F.when(contact, F.col("score")))}
    if scoring.by_profit:
        counts["profit"] = F.sum(F.when(contact, F.col("expected_profit")))
    if scoring.entity:
        entity = named(scoring.entity)
        counts["entities"] = F.count_distinct(entity)
        counts["contacted_entities"] = F.count_distinct(F.when(contact, entity))
    found = dict(zip(counts, scored.agg(*counts.values()).collect()[0], strict=True))
    outlook: Outlook | None
    responses = found.pop("responses") or 0.0
    if profit and scoring.by_profit:
        cost, earns = found["contacts"] * profit.cost, found.pop("profit") or 0.0
        outlook = Outlook(responses=responses, settings=profit, cost=cost, profit=earns)
    else:
        outlook = _outlook(found["contacts"], responses, profit) if rates else None
    return scoring.model_copy(update=found | {"outlook": outlook})


def _outlook(contacts: int, responses: float, profit: Profit | None) -> Outlook:
    if profit is None:
        return Outlook(responses=responses, settings=None, cost=None, profit=None)
    return Outlook(
        responses=responses,
        settings=profit,
        cost=None if profit.contact_cost is None else contacts * profit.contact_cost,
        profit=float(earned(Confusion(responses, contacts - responses, 0, 0), cost_matrix(profit))),
    )
