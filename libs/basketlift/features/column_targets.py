"""Examples that are the rows of a table, labelled by one of its columns."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType

from basketlift.engine.columns import as_id, as_label, named, require_columns
from basketlift.errors import DataRefused, ProjectError
from basketlift.features.clock import micros, shifted
from basketlift.features.plan import FeaturePlan
from basketlift.project.periods import Duration
from basketlift.project.target import ColumnTarget
from basketlift.tasks import TASKS
from basketlift.tasks.contract import MAX_CLASSES, OutcomeColumn, Task


def find_task(rows: DataFrame, target: ColumnTarget) -> Task:
    require_columns(rows, [target.column], "target.column")
    found = rows.select(as_label(rows, target.column)).dropna().distinct().limit(MAX_CLASSES + 1)
    values = sorted(row[0] for row in found.collect())
    is_numeric = isinstance(rows.schema[target.column].dataType, NumericType)
    for kind in reversed(TASKS.values()):
        if task := kind.of_column(OutcomeColumn(target, values, is_numeric)):
            return task
    if len(values) < 2:
        held = f"only the value {values[0]}" if values else "no values"
        raise DataRefused(
            f"{target.column} has {held}, so there is nothing to learn.",
            "Choose another `target.column`, or load rows with other outcomes.",
        )
    if len(values) == 2:
        raise ProjectError(
            f"target.positive: {target.column} is '{values[0]}' or '{values[1]}'.",
            f'Say which is to be predicted, as in `positive: "{values[1]}"`.',
        )
    raise DataRefused(
        f"{target.column} is text with more than {MAX_CLASSES} values, such as '{values[0]}'.",
        "Give it a numeric type under `columns`, group its values, or name the `positive` ones.",
    )


def column_examples(rows: DataFrame, plan: FeaturePlan) -> DataFrame:
    """The rows that form examples, with `_label` and, if dated, `_cutoff` and `_until`."""
    target = plan.target
    assert isinstance(target, ColumnTarget)
    needed = {"entity": target.entity, "cutoff": target.cutoff}
    for setting, column in needed.items():
        require_columns(rows, [column] if column else [], f"target.{setting}")
    rows = rows.dropna(subset=[column for column in needed.values() if column] or plan.key)
    rows = rows.withColumn("_label", _label(rows, plan, target.column))
    if target.cutoff is None:
        return rows
    cutoff = _moment(rows, target.cutoff, "target.cutoff")
    if isinstance(target.until, Duration):
        until = shifted(cutoff, target.until)
    else:
        until = _moment(rows, target.until, "target.until")
    return rows.withColumns({"_cutoff": cutoff, "_until": until})


def closed_examples_as_events(rows: DataFrame, plan: FeaturePlan) -> DataFrame:
    """The labelled rows, with `_entity` and in `_time` the last moment that their outcome rests on.

    A duration ends just before `until`, but an outcome that is dated by day may be from late that
    day. None is dated before its own cutoff, so no example sees its own.
    """
    target = plan.target
    assert isinstance(target, ColumnTarget)
    closed = column_examples(rows, plan).dropna(subset=["_label", "_until"])
    types = dict(closed.dtypes)

    def end_of(column: str) -> Column:
        is_by_day = types[column] == "date"
        return micros(F.date_add(column, 1)) - 1 if is_by_day else micros(F.col(column))

    known = micros(F.col("_until")) - 1 if isinstance(target.until, Duration) else end_of("_until")
    time = F.greatest(known, end_of("_cutoff"))
    return closed.withColumns({"_entity": as_id(closed, str(target.entity)), "_time": time})


def _label(rows: DataFrame, plan: FeaturePlan, column: str) -> Column:
    if column not in rows.columns:  # Rows to be scored need no outcome.
        return F.lit(None).cast(plan.task.label_type)
    return plan.task.label(
        F.nanvl(named(column).cast("double"), F.lit(None)), as_label(rows, column)
    )


def _moment(rows: DataFrame, column: str, place: str) -> Column:
    require_columns(rows, [column], place)
    if not (kind := dict(rows.dtypes)[column]).startswith(("date", "timestamp")):
        raise ProjectError(
            f"{place}: {column} is {kind}, not a date.", "Give it a type under `columns`."
        )
    return named(column)
