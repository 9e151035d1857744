"""What each feature group adds: one quick learner, the same folds, and paired intervals."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from basketlift.inputs import Input
from basketlift.learners.families import FAMILIES
from basketlift.learners.model import Prepared
from basketlift.learners.rows import Array, Labelled, chance, take
from basketlift.metrics.outcomes import Outcomes, mean_of, middle_95, resamples
from basketlift.project.features import Reduction
from basketlift.training.folds import Fold
from basketlift.training.search import Study
from basketlift.training.tasks import Crew

MAX_ROWS = 30_000
PLACEBO = "_placebo"
_LEARNER = {
    "trees": 100,
    "early_stopping": False,
    "learning_rate": 0.06,
    "leaves": 8,
    "min_leaf": 20,
    "feature_share": 0.5,
}
_SMALLEST_GAIN = 0.002
"""Two fits on the same information differ by about this much."""


class Rung(NamedTuple):
    groups: frozenset[str]
    unreduced: str | None = None


@dataclass(frozen=True)
class _Scored:
    folds: list[Outcomes]
    widths: dict[str, int]


def climb(crew: Crew[Study]) -> dict[str, Any] | None:
    """The ladder as plain data; None for a single group without reductions."""
    data = crew.shared.data
    groups = list(dict.fromkeys(each.group for each in data.inputs))
    reduced = [
        each.group
        for each in data.inputs
        if each.reduction.merge or each.reduction.select or each.reduction.svd
    ]
    if len(groups) == 1 and not reduced:
        return None
    everything = Rung(frozenset(groups))
    steps = [Rung(frozenset(groups[: at + 1])) for at in range(len(groups))]
    without = {group: Rung(everything.groups - {group}) for group in groups}
    placebo = Rung(everything.groups | {PLACEBO})
    rungs = [
        *steps,
        *without.values(),
        placebo,
        *(Rung(everything.groups, group) for group in reduced),
    ]
    scored = _score(crew, [Rung(frozenset()), *rungs])
    metric = "r2" if data.task == "number" else "auc"
    draws = _resampled(scored, metric, crew.shared.seed)

    def gain(better: Rung, base: Rung) -> dict[str, float]:
        difference = draws[better] - draws[base]
        low, high = middle_95(list(difference[1:]))
        return {"gain": difference[0], "low": low, "high": high}

    def lift(rung: Rung) -> float:
        return mean_of([fold.metric("lift_top10") for fold in scored[rung].folds])

    chance_gain = gain(placebo, everything)
    # Resampling sees the luck of the validation rows, and only the placebo that of the fits.
    noise = max(_SMALLEST_GAIN, chance_gain["high"], -chance_gain["low"])
    rows = []
    for group, step, before in zip(groups, steps, [Rung(frozenset()), *steps], strict=False):
        added, alone = gain(step, before), gain(everything, without[group])
        credited, overlaps = (
            found["low"] > 0 and found["gain"] > noise for found in (alone, added)
        )
        verdict = (
            "added something that no other group does"
            if credited
            else "helps, but other groups carry the same information"
            if overlaps
            else "added nothing measurable"
        )
        rows.append(
            {
                "group": group,
                "columns": scored[everything].widths.get(group, 0),
                "reached": draws[step][0],
                "lift": lift(step),
                "added": added,
                "left_out": alone,
                "credited": credited,
                "verdict": f"{group} {verdict}",
            }
        )
    reductions = [
        {
            "group": group,
            "before": scored[whole].widths.get(group, 0),
            "after": scored[everything].widths.get(group, 0),
            "lift_lost": lift(whole) - lift(everything),
            "lost": gain(whole, everything),
        }
        for group in reduced
        for whole in [Rung(everything.groups, group)]
    ]
    return {
        "metric": metric,
        "groups": rows,
        "placebo": chance_gain,
        "reductions": reductions,
        "sampled": len(data) > MAX_ROWS,
    }


def _score(crew: Crew[Study], rungs: list[Rung]) -> dict[Rung, _Scored]:
    study, rungs = crew.shared, list(dict.fromkeys(rungs))
    folds = [_thinned(study, fold) for fold in study.folds[:10]]
    variants = dict.fromkeys(rung.unreduced for rung in rungs)
    jobs = [(at, variant) for at in reversed(range(len(folds))) for variant in variants]

    def work(study: Study, job: tuple[int, str | None]) -> dict[Rung, tuple[Array, dict[str, int]]]:
        return _fit_rungs(
            study,
            _thinned(study, study.folds[job[0]]),
            [rung for rung in rungs if rung.unreduced == job[1]],
        )

    results = dict(zip(jobs, crew.map(work, jobs), strict=True))
    return {
        rung: _Scored(
            [
                study.outcomes([results[at, rung.unreduced][rung][0]], [fold])
                for at, fold in enumerate(folds)
            ],
            results[len(folds) - 1, rung.unreduced][rung][1],
        )
        for rung in rungs
    }


def _thinned(study: Study, fold: Fold) -> Fold:
    share = MAX_ROWS / len(study.data)
    return Fold(*(rows[chance(study.data.units[rows], 5) < share] for rows in fold))


def _fit_rungs(
    study: Study, fold: Fold, rungs: list[Rung]
) -> dict[Rung, tuple[Array, dict[str, int]]]:
    data = _with_placebo(study.data, rungs[0].unreduced, study.seed)
    prepared = Prepared.of(
        data.take(fold.train),
        study.preparation.model_copy(update={"select": None}),
        FAMILIES["boosting"].style,
        study.seed,
    )
    check, problem = prepared.preparer.transform(take(data.rows, fold.check)), prepared.problem
    owners = np.array([feature.group for feature in problem.features])
    found = {}
    for rung in rungs:
        columns = np.flatnonzero(np.isin(owners, list(rung.groups)))
        if len(columns):
            part = replace(prepared, problem=replace(problem, x=problem.x[:, columns]))
            scores = part.fit("boosting", _LEARNER).predict_prepared(check[:, columns])
        else:
            scores = np.full(
                (len(fold.check), data.classes) if data.task == "classes" else len(fold.check),
                problem.y.mean(),
            )
        found[rung] = scores, {group: int((owners == group).sum()) for group in rung.groups}
    return found


def _with_placebo(data: Labelled, unreduced: str | None, seed: int) -> Labelled:
    """Adds the last group again with its rows shuffled: as many columns, and no information."""
    inputs: list[Input] = [
        each.model_copy(update={"reduction": Reduction(min_examples=each.reduction.min_examples)})
        if each.group == unreduced
        else each
        for each in data.inputs
    ]
    copied = [each for each in inputs if each.group == inputs[-1].group]
    order = np.random.default_rng(seed).permutation(len(data))
    inputs += [
        each.model_copy(update={"column": PLACEBO + each.column, "group": PLACEBO})
        for each in copied
    ]
    return replace(
        data,
        inputs=tuple(inputs),
        rows=data.rows | {PLACEBO + each.column: data.rows[each.column][order] for each in copied},
    )


def _resampled(scored: dict[Rung, _Scored], metric: str, seed: int) -> dict[Rung, Array]:
    """Each rung's mean over folds: first as it is, then on the same resamples of entities."""
    folds = next(iter(scored.values())).folds
    units, ends = (
        np.concatenate([fold.units for fold in folds]),
        np.cumsum([len(fold.units) for fold in folds]),
    )
    values: dict[Rung, list[float]] = {rung: [] for rung in scored}
    for draw in [np.ones(len(units)), *resamples(units, seed)]:
        weights = [
            fold.weights * part for fold, part in zip(folds, np.split(draw, ends[:-1]), strict=True)
        ]
        for rung, each in scored.items():
            values[rung].append(
                mean_of(
                    [fold.metric(metric, w) for fold, w in zip(each.folds, weights, strict=True)]
                )
            )
    return {rung: np.array(found) for rung, found in values.items()}
