"""The model families. To add one: a `fit` function, a line here, and its settings in `project`."""

from dataclasses import replace

from basketlift.learners.families import standard
from basketlift.learners.families.boosting import fit_boosting
from basketlift.learners.families.cart import fit_cart
from basketlift.learners.families.chaid import fit_chaid
from basketlift.learners.families.contract import Family
from basketlift.learners.families.forests import fit_bagging, fit_forest
from basketlift.learners.families.gain_ratio import fit_gain_ratio
from basketlift.learners.families.quest import fit_quest
from basketlift.learners.families.regression import fit_glm, fit_penalised
from basketlift.learners.families.stepwise import fit_stepwise
from basketlift.learners.preparation.style import Style
from basketlift.models.inputs import Objective
from basketlift.project.families import Settings

_PENALISED = Style(scaled=True, form="sparse")
_GEOMETRIC = Style(scaled=True, form="dense", max_width=1000)
_CLASSICAL = replace(_GEOMETRIC, reference_level=True, max_width=300)
_CODED = Style(ranges="codes", form="dense", max_width=300)
_FINELY_CODED = replace(_CODED, bins=32)
_CLASSES: tuple[Objective, ...] = ("binary", "classes")

FAMILIES = {
    "logistic": Family(fit_penalised, _PENALISED, _CLASSES, calibrated=True, readable=True),
    "linear": Family(fit_penalised, _PENALISED, ("number",), readable=True),
    "glm": Family(fit_glm, _CLASSICAL, ("number",), readable=True),
    "stepwise": Family(
        fit_stepwise, _CLASSICAL, ("binary", "number"), calibrated=True, readable=True, cost=3
    ),
    "discriminant": Family(standard.fit_discriminant, _GEOMETRIC, _CLASSES),
    "naive_bayes": Family(standard.fit_naive_bayes, Style(ranges="flags", form="sparse"), _CLASSES),
    "knn": Family(standard.fit_neighbours, _GEOMETRIC, cost=2),
    "neural": Family(standard.fit_neural, _GEOMETRIC, cost=4),
    "tree": Family(fit_cart, readable=True),
    "chaid": Family(fit_chaid, _CODED, readable=True, cost=2),
    "gain_ratio": Family(fit_gain_ratio, _FINELY_CODED, _CLASSES, readable=True, cost=2),
    "quest": Family(fit_quest, _FINELY_CODED, _CLASSES, readable=True, cost=2),
    "rbf": Family(standard.fit_radial_basis, _GEOMETRIC, cost=2),
    "bagging": Family(fit_bagging, cost=5),
    "forest": Family(fit_forest, cost=4),
    "adaboost": Family(standard.fit_adaboost, cost=4),
    "boosting": Family(
        fit_boosting, Style(keeps_missing=True, form="sparse"), calibrated=True, cost=3
    ),
}


def style_of(family: str, settings: Settings) -> Style:
    is_unpenalised = FAMILIES[family].fit is fit_penalised and not settings["penalty"]
    return _CLASSICAL if is_unpenalised else FAMILIES[family].style
