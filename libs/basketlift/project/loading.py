"""Reads a project file, and reports all its mistakes together, each with its line."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.nodes import MappingNode

from basketlift.errors import ProjectError
from basketlift.project.model import Project
from basketlift.project.references import Mistake, Place, broken_references


class _DatesStayText(SafeConstructor):
    """Leaves dates to the models, which can say where an impossible one stands."""


_DatesStayText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def _yaml() -> YAML:
    """YAML 1.2, in which `no` and `yes` are text and a repeated key is an error."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _DatesStayText
    return yaml


def load_project(file: str | Path, overrides: Mapping[str, Any] | None = None) -> Project:
    """The checked project. `overrides` maps dotted keys to values that outrank the file's."""
    path = Path(file)
    path = path / "project.yaml" if path.is_dir() else path
    settings, outline = _parse(path)
    for key, value in (overrides or {}).items():
        _override(settings, key, value)
    mistakes: list[Mistake] = []
    settings = _with_environment(settings, (), mistakes)
    try:
        project = Project.model_validate(settings, context={"folder": path.absolute().parent})
        mistakes += broken_references(project)
    except ValidationError as error:
        mistakes += map(_explained, error.errors())
    if mistakes:
        raise ProjectError(_listed(mistakes, path, outline, overrides or {}))
    return project.read_from(path)


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Reads `key.path=value` arguments, whose values are YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not key or not equals:
            raise ProjectError(f"--set {key} has no value.", "Write it like --set seed=1.")
        try:
            overrides[key] = _yaml().load(value)
        except YAMLError:
            raise ProjectError(f"--set {key}: the value is not YAML.", "Quote it.") from None
    return overrides


def _parse(path: Path) -> tuple[dict[str, Any], MappingNode]:
    try:
        content = path.read_bytes()
        settings, outline = _yaml().load(content), _yaml().compose(content)
    except OSError as error:
        raise ProjectError(
            f"Cannot read {path}: {error.strerror}.",
            "Name a project file; `basketlift init FOLDER` drafts one.",
        ) from None
    except YAMLError as error:
        if mark := getattr(error, "problem_mark", None):
            # A repeated key's message goes on to quote both values, which may be secret.
            problem = str(getattr(error, "problem", "")).split(" with value")[0]
            raise ProjectError(
                f"{path}:{mark.line + 1}: {problem}.",
                "Indent with spaces, close brackets, and quote text that holds ':', '{' or '#'.",
            ) from None
        raise ProjectError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    if not isinstance(settings, dict):
        raise ProjectError(f"{path} holds no settings.", "Start with `name:` and `tables:`.")
    return settings, outline


def _override(settings: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    for parent in parents:
        if parent == "spark":  # Spark's own keys hold dots.
            settings.setdefault(parent, {})[key.removeprefix("spark.")] = value
            return
        if settings.get(parent) is None:
            settings[parent] = {}
        settings = settings[parent]
        if not isinstance(settings, dict):
            raise ProjectError(f"--set {key}: '{parent}' has no keys.", "Set it as a whole.")
    # A path that is typed in a shell is meant from the shell's folder, not the file's.
    if last in ("workspace", "source") and isinstance(value, str | Path):
        value = (
            str(value)
            if re.search(r"[:$]", str(value))
            else str(Path(value).expanduser().absolute())
        )
    settings[last] = value


def _with_environment(value: Any, place: Place, mistakes: list[Mistake]) -> Any:
    def variable(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            mistakes.append(Mistake(place, f"{found[1]} is not in the environment. Export it."))
        return os.environ.get(found[1], found[0])

    if isinstance(value, dict):
        return {key: _with_environment(v, (*place, key), mistakes) for key, v in value.items()}
    if isinstance(value, list):
        return [_with_environment(v, (*place, at), mistakes) for at, v in enumerate(value)]
    return re.sub(r"\$\{(\w+)\}", variable, value) if isinstance(value, str) else value


def _explained(error: ErrorDetails) -> Mistake:
    advice = {
        "missing": "This is required. Add it.",
        "model_type": "This should hold `key: value` settings.",
        "dict_type": "This should hold `key: value` settings.",
        "string_type": "This should be text. Put it in quotes.",
        "too_short": "This needs at least one entry.",
    }
    text = advice.get(error["type"], error["msg"]).removeprefix("Value error, ")
    if error["type"].startswith("date_"):
        text = "This should be a real date, written like 2024-01-31."
    text = text.replace("Input should", "This should")
    place = tuple(step for step in error["loc"] if step != "[key]")
    return Mistake(place, text if text[-1] in ".?" else f"{text}.")


def _line(node: Any, place: Place) -> int:
    """The line of the deepest part of `place` that the file has."""
    line = node.start_mark.line
    for step in place:
        if isinstance(node, MappingNode):
            found = [(key, value) for key, value in node.value if key.value == str(step)]
        else:
            entries = node.value if isinstance(node.value, list) else []
            found = [(entry, entry) for at, entry in enumerate(entries) if at == step]
        if not found:
            break
        line, node = found[0][0].start_mark.line, found[0][1]
    return int(line) + 1


def _listed(
    mistakes: list[Mistake], path: Path, outline: MappingNode, overridden: Iterable[str]
) -> str:
    lines = [f"{path} has {len(mistakes)} mistake{'s' * (len(mistakes) > 1)}:"]
    for place, text in sorted(mistakes, key=lambda mistake: _line(outline, mistake.place)):
        key = ".".join(map(str, place))
        from_call = any(f"{key}.".startswith(f"{other}.") for other in overridden)
        origin = "command line" if from_call else f"line {_line(outline, place)}"
        lines.append(f"  {origin}, {key}: {text}")
    return "\n".join(lines)
