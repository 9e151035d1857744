"""Groups entities into segments, and says in words what sets each apart."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from basketlift.engine.columns import require_columns
from basketlift.exploring.results import Segment, SegmentResult
from basketlift.features.plan import FeaturePlan
from basketlift.features.results import FeaturesResult
from basketlift.features.segments import sample_of, with_segment
from basketlift.features.suitability import kind_of, suitable, unsuitable
from basketlift.learners.segmenting import fit_segmenter
from basketlift.models.inputs import Input
from basketlift.models.rows import row_count
from basketlift.stages.context import Context, Outcome
from basketlift.workspace.names import EXAMPLES


def run(context: Context) -> Outcome:

    project, settings = context.project, context.project.segments
    assert settings is not None
    from_examples = project.target and not settings.table
    rows, key, found = (
        _latest_examples(context)
        if from_examples
        else _table(context, settings.table or next(iter(project.tables)), settings.columns)
    )
    require_columns(rows, settings.columns, "segments.columns")
    found = [each for each in found if each.column in settings.columns or not settings.columns]
    sample = sample_of(rows, found)
    segmenter = fit_segmenter(sample, found, settings.count, project.seed)
    context.workspace.write(
        "results/segments", with_segment(rows, segmenter, found, "segment").select(*key, "segment")
    )
    sizes = dict(
        map(tuple, context.workspace.read("results/segments").groupBy("segment").count().collect())
    )
    total = sum(sizes.values())
    segments = [
        Segment(**dict(each), size=sizes[each.segment]) for each in segmenter.describe(sample)
    ]
    result = SegmentResult(
        segments=segments,
        entities=total,
        sample=row_count(sample),
        silhouettes=segmenter.silhouettes,
    )
    return Outcome(result, [f"{s.segment} ({s.size / total:.0%}): {s.words}" for s in segments])


def _latest_examples(context: Context) -> tuple[DataFrame, list[str], list[Input]]:

    plan = FeaturePlan.read(context.result(FeaturesResult).plan)
    rows = context.workspace.read(EXAMPLES)
    if not plan.target.entity:
        return rows, list(plan.key), plan.inputs
    latest = Window.partitionBy(plan.target.entity).orderBy(
        *([F.desc("_start")] if plan.dated else []), "_order"
    )
    return (
        rows.withColumn("_place", F.row_number().over(latest)).where("_place = 1"),
        [plan.target.entity],
        plan.inputs,
    )


def _table(
    context: Context, name: str, listed: tuple[str, ...]
) -> tuple[DataFrame, list[str], list[Input]]:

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
    return rows.withColumn("_order", F.xxhash64(F.lit(context.project.seed), *key)), key, found
