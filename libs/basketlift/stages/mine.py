"""Frequent itemsets and association rules of all baskets. No model is fed from here."""

from __future__ import annotations

from datetime import date
from typing import TYPE_CHECKING, Any

from basketlift.errors import DataRefused
from basketlift.project.baskets import Baskets, Merge
from basketlift.reports.pages import render
from basketlift.stages.contract import Context, Outcome

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from basketlift.baskets.mining import Found

RULES_IN_EXPLORER = 20_000
RULES_IN_REPORT = 20
LATER_SHARE = 0.25


def inputs(context: Context) -> object:
    settings = context.project.baskets
    return settings, settings and context.project.tables[settings.table].time


def run(context: Context) -> Outcome:
    from basketlift.baskets.lines import item_lines
    from basketlift.baskets.mining import mine

    settings = context.project.baskets
    assert settings is not None
    levels = [settings.item, *settings.hierarchy]
    lines = item_lines(_table(context, settings), levels)
    facts: dict[str, Any] = {"item": settings.item, "merge": None}
    if settings.merge:
        context.step("merging items that imply each other")
        lines, facts["merge"] = _merge(context, lines, settings, settings.merge)

    context.step("mining")
    strays, later = _survey(lines, settings.basket, context.project.tables[settings.table].time)
    found = mine(lines, settings.basket, settings, levels=levels, by=settings.by, later=later)
    baskets = int(found.search.vocabulary.segments.baskets.sum())
    if baskets == 0:
        raise DataRefused(
            f"No line of {settings.table} has both a basket and an item.",
            "Check `baskets.basket`, `baskets.item`, the table's `where`, and `as_of`.",
        )
    context.step(f"writing {found.itemset_count:,} itemsets and {len(found.rules):,} rules")
    context.workspace.write_all(
        {"results/itemsets": found.itemset_table(), "results/rules": found.rule_table()}
        | _actions(lines, found, settings)
    )
    facts |= {"baskets": baskets, "later_from": later and later[1]}
    facts |= _write_explorer(context, found, facts)
    warnings = (
        [f"some lines have no {' or '.join(settings.basket)}, and were not mined"] if strays else []
    )
    return Outcome(_summary(facts, settings), warnings, facts)


def _table(context: Context, settings: Baskets) -> DataFrame:
    from basketlift.engine.columns import require_columns

    rows = context.mart(settings.table)
    for key, columns in settings.columns_named().items():
        require_columns(rows, columns, f"baskets.{key}")
    return rows


def _merge(
    context: Context, lines: DataFrame, settings: Baskets, merge: Merge
) -> tuple[DataFrame, dict[str, Any]]:
    from basketlift.baskets import merging

    pairs = merging.mutual_pairs(lines, settings.basket, merge.min_count)
    levels = merging.merged_levels(pairs, merge.confidence)
    sweep = [
        (confidence, merging.levels_saved(merging.merged_levels(pairs, confidence)))
        for confidence in sorted({*merging.SWEEP, merge.confidence})
    ]
    table = context.spark.createDataFrame
    context.workspace.write_all(
        {
            "results/merged_levels": table(merging.level_table(levels)),
            "results/merge_sweep": table(sweep, "confidence double, levels_saved long"),
        }
    )
    facts = {"confidence": merge.confidence, "saved": merging.levels_saved(levels), "sweep": sweep}
    return merging.with_levels(lines, levels), facts


def _survey(
    lines: DataFrame, basket: tuple[str, ...], time: str | None
) -> tuple[bool, tuple[str, date] | None]:
    """Whether any line lacks its basket, and the last quarter of the days that the lines span."""
    from pyspark.sql import functions as F

    from basketlift.baskets.lines import in_a_basket

    day = F.col(time).cast("date") if time else F.lit(None)
    strays, first, last = lines.agg(
        F.bool_or(~in_a_basket(basket)), F.min(day), F.max(day)
    ).collect()[0]
    return strays, (time, last - (last - first) * LATER_SHARE) if time and first != last else None


def _actions(lines: DataFrame, found: Found, settings: Baskets) -> dict[str, DataFrame]:
    from basketlift.baskets.actions import recommendations, rule_holders
    from basketlift.baskets.lines import require_items

    tables = {}
    if wanted := settings.recommend:
        to = wanted.to or settings.basket
        tables["results/recommendations"] = recommendations(lines, found, to, wanted.count)
    if held := settings.holders:
        require_items(lines, [item for rule in held.rules for item in rule], "baskets.holders")
        by = held.by or settings.basket
        tables["results/holders"] = rule_holders(lines, settings.basket, by, held.rules)
    return tables


def _write_explorer(context: Context, found: Found, facts: dict[str, Any]) -> dict[str, Any]:
    from basketlift.baskets.findings import strongest
    from basketlift.baskets.rules import SIGNIFICANT

    listed, sound = strongest(found.rules, found.search.vocabulary, found.dated, RULES_IN_EXPLORER)
    counts = {
        "itemsets": found.itemset_count,
        "rules": len(found.rules),
        "sound": sound,
        "min_count": int(found.mined.floors.min()),
        "segmented": bool(found.by),
    }
    columns = {name: [rule[name] for rule in listed] for name in (listed[0] if listed else ())}
    page = render(
        "rules.html",
        project=context.project.name,
        facts=facts | counts,
        columns=columns,
        significant=SIGNIFICANT,
    )
    context.workspace.write_report("rules.html", page)
    findings = [rule for rule in listed[:sound] if not rule["variant"]]
    return counts | {"findings": findings[:RULES_IN_REPORT]}


def _summary(facts: dict[str, Any], settings: Baskets) -> list[str]:
    lines = [
        f"{facts['baskets']:,} baskets, {facts['itemsets']:,} itemsets and {facts['rules']:,} "
        f"rules, of which {facts['sound']:,} are significant and not redundant"
    ]
    if settings.wanted_itemsets:
        lines.append(
            f"kept the commonest itemsets: those in {facts['min_count']:,} baskets or more"
        )
    if facts["merge"]:
        lines.append(f"merging saved {facts['merge']['saved']:,} levels")
    for rule in facts["findings"][:1]:
        antecedent = ", ".join(rule["antecedent"])
        lines.append(f"strongest: {antecedent} => {rule['consequent']} (lift {rule['lift']:.1f})")
    return lines
