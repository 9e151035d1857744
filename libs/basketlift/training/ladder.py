"""What each feature group adds: the winner's family, the same folds, and paired intervals."""

from dataclasses import dataclass, replace
from itertools import accumulate, chain
from operator import or_
from typing import NamedTuple

import numpy as np

from basketlift.engine.task_pool import TaskPool
from basketlift.learners.families import FAMILIES, style_of
from basketlift.learners.fitting import Prepared
from basketlift.learners.labelled import Labelled
from basketlift.metrics.outcomes import Outcomes, mean_of, middle_95, resampled_weights
from basketlift.models.inputs import Input
from basketlift.models.rows import Array, take, uniform_hash
from basketlift.project.reduction import Reduction
from basketlift.tasks.contract import Task
from basketlift.training.bundles import FEW_GROUPS, Bundles, bundled
from basketlift.training.folds import Fold
from basketlift.training.results import IDLE, Gain, GroupWorth, Importance, Ladder, ReductionCost
from basketlift.training.search import Candidate, Study, Trial

MAX_ROWS = 30_000
PLACEBO = "_placebo"
_MOST_TREES = {"boosting": 100, "forest": 40, "bagging": 20, "adaboost": 30}
_RELIED_ON = 0.05
"""Of what the winner loses without the group that it relies on most."""
_SMALLEST_GAIN = 0.002
"""Two fits on the same information differ by about this much."""


# By whether leaving the group out hurts, and whether the winner relies on it.
_VERDICTS = {
    (True, True): "added something that no other group does",
    (True, False): "helped in validation, but the winner makes little use of it in the test",
    (False, True): "is relied on by the winner, though others could largely stand in for it",
    (False, False): IDLE,
}


class Rung(NamedTuple):
    groups: frozenset[str]
    unreduced: str | None = None


@dataclass(frozen=True)
class _Scored:
    folds: list[Outcomes]
    widths: dict[str, int]


def measure_groups(pool: TaskPool[Study], winner: Trial, bundles: Bundles) -> Ladder | None:
    """None for a single group without reductions."""
    data = pool.shared.data
    groups = list(dict.fromkeys(each.group for each in data.inputs))
    reduced = [each.group for each in data.inputs if each.reduction != _pooling_only(each)]
    if len(groups) == 1 and not reduced:
        return None
    rows = {name: frozenset(members) for name, members in bundled(groups, bundles).items()}
    steps = list(map(Rung, accumulate(rows.values(), or_, initial=frozenset[str]())))
    everything = steps[-1]
    without = [Rung(everything.groups - members) for members in rows.values()]
    unreduced = [Rung(everything.groups, group) for group in reduced]
    placebo = Rung(everything.groups | {PLACEBO})
    task = pool.shared.task
    scored = _score(pool, _lighter(winner), [*steps, *without, *unreduced, placebo])
    ladder = _Comparison(scored, _resampled(scored, task, pool.shared.seed), everything, placebo)
    return Ladder(
        metric=task.merit,
        family=winner.family,
        groups=list(map(ladder.of_group, rows, steps, steps[1:], without)),
        reductions=list(map(ladder.of_reduction, reduced, unreduced)),
        placebo=ladder.gain(placebo, everything),
    )


def with_verdicts(ladder: Ladder, importance: Importance, rows: int) -> Ladder:
    """One verdict a group, from refitting without it and from shuffling it in so many `rows`."""
    losses = {group: loss or 0.0 for group, loss in importance.groups + importance.bundles}
    most, by_chance = max(losses.values()), 0.5 / rows**0.5
    # However small the test, a group near the top of the table is not called idle beneath it.
    notable = max(_SMALLEST_GAIN, _RELIED_ON * most, min(by_chance, most / 2))
    judged = []
    for row in ladder.groups:
        verdict = _VERDICTS[row.credited, losses[row.group] >= notable]
        found = {"verdict": f"{row.group} {verdict}", "is_idle": verdict == IDLE}
        judged.append(row.model_copy(update=found))
    return ladder.model_copy(update={"groups": judged})


def _lighter(winner: Trial) -> Candidate:
    """The ladder fits dozens of models, so ensembles get fewer trees, and boosters longer steps."""
    settings = winner.settings | winner.tuned
    most = _MOST_TREES.get(winner.family)
    if most is None or settings["trees"] <= most:
        return Candidate(winner.family, settings)
    if "learning_rate" in settings:
        step = settings["learning_rate"]
        settings["learning_rate"] = max(step, min(step * settings["trees"] / most, 0.3))
    return Candidate(winner.family, settings | {"trees": most})


@dataclass(frozen=True)
class _Comparison:
    scored: dict[Rung, _Scored]
    draws: dict[Rung, Array]
    everything: Rung
    placebo: Rung

    def gain(self, better: Rung, base: Rung) -> Gain:
        difference = self.draws[better] - self.draws[base]
        low, high = middle_95(list(difference[1:]))
        return Gain(gain=difference[0], low=low, high=high)

    def is_real(self, found: Gain) -> bool:
        """Resampling sees the luck of the validation rows, and the placebo that of the fits."""
        luck = self.gain(self.placebo, self.everything)
        least = max(_SMALLEST_GAIN, luck.high or 0, -(luck.low or 0))
        return (found.low or 0) > 0 and (found.gain or 0) > least

    def lift(self, rung: Rung) -> float:
        """Undefined for uplift."""
        folds = self.scored[rung].folds
        return mean_of([fold.metric("lift_top10") for fold in folds if not fold.assignment])

    def of_group(self, group: str, before: Rung, after: Rung, without: Rung) -> GroupWorth:
        added, left_out = self.gain(after, before), self.gain(self.everything, without)
        widths = self.scored[self.everything].widths
        return GroupWorth(
            group=group,
            columns=sum(widths[member] for member in after.groups - before.groups),
            reached=self.draws[after][0],
            added=added,
            left_out=left_out,
            credited=self.is_real(left_out),
        )

    def of_reduction(self, group: str, unreduced: Rung) -> ReductionCost:
        return ReductionCost(
            group=group,
            before=self.scored[unreduced].widths[group],
            after=self.scored[self.everything].widths[group],
            lift_lost=self.lift(unreduced) - self.lift(self.everything),
            lost=self.gain(unreduced, self.everything),
        )


def _pooling_only(source: Input) -> Reduction:
    return Reduction(min_examples=source.reduction.min_examples)


def _score(pool: TaskPool[Study], learner: Candidate, rungs: list[Rung]) -> dict[Rung, _Scored]:
    study, rungs = pool.shared, list(dict.fromkeys(rungs))
    is_slow = FAMILIES[learner.family].cost > FAMILIES["boosting"].cost
    is_long = len({each.group for each in study.data.inputs}) > FEW_GROUPS
    folds = [_thinned(study, fold) for fold in study.folds[-2 if is_slow or is_long else -10 :]]
    variants = dict.fromkeys(rung.unreduced for rung in rungs)
    jobs = [(at, variant) for at in reversed(range(len(folds))) for variant in variants]

    def work(study: Study, job: tuple[int, str | None]) -> dict[Rung, tuple[Array, dict[str, int]]]:
        return _fit_rungs(
            study,
            learner,
            folds[job[0]],
            [rung for rung in rungs if rung.unreduced == job[1]],
        )

    results = dict(zip(jobs, pool.map(work, jobs), strict=True))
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
    return Fold(*(rows[uniform_hash(study.data.units[rows], 5) < share] for rows in fold))


def _fit_rungs(
    study: Study, learner: Candidate, fold: Fold, rungs: list[Rung]
) -> dict[Rung, tuple[Array, dict[str, int]]]:
    data = _with_placebo(study.data, rungs[0].unreduced, study.seed)
    prepared = Prepared.of(
        data.take(fold.train),
        study.preparation.model_copy(update={"select": None}),
        style_of(*learner),
        study.seed,
    )
    check, problem = prepared.preparer.transform(take(data.rows, fold.check)), prepared.problem
    owners = np.array([feature.group for feature in problem.features])
    found = {}
    for rung in rungs:
        columns = np.flatnonzero(np.isin(owners, list(rung.groups)))
        if len(columns):
            features = [problem.features[at] for at in columns]
            narrow = replace(problem, x=problem.x[:, columns], features=features)
            part = replace(prepared, problem=narrow)
            scores = part.fit(*learner).predict_prepared(check[:, columns])
        else:
            rows, outputs = len(fold.check), len(study.task.outputs)
            scores = np.full((rows, outputs) if outputs else rows, problem.y.mean())
        found[rung] = scores, {group: int((owners == group).sum()) for group in rung.groups}
    return found


def _with_placebo(data: Labelled, unreduced: str | None, seed: int) -> Labelled:
    """Adds the last group again with its rows shuffled: as many columns, and no information."""
    inputs: list[Input] = [
        each.model_copy(update={"reduction": _pooling_only(each)})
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


def _resampled(scored: dict[Rung, _Scored], task: Task, seed: int) -> dict[Rung, Array]:
    """Each rung's mean over folds: first as it is, then on the same resamples of entities."""
    folds = next(iter(scored.values())).folds
    values: dict[Rung, list[float]] = {rung: [] for rung in scored}
    for weights in chain([[fold.weights for fold in folds]], resampled_weights(folds, seed)):
        for rung, each in scored.items():
            values[rung].append(
                mean_of(
                    [
                        task.measure(fold, task.merit, w)
                        for fold, w in zip(each.folds, weights, strict=True)
                    ]
                )
            )
    return {rung: np.array(found) for rung, found in values.items()}
