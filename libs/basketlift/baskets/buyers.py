"""How many customers are behind a rule, whose test takes every basket for a new one."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.baskets.holders import holders
from basketlift.baskets.lines import segment_of
from basketlift.baskets.results import Finding
from basketlift.engine.columns import named
from basketlift.project.baskets import Baskets

_FEW_BUYERS = 5


def habits_last(
    findings: list[Finding], lines: DataFrame, settings: Baskets, customer: Sequence[str]
) -> list[Finding]:
    """The findings with their `buyers`, and those of only a few after the rest."""
    keys = [*dict.fromkeys([*customer, *settings.basket]), "_segment"]
    lines = lines.withColumns({"_segment": segment_of(lines, settings.by), "_time": F.lit(0)})
    held = holders(lines, keys, [[*rule.antecedent, rule.consequent] for rule in findings])
    segments = F.array(*(F.lit(rule.segment or "") for rule in findings))
    counts = (
        held.where(F.col("_segment") == segments[F.col("_itemset")])
        .groupBy("_itemset")
        .agg(F.count("*"), F.count_distinct(*map(named, customer)))
    )
    known = {at: (baskets, buyers) for at, baskets, buyers in counts.collect()}
    counted = []
    for at, rule in enumerate(findings):
        baskets, buyers = known.get(at, (0, 0))
        # A basket without a customer may be anyone's.
        buyers = min(buyers + max(rule.count - baskets, 0), rule.count)
        counted.append(rule.model_copy(update={"buyers": buyers}))
    return sorted(counted, key=lambda rule: (rule.buyers or 0) < _FEW_BUYERS)
