"""Renders the templates. Everything that they are given is escaped."""

from base64 import b64encode
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import basketlift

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
    return "–" if value is None else f"{value:z,.{digits}f}"


def percent(value: float | None, digits: int = 0) -> str:
    return "–" if value is None else f"{value:.{digits}%}"


def figure(value: float | None) -> str:
    """About four digits, whatever the size."""
    return number(value) if value is None or abs(value) >= 1000 else f"{value:.4g}"


def money(value: float | None, currency: str | None = None) -> str:
    """A symbol goes before the amount, and a code after it."""
    if value is None:
        return "–"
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
    templates.filters |= {"sentence": sentence, "money": money}
    templates.filters["metric_title"] = lambda name: METRIC_TITLES.get(name, name.replace("_", " "))
    templates.globals["version"] = basketlift.__version__
    return templates
