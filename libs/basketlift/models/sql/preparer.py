"""All inputs' columns side by side."""

from basketlift.models.preparation.categories import OneHot, TargetMeans
from basketlift.models.preparation.numbers import Numbers, Ranges
from basketlift.models.preparation.preparer import Encoder, Preparer
from basketlift.models.preparation.reduction import Reduced
from basketlift.models.sql.categories import one_hot, target_means
from basketlift.models.sql.draft import Draft
from basketlift.models.sql.numbers import numbers, ranges
from basketlift.models.sql.prepared import Prepared
from basketlift.models.sql.reduction import reduced
from basketlift.models.sql.totals import Total


def prepared_columns(preparer: Preparer, draft: Draft) -> list[Prepared]:
    """Those that the predictor is given. What it does not read never reaches the query."""
    every = [each for step in preparer.encoders for each in _columns(step, draft)]
    kept = [every[at] for at in preparer.kept]
    for prepared, feature in zip(kept, preparer.features, strict=True):
        if isinstance(prepared, Total):
            prepared.totals.titles[prepared.number] = feature.title.removeprefix("log of ")
    return kept


def _columns(step: Encoder, draft: Draft) -> list[Prepared]:
    match step:
        case Numbers():
            return numbers(step, draft)
        case Ranges():
            return ranges(step, draft)
        case OneHot():
            return one_hot(step, draft)
        case TargetMeans():
            return target_means(step, draft)
        case Reduced():
            return reduced(step, draft)
