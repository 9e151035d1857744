"""Which columns an export shows, and in which order its rows come."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from basketlift.errors import ProjectError, suggest
from basketlift.project.fields import snake_case

_ORDERS = {
    "results/scores": {"as_of": "descending", "rank": "ascending"},
    "results/campaigns": {"campaign": "ascending", "_place": "ascending"},
    "results/rules": {"lift": "descending", "count": "descending"},
    "results/itemsets": {"count": "descending"},
    "results/predictions": {"score": "descending"},
}
_AS_LOADED = {"_file": "ascending", "_row": "ascending"}
_SORT_KEY = re.compile(r"(-)?(.*?)(?:[\s:]+(?:asc|(desc)))?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Arrangement:
    """`--columns` and `--sort` as they were typed: lists with commas."""

    columns: str | None = None
    sort: str | None = None

    def shown(self, columns: Sequence[str]) -> list[str]:
        visible = _visible(columns)
        if self.columns is None:
            return visible
        chosen = [_column(name, visible, "--columns") for name in _items(self.columns)]
        return list(dict.fromkeys(chosen))

    def order(
        self, table: str, columns: Sequence[str], nested: Collection[str]
    ) -> list[tuple[str, str]]:
        """Columns with their directions. Rows that are equal in all stay as they are stored."""
        order: dict[str, str] = {}
        for item in _items(self.sort) if self.sort is not None else ():
            key = _SORT_KEY.fullmatch(item)
            assert key is not None
            column = _column(key[2], _visible(columns), "--sort")
            if column in nested:
                raise ProjectError(f"--sort: {column} holds lists.", "Sort by a plain column.")
            order.setdefault(column, "descending" if key[1] or key[3] else "ascending")
        for column, way in _usual_order(table, columns):
            order.setdefault(column, way)
        return list(order.items())


AS_USUAL = Arrangement()


def _usual_order(table: str, columns: Sequence[str]) -> list[tuple[str, str]]:
    order = list(_ORDERS.get(table, _AS_LOADED if "_row" in columns else {}).items())
    if table == "results/scores":
        # Equal scores share a rank, and how they are stored depends on the session's partitions.
        key = takewhile(lambda column: column != "as_of", columns)
        order += [(column, "ascending") for column in key]
    return order


def _visible(columns: Sequence[str]) -> list[str]:
    return [column for column in columns if not column.startswith("_") or column in _AS_LOADED]


def _items(listed: str) -> list[str]:
    return [item.strip() for item in listed.strip(", ").split(",")]


def _column(name: str, columns: Sequence[str], option: str) -> str:
    """`Customer ID`, as an extract spells it, finds `customer_id`."""
    stored = name if name in columns else snake_case(name)
    if stored not in columns:
        raise ProjectError(f"{option}: there is no column '{name}'.", suggest(stored, columns))
    return stored
