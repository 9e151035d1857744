"""The columns of a sparse group."""

from basketlift.models.preparation.reduction import Reduced
from basketlift.models.sql.draft import Draft
from basketlift.models.sql.prepared import Prepared, Value
from basketlift.models.sql.totals import Total


def reduced(step: Reduced, draft: Draft) -> list[Prepared]:
    totals = draft.totals(step)
    if step.factors is None:
        return [Total(totals, number, step.scale) for number in range(step.homes.max() + 1)]
    loadings = (dict(enumerate(factor)) for factor in step.factors.T.tolist())
    return [Value(totals.weighted(each, step.scale)) for each in loadings]
