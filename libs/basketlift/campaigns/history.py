"""What the campaigns so far mean for the next one, for each other and for monitoring."""

from collections.abc import Mapping, Sequence
from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.campaigns.questions import end_of
from basketlift.campaigns.results import Drawn
from basketlift.campaigns.selection import CONTACT, CONTROL
from basketlift.features.plan import FeaturePlan
from basketlift.project.periods import Duration
from basketlift.project.target import EventTarget


def resting(members: DataFrame, earlier: Sequence[Drawn], as_of: date, rest: Duration) -> DataFrame:
    """The members who were contacted within `rest` of the date, before it or after.

    While their campaign runs, its controls rest with them. Else the next campaign would reach one
    arm only, and spoil the comparison.
    """
    recent = [
        each
        for each in earlier
        if rest.endless or max(as_of, each.as_of) < rest.after(min(as_of, each.as_of))
    ]
    running = [each.name for each in recent if as_of < each.ends]
    is_spared = (F.col("arm") == CONTACT) | F.col("campaign").isin(running)
    return members.where(F.col("campaign").isin([each.name for each in recent]) & is_spared)


def overlaps(members: DataFrame, drawn: Drawn, campaigns: Sequence[Drawn]) -> list[str]:
    """A warning for each other campaign that contacted some of this one's members meanwhile."""
    concurrent = [
        each.name
        for each in campaigns
        if each.name != drawn.name and each.as_of < drawn.ends and drawn.as_of < each.ends
    ]
    if not concurrent:
        return []
    own = members.where(F.col("campaign") == drawn.name).select("_entity", "arm")
    reached = members.where(F.col("campaign").isin(concurrent) & (F.col("arm") == CONTACT))
    shared = own.join(reached.select("_entity", "campaign"), "_entity").groupBy("campaign")
    by_arm = [F.count_if(F.col("arm") == arm) for arm in (CONTACT, CONTROL)]
    return [
        f"it overlaps campaign {other}, which contacted {contacts:,} of its contacts and "
        f"{controls:,} of its controls, so its effect is measured on top of that one's. `rest` "
        "keeps campaigns apart"
        for other, contacts, controls in sorted(shared.agg(*by_arm).collect())
    ]


def acting_on(campaigns: Sequence[Drawn], plan: FeaturePlan, day: date) -> list[Drawn]:
    """Those that ran while the outcomes of this day's scores came about."""
    until = end_of(plan, day) if isinstance(plan.target, EventTarget) else date.max
    return [each for each in campaigns if day < each.ends and each.as_of < until]


def weights_without_contact(members: DataFrame, by_day: Mapping[date, list[Drawn]]) -> DataFrame:
    """One row per `as_of` and member of that day's campaigns, with a `_weight`.

    Weighted so, a population is as it would have been without the campaigns: the contacted count
    for nothing, and their controls stand in for them. Everyone else's weight is 1.
    """
    factors = members.sparkSession.createDataFrame(
        [
            (day, each.name, each.chosen / max(each.controls, 1))
            for day, campaigns in by_day.items()
            for each in campaigns
        ],
        "as_of date, campaign string, _factor double",
    )
    joined = members.select("campaign", "_entity", "arm").join(F.broadcast(factors), "campaign")
    factor = F.when(F.col("arm") == CONTROL, F.col("_factor")).otherwise(0.0)
    return joined.groupBy("as_of", "_entity").agg(F.product(factor).alias("_weight"))
