"""Groups entities into segments, and says what sets each apart and how it responds."""

import re
from datetime import date
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.engine.columns import as_id, require_columns
from basketlift.exploring.responses import responses, tallies_of
from basketlift.exploring.results import Response, Segment, SegmentResult
from basketlift.exploring.succession import Numbered, fit_numbered
from basketlift.exploring.traits import describe
from basketlift.features.building import as_inputs, with_features
from basketlift.features.entities import entities_at, latest_of_each
from basketlift.features.examples import resolve_as_of
from basketlift.features.plan import FeaturePlan
from basketlift.features.results import FeaturesResult
from basketlift.features.segments import sample_of, with_segment
from basketlift.features.suitability import kind_of, suitable, unsuitable
from basketlift.features.wording import thing
from basketlift.models.inputs import Input
from basketlift.models.rows import row_count
from basketlift.project.model import Project
from basketlift.project.target import ColumnTarget, EventTarget
from basketlift.reports.segments import SegmentWords
from basketlift.reports.training import target_words
from basketlift.stages.context import Context, Outcome
from basketlift.workspace.names import EXAMPLES, FINAL_EXAMPLES

SEGMENTS = "results/segments"


class _Entities(NamedTuple):
    rows: DataFrame
    key: list[str]
    inputs: list[Input]
    as_of: date | None
    table: str | None = None
    """Where they are the rows of one, and not the target's entities."""
    examples: str = EXAMPLES
    """The table of examples that have the same inputs."""


class _Responses(NamedTuple):
    by_segment: dict[int, Response] = {}
    target: str = ""
    is_rate: bool = True
    cutoff: date | None = None


def run(context: Context) -> Outcome:
    project, settings = context.project, context.project.segments
    assert settings is not None
    if project.target and not settings.table:
        found = _of_the_target(context)
    else:
        found = _of_a_table(context, settings.table or next(iter(project.tables)), settings.columns)
    require_columns(found.rows, settings.columns, "segments.columns")
    inputs = [i for i in found.inputs if i.column in settings.columns or not settings.columns]
    before = context.workspace.manifest.result(SegmentResult)
    old_numbers = [each.segment for each in before.segments] if before else []
    earlier = Numbered(before.segmenter, old_numbers) if before and before.segmenter else None
    with cached(found.rows) as entities:
        sample = sample_of(entities, inputs)
        fitted, carried = fit_numbered(sample, inputs, settings.count, project.seed, earlier)
        assigned = _with_numbers(entities, fitted, inputs).select(*found.key, "segment")
        dated = assigned.withColumn("as_of", F.lit(found.as_of)) if found.as_of else assigned
        context.workspace.write(SEGMENTS, dated)
    sizes = dict(map(tuple, context.workspace.read(SEGMENTS).groupBy("segment").count().collect()))
    segmenter, responded = fitted.segmenter, _responses(context, found, fitted)
    descriptions = describe(segmenter.axes, inputs, sample, segmenter.assign(sample) - 1)
    segments = [
        Segment(
            segment=number,
            size=sizes[number],
            response=responded.by_segment.get(number),
            is_new=bool(before) and number not in carried,
            **description._asdict(),
        )
        for number, description in zip(fitted.numbers, descriptions, strict=True)
    ]
    result = SegmentResult(
        as_of=found.as_of,
        segments=segments,
        entities=sum(sizes.values()),
        unit=_unit(found.key),
        sample=row_count(sample),
        silhouettes=segmenter.silhouettes,
        segmenter=segmenter,
        retired=[number for number in old_numbers if number not in carried],
        target=responded.target,
        is_rate=responded.is_rate,
        response_date=responded.cutoff,
    )
    words = SegmentWords(result)
    return Outcome(result, words.summary(), words.warnings())


def _with_numbers(rows: DataFrame, fitted: Numbered, inputs: list[Input]) -> DataFrame:
    placed = with_segment(rows, fitted.segmenter, inputs, "_place_of_segment")
    number = F.element_at(F.array(*map(F.lit, fitted.numbers)), F.col("_place_of_segment"))
    return placed.withColumn("segment", number)


def _unit(key: list[str]) -> str:
    """`customer_key` holds customers."""
    is_telling = len(key) == 1 and not re.fullmatch(r"id|key|no|nr|number|code|name", key[0])
    return thing(key[0]) if is_telling else "row"


def _responses(context: Context, found: _Entities, fitted: Numbered) -> _Responses:
    """An example counts for the segment that it was in at its cutoff.

    Today's members are no guide: what they did after a cutoff is part of what made them members.
    """
    features = context.workspace.manifest.result(FeaturesResult)
    if not (context.project.target and features and context.workspace.has(found.examples)):
        return _Responses()
    plan, cutoff = FeaturePlan.read(features.plan), None
    examples = context.workspace.read(found.examples).where(F.col("label").isNotNull())
    if isinstance(plan.target, EventTarget) and not plan.arms:
        lasts = (count.last for split, count in features.splits.items() if split != "open")
        cutoff = max(filter(None, lasts))
        examples = examples.where(F.col("cutoff") == cutoff)
    if found.table is None:
        examples = _with_numbers(examples, fitted, found.inputs)
    elif on := _shared_key(context.project, plan, found.table, found.key):
        segments = context.workspace.read(SEGMENTS)
        ours = {f"_key{at}": as_id(segments, column) for at, column in enumerate(found.key)}
        theirs = {f"_key{at}": as_id(examples, column) for at, column in enumerate(on)}
        members = segments.withColumns(ours).select(*ours, "segment")
        examples = examples.withColumns(theirs).select(*theirs, "label").join(members, list(ours))
    else:
        return _Responses()
    return _Responses(
        responses(tallies_of(examples, plan.task), plan.task),
        target_words(plan.target.model_copy(update={"uplift": None}), plan.positive),
        plan.task.counts_responses or bool(plan.classes),
        cutoff,
    )


def _shared_key(
    project: Project, plan: FeaturePlan, table: str, key: list[str]
) -> list[str] | None:
    """The examples' columns that hold the table's key, if any do."""
    is_own = table == plan.table and isinstance(plan.target, ColumnTarget)
    if is_own or ("_row" not in key and set(key) <= set(plan.identifying)):
        return key
    on = project.tables[plan.table].lookup.get(table, ())
    return list(on) if len(on) == len(key) and set(on) <= set(plan.identifying) else None


def _of_the_target(context: Context) -> _Entities:
    """With the features that a model would see today."""
    project, features = context.project, context.result(FeaturesResult)
    plan = FeaturePlan.read(features.final_plan or features.plan)
    entity = plan.target.entity
    as_of = resolve_as_of(project, plan, plan.event_tables, context.stored)
    if entity and plan.dated and as_of:
        built = with_features(
            entities_at(plan, context.mart, as_of, project.seed), plan, context.mart
        )
        rows = built.select(*{entity} & set(plan.identifying), "_order", *as_inputs(built, plan))
        examples = FINAL_EXAMPLES if features.final_plan else EXAMPLES
        return _Entities(rows, [entity], plan.inputs, as_of, examples=examples)
    rows, inputs = context.workspace.read(EXAMPLES), FeaturePlan.read(features.plan).inputs
    if entity:
        rows = latest_of_each(rows, "_start" if plan.dated else None)
    return _Entities(rows, [entity] if entity else list(plan.key), inputs, as_of)


def _of_a_table(context: Context, name: str, listed: tuple[str, ...]) -> _Entities:
    """Unless listed, the outcome is no input: segments made from it would seem to predict it."""
    rows, key = context.mart(name), list(context.project.tables[name].key or ("_file", "_row"))
    require_columns(rows, key, f"tables.{name}.key")
    barred, target = dict.fromkeys(key, "a key"), context.project.target
    if isinstance(target, ColumnTarget) and target.table == name:
        barred |= dict.fromkeys((target.column, *target.exclude), "the outcome, or excluded")
    columns = [c for c in listed if c in rows.columns and kind_of(rows, c)]
    columns = columns or suitable(rows, unsuitable(rows, barred))
    found = [
        Input(
            column=c,
            group=name,
            title=rows.schema[c].metadata.get("title", c),
            kind=kind_of(rows, c),
        )
        for c in columns
    ]
    ordered = rows.withColumn("_order", F.xxhash64(F.lit(context.project.seed), *key))
    return _Entities(ordered, key, found, context.project.as_of, name)
