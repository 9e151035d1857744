"""Examples that are the rows of a table, labelled by one of its columns."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType

from basketlift.engine.columns import as_label, named, require_columns
from basketlift.errors import DataRefused, ProjectError, suggest
from basketlift.features.clock import shifted
from basketlift.features.plan import FeaturePlan
from basketlift.models.inputs import Objective
from basketlift.project.periods import Duration
from basketlift.project.target import ColumnTarget

MAX_CLASSES = 100
_YES_AND_NO = [("1", "0"), ("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f")]


def find_task(
    rows: DataFrame, target: ColumnTarget
) -> tuple[Objective, tuple[str, ...], tuple[str, ...]]:
    """The kind of prediction, the classes if there are many, and the positive values if two."""
    require_columns(rows, [target.column], "target.column")
    found = rows.select(as_label(rows, target.column)).dropna().distinct().limit(MAX_CLASSES + 1)
    values = sorted(row[0] for row in found.collect())
    if target.positive:
        return "binary", (), _spelled_as_stored(target, values)
    for yes, no in _YES_AND_NO:
        if values and {value.lower() for value in values} <= {yes, no}:
            return "binary", (), tuple(value for value in values if value.lower() == yes) or (yes,)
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
    if isinstance(rows.schema[target.column].dataType, NumericType):
        return "number", (), ()
    if len(values) > MAX_CLASSES:
        raise DataRefused(
            f"{target.column} is text with more than {MAX_CLASSES} values, such as '{values[0]}'.",
            "Give it a numeric type under `columns`, group its values, or name the "
            "`positive` ones.",
        )
    return "classes", tuple(values), ()


def _spelled_as_stored(target: ColumnTarget, values: list[str]) -> tuple[str, ...]:
    for wanted in target.positive:
        if wanted not in values and len(values) <= MAX_CLASSES:
            raise DataRefused(
                f"target.positive: {target.column} is never '{wanted}'.", suggest(wanted, values)
            )
    return target.positive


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


def _label(rows: DataFrame, plan: FeaturePlan, column: str) -> Column:
    if column not in rows.columns:  # Rows to be scored need no outcome.
        return F.lit(None).cast("string" if plan.task == "classes" else "int")
    if plan.task == "number":
        return F.nanvl(named(column).cast("double"), F.lit(None))
    text = as_label(rows, column)
    return text.isin(*plan.positive).cast("int") if plan.task == "binary" else text


def _moment(rows: DataFrame, column: str, place: str) -> Column:
    require_columns(rows, [column], place)
    if not (kind := dict(rows.dtypes)[column]).startswith(("date", "timestamp")):
        raise ProjectError(
            f"{place}: {column} is {kind}, not a date.", "Give it a type under `columns`."
        )
    return named(column)
