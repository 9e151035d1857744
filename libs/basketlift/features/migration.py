"""Feature plans of earlier formats, as today's."""

from typing import Any


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """In format 1 a group had no name of its own, and had the fields of every kind."""
    groups = {name: group | {"name": name} for name, group in stored.get("groups", {}).items()}
    return stored | {"format": 2, "meanings": 1, "groups": groups}
