"""How many columns a table may have."""

from basketlift.errors import DataRefused

MAX_COLUMNS = 4_000


def require_width(what: str, columns: int) -> None:
    """Refuses more columns than Spark can plan queries for in a reasonable time."""
    if columns > MAX_COLUMNS:
        raise DataRefused(
            f"{what} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.",
            "Keep fewer columns. Many of one kind, such as one a product, can come as rows of a "
            "long table, which a `transpose` group turns into inputs.",
        )
