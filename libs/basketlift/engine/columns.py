"""Columns and SQL that a user named, checked against a DataFrame."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DecimalType, DoubleType, FloatType, FractionalType

from basketlift.engine.connect import analysed, pinned
from basketlift.engine.failures import SPARK_ERRORS, message_of, unlogged
from basketlift.engine.settings import STRICT_SQL, temporarily
from basketlift.errors import DataRefused, ProjectError, suggest


def named(name: str) -> Column:
    """The column with exactly this name, in which a dot selects no field."""
    return F.col(quoted(name))


def quoted(name: str) -> str:
    """The name as SQL spells it.

    Each step of a Column expression costs several calls to the JVM, and SQL of any length one. So
    what is done to every column of a table, which may have thousands, is written as SQL.
    """
    return f"`{name.replace('`', '``')}`"


def only(rows: DataFrame, names: Iterable[str]) -> DataFrame:
    """The columns with exactly these names, in this order."""
    return rows.selectExpr(*map(quoted, names))


def as_label(rows: DataFrame, name: str) -> Column:
    """A column's values as text. An id that was stored as 13085.0 reads 13085."""
    text = named(name).cast("string")
    if not isinstance(rows.schema[name].dataType, DoubleType | FloatType):
        return text
    whole = named(name).try_cast("long")
    return F.when(whole == named(name), whole.cast("string")).when(~F.isnan(named(name)), text)


def as_id(rows: DataFrame, name: str) -> Column:
    """Text that is the same for equal ids of any type: 7, 7.0 and 7.00 all read 7.

    Stored models know a decimal's levels with their zeros, so `as_label` keeps those.
    """
    column, kind = named(name), rows.schema[name].dataType
    text = column.cast("string")
    if not isinstance(kind, FractionalType):
        return text
    if not isinstance(kind, DecimalType):
        text = text.try_cast("decimal(38, 12)").cast("string")
    whole = column.try_cast("long")
    without_zeros = F.regexp_replace(text, r"\.0*$|(\.\d*[1-9])0+$", "$1")
    return F.when(whole == column, whole.cast("string")).otherwise(without_zeros)


def require_columns(rows: DataFrame, names: Iterable[str], place: str) -> None:
    """Refuses a name that is no column. `place` is the setting, such as `baskets.item`."""
    present = set(rows.columns)
    for name in names:
        if name not in present:
            raise ProjectError(
                f"{place}: there is no column '{name}'.", suggest(name, rows.columns)
            )


@contextmanager
def users_sql(place: str) -> Iterator[None]:
    """Reports SQL that Spark cannot parse or resolve as a mistake in the setting at `place`.

    The block must have its query `analysed`, which Connect does not do by itself.
    """
    try:
        with unlogged():
            yield
    except AnalysisException as error:
        raise ProjectError(
            f"{place}: {message_of(error)}",
            "Correct the SQL; column names are in lower snake case.",
        ) from None


def condition(rows: DataFrame, sql: str, place: str) -> Column:
    """A user's condition, checked against the rows. Null does not match."""
    with users_sql(place):
        analysed(rows.where(F.expr(sql)))
    return F.coalesce(F.expr(sql), F.lit(False))


def with_lenient_sql(rows: DataFrame, name: str, sql: str, place: str) -> DataFrame:
    """The rows with a user's expression, in which a division by zero or a bad cast gives null."""
    strict = pinned(rows)
    with temporarily(rows.sparkSession, {STRICT_SQL: "false"}), users_sql(place):
        return pinned(strict.withColumn(name, F.expr(sql)))


def tried(value: Column, never_negative: str) -> Column:
    """The value as text, or null for a row on which working it out fails, as by dividing by zero.

    Lenient SQL would not do: it wraps an overflow and cuts 1.5 to 1 without a sign. Spark has no
    general TRY, but `try_to_binary` catches the errors of its argument too. The condition on a
    column only keeps Spark from working out repeated parts beforehand, where nothing catches them.
    """
    text = F.when(named(never_negative) >= 0, value.cast("string"))
    return F.try_to_binary(text, F.lit("utf-8")).cast("string")


def is_row_wise(rows: DataFrame, sql: str, place: str) -> bool:
    """Whether an expression has no aggregate, window or generator, which no filter allows."""
    with temporarily(rows.sparkSession, {STRICT_SQL: "false"}):
        with users_sql(place):
            analysed(rows.select(F.expr(sql)))
        try:
            analysed(rows.where(F.expr(sql).isNull()))
        except AnalysisException:
            return False
    return True


@contextmanager
def sql_on_data() -> Iterator[None]:
    """Reports a value that a user's SQL cannot handle, which Spark finds only as it runs."""
    try:
        with unlogged():
            yield
    except SPARK_ERRORS as error:
        # SQL's class 22 is "data exception": division by zero, a bad cast, an overflow.
        found = re.search(
            r"\[[A-Z_.]+\] ([^\n]*?) SQLSTATE: 22\w+(\n== SQL[^\n]*\n[^\n]*)?", str(error)
        )
        if found is None:
            raise
        cause = re.split(r" If necessary", found[1])[0] + (found[2] or "")
        raise DataRefused(cause + "\n", "Change the SQL so that it handles such values.") from None
