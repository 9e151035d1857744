"""Guesses at keys, times, lookups and baskets, written as a commented project file."""

import json
import os
import re
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import pandas as pd
import pyarrow as pa

from basketlift.errors import DataRefused
from basketlift.exploring.sketches import Sketch, sketch_folder
from basketlift.project.fields import snake_case

_IDENTIFIER = r"(^|_)(id|key|code|no|nr|number|sku)$"
_NUMBERED = r"(_(id|no|nr|number|key))?$"
_BASKET = "^(basket|order|invoice|transaction|receipt|ticket|cart|bill|session|visit)" + _NUMBERED
_ITEMS = (
    r"^(product|item|article)_(category|name|description)$",
    r"^(description|item|product|article)$",
    r"^((product|item|article|stock)_(id|code|no|key)|sku|upc)$",
)
_CUSTOMER = "^(customer|household|client|member|user|account)" + _NUMBERED
_CHURN = """\
# target:  # Who will not come back?
#   events: {table}
#   entity: {customer}
#   cutoffs: {{from: -252d, to: -28d, every: 28d}}
#   active: 90d
#   horizon: 28d
#   none: true
# features:
#   history: {{rollup: {table}, windows: [28d, 90d]}}"""
_OUTCOME = r"^(y|target|label|class|churn(ed)?|bad|default|respon(se|ded)|bought|outcome)$"


def _like(pattern: str, columns: list[str]) -> list[str]:
    return [column for column in columns if re.search(pattern, column)]


def guess_key(sketch: Sketch) -> list[str]:
    rows = sketch.rows
    ids = [column for column in _like(_IDENTIFIER, list(rows)) if rows[column].notna().all()]
    # Part of a table can show that a column is unique by accident, so there the name must agree.
    own = [
        c
        for c in ids
        if sketch.is_whole or c == "id" or sketch.name.startswith(c.rpartition("_")[0][:-1])
    ]
    choices = [[column] for column in own] + [
        list(pair) for pair in combinations(ids[:4], 2) if sketch.is_whole
    ]
    return next((key for key in choices if not rows.duplicated(key).any()), [])


class Draft:
    def __init__(self, sketches: list[Sketch]) -> None:
        self.sketches = {sketch.name: sketch for sketch in sketches}
        self.keys = {name: guess_key(sketch) for name, sketch in self.sketches.items()}
        self.lookups: dict[str, dict[str, str]] = {name: {} for name in self.sketches}
        for name in self.sketches:
            for other in self.sketches:
                if name not in self._reached(other) and (column := self._reference(name, other)):
                    self.lookups[name][other] = column

    def _reached(self, name: str) -> list[str]:
        return [name, *(table for other in self.lookups[name] for table in self._reached(other))]

    def _reference(self, name: str, other: str) -> str | None:
        """The column of one table whose values are keys of the other."""
        if len(self.keys[other]) != 1:
            return None
        (key,), rows, keyed = self.keys[other], self.sketches[name].rows, self.sketches[other]
        column = f"{other.removesuffix('s')}_id" if key == "id" else key
        if column not in rows or (self.keys[name] == [column] and len(rows) < len(keyed.rows)):
            return None
        found = rows[column].dropna().astype(str).isin(set(keyed.rows[key].astype(str)))
        return column if found.mean() > 0.3 or not keyed.is_whole else None

    def columns(self, name: str) -> list[str]:
        """Its own, then those that it looks up."""
        return list(
            dict.fromkeys(c for table in self._reached(name) for c in self.sketches[table].rows)
        )

    def time(self, name: str) -> str | None:
        """Only for events: a `time` on a table that is looked up would make its rows versions."""
        if len(self.keys[name]) == 1 and any(name in found for found in self.lookups.values()):
            return None
        for table in self._reached(name):
            rows = self.sketches[table].rows
            for column in rows:
                if (
                    pa.types.is_temporal(rows[column].dtype.pyarrow_dtype)
                    and rows[column].notna().all()
                ):
                    return str(column)
        return None

    def tables(self, beside: Path) -> Iterator[str]:
        yield "tables:"
        for name, sketch in self.sketches.items():
            yield f"  {name}:"
            if sketch.problem:
                yield from (f"    # To settle: {line}" for line in sketch.problem.splitlines())
            else:
                yield f"    # Columns: {', '.join(sketch.rows)}"
            if list(sketch.rows)[:1] == ["c1"]:
                yield "    # The file has no header. Name its columns with `header: [a, b, ...]`."
            source = os.path.relpath(sketch.source, beside)
            yield f"    source: {json.dumps(source, ensure_ascii=False)}"
            lookups = ", ".join(
                f"{other}: {column}" for other, column in self.lookups[name].items()
            )
            settings = {
                "format": sketch.is_baskets and "baskets",
                "key": self.keys[name] and f"[{', '.join(self.keys[name])}]",
                "time": self.time(name),
                "lookup": lookups and f"{{{lookups}}}",
            }
            yield from (f"    {setting}: {value}" for setting, value in settings.items() if value)
            if (
                "quantity" in sketch.rows
                and pd.api.types.is_numeric_dtype(sketch.rows["quantity"])
                and (sketch.rows["quantity"] < 0).any()
            ):
                yield "    where: quantity > 0  # Negative quantities look like returns."

    def baskets(self) -> Iterator[str]:
        for name, sketch in sorted(self.sketches.items(), key=lambda pair: -len(pair[1].rows)):
            baskets = [c for c in _like(_BASKET, list(sketch.rows)) if not sketch.rows[c].is_unique]
            items = [column for pattern in _ITEMS for column in _like(pattern, self.columns(name))]
            if baskets and items:
                is_small = sketch.rows[baskets[0]].nunique() < 2000
                yield from (
                    "",
                    "baskets:",
                    f"  table: {name}",
                    f"  basket: {baskets[0]}",
                    f"  item: {items[0]}",
                )
                yield (
                    "  min_count: 3"
                    if is_small
                    else "  min_support: 0.01  # Lower it for more, and rarer, rules."
                )
                yield from ("  min_confidence: 0.1", "  max_length: 3")
                return

    def target(self) -> Iterator[str]:
        """Left as a comment: only the user knows the question."""
        yield from ("", "# To predict something, remove the marks below and adjust.")
        for name in self.sketches:
            for column in _like(_OUTCOME, list(self.sketches[name].rows)):
                yield f"# target: {{table: {name}, column: {column}}}"
                return
        for name in sorted(self.sketches, key=lambda name: -len(self.sketches[name].rows)):
            for customer in _like(_CUSTOMER, self.columns(name)) if self.time(name) else ():
                yield _CHURN.format(table=name, customer=customer)
                return
        yield f"# target: {{table: {next(iter(self.sketches))}, column: OUTCOME}}"


def draft_project(folder: Path, beside: Path) -> str:
    """The text of a project file that will be kept in the folder `beside`."""
    if not (sketches := sketch_folder(folder)):
        raise DataRefused(
            f"{folder} holds no extracts.", "They end in .csv, .txt, .parquet, .xlsx or .jsonl."
        )
    draft = Draft(sketches)
    heading = [
        "# Drafted from the files' first rows. Check each guess.",
        f"name: {json.dumps(snake_case(folder.name) or 'project', ensure_ascii=False)}",
        "",
    ]
    return "\n".join([*heading, *draft.tables(beside), *draft.baskets(), *draft.target(), ""])
