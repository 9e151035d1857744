"""`score --rows`: scores for rows from outside the mart. The workspace is only read."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from basketlift.engine.caching import cached
from basketlift.engine.columns import named, sql_on_data
from basketlift.engine.settings import project_settings
from basketlift.errors import DataRefused, naming_a_full_disk
from basketlift.features.building import as_inputs, with_features
from basketlift.mart.results import MartResult
from basketlift.project.target import ColumnTarget
from basketlift.scoring import values
from basketlift.scoring.event_checks import event_warnings
from basketlift.scoring.input_checks import input_warnings
from basketlift.scoring.lists import ListMaker
from basketlift.scoring.outside import findings, shapes
from basketlift.scoring.outside.examples import as_examples
from basketlift.scoring.outside.files import RowsFile
from basketlift.scoring.outside.frames import Given, PandasRows, SparkRows, names_beside
from basketlift.scoring.outside.replay import as_target_rows, judged_conditions
from basketlift.scoring.outside.retyping import PLACE, Retyping, Typed
from basketlift.stages.context import Context
from basketlift.stages.execution import sized_for_the_mart
from basketlift.stages.score import scoring_date
from basketlift.words import counted
from basketlift.workspace import export_files, exporting, registry
from basketlift.workspace.export_order import Arrangement


class Account(NamedTuple):
    summary: list[str]
    warnings: list[str]


class _Scores(NamedTuple):
    rows: DataFrame
    """One per given row, with its `PLACE`."""
    account: Account

    def in_order(self) -> export_files.Outgoing:
        added = ",".join(self.rows.drop(PLACE).columns)
        return exporting.arranged(self.rows, "", None, Arrangement(added, PLACE)).outgoing()


def score_file(context: Context, location: str, output: Path) -> Account:
    project = context.project
    export_files.require_no_source(project, output)
    export_files.writer_of(output)
    file = RowsFile(location, output, context.storage)
    scoring = _Scoring(context)
    way = shapes.way_to(project, scoring.plan.table)
    types = [pair for table in way for pair in scoring.mart(table).dtypes]
    file.open(project.tables[way[0]], {column for column, _ in types})
    with scoring.of(file) as scores, naming_a_full_disk(str(output.parent)):
        file.write(scores.in_order(), {column for column, kind in types if kind == "string"})
    return scores.account


def score_frame(
    context: Context, rows: DataFrame | pd.DataFrame
) -> tuple[DataFrame | pd.DataFrame, Account]:
    scoring = _Scoring(context)
    if isinstance(rows, DataFrame):
        with scoring.of(held := SparkRows(rows)) as scores:
            return held.beside(scores.rows), scores.account
    with scoring.of(local := PandasRows(rows)) as scores:
        return local.beside(scores.in_order()), scores.account


class _Scoring:
    def __init__(self, context: Context) -> None:
        self.context, self.project, self.mart = context, context.project, cache(context.mart)
        self.records = context.result(MartResult).tables
        maker = ListMaker.of(self.project, context.workspace.manifest)
        if maker is None:
            raise registry.no_champion(self.project.name)
        self.maker, self.plan = maker, maker.plan

    @contextmanager
    def of(self, given: Given) -> Iterator[_Scores]:
        context, plan, maker = self.context, self.plan, self.maker
        shape = self._shape(given)
        with ExitStack() as held:
            held.enter_context(project_settings(context.spark, plan.timezone))
            held.enter_context(sized_for_the_mart(context))
            held.enter_context(sql_on_data())
            known, as_of = scoring_date(context, plan)
            context.step(f"reading rows as those of {shape.table}")
            retyping = Retyping.of_given(shape, self.mart(shape.table).schema)
            typed = given.typed(context.spark, retyping)
            rows = as_target_rows(typed, shape, self.mart, F.lit(as_of))
            examples = held.enter_context(cached(as_examples(rows, plan, self.mart, known)))
            key = plan.key if {*plan.key} <= {*examples.columns} else ()
            tally = findings.Tally.of(examples, key)
            if not tally.scorable:
                raise DataRefused(
                    "\n  ".join([f"{given.name} has no row that can be scored.", *tally.lines]),
                    f"\nCompare its values with those in mart/{shape.table}.",
                )
            warnings = _about_the_rows(shape, typed, tally)
            if tally.through:
                warnings += event_warnings(self.project, plan, context.stored, tally.through)
            context.step(f"scoring {counted(tally.scorable, 'row')}")
            inputs = held.enter_context(cached(self._inputs(examples.where("_fault IS NULL"))))
            warnings += input_warnings(inputs, plan.inputs, maker.saved.card, every_level=True)
            valued, remarks = maker.valued(inputs, self.mart)
            scored = held.enter_context(cached(maker.scored(valued, [PLACE])))
            ranked = maker.ranked(scored, tally.scorable, [PLACE], as_of)
            whole = held.enter_context(cached(self._for_every_row(examples, ranked)))
            names = names_beside(whole.columns, given.columns)
            warnings += remarks + maker.warnings(as_of) + _about_the_names(names)
            account = Account(self._summary(shape, tally, whole, as_of), warnings)
            yield _Scores(whole.toDF(*names.values()), account)

    def _shape(self, given: Given) -> shapes.Shape:
        def columns_of(table: str) -> list[str]:
            return self.mart(table).columns

        plan, own = self.plan, columns_of(self.plan.table)
        needed = shapes.own_columns_needed(plan, own)
        if self.maker.by_profit:
            needed += values.own_columns_needed(self.project.profit, plan, own)
        way, needed = shapes.way_to(self.project, plan.table), list(dict.fromkeys(needed))
        whole = shapes.Shape(
            self.project, plan, self.records, columns_of, given.columns, needed, way
        )
        return shapes.shape_of(whole, given.name)

    def _inputs(self, examples: DataFrame) -> DataFrame:
        plan = self.plan
        value = values.own_column(self.project.profit, plan, self.mart(plan.table).columns)
        kept = [column for column in (PLACE, *plan.identifying) if column in examples.columns]
        if value and self.maker.by_profit:
            amount = F.nanvl(named(value).try_cast("double"), F.lit(None))
            examples, kept = examples.withColumn("_value", amount), [*kept, "_value"]
        built = with_features(examples, plan, self.mart)
        return built.select(*map(named, kept), *as_inputs(built, plan))

    def _for_every_row(self, examples: DataFrame, ranked: DataFrame) -> DataFrame:
        rows = examples.select(PLACE, "_outside", findings.note()).join(ranked, PLACE, "left")
        if "contact" in ranked.columns:
            is_marked = F.coalesce("contact", F.lit(False)) & F.isnull("_outside")
            rows = rows.withColumn("contact", is_marked)
        about_the_run = ["model_version", *["as_of"] * self.plan.dated]
        own = ranked.drop("model_version", "as_of").columns
        return rows.select(*own, findings.NOTE, *about_the_run)

    def _summary(
        self, shape: shapes.Shape, tally: findings.Tally, scores: DataFrame, as_of: date
    ) -> list[str]:
        rows = counted(tally.rows, "row")
        line = f"{tally.scorable:,} of {rows} scored by version {self.maker.version}"
        line += f" as of {as_of}" * self.plan.dated
        if "contact" in scores.columns:
            line += f"; {scores.where('contact').count():,} marked for contact"
        if shape.by_key:
            key = " and ".join(self.plan.key)
            return [line, f"they have no inputs, so those of {shape.table} were taken, by {key}"]
        if shape.lacks_cutoff:
            return [line, f"they have no {shape.cutoff}, so it was taken to be {as_of}"]
        is_a_table = isinstance(self.plan.target, ColumnTarget)
        return [line, *[f"read as rows of {shape.table}"] * is_a_table]


def _about_the_rows(shape: shapes.Shape, typed: Typed, tally: findings.Tally) -> list[str]:
    found = [*typed.notes, *shapes.doubts(shape), *tally.lines]
    filled = {*shape.read, *[shape.cutoff] * shape.lacks_cutoff} - typed.empty
    if unfilled := sorted(shape.required - filled):
        found.append(f"no row has a value for {', '.join(unfilled)}, which the model reads")
    judged = judged_conditions(shape, typed.empty)
    found += [
        f"{each.place} was not applied: no row has {', '.join(sorted(each.sources - filled))}"
        for each in shape.conditions
        if each not in judged and each.sources - filled
    ]
    if tally.repeats:
        key = " and ".join(column for column in shape.plan.key if column != "cutoff")
        found.append(f"{tally.repeats:,} of the rows repeat an earlier {key}. Each has its score")
    return found


def _about_the_names(names: dict[str, str]) -> list[str]:
    changed = [f"the new {old} is {new}" for old, new in names.items() if old != new]
    return [f"the rows' own columns keep their names, so {', '.join(changed)}"] * bool(changed)
