"""What can be said of a campaign before it is mailed."""

from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.campaigns.sizes import Sizes
from basketlift.metrics.increments import detectable, detectable_rate
from basketlift.metrics.profit import cost_and_value
from basketlift.project.training import Profit

_FEWEST_LIKE = 100


class Promise(NamedTuple):
    mean_score: float
    least_score: float
    profit: float | None
    unmarked: int
    """The contacts whom the scores alone would have left out."""


def promise_of(contacts: DataFrame, profit: Profit | None, by_profit: bool) -> Promise:
    each = F.col("_merit") if by_profit else F.lit(None).cast("double")
    if profit and not by_profit:
        cost, value = cost_and_value(profit)
        each = F.col("score") * value - cost
    figures = F.avg("score"), F.min("score"), F.sum(each), F.count_if(~F.col("contact"))
    return Promise(*contacts.agg(*figures).collect()[0])


def detectable_in_test(
    predictions: DataFrame, least_score: float, sizes: Sizes, is_rate: bool
) -> float | None:
    """For scores that are no chances: by the outcomes of test examples that scored as well."""
    alike = F.when(F.col("score") >= least_score, F.col("label"))
    moments = [F.struct(F.count(y), F.avg(y), F.var_pop(y)) for y in (alike, F.col("label"))]
    like, everyone = predictions.agg(*moments).collect()[0]
    _, mean, variance = like if like[0] >= _FEWEST_LIKE else everyone
    if not variance:
        return None
    return detectable_rate(mean, *sizes) if is_rate else detectable(variance, *sizes)
