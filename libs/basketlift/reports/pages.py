"""Renders the templates. Everything that they are given is escaped."""

from base64 import b64encode
from functools import cache
from math import isfinite
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import basketlift
from basketlift.reports.tables import table_width, with_headings
from basketlift.words import counted, figure, listed, share

METRIC_TITLES = {
    "auc": "AUC",
    "lift_top10": "Top-decile lift",
    "log_loss": "Log loss",
    "accuracy": "Accuracy",
    "ks": "KS",
    "average_precision": "Average precision",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "mean_error": "Mean error",
    "uplift_spread": "Uplift spread",
    "qini": "Qini",
    "expected_qini": "expected Qini",
    "uplift_top30": "Uplift of the top 30%",
    "uplift": "Uplift of all",
}


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def number(value: float | None, digits: int = 0) -> str:
    return f"{value:z,.{digits}f}" if value is not None and isfinite(value) else figure(value)


def percent(value: float | None, digits: int = 0) -> str:
    return f"{value:z,.{digits}%}" if value is not None and isfinite(value) else figure(value)


def money(value: float | None, currency: str | None = None) -> str:
    """A symbol goes before the amount, and a code after it."""
    if value is None or not isfinite(value):
        return figure(value)
    amount = number(abs(value), 0 if abs(value) >= 100 or value == round(value) else 2)
    if currency:
        amount = (
            f"{amount}\N{NO-BREAK SPACE}{currency}" if currency.isalpha() else currency + amount
        )
    return "-" * (value <= -0.005) + amount


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def image(svg: str) -> str:
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()


def _readable(value: object) -> object:
    """Whatever a template prints without a filter."""
    return figure(value) if value is None or isinstance(value, float) else value


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("basketlift.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_readable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": number, "percent": percent, "figure": figure, "image": image}
    templates.filters |= {"sentence": sentence, "money": money}
    templates.filters |= {"counted": counted, "listed": listed, "share": share}
    templates.filters |= {"table_width": table_width, "with_headings": with_headings}
    templates.filters["metric_title"] = lambda name: METRIC_TITLES.get(name, name.replace("_", " "))
    templates.globals["version"] = basketlift.__version__
    return templates
