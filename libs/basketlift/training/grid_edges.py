"""Searching on where a family's best candidate lies at the edge of its default grid."""

from collections.abc import Iterator
from typing import NamedTuple, cast

from basketlift.engine.task_pool import TaskPool
from basketlift.project.families import Families, Search, Settings
from basketlift.training.search import Candidate, Study, Trial, best_of_each_family, try_out

_FAMILIES_BY_ROUND = (3, 1, 1)
"""How many of the leading families may take a step."""


class _Steps(NamedTuple):
    factor: int
    least: float
    most: float


_STEPS = {
    "penalty": _Steps(5, 1e-4, 1e6),
    "leaves": _Steps(2, 2, 128),
    "min_leaf": _Steps(3, 1, 1000),
    "k": _Steps(3, 1, 500),
}


def past_the_edges(
    pool: TaskPool[Study], trials: list[Trial], models: Families, metric: str
) -> list[Trial]:
    """The trials and further ones, for as long as each step of a leading family beats the last."""
    searches, added = models.searches(), trials
    for leading in _FAMILIES_BY_ROUND:
        leaders = best_of_each_family(trials, metric)[:leading]
        further = [
            candidate
            for best in leaders
            if any(best is trial for trial in added)
            for candidate in next_steps(best, trials, searches[best.family])
        ]
        if not further:
            break
        added = [trial for trial in try_out(pool, further) if not trial.failure]
        trials = trials + added
    return trials


def next_steps(best: Trial, trials: list[Trial], search: Search) -> Iterator[Candidate]:
    """Values that the project file gives are tried as they stand, and no others."""
    kin = [dict(trial.settings) for trial in trials if trial.family == best.family]
    own = dict(best.settings)
    for setting in sorted(own.keys() & _STEPS.keys() - search.model_fields_set):
        tried = sorted({cast(float, settings[setting]) for settings in kin})
        if len(tried) < 2 or own[setting] not in (tried[0], tried[-1]):
            continue
        steps, edge = _STEPS[setting], cast(float, own[setting])
        value = type(edge)(edge * steps.factor if edge == tried[-1] else edge / steps.factor)
        if setting == "leaves" and value < edge and _may_turn_cautious(best, search):
            yield Candidate(best.family, best.settings | {"cautious": True})
        elif steps.least <= value <= steps.most:
            yield Candidate(best.family, cast(Settings, own | {setting: value}))


def _may_turn_cautious(best: Trial, search: Search) -> bool:
    """Where the smallest trees do best the outcome is noisy, and caution gains more than stumps."""
    return not best.settings["cautious"] and "cautious" not in search.model_fields_set
