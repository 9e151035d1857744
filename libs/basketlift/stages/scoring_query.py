"""`basketlift sql`: writes a registered model's scorer as one query, once that has been checked."""

import textwrap
from datetime import date
from pathlib import Path

from pyspark.sql import DataFrame

import basketlift
from basketlift.engine.columns import named
from basketlift.engine.frames import arrow_schema
from basketlift.engine.settings import project_settings
from basketlift.errors import naming_a_full_disk
from basketlift.features.building import as_inputs, with_features
from basketlift.features.examples import examples_of, resolve_as_of
from basketlift.features.kinds.contract import Tables
from basketlift.project.model import Project
from basketlift.project.target import EventTarget
from basketlift.scoring.lists import eligible_model
from basketlift.scoring.query.checking import Agreement, agreement, scores_of
from basketlift.scoring.query.sample import MartSample
from basketlift.scoring.query.writing import Query, Scorer
from basketlift.scoring.results import ScoreResult
from basketlift.sql.dialects import DUCKDB, POSTGRES, SPARK, dialect_named
from basketlift.stages.context import Context
from basketlift.training.evaluation import with_scores
from basketlift.workspace.export_files import require_no_source, whole_or_not_at_all


class Written(str):
    """A query's text."""

    summary: str


def write_query(project: Project, dialect: str, file: Path | None, *, is_dated: bool) -> Written:
    """Unless the caller `is_dated` and so sets `as_of`, the date is that of the latest scores."""
    wanted = dialect_named(dialect)
    if file:
        require_no_source(project, file)
    with Context(project) as context:
        version, scorer = scorer_of(context, is_dated=is_dated)
        query = scorer.query(wanted)
        # These two need no server.
        tried = query if wanted in (DUCKDB, SPARK) else scorer.query(DUCKDB)
        with project_settings(context.spark, scorer.plan.timezone):
            agreed = _checked(context, scorer, tried)
    about = f"version {version}" + (f" as of {scorer.as_of}" if scorer.as_of else "")
    evidence = _evidence(query, tried, agreed)
    sql = Written(f"{_heading(project, about, query, evidence)}\n{query.sql}\n")
    if file:
        with naming_a_full_disk(str(file.parent)), whole_or_not_at_all(file) as unfinished:
            unfinished.write_text(sql, encoding="utf-8")
    sql.summary = f"{about}, in {len(sql.encode()) / 1000:,.0f} kB. {evidence}"
    return sql


def scorer_of(context: Context, *, is_dated: bool) -> tuple[int, Scorer]:
    """The model's version, and its scorer. The context takes on the date."""
    version, saved, plan = eligible_model(context.project, context.workspace.manifest)
    latest = None if is_dated else context.workspace.manifest.latest.get("score")
    scored_as_of = latest.result(ScoreResult).as_of if latest else None
    if latest and scored_as_of:
        context.project = context.project.model_copy(update={"as_of": latest.as_of})
    project = context.project
    with project_settings(context.spark, plan.timezone):
        known = resolve_as_of(project, plan, plan.event_tables, context.stored)
    loaded = [name for name in project.tables if context.workspace.has(f"mart/{name}")]
    schemas = {name: arrow_schema(context.stored(name).schema) for name in loaded}
    return version, Scorer(project, plan, saved.model, schemas, known and (scored_as_of or known))


def _checked(context: Context, scorer: Scorer, query: Query) -> Agreement:
    plan = scorer.plan
    with MartSample(plan, context.stored, _examples(scorer, context.mart)) as sample:

        def mart(name: str) -> DataFrame:
            return context.before_as_of(name, sample.table(name))

        built = with_features(_examples(scorer, mart).where("_label IS NULL"), plan, mart)
        # A part of the key may be an input as well, and then has another type.
        key = {f"_key{at}": named(column) for at, column in enumerate(plan.key)}
        rows = built.withColumns(key).select(*key, *as_inputs(built, plan))
        scored = with_scores(rows, scorer.model, plan, list(key))
        expected = scored.select(*key, "score").toDF(*plan.key, "score")
        tables = {name: sample.table(name) for name in query.tables}
        return agreement(expected.toArrow(), scores_of(query, tables), plan.key)


def _examples(scorer: Scorer, mart: Tables) -> DataFrame:
    is_by_events = isinstance(scorer.plan.target, EventTarget)
    cutoffs: list[date] | None = [scorer.as_of] if is_by_events and scorer.as_of else None
    return examples_of(scorer.plan, mart, scorer.as_of, scorer.project.seed, cutoffs)


def _evidence(query: Query, tried: Query, agreed: Agreement) -> str:
    found = (
        f"gave the model's own scores for {agreed.examples:,} sampled examples, to within "
        f"{max(agreed.largest_difference, 1e-15):.0e}."
    )
    if query is tried:
        return f"Run in {query.dialect.title}, it {found}"
    twin = f"The same query for {tried.dialect.title} {found}"
    if query.dialect.is_run:
        return twin
    return f"NOT RUN in {query.dialect.title}: compare it with results/scores before use. {twin}"


def _heading(project: Project, about: str, query: Query, evidence: str) -> str:
    sentences = [
        f"The scores of {project.name}, model {about}, for {query.dialect.title}.",
        f"Written by basketlift {basketlift.__version__}.",
        f"It reads {', '.join(query.tables)}, with the mart's columns, types and unique keys.",
        evidence,
    ]
    if query.dialect == POSTGRES:
        sentences.append("It starts sooner after SET jit = off.")
    return "\n".join(f"-- {line}" for line in textwrap.wrap(" ".join(sentences), 97))
