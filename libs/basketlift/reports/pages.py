"""Renders the templates. Everything that they are given is escaped."""

from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import basketlift


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def render_index(project: str, entries: Mapping[str, Mapping[str, Any]]) -> str:
    """The main report, with a section for each stage's manifest entry."""
    return render("index.html", project=project, entries=entries)


def number(value: float | None, digits: int = 0) -> str:
    return "–" if value is None else f"{value:z,.{digits}f}"


def percent(value: float | None, digits: int = 0) -> str:
    return "–" if value is None else f"{value:.{digits}%}"


def figure(value: float | None) -> str:
    """About four digits, whatever the size."""
    return number(value) if value is None or abs(value) >= 1000 else f"{value:.4g}"


def image(svg: str) -> str:
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("basketlift.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": number, "percent": percent, "figure": figure, "image": image}
    templates.globals["version"] = basketlift.__version__
    return templates
