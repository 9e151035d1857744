"""What a response of each row is worth, where `profit` gives no single figure."""

from collections.abc import Collection

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType

from basketlift.engine.columns import named, require_columns
from basketlift.errors import DataRefused, ProjectError, suggest
from basketlift.features.examples import Tables
from basketlift.features.plan import FeaturePlan
from basketlift.features.totals import response_amounts
from basketlift.models.card import Card, ResponseValue
from basketlift.models.model import Model
from basketlift.project.model import Project
from basketlift.project.references import lookup_key
from basketlift.project.target import ColumnTarget, EventTarget
from basketlift.project.training import Estimate, Profit
from basketlift.scoring.attributes import with_attributes
from basketlift.training.evaluation import with_scores
from basketlift.training.value_model import ValueModel, as_number, fit_value
from basketlift.words import counted

_PLACE = "profit.response_value"


def with_column_values(
    rows: DataFrame, project: Project, plan: FeaturePlan, tables: Tables, source: str
) -> DataFrame:
    """The examples with `_value`, from a column of the mart or else from an input."""
    name, _, column = source.rpartition(".")
    name = name or _table_with(column, project, plan, tables, rows)
    origin = tables(name) if name else rows
    require_columns(origin, [column], _PLACE)
    if not isinstance(origin.schema[column].dataType, NumericType):
        raise ProjectError(f"{_PLACE}: {column} is no number.", "Give it a type under `columns`.")
    if name:
        rows = with_attributes(rows, project, plan, name, origin, {column: "_value"}, _PLACE)
    value = named("_value" if name else column).cast("double")
    return rows.withColumn("_value", F.nanvl(value, F.lit(None))).drop("_matched")


def own_column(profit: Profit | None, plan: FeaturePlan, columns: Collection[str]) -> str | None:
    """The one of the `columns` of the target's table that holds the value, if any does."""
    if not (profit and isinstance(plan.target, ColumnTarget)):
        return None
    table, _, column = str(profit.response_value).rpartition(".")
    is_own = isinstance(profit.response_value, str) and table in ("", plan.table)
    return column if is_own and column in columns else None


def own_columns_needed(
    profit: Profit | None, plan: FeaturePlan, columns: Collection[str]
) -> list[str]:
    """Those that hold a row's value, or by which another table finds it."""
    source = profit and profit.response_value
    if column := own_column(profit, plan, columns):
        return [column]
    if not isinstance(source, str) or source in [each.column for each in plan.inputs]:
        return []
    finding = [plan.target.entity] if plan.target.entity else plan.key
    return [column for column in finding if column in columns]


def _table_with(
    column: str, project: Project, plan: FeaturePlan, tables: Tables, rows: DataFrame
) -> str:
    """The target's own table, or the one that is keyed by its entity. None for an input."""
    if isinstance(plan.target, ColumnTarget) and column in tables(plan.table).columns:
        return plan.table
    ours = {*plan.key, plan.target.entity}
    keyed = [n for n, table in project.tables.items() if table.key and {*lookup_key(table)} <= ours]
    holders = [name for name in keyed if column in tables(name).columns]
    if len(holders) == 1 or (not holders and column in rows.columns):
        return "".join(holders)
    known = {each for name in keyed for each in tables(name).columns} | set(rows.columns)
    raise ProjectError(
        f"{_PLACE}: {len(holders) or 'no'} tables keyed by the entity have a column {column}.",
        f"Write TABLE.{column} or, for what responses brought in the past, {{estimate: {column}}}. "
        + ("" if holders else suggest(column, known)),
    )


def with_typical_value(
    project: Project, train: DataFrame, plan: FeaturePlan, tables: Tables
) -> Project:
    """The project as tasks see it, in which every response is worth the mean in training."""
    profit = project.profit
    if profit is None or not profit.varies:
        return project
    mean = _mean_value(_responders(train, project, plan, tables))
    return project.model_copy(update={"profit": profit.at(mean * (profit.margin or 1.0))})


def learned(
    project: Project, closed: DataFrame, plan: FeaturePlan, tables: Tables
) -> ValueModel | None:
    """What a model version keeps of a value that varies."""
    if project.profit is None or not project.profit.varies:
        return None
    source, responders = project.profit.response_value, _responders(closed, project, plan, tables)
    if isinstance(source, Estimate):
        return fit_value(responders, plan, project, source.estimate)
    return ValueModel(ResponseValue(source=str(source), mean=_mean_value(responders)))


def lacks_estimate(card: Card, profit: Profit | None) -> bool:
    """Whether the project asks for one that this model did not learn."""
    if profit is None or not isinstance(profit.response_value, Estimate):
        return False
    known = card.value
    return known is None or known.most is None or known.source != profit.response_value.estimate


def constant_profit(card: Card, profit: Profit | None) -> Profit | None:
    """For a task's evidence. A value that varies counts at its mean, if the model knows that."""
    if profit is None or not profit.varies:
        return profit
    return profit.at(card.value.mean * (profit.margin or 1.0)) if card.value else None


def _responders(
    examples: DataFrame, project: Project, plan: FeaturePlan, tables: Tables
) -> DataFrame:
    """The examples that earned something, with what each response was worth as `_value`."""
    assert project.profit is not None
    source, responders = project.profit.response_value, examples.where("label != 0")
    if plan.classes or (isinstance(source, Estimate) and plan.task.label_type != "int"):
        raise ProjectError(
            f"{_PLACE}: this value does not suit this target.",
            "Many classes need `costs`, and a number a `margin` or a column.",
        )
    if not isinstance(source, Estimate):
        return with_column_values(responders, project, plan, tables, str(source))
    is_events = isinstance(plan.target, EventTarget)
    if not is_events and source.estimate in [each.column for each in plan.inputs]:
        raise ProjectError(
            f"{_PLACE}: {source.estimate} is an input, and what a response brought cannot be one.",
            "Name it in `target.exclude`. If it is known beforehand, it needs no `estimate`.",
        )
    days = [day for (day,) in responders.select("cutoff").distinct().collect()] if is_events else []
    brought = response_amounts(tables(plan.table), plan, source.estimate, days)
    return responders.join(brought.withColumnRenamed("_label", "_value"), list(plan.key))


def _mean_value(responders: DataFrame) -> float:
    (mean,) = responders.agg(F.avg("_value")).collect()[0]
    if mean is None or mean <= 0:
        raise DataRefused(
            f"{_PLACE}: the responses in training are worth nothing on average, or have no value.",
            "Name a column that holds what a response earns.",
        )
    return float(mean)


def with_estimates(
    rows: DataFrame, plan: FeaturePlan, known: ResponseValue, model: Model | None
) -> DataFrame:
    """The examples with `_value`. Without a model, none did better than the mean."""
    if model is None:
        return rows.withColumn("_value", F.lit(known.mean))
    estimated = with_scores(rows, model, as_number(plan), rows.columns)
    within = F.greatest(F.lit(known.least), F.least("score", F.lit(known.most)))
    return estimated.withColumn("_value", within).drop("score")


def without_gaps(rows: DataFrame) -> tuple[DataFrame, list[str]]:
    """A missing `_value` becomes the mean of the others. Also returns a warning of that."""
    mean, missing = rows.agg(F.avg("_value"), F.count_if(F.isnull("_value"))).collect()[0]
    if mean is None:
        raise DataRefused(
            f"{_PLACE}: no scored row has a value.",
            "Check the table's key. If the value is known only after a response, write "
            "{estimate: COLUMN}.",
        )
    rows_without = counted(missing, "scored row has", "scored rows have")
    warning = f"{rows_without} no response value, so the mean, {mean:,.2f}, stands in"
    return rows.fillna(mean, ["_value"]), [warning] * bool(missing)
