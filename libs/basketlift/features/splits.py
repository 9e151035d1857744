"""Which examples train, which test, and which may do neither."""

from datetime import date

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from basketlift.engine.columns import condition
from basketlift.errors import DataRefused
from basketlift.features.clock import micros
from basketlift.features.plan import FeaturePlan
from basketlift.features.results import SplitCount, Timeline
from basketlift.features.timeline import Cohort, fold_starts
from basketlift.project.target import Validation
from basketlift.words import counted

DEFAULT_SHARE = 0.2
_MOST_OF_AN_EXPERIMENT = 0.4
"""Effects take many examples to learn, so one of two campaigns is too much to test on."""
_GRAINS = 1_000_000
SPLITS = ("train", "test", "purged", "open")
_FEWEST = {"train": 10, "test": 2}
_FEWEST_OF_A_CLASS = {"train": 5, "test": 1}
_REMEDY = "Change `validation.test`, add cutoffs or data, or widen what counts as positive."


def with_split(
    examples: DataFrame, plan: FeaturePlan, validation: Validation, as_of: date | None
) -> tuple[DataFrame, str]:
    """The examples with `_split`, and the test rule in words."""
    rule, closed = validation.test, F.col("_label").isNotNull()
    cutoff = micros(F.col("_cutoff"))
    is_test: Column | None = None
    if rule and rule.where:
        is_test, words = (
            condition(examples, rule.where, "validation.test.where"),
            f"rows where {rule.where}",
        )
    elif rule and rule.since:
        day = rule.since.resolve(as_of)
        is_test, words = F.col("_cutoff") >= F.lit(day), f"cutoffs from {day}"
    elif plan.dated and not rule and (latest := _latest_fifth(examples.where(closed), plan)):
        is_test, words = cutoff >= latest[0], f"cutoffs from {latest[1]}"
    purged = F.lit(False)
    if is_test is None:
        share = rule.share if rule and rule.share else DEFAULT_SHARE
        is_test = F.pmod("_unit", F.lit(_GRAINS)) < share * _GRAINS
        words = f"a random {share:.0%} of the {'entities' if plan.target.entity else 'rows'}"
    elif plan.dated:
        first = examples.where(closed & is_test).agg(F.min(cutoff)).collect()[0][0]
        purged = micros(F.col("_until")) > F.lit(first)
    split = F.when(~closed, "open").when(is_test, "test").when(purged, "purged").otherwise("train")
    return examples.withColumn("_split", split), words


def _latest_fifth(closed: DataFrame, plan: FeaturePlan) -> tuple[int, date] | None:
    """The first of the fewest latest cutoffs that hold a fifth, if any are left to train."""
    cutoffs = closed.groupBy("_cutoff").agg(
        F.count("*").alias("rows"), F.min("_until").alias("closes")
    )
    everything = Window.partitionBy()
    latest, total = (F.sum("rows").over(w) for w in (Window.orderBy(F.desc("_cutoff")), everything))
    most = 1.0 if plan.task.follows_time else _MOST_OF_AN_EXPERIMENT
    marked = cutoffs.select(
        "_cutoff",
        ((5 * latest >= total) & (latest <= most * total)).alias("enough"),
        (F.min("closes").over(everything) <= F.col("_cutoff")).alias("trainable"),
    )
    first = marked.where("enough AND trainable").agg(F.max("_cutoff").alias("first"))
    moment, day = first.select(micros(F.col("first")), F.col("first").cast("date")).collect()[0]
    return None if moment is None else (moment, day)


def timeline_of(examples: DataFrame, plan: FeaturePlan, validation: Validation) -> Timeline:
    if not plan.dated:
        return Timeline()
    binary = plan.task.counts_responses
    just_before = F.timestamp_micros(micros(F.col("_until")) - 1).cast("date")
    days = (micros(F.col("_cutoff").cast("date")), micros(F.date_add(just_before, 1)))
    counts = (
        F.count("*"),
        F.sum("_label") if binary else F.min(F.lit(0)),
        F.max(micros(F.col("_at"))),
    )
    rows = examples.where("_split = 'train'").groupBy(*days).agg(*counts).collect()
    cohorts = [Cohort(*row[:4]) for row in rows]
    starts = []
    if validation.method in ("auto", "holdout") and plan.task.follows_time:
        starts = fold_starts(cohorts, validation.folds, binary=binary)
    if validation.method == "holdout" and starts:
        starts = [starts[-max(1, round(validation.share * len(starts)))]]
    first = starts[0] if starts else min((cohort.day for cohort in cohorts), default=None)
    last = max((row[4] for row in rows), default=None)
    return Timeline(fold_starts=starts, first_validation=first, last_training=last)


def count_splits(examples: DataFrame, plan: FeaturePlan) -> dict[str, SplitCount]:
    counts = {"examples": F.count("*")}
    if plan.task.counts_responses:
        counts["positives"] = F.coalesce(F.sum("_label"), F.lit(0))
    if plan.dated:
        counts |= {"first": F.min("_cutoff").cast("date"), "last": F.max("_cutoff").cast("date")}
    rows = examples.groupBy("_split").agg(*counts.values()).collect()
    found = {split: SplitCount(**dict(zip(counts, row, strict=True))) for split, *row in rows}
    return {split: found.get(split, SplitCount()) for split in SPLITS}


def require_enough(counts: dict[str, SplitCount], test_rule: str) -> None:
    sizes = ", ".join(f"{count.examples:,} {split}" for split, count in counts.items())
    for split, fewest in _FEWEST.items():
        examples, positives = counts[split].examples, counts[split].positives
        if examples < fewest:
            raise DataRefused(
                f"Too few examples to {split} on: {sizes}. The test is {test_rule}.", _REMEDY
            )
        least = _FEWEST_OF_A_CLASS[split]
        if positives is not None and min(positives, examples - positives) < least:
            raise DataRefused(
                f"There are too few responses to tell: of the {examples:,} examples to {split} on, "
                f"{counted(positives, 'is', 'are')} positive, and each class needs at least "
                f"{least}.",
                _REMEDY,
            )
