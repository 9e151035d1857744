"""Which columns an export shows, and in which order its rows come."""

from collections.abc import Sequence
from itertools import takewhile

_ORDERS = {
    "results/scores": {"as_of": "descending", "rank": "ascending"},
    "results/campaigns": {"campaign": "ascending", "_place": "ascending"},
    "results/rules": {"lift": "descending", "count": "descending"},
    "results/itemsets": {"count": "descending"},
    "results/predictions": {"score": "descending"},
}
_AS_LOADED = {"_file": "ascending", "_row": "ascending"}


def order_of(table: str, columns: Sequence[str]) -> list[tuple[str, str]]:
    """Columns with their directions. Rows that are equal in all stay as they are stored."""
    order = list(_ORDERS.get(table, _AS_LOADED if "_row" in columns else {}).items())
    if table == "results/scores":
        # Equal scores share a rank, and how they are stored depends on the session's partitions.
        key = takewhile(lambda column: column != "as_of", columns)
        order += [(column, "ascending") for column in key]
    return order


def shown(columns: Sequence[str]) -> list[str]:
    return [column for column in columns if not column.startswith("_") or column in _AS_LOADED]
