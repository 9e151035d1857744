"""A training in words, for the terminal and the report."""

from collections.abc import Mapping

from basketlift.project.target import ColumnTarget, EventTarget
from basketlift.reports.pages import METRIC_TITLES, figure
from basketlift.tasks import TASKS
from basketlift.tasks.binary import BinaryEvidence
from basketlift.training.results import TrainResult


def target_words(target: ColumnTarget | EventTarget) -> str:
    if isinstance(target, ColumnTarget):
        return target.column + (f" is {' or '.join(target.positive)}" if target.positive else "")
    if sql := target.any or target.none:
        event = f"{'any' if target.any else 'none'} of {target.events} where {sql}"
    elif target.sum:
        event = f"total {target.sum}"
    else:
        event = f"a basket with {' + '.join(target.rule or ())}"
    return f"{event.removesuffix(' where true')} within {target.horizon}"


def summary(result: TrainResult) -> list[str]:
    test, winner, names = result.test, result.candidates[0], TASKS[result.task].headline

    def figures(metrics: Mapping[str, float | None]) -> str:
        return ", ".join(f"{n} {metrics[n]:.3f}" for n in names if metrics[n] is not None)

    lines = [
        f"winner of {len(result.candidates)} on {result.validation}: {winner.name}, "
        f"{figures(winner.cv)}",
        f"test: {figures(test.metrics)}",
    ]
    if result.search_rows < result.training_rows:
        lines.append(
            f"searched on {result.search_rows:,} of {result.training_rows:,} rows; the winner "
            f"was fitted on {'all' if result.refitted else 'the same'}"
        )
    if isinstance(test, BinaryEvidence) and test.profit:
        lines.append(
            f"contacting {test.profit.contacts:,.0f} with a score from {figure(test.threshold)} "
            f"earns {test.profit.profit:,.0f} in the test"
        )
    lines += [row.verdict for row in result.ladder.groups] if result.ladder else []
    role = "the champion" if result.promoted else "not the champion"
    return [*lines, f"model version {result.version} is {role}: {result.promotion}"]


def warnings(result: TrainResult) -> list[str]:
    merit = METRIC_TITLES[TASKS[result.task].merit]
    leaks = [
        f"suspected leak: {single.title} alone reaches {merit} {single.merit:.3f}; check "
        "that its events are dated by when they became known"
        for single in result.singles
        if single.suspect
    ]
    rare = [
        f"class '{name}' has only {size} training examples; if it is a misspelling, `map` it"
        for name, size in result.class_sizes.items()
        if size < 5
    ]
    failed = [f"{c.name} was left out: {c.failure}" for c in result.candidates if c.failure]
    shifted = _shifted_rate(result.test) if isinstance(result.test, BinaryEvidence) else []
    return leaks + rare + failed + shifted


def _shifted_rate(test: BinaryEvidence) -> list[str]:
    """A ranking can hold while the rate moves, but a threshold chosen for profit then does not."""
    seen, expected = test.mean or 0, test.mean_score or 0
    by_chance = 3 * (expected * (1 - expected) / test.examples) ** 0.5
    if abs(seen - expected) <= max(by_chance, expected / 4):
        return []
    return [
        f"{seen:.1%} responded in the test where the scores expected {expected:.1%}; the ranking "
        "is unaffected, but treat the probabilities and the threshold with care"
    ]
