"""Frequent itemsets and sequences of all the data, with their rules. No model is fed from here."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.baskets import merging
from basketlift.baskets.actions import recommendations, rule_holders
from basketlift.baskets.buyers import habits_last
from basketlift.baskets.dates import Span
from basketlift.baskets.findings import as_findings, strongest_first
from basketlift.baskets.lines import in_a_basket, item_lines, require_items
from basketlift.baskets.mining import Found, mine
from basketlift.baskets.offers.recommending import tested_offers
from basketlift.baskets.offers.results import OffersResult
from basketlift.baskets.results import Finding, Merging, MineResult
from basketlift.baskets.rules import Rules
from basketlift.engine.columns import require_columns
from basketlift.engine.frames import arrow_rows
from basketlift.errors import DataRefused
from basketlift.features.clock import day_of
from basketlift.project.baskets import Baskets, Merge
from basketlift.reports.explorer.page import render_explorer
from basketlift.reports.explorer.rule_sets import RuleSet, basket_rules, sequence_rules
from basketlift.reports.offers import offer_summary, offer_warnings
from basketlift.stages.context import Context, Outcome
from basketlift.stages.mine_sequences import mine_sequences
from basketlift.words import counted

RULES_CONSIDERED = 20_000
RULES_WITH_BUYERS = 200
RULES_IN_REPORT = 20
RULES_IN_SUMMARY = 3


def run(context: Context) -> Outcome:
    baskets, sequences = context.project.baskets, context.project.sequences
    sequenced = mine_sequences(context, sequences) if sequences else None
    outcome, together = (
        _mine_baskets(context, baskets) if baskets else (Outcome(MineResult(), []), None)
    )
    following = sequence_rules(sequenced.found, sequences) if sequenced and sequences else None
    explorer = render_explorer(context.project.name, together, following)
    context.workspace.write_report("rules.html", explorer)
    if sequenced is None:
        return outcome
    return Outcome(
        outcome.result.model_copy(update={"sequences": sequenced.result}),
        outcome.summary + sequenced.summary,
        outcome.warnings + sequenced.warnings,
    )


def _mine_baskets(context: Context, settings: Baskets) -> tuple[Outcome, RuleSet]:
    levels = [settings.item, *settings.hierarchy]
    lines, merged = item_lines(_table(context, settings), levels), None
    if settings.merge:
        context.step("merging items that imply each other")
        lines, merged = _merge(context, lines, settings, settings.merge)
    context.step("mining")
    time = context.project.tables[settings.table].time
    strays, span = _strays_and_span(lines, settings.basket, time)
    if time and span:
        lines = lines.withColumn("_date", span.day_of(time))
    later = ("_date", span.later_from) if span and span.later_from else None
    found = mine(lines, settings.basket, settings, levels=levels, by=settings.by, later=later)
    vocabulary = found.search.vocabulary
    if not (baskets := int(vocabulary.segments.baskets.sum())):
        raise DataRefused(
            f"No line of {settings.table} has both a basket and an item.",
            "Check `baskets.basket`, `baskets.item`, the table's `where`, and `as_of`.",
        )
    offer_tables, offers = _offers(context, lines, found, settings, bool(span))
    context.step(f"writing {counted(found.itemset_count, 'itemset')} and their rules")
    context.workspace.write_all(
        {"results/itemsets": found.itemset_table(), "results/rules": found.rule_table()}
        | offer_tables
        | _holders(lines, settings)
    )
    order, sound = strongest_first(found.rules, vocabulary)
    considered = found.rules.take(order[: min(sound, RULES_CONSIDERED)])
    result = MineResult(
        item=settings.item,
        merge=merged,
        baskets=baskets,
        later_from=later and later[1],
        itemsets=found.itemset_count,
        rules=len(found.rules),
        sound=sound,
        min_count=int(found.mined.floors.min()),
        segmented=bool(found.by),
        findings=_findings(context, lines, found, considered),
        offers=offers,
    )
    unmined = f"some lines have no {' or '.join(settings.basket)}, and were not mined"
    warnings = [unmined] if strays else []
    if span and span.outside:
        warnings.append(
            f"trade runs from {span.first} to {span.last}. Lines dated far outside that "
            f"({span.outside:,}) count as undated for rules and offers. Check their `{time}`"
        )
    if settings.recommend:
        warnings += offer_warnings(offers, context.project.as_of)
    outcome = Outcome(result, _summary(result, settings) + offer_summary(offers), warnings)
    return outcome, basket_rules(found, order, sound, result.later_from)


def _table(context: Context, settings: Baskets) -> DataFrame:
    rows = context.mart(settings.table)
    for key, columns in settings.columns_named().items():
        require_columns(rows, columns, f"baskets.{key}")
    return rows


def _merge(
    context: Context, lines: DataFrame, settings: Baskets, merge: Merge
) -> tuple[DataFrame, Merging]:
    pairs = merging.mutual_pairs(lines, settings.basket, merge.min_count)
    levels = merging.level_names(pairs, merge.confidence)
    sweep = [
        (confidence, merging.levels_saved(merging.level_names(pairs, confidence)))
        for confidence in sorted({*merging.SWEEP, merge.confidence})
    ]
    spark = context.spark
    context.workspace.write_all(
        {
            "results/merged_levels": arrow_rows(spark, merging.level_table(levels)),
            "results/merge_sweep": spark.createDataFrame(
                sweep, "confidence double, levels_saved long"
            ),
        }
    )
    merged = Merging(confidence=merge.confidence, saved=merging.levels_saved(levels), sweep=sweep)
    return merging.with_levels(lines, levels), merged


def _strays_and_span(
    lines: DataFrame, basket: tuple[str, ...], time: str | None
) -> tuple[bool, Span | None]:
    """Whether any line lacks its basket, and the days that the lines span."""
    day = F.unix_date(day_of(lines, time) if time else F.lit(None).cast("date")).alias("day")
    measures = F.count("*").alias("lines"), F.bool_or(~in_a_basket(basket)).alias("strays")
    counts = lines.groupBy(day).agg(*measures).toArrow()
    return any(counts["strays"].to_pylist()), Span.of(counts)


def _findings(context: Context, lines: DataFrame, found: Found, sound: Rules) -> list[Finding]:
    settings, sequences = context.project.baskets, context.project.sequences
    assert settings is not None
    listed = as_findings(sound, found.search.vocabulary, found.dated, found.search.parents)
    findings = [rule for rule in listed if not rule.variant][:RULES_WITH_BUYERS]
    customer = sequences.entity if sequences and sequences.table == settings.table else ()
    if settings.recommend and not settings.recommends_to_baskets:
        customer = settings.recipient
    if findings and customer:
        findings = habits_last(findings, lines, settings, customer)
    return findings[:RULES_IN_REPORT]


def _offers(
    context: Context, lines: DataFrame, found: Found, settings: Baskets, dated: bool
) -> tuple[dict[str, DataFrame], OffersResult | None]:
    if not settings.recommend:
        return {}, None
    if dated:
        context.step("testing offers")
        if tested := tested_offers(lines, found, settings, "_date"):
            return {"results/recommendations": tested[0]}, tested[1]
    by_rules = recommendations(lines, found, settings.recipient, settings.recommend.count)
    return {"results/recommendations": by_rules}, None


def _holders(lines: DataFrame, settings: Baskets) -> dict[str, DataFrame]:
    tables = {}
    if held := settings.holders:
        require_items(lines, [item for rule in held.rules for item in rule], "baskets.holders")
        by = held.by or settings.basket
        tables["results/holders"] = rule_holders(lines, settings.basket, by, held.rules)
    return tables


def _summary(result: MineResult, settings: Baskets) -> list[str]:
    lines = [
        f"{counted(result.baskets, 'basket')}, {counted(result.itemsets, 'itemset')} and "
        f"{counted(result.rules, 'rule')}, of which {counted(result.sound, 'is', 'are')} "
        "significant and not redundant"
    ]
    if settings.wanted_itemsets:
        least = counted(result.min_count, "basket")
        lines.append(f"kept the commonest itemsets: those in {least} or more")
    if result.merge:
        lines.append(f"merging saved {counted(result.merge.saved, 'level')}")
    for at, rule in enumerate(result.findings[:RULES_IN_SUMMARY]):
        where = f" in {settings.by} {rule.segment}" if result.segmented else ""
        lines.append(
            f"{'then' if at else 'strongest'}: {', '.join(rule.antecedent)} => {rule.consequent}"
            f"{where} (lift {rule.lift:.1f}, or {rule.adjusted_lift:.1f} for its baskets' sizes)"
        )
    return lines
