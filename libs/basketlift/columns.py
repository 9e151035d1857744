"""Columns and SQL that a user named, checked against a DataFrame."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from basketlift.errors import ProjectError, suggest


def require_columns(rows: DataFrame, names: Iterable[str], place: str) -> None:
    """Refuses a name that is no column. `place` is the setting, such as `baskets.item`."""
    for name in names:
        if name not in rows.columns:
            raise ProjectError(
                f"{place}: there is no column '{name}'.", suggest(name, rows.columns)
            )


@contextmanager
def users_sql(place: str) -> Iterator[None]:
    """Reports SQL that Spark cannot parse or resolve as a mistake in the setting at `place`."""
    try:
        yield
    except AnalysisException as error:
        # The query plan follows the SQLSTATE, and means nothing to the author of the file.
        explanation = str(error).strip().split("SQLSTATE")[0].strip()
        raise ProjectError(
            f"{place}: {explanation}", "Correct the SQL; column names are in lower snake case."
        ) from None
