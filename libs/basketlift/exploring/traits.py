"""What sets each segment apart, in a marketer's words and the data's own values."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basketlift.exploring.results import Trait
from basketlift.models.inputs import OTHER, Input
from basketlift.models.rows import Array, InputRows
from basketlift.models.segmenter import Axis, points_of
from basketlift.words import figure, share

_NOTABLE, _ALIKE = 0.3, 0.8
_TRAITS, _IN_WORDS, _IN_NAME, _LEVELS_OF_AN_INPUT = 5, 3, 2, 2
_LACKING_A_LEVEL = 0.6
"""That a segment lacks a level tells less than that it has one."""
_TECHNICAL, _A_RATE = 0.4, 0.6
"""A trend, or 0.03 orders per 30 days, is harder to picture than an amount or a share."""
_TECHNICAL_TITLE = re.compile(
    r"^(lowest|highest|trend in|spread of|share of spans) |as a share of|in usual gaps"
    r"|fading by half|against the pace"
)
_CONDITION = re.compile(r"(.*) with \w+ = '([^']*)'(?! AND| OR)(.*)", re.IGNORECASE)
_WINDOW = re.compile(r" (in the last (\d+ )?\w+|per \d+ days|so far)")
_MEASURE = re.compile(r"^((number|count|share) of|number|total|average|lowest|highest) ")
_RATE = re.compile(r" per \d+ days")
_PURCHASES = re.compile(r"sales|orders|purchases|transactions")
_GOODS = re.compile(r"product|item|article|category|department|brand")
_CONTRASTS = {
    r"days since last (.+)": (r"no recent \1", r"recent \1", "days"),
    r"years since .*(birth|dob|born).*|age": ("older", "younger", "age"),
    r"time since first .*": ("long-standing", "newer", "share of the time"),
    r"trend in (.+) over .*": (r"rising \1", r"falling \1", "trend"),
    r"(?:number|count|num|no)(?: of)? (.+)": (r"more \1", r"fewer \1", ""),
    r"((?:different|days) .+|.*children)": (r"more \1", r"fewer \1", ""),
    r"(.+)": (r"higher \1", r"lower \1", ""),
}
"""By a title's form: words for high values and for low ones, and the unit that those omit."""


class Description(NamedTuple):
    name: str
    words: str
    traits: list[Trait]


def describe(
    axes: Sequence[Axis], inputs: Sequence[Input], rows: InputRows, labels: Array
) -> list[Description]:
    """One for each label, counted from 0."""
    sources, points = {each.column: each for each in inputs}, points_of(list(axes), rows)
    points = (points - points.mean(0)) / np.maximum(points.std(0), 1e-9)
    found = []
    for label in range(labels.max() + 1):
        members = labels == label
        offsets = points[members].mean(0)
        traits = [
            _trait(axes[at], sources[axes[at].column], rows, members, offsets[at])
            for at in _telling(axes, sources, points, offsets)
        ]
        found.append(traits)
    return [
        Description(name, "; ".join(map(_with_values, traits[:_IN_WORDS])) or name, traits)
        for name, traits in zip(_names(found), found, strict=True)
    ]


def plain_title(title: str) -> str:
    """`YearlyIncome` is "yearly income", and "sales with kind = 'Tea'" is "sales of Tea"."""
    found = _CONDITION.fullmatch(title)
    before, level, after = found.groups() if found else (title, "", "")
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_|(?<=[a-z])\.(?=[a-z])", " ", before).split()
    words = [word.lower() if word.istitle() else word for word in words]
    return re.sub(r"\b(fact|dim) ", "", " ".join(words)) + (f" of {level}{after}" if level else "")


def _subject(axis: Axis, source: Input) -> str:
    """The same for a category's levels, and for one measure over several windows."""
    if source.kind == "number":
        return _MEASURE.sub("", _WINDOW.sub("", plain_title(source.title)))
    return axis.title if source.kind == "sparse" else axis.column


def _telling(
    axes: Sequence[Axis], sources: dict[str, Input], points: Array, offsets: Array
) -> list[int]:
    """The axes that stand out most, the plainly named first, and no two that say the same."""
    lacking = np.array([axis.level is not None for axis in axes]) & (offsets < 0)
    technical = np.array([bool(_TECHNICAL_TITLE.search(axis.title)) for axis in axes])
    weights = np.abs(offsets) * np.where(lacking, _LACKING_A_LEVEL, 1)
    is_rate = np.array([bool(_RATE.search(axis.title)) for axis in axes])
    weights *= np.where(technical, _TECHNICAL, np.where(is_rate, _A_RATE, 1))
    chosen: list[int] = []
    said = set()
    for at in np.argsort(-weights.round(6), kind="stable").tolist():
        axis = axes[at]
        subject = _subject(axis, sources[axis.column])
        if abs(offsets[at]) <= _NOTABLE or axis.level == OTHER or subject in said:
            continue
        said.add(subject)
        siblings = sum(axes[other].column == axis.column for other in chosen)
        likeness = np.abs(points[:, at] @ points[:, chosen]) / len(points)
        if siblings < _LEVELS_OF_AN_INPUT and not (likeness >= _ALIKE).any():
            chosen.append(at)
        if len(chosen) == _TRAITS:
            break
    return chosen


def _trait(axis: Axis, source: Input, rows: InputRows, members: Array, offset: float) -> Trait:
    values, title = axis.raw(rows), plain_title(source.title)
    known = values[~np.isnan(values)]

    def as_share(words: str, holds: Array, measure: str = "share") -> Trait:
        here, overall = holds[members].mean(), holds.mean()
        figures = {"here": here, "overall": overall, "offset": offset, "column": axis.column}
        return Trait(words=words, is_share=True, measure=measure, **figures)

    if source.kind == "sparse":
        often = _how_often(values[members].mean(), offset)
        are_goods = _GOODS.search(source.levels_of) and _PURCHASES.search(source.measures[0])
        verb, measure = ("bought", "share who did") if are_goods else ("with", "share with it")
        return as_share(f"{often} {verb} {axis.title}", values > 0, measure)
    if source.kind == "category":
        often = _how_often(values[members].mean(), offset)
        return as_share(f"{title} is {often} {axis.level}", values > 0)
    if set(known) == {0, 1}:
        subject = re.sub(r"^(is|has) | flag$", "", title)
        holds = values == 1
        return as_share(f"{_how_often(holds[members].mean(), offset)} {subject}", holds)
    own = values[members & ~np.isnan(values)]
    if known.min() == 0 and (own == 0).mean() > 0.5 and offset < 0 and not title.startswith("days"):
        subject = _MEASURE.sub("", title).removeprefix("different ")
        subject = _RATE.sub(" so far", subject)
        mostly = "" if (values[members] == 0).all() else "mostly "
        return as_share(f"{mostly}no {subject}", values == 0, "share with none")
    # A median is what a typical member has, but of counts or of two humps it may hide the gap.
    scaled, is_known = axis.scaled(rows), ~np.isnan(values)
    gap = np.median(scaled[members & is_known]) - np.median(scaled[is_known])
    is_median = gap / offset > 1 / 3
    middle = np.median if is_median else np.mean
    words, unit = _contrast(title, is_high=offset > 0)
    return Trait(
        words=words,
        offset=offset,
        is_share=False,
        here=middle(own),
        overall=middle(known),
        measure=f"{'median' if is_median else 'mean'} {unit}".strip(),
        column=axis.column,
    )


def _how_often(rate: float, offset: float) -> str:
    if offset > 0:
        return "always" if rate == 1 else "mostly" if rate > 0.5 else "more often"
    return "never" if rate == 0 else "seldom" if rate < 0.25 else "less often"


def _contrast(title: str, *, is_high: bool) -> tuple[str, str]:
    for form, (high, low, unit) in _CONTRASTS.items():
        if found := re.fullmatch(form, title, re.DOTALL):
            return found.expand(high if is_high else low), unit
    return title, ""


def value_of(trait: Trait, value: float | None) -> str:
    return share(value) if trait.is_share else figure(value, 3)


def _with_values(trait: Trait) -> str:
    here, overall = (value_of(trait, value) for value in (trait.here, trait.overall))
    measure = "" if trait.is_share else f"{trait.measure} "
    return f"{trait.words} ({measure}{here}, against {overall} for all)"


def _names(described: list[list[Trait]]) -> list[str]:
    """From their first traits, and from more of them where two would else be called the same."""

    def name(traits: list[Trait], length: int) -> str:
        return ", ".join(trait.words for trait in traits[:length]) or "close to the average"

    def own_name(traits: list[Trait]) -> str:
        for length in range(_IN_NAME, _TRAITS):
            if [name(other, length) for other in described].count(name(traits, length)) == 1:
                return name(traits, length)
        return name(traits, _TRAITS)

    return list(map(own_name, described))
