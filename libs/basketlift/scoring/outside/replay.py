"""Given rows through the mart's own steps, up to the target's table. None is dropped on the way.

A row carries what was found: a `_fault` leaves it without a score, one that is `_outside` what the
model learned from is not marked for contact, and a `_remark` only informs.
"""

from collections.abc import Collection, Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from basketlift.engine.columns import condition, named, only, quoted, tried
from basketlift.features.kinds.contract import Tables
from basketlift.mart.derived import derive, tables_read
from basketlift.mart.loading import Load
from basketlift.project.target import ColumnTarget
from basketlift.scoring.attributes import with_attributes
from basketlift.scoring.outside.retyping import PLACE, Retyping, Typed
from basketlift.scoring.outside.shapes import Condition, Shape

FINDINGS = ("_fault", "_outside", "_remark")
_VIEW, _VERDICT = "basketlift_given_rows", "basketlift_verdict"


def noting(rows: DataFrame, finding: str, applies: Column, text: str) -> DataFrame:
    """A row keeps its first finding of each kind."""
    return rows.withColumn(finding, F.coalesce(finding, F.when(applies, F.lit(text))))


def as_target_rows(typed: Typed, shape: Shape, mart: Tables, today: Column) -> DataFrame:
    """One row per given row, with `PLACE`, the `FINDINGS` and the columns that are `needed`."""
    nothing = F.lit(None).cast("string")
    rows = typed.rows.withColumns({"_outside": nothing, "_remark": nothing})
    if shape.by_key:
        return _from_the_mart(rows, shape, mart)
    if inputs := sorted(shape.required.intersection(rows.columns)):
        is_blank = F.expr(f"NOT array_contains(array({_are_filled(inputs)}), true)")
        rows = noting(rows, "_remark", is_blank, "every input is missing")
    if shape.lacks_cutoff:
        cutoff = str(shape.cutoff)
        rows = rows.withColumn(cutoff, today.cast(mart(shape.table).schema[cutoff].dataType))
    if not isinstance(shape.plan.target, ColumnTarget) and {*shape.needed} <= {*rows.columns}:
        return rows
    judged = judged_conditions(shape, typed.empty)
    for name in shape.way:
        own = [each for each in judged if each.table == name]
        if name != shape.table:
            rows = _derived(rows, shape, name, mart, own)
        rows = _with_lookups(rows, shape, name, mart)
        for each in (each for each in own if each.sql):
            holds = tried(condition(rows, str(each.sql), each.place), PLACE)
            fails = ~holds.eqNullSafe("true")
            if each.is_check:  # As in the mart, a row that `where` leaves out need not meet it.
                rows = noting(rows, "_fault", fails & F.isnull("_outside"), f"fails {each.place}")
            else:
                rows = noting(rows, "_outside", fails, f"does not meet {each.place}")
    return only(rows, [PLACE, *FINDINGS, *shape.needed])


def judged_conditions(shape: Shape, empty: Collection[str]) -> list[Condition]:
    filled = {*shape.read} - {*empty}
    return [each for each in shape.conditions if each.sources <= filled]


def _are_filled(columns: Sequence[str]) -> str:
    return ", ".join(f"{quoted(column)} IS NOT NULL" for column in columns)


def _from_the_mart(rows: DataFrame, shape: Shape, mart: Tables) -> DataFrame:
    plan = shape.plan
    wanted = {column: column for column in shape.needed if column not in plan.key}
    table = mart(plan.table)
    rows = with_attributes(rows, shape.project, plan, plan.table, table, wanted, "--rows")
    unknown = f"{plan.table} has no row with this {' and '.join(plan.key)}"
    return noting(rows, "_fault", ~F.col("_matched"), unknown).drop("_matched")


def _with_lookups(rows: DataFrame, shape: Shape, name: str, mart: Tables) -> DataFrame:
    """The rows with all the table's columns. Those that nothing needs are null."""
    looked_up, present = shape.records[name].looked_up, {*rows.columns}
    given = {column: f"_given_{column}" for column in looked_up if column in present}
    own = [f"{quoted(column)} AS {quoted(given.get(column, column))}" for column in rows.columns]
    absent = [
        f"CAST(NULL AS {kind}) AS {quoted(column)}"
        for column, kind in mart(name).dtypes
        if column not in present and column not in looked_up
    ]
    rows = rows.selectExpr(*own, *absent)
    rows = Load(shape.project, name, mart).with_lookups(rows).rows
    for other, on in shape.project.tables[name].lookup.items():
        is_named = F.least(F.lit(True), *(named(column).isNotNull() for column in on))
        unmatched = is_named & ~F.col(f"_found_{other}")
        rows = noting(rows, "_remark", unmatched, f"{' and '.join(on)} has no match in {other}")
    restored = {column: named(aside) for column, aside in given.items()}
    return rows.withColumns(restored) if restored else rows


def _derived(
    rows: DataFrame, shape: Shape, name: str, mart: Tables, judged: Sequence[Condition]
) -> DataFrame:
    """Wherever else the query names its table, as in a subquery, it reads the mart's."""
    tables, query = shape.project.tables, shape.query(name)
    where = next((each for each in judged if each.sql is None), None)
    sql = query.over(_VIEW, PLACE, where and _VERDICT, needs_joins=shape.needs_joins(name))
    inputs = {other: mart(other) for other in tables_read(name, tables)}
    inputs[_VIEW] = only(rows.where("_fault IS NULL"), [PLACE, *shape.columns_of(query.table)])
    made = derive(rows.sparkSession, name, sql, inputs)
    own = [column for column in made.columns if column not in (PLACE, _VERDICT, "_file", "_row")]
    known = shape.required.union(shape.read)
    computed = [c for c in own if query.redefines(c) and shape.sources(name, [c]) <= known]
    made = _without_failures(made, [*computed, *[_VERDICT] * bool(where)])
    same_row = Window.partitionBy(PLACE)
    counts = {"_copies": F.count("*").over(same_row), "_failed": F.max("_failed").over(same_row)}
    made = made.withColumns(counts).dropDuplicates([PLACE])
    rows = rows.select(PLACE, *FINDINGS).join(made, PLACE, "left")
    failure = f"tables.{name}.sql cannot be worked out, as with a divisor of 0"
    rows = noting(rows, "_fault", F.col("_failed"), failure)
    rows = noting(rows, "_fault", F.isnull("_copies"), f"a join of tables.{name}.sql drops it")
    rows = noting(rows, "_fault", F.col("_copies") > 1, f"a join of tables.{name}.sql repeats it")
    if where:
        fails = ~F.coalesce(_VERDICT, F.lit(False))
        rows = noting(rows, "_outside", fails, f"does not meet {where.place}")
    if not tables[name].columns:
        return only(rows, [PLACE, *FINDINGS, *own])
    retyping = Retyping.of_derived(shape, name, mart(name).schema, own)
    typed = retyping.of_frame(only(rows, [PLACE, *own])).rows.withColumnRenamed("_fault", "_later")
    rows = rows.select(PLACE, *FINDINGS).join(typed, PLACE)
    return rows.withColumn("_fault", F.coalesce("_fault", "_later")).drop("_later")


def _without_failures(made: DataFrame, computed: Sequence[str]) -> DataFrame:
    """A row for which one of these columns cannot be worked out has only `PLACE` and `_failed`."""
    sound = made.withColumn("_failed", F.lit(False))
    if not computed:
        return sound
    # Spark applies a filter before the SELECT that it follows, which thus never meets such a row.
    fails = tried(F.struct(*map(named, computed)), PLACE).isNull()
    failed = made.where(fails).select(PLACE, F.lit(True).alias("_failed"))
    return sound.where(~fails).unionByName(failed, allowMissingColumns=True)
