"""The project file's reference page, written from the models that validate it."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from basketlift.project.features import GroupSettings, all_settings
from basketlift.project.fields import Section
from basketlift.project.model import Project

_OPENING = """# The project file

<!-- Written by `basketlift schema --markdown`. -->

Paths are relative to the file, and `${NAME}` reads the environment. Unknown keys are errors.
Durations are `28d`, `4w`, `1mo` or `all`. Dates are midnights in `timezone`, or offsets from
`as_of` such as `-90d`. Conditions are Spark SQL, and a null condition does not match. Where a list
is expected, one value will do. Any setting can be overruled with `--set key.path=value`,
where a path is relative to the current folder.

For completion in an editor, save `basketlift schema > schema.json` and start the file with
`# yaml-language-server: $schema=schema.json`.
"""


def reference_page() -> str:
    return "\n".join([_OPENING, *_sections(Project, "", {})])


def json_schema() -> dict[str, Any]:
    """For editors. It knows keys and choices, and leaves the many short forms to `check`."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "basketlift project",
    } | _shape(Project)


def _shape(annotation: Any) -> dict[str, Any]:
    if get_origin(annotation) is dict:
        return {"additionalProperties": _shape(get_args(annotation)[1])}
    properties: dict[str, Any] = {}
    for section in _within(annotation):
        for name, field in _fields(section).items():
            shape = {"description": field.description or ""} | _shape(field.annotation)
            # Two kinds of section may give one key different keys of its own.
            if "properties" in shape:
                shape["properties"] |= properties.get(name, {}).get("properties", {})
            properties[name] = shape
    if properties:
        return {"properties": properties, "additionalProperties": False}
    return {"examples": choices} if (choices := _choices(annotation)) else {}


def _fields(section: type[Section]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in section.model_fields.items()}


def _within(annotation: Any) -> list[type[Section]]:
    if annotation is GroupSettings:
        return [*all_settings()]
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return [annotation]
    return [section for part in get_args(annotation) for section in _within(part)]


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [choice for choice in get_args(annotation) if isinstance(choice, str)]
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default in (None, (), {}) or isinstance(field.default, Section):
        return ""
    value = (
        field.default[0]
        if isinstance(field.default, tuple) and len(field.default) == 1
        else field.default
    )
    return "`" + json.dumps(value, default=str).replace('"', "") + "`"


def _sections(
    section: type[Section], place: str, shown: dict[type[Section], str], kind: str = ""
) -> Iterator[str]:
    title = f"`{place}`{kind}" if place else "Top level"
    if section in shown:
        yield f"## {title}\n\nAs {shown[section]}.\n"
        return
    shown[section] = title
    yield f"## {title}\n\n| Key | Default | Meaning |\n|---|---|---|"
    for name, field in _fields(section).items():
        choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
        meaning = f"{field.description} Values: {choices}." if choices else field.description
        yield f"| `{name}` | {_default(field)} | {meaning} |"
    yield ""
    for name, field in _fields(section).items():
        inner = _within(field.annotation)
        path = f"{place}.{name}".lstrip(".") + (
            ".NAME" if get_origin(field.annotation) is dict else ""
        )
        for each in inner:
            required = next((key for key, f in _fields(each).items() if f.is_required()), "")
            yield from _sections(each, path, shown, f" with `{required}`" if len(inner) > 1 else "")
