"""What the search adds for an experiment: learners, a steadier measure, and a cautious choice."""

from dataclasses import replace

from basketlift.learners.calibration import calibrate_gains
from basketlift.learners.families import FAMILIES
from basketlift.learners.fitting import Prepared
from basketlift.learners.labelled import Labelled
from basketlift.learners.uplift import EVERYONE, learners_for, predicted_by_others
from basketlift.metrics.uplift import ranking_z
from basketlift.models.calibration import GainCalibration
from basketlift.project.training import Preparation
from basketlift.training.search import (
    Candidate,
    Study,
    Trial,
    averaged,
    best_of_each_family,
    ranked,
    under,
)

_LEAST_LEAD, _WITHIN_NOISE = 1.28, 1.5
"""In standard errors. It takes more than this lead to leave anyone out: see `Uplift.threshold`."""


def with_learners(candidates: list[Candidate]) -> list[Candidate]:
    """Each under every learner that suits it, after the candidate of contacting everyone."""
    quickest = min(candidates, key=lambda candidate: FAMILIES[candidate.family].cost)
    return [
        Candidate(quickest.family, quickest.settings | {"learner": EVERYONE}),
        *(
            Candidate(family, settings | {"learner": learner})
            for family, settings in candidates
            for learner in learners_for(family)
        ),
    ]


def with_expected_outcomes(data: Labelled, seed: int) -> Labelled:
    """For judging the candidates, with less noise. No learner reads them."""
    assert data.assignment
    problem = Prepared.of(data, Preparation(), FAMILIES["boosting"].style, seed).problem
    expected = predicted_by_others(problem)
    return replace(data, assignment=replace(data.assignment, expected=expected))


def is_everyone(trial: Trial) -> bool:
    return trial.settings.get("learner") == EVERYONE


def winner_first(study: Study, trials: list[Trial], metric: str, most: int) -> list[Trial]:
    """The trials in their order of merit, after the winner.

    Effects are so noisy that the leader is often merely lucky. So it is averaged with the next
    best of other kinds that are within noise of it, up to `most` in all. And unless it leads
    contacting everyone, that wins.
    """
    trials = ranked(trials, metric)
    kinds = [trial for trial in best_of_each_family(trials, metric) if not is_everyone(trial)]
    leads = [ranking_z(trial.outcomes(study)) for trial in kinds[:most]]
    if not leads or leads[0] < _LEAST_LEAD:
        return sorted(trials, key=lambda trial: bool(trial.failure) or not is_everyone(trial))
    near = [t for t, lead in zip(kinds, leads, strict=False) if lead > leads[0] - _WITHIN_NOISE]
    return [_calibrated_average(study, near, metric), *trials] if near[1:] else trials


def _calibrated_average(study: Study, members: list[Trial], metric: str) -> Trial:
    """Each member was shrunk for its own noise, of which their mean has less."""
    folds = averaged(study, members, metric, len(members)).outcomes(study)
    again, stretched = calibrate_gains(folds, None), []
    for member in members:
        assert isinstance(member.calibration, GainCalibration)
        stretched.append(under(member, member.calibration.followed_by(again)))
    return averaged(study, stretched, metric, len(members))
