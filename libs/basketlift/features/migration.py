"""Feature plans of earlier formats, as today's."""

import re
from typing import Any

_MEASURE_TITLES = {"held": "in one basket", "recency": "how recent$", "share": "share( |$)"}


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """In format 1 a group had no name of its own, and had the fields of every kind."""
    groups = {name: _group(name, group) for name, group in stored.get("groups", {}).items()}
    return stored | {"format": 2, "meanings": 1, "groups": groups}


def _group(name: str, stored: dict[str, Any]) -> dict[str, Any]:
    """Only its title said what kind a measure was of."""
    inputs = [
        each | {"measure_kinds": [_kind(title) for title in each.get("measures", [])]}
        for each in stored.get("inputs", [])
    ]
    return stored | {"name": name, "inputs": inputs}


def _kind(title: str) -> str:
    kinds = (kind for kind, start in _MEASURE_TITLES.items() if re.match(start, title))
    return next(kinds, "total")
