"""Groups entities into segments, and says in words what sets each apart."""

from datetime import date
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.engine.columns import require_columns
from basketlift.exploring.results import Segment, SegmentResult
from basketlift.features.building import as_inputs, with_features
from basketlift.features.entities import entities_at, latest_of_each
from basketlift.features.examples import resolve_as_of
from basketlift.features.plan import FeaturePlan
from basketlift.features.results import FeaturesResult
from basketlift.features.segments import sample_of, with_segment
from basketlift.features.suitability import kind_of, suitable, unsuitable
from basketlift.learners.segmenting import fit_segmenter
from basketlift.models.inputs import Input
from basketlift.models.rows import row_count
from basketlift.stages.context import Context, Outcome
from basketlift.workspace.names import EXAMPLES


class _Entities(NamedTuple):
    rows: DataFrame
    key: list[str]
    inputs: list[Input]
    as_of: date | None


def run(context: Context) -> Outcome:
    project, settings = context.project, context.project.segments
    assert settings is not None
    if project.target and not settings.table:
        rows, key, found, as_of = _of_the_target(context)
    else:
        table = settings.table or next(iter(project.tables))
        rows, key, found, as_of = _of_a_table(context, table, settings.columns)
    require_columns(rows, settings.columns, "segments.columns")
    found = [each for each in found if each.column in settings.columns or not settings.columns]
    with cached(rows) as entities:
        sample = sample_of(entities, found)
        segmenter = fit_segmenter(sample, found, settings.count, project.seed)
        assigned = with_segment(entities, segmenter, found, "segment").select(*key, "segment")
        dated = assigned.withColumn("as_of", F.lit(as_of)) if as_of else assigned
        context.workspace.write("results/segments", dated)
    sizes = dict(
        map(tuple, context.workspace.read("results/segments").groupBy("segment").count().collect())
    )
    total = sum(sizes.values())
    segments = [
        Segment(**dict(each), size=sizes[each.segment]) for each in segmenter.describe(sample)
    ]
    result = SegmentResult(
        as_of=as_of,
        segments=segments,
        entities=total,
        sample=row_count(sample),
        silhouettes=segmenter.silhouettes,
    )
    lines = [f"{total:,} entities as of {as_of}"] if as_of else []
    return Outcome(
        result, lines + [f"{s.segment} ({s.size / total:.0%}): {s.words}" for s in segments]
    )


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
        return _Entities(rows, [entity], plan.inputs, as_of)
    rows, inputs = context.workspace.read(EXAMPLES), FeaturePlan.read(features.plan).inputs
    if entity:
        rows = latest_of_each(rows, "_start" if plan.dated else None)
    return _Entities(rows, [entity] if entity else list(plan.key), inputs, as_of)


def _of_a_table(context: Context, name: str, listed: tuple[str, ...]) -> _Entities:
    rows, key = context.mart(name), list(context.project.tables[name].key or ("_file", "_row"))
    require_columns(rows, key, f"tables.{name}.key")
    columns = [c for c in listed if c in rows.columns and kind_of(rows, c)]
    columns = columns or suitable(rows, unsuitable(rows, dict.fromkeys(key, "a key")))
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
    return _Entities(ordered, key, found, context.project.as_of)
