"""A campaign's two arms, compared on what they did afterwards."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from basketlift.campaigns.questions import sign_of_scores
from basketlift.campaigns.results import Drawn
from basketlift.campaigns.selection import CONTACT, CONTROL, id_of
from basketlift.features.examples import Tables, examples_of
from basketlift.features.plan import FeaturePlan
from basketlift.features.totals import amounts, labels_at, response_amounts
from basketlift.metrics.increments import Increment, Stratum, Sums, increment
from basketlift.metrics.profit import cost_and_value
from basketlift.metrics.readouts import Band, Gain, Readout
from basketlift.project.target import EventTarget
from basketlift.project.training import Estimate, Profit
from basketlift.words import counted

_BANDS, _STRATA_A_BAND = 5, 4
_CONTROLS_A_BAND = 5
_KNOWN_ENOUGH = 0.9


class Waiting(NamedTuple):
    reason: str


def with_outcomes(
    members: DataFrame, drawn: Drawn, tables: Tables, as_of: date | None
) -> DataFrame:
    """One row per member, with `_response`, null while unknown, and any `_spend` and `_earned`."""
    plan, profit = FeaturePlan.read(drawn.plan), drawn.profit
    table, day = tables(plan.table), drawn.as_of
    target = plan.target
    if isinstance(target, EventTarget):
        labels, quiet = labels_at(table, plan, [day]), F.lit(int(target.none is not None))
    else:
        # The arms are the campaign's own, whatever the table says of an earlier experiment's.
        plain = plan.model_copy(update={"target": target.model_copy(update={"uplift": None})})
        labels, quiet = examples_of(plain, tables, as_of, 0), F.lit(None)

    def joined(rows: DataFrame, found: DataFrame, name: str, default: Column) -> DataFrame:
        keyed = found.select(id_of(found, plan.key).alias("_key"), F.col("_label").alias(name))
        return rows.join(keyed, "_key", "left").withColumn(name, F.coalesce(name, default))

    rows = joined(members, labels, "_response", quiet)
    if spend := drawn.settings.spend:
        spent = amounts(table, plan, spend, [day], "campaign.spend")
        rows = joined(rows, spent, "_spend", F.lit(0.0))
    if profit and isinstance(profit.response_value, Estimate):
        brought = response_amounts(table, plan, profit.response_value.estimate, [day])
        rows = joined(rows, brought, "_earned", F.lit(0.0))
        rows = rows.withColumn("_earned", F.col("_earned") * (profit.margin or 1.0))
    elif profit and profit.varies:
        rows = rows.withColumn("_earned", F.col("_response") * F.col("response_value"))
    return rows


def read_out(outcomes: DataFrame, drawn: Drawn, read_on: date) -> Readout | Waiting:
    """From one scan, which sums each arm within strata of neighbouring ranks."""
    measures = [name for name in ("_response", "_spend", "_earned") if name in outcomes.columns]
    bands = min(_BANDS, max(drawn.controls // _CONTROLS_A_BAND, 1))
    stratum = F.expr(f"_place * {bands * _STRATA_A_BAND} DIV {drawn.chosen}").alias("stratum")
    known = outcomes.where("_response IS NOT NULL").groupBy(stratum, "arm")
    cells = known.agg(
        F.sum(F.col("score") * sign_of_scores(FeaturePlan.read(drawn.plan))).alias("scores"),
        F.min("rank").alias("first"),
        F.max("rank").alias("last"),
        *(_sums(name).alias(name) for name in measures),
    ).collect()
    cells.sort(key=lambda cell: (cell.stratum, cell.arm))
    contacted, controls = _size(cells, CONTACT), _size(cells, CONTROL)
    unknown = drawn.chosen - contacted - controls
    if contacted < _KNOWN_ENOUGH * drawn.contacted or controls < _KNOWN_ENOUGH * drawn.controls:
        return Waiting(
            f"outcomes are known for {contacted:,} of {counted(drawn.contacted, 'contact')} and "
            f"{controls:,} of {counted(drawn.controls, 'control')}"
        )
    left_out = counted(
        unknown, "of its members has no outcome, and is", "of its members have no outcome, and are"
    )
    response = _increment(cells, "_response", drawn.is_rate)
    earned = _increment(cells, "_earned") if "_earned" in measures else None
    by_band = [[c for c in cells if c.stratum // _STRATA_A_BAND == at] for at in range(bands)]
    return Readout(
        campaign=drawn.name,
        read_on=read_on,
        aim=drawn.settings.aim or "more",
        contacted=contacted,
        controls=controls,
        response=response,
        spend_of=drawn.settings.spend,
        spend=_increment(cells, "_spend") if "_spend" in measures else None,
        profit=drawn.profit and _gain(drawn, drawn.profit, response, earned),
        bands=[_band(each, drawn.is_rate) for each in by_band if each],
        cautions=[f"{left_out} left out"] * bool(unknown),
    )


def _sums(name: str) -> Column:
    value = F.col(name).cast("double")
    return F.struct(F.count(value), F.sum(value), F.sum(F.abs(value)), F.sum(value * value))


def _size(cells: Sequence[Row], arm: str) -> int:
    return sum(cell["_response"][0] for cell in cells if cell.arm == arm)


def _increment(cells: Sequence[Row], measure: str, is_rate: bool = False) -> Increment:
    sums = {(cell.stratum, cell.arm): Sums(*cell[measure]) for cell in cells}
    strata = [
        Stratum(*(sums.get((at, arm), Sums()) for arm in (CONTACT, CONTROL)))
        for at in sorted({cell.stratum for cell in cells})
    ]
    return increment(strata, is_rate)


def _band(cells: Sequence[Row], is_rate: bool) -> Band:
    contacted = _size(cells, CONTACT)
    scores = sum(cell.scores for cell in cells if cell.arm == CONTACT)
    return Band(
        first_rank=min(cell.first for cell in cells),
        last_rank=max(cell.last for cell in cells),
        contacted=contacted,
        controls=_size(cells, CONTROL),
        promised=scores / contacted if contacted else None,
        response=_increment(cells, "_response", is_rate),
    )


def _gain(
    drawn: Drawn, profit: Profit, response: Increment, earned: Increment | None
) -> Gain | None:
    cost, value = cost_and_value(profit.at(1.0) if earned else profit)
    each = earned or response
    if each.estimate is None:
        return None

    def in_all(effect: float) -> float:
        return drawn.contacted * (drawn.direction * effect * value - cost)

    limits = sorted(in_all(limit) for limit in (each.lower, each.upper) if limit is not None)
    lower, upper = limits or (None, None)
    return Gain(
        estimate=in_all(each.estimate),
        lower=lower,
        upper=upper,
        cost=drawn.contacted * cost,
        currency=profit.currency,
    )
