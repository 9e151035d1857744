"""JSON Lines: one object a line."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa

from basketlift.mart.text.layout import Cells, Layout
from basketlift.project.fields import snake_case

NO_OBJECT = "is not a JSON object"


class _Digits(str):
    """A JSON number as it is written, since a double would lose digits of a long id."""


_DECODER = json.JSONDecoder(parse_int=_Digits, parse_float=_Digits, parse_constant=str)
_column_name = lru_cache(maxsize=10_000)(snake_case)


@dataclass(frozen=True, kw_only=True)
class JsonLines(Layout):
    """A file of objects. Nested keys are joined by `_`, and a list stays as its JSON text."""

    def cells(self, records: pa.Array, *, first: int, final: bool) -> Cells:
        objects = [_parse(record) for record in records.to_pylist()]
        rows = [dict(_flatten(found)) if found is not None else {} for found in objects]
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {name: pa.array([row.get(name) for row in rows], pa.string()) for name in names}
        faults = [NO_OBJECT if found is None else None for found in objects]
        return Cells(columns, records, pa.array(faults, pa.string()))


def _parse(record: str) -> dict[str, Any] | None:
    try:
        found = _DECODER.decode(record)
    except json.JSONDecodeError:
        return None
    return found if isinstance(found, dict) else None


def _flatten(found: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in found.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}_")
        else:
            text = value if value is None or isinstance(value, str) else _json_text(value)
            yield _column_name(prefix + key), text


def _json_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_json_text, value))}]"
    if isinstance(value, dict):
        pairs = (f"{_json_text(key)}: {_json_text(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    return value if isinstance(value, _Digits) else json.dumps(value, ensure_ascii=False)
