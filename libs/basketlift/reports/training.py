"""A training in words, for the terminal and the report."""

from collections.abc import Mapping

from basketlift.features.wording import length, span
from basketlift.metrics.evidence import RankingEvidence
from basketlift.metrics.uplift_evidence import UpliftEvidence
from basketlift.models.card import ResponseValue
from basketlift.project.target import ColumnTarget, EventTarget
from basketlift.reports.pages import METRIC_TITLES
from basketlift.reports.uplift import UpliftWords
from basketlift.tasks import TASKS
from basketlift.tasks.binary import BinaryEvidence
from basketlift.training.results import IDLE, Ladder, TrainResult
from basketlift.words import counted, figure, listed, share

_MOST_SUSPECTS = 3
_FEW_OF_A_CLASS = 5
_FAR_OFF = 0.25


def target_words(target: ColumnTarget | EventTarget, positive: tuple[str, ...]) -> str:
    outcome = _outcome_words(target, positive)
    return f"how much contact changes {outcome}" if target.uplift else outcome


def _outcome_words(target: ColumnTarget | EventTarget, positive: tuple[str, ...]) -> str:
    if isinstance(target, ColumnTarget):
        values = " or ".join(positive)
        return f"whether {target.column} is {values}" if values else f"the value of {target.column}"
    within = f"in the next {length(target.horizon)}"
    if target.sum:
        return f"the total of {target.sum} in {target.events} {within}"
    if target.rule:
        return f"whether one basket holds {' and '.join(target.rule)} {within}"
    sql = target.any or target.none
    where = "" if sql == "true" else f" where {sql}"
    return f"whether there are {'any' if target.any else 'no'} {target.events}{where} {within}"


def population_words(target: ColumnTarget | EventTarget) -> str:
    if isinstance(target, ColumnTarget):
        return f"each row of {target.table} whose outcome is not yet known"
    when = "so far" if target.active.endless else f"in {span(target.active)}"
    had = f" where {target.had}" if target.had else ""
    had_not = f", and none where {target.had_not}" if target.had_not else ""
    return f"each {target.entity} with {target.events}{had} {when}{had_not}"


def summary(result: TrainResult) -> list[str]:
    test, winner, names = result.test, result.candidates[0], TASKS[result.task].headline

    def figures(metrics: Mapping[str, float | None]) -> str:
        return ", ".join(f"{n} {metrics[n]:.3f}" for n in names if metrics[n] is not None)

    role = "the champion" if result.promoted else "not the champion"
    chosen = f"winner of {len(result.candidates)} on {result.validation}: {winner.name}"
    closing = f"model version {result.version} is {role}: {result.promotion}"
    if result.doubt and result.doubt.kind == "too_few":
        return [chosen, closing]
    lines = [f"{chosen}, {figures(winner.cv)}", f"test: {figures(test.metrics)}"]
    if result.search_rows < result.training_rows:
        lines.append(
            f"searched on {result.search_rows:,} of {result.training_rows:,} rows; the winner "
            f"was fitted on {'all' if result.refitted else 'the same'}"
        )
    if not result.doubt:
        lines += filter(None, [missed_level(result)])
        lines += _earnings(test) if isinstance(test, BinaryEvidence) else []
        lines += UpliftWords(result).summary() if isinstance(test, UpliftEvidence) else []
        lines += _verdicts(result.ladder) if result.ladder else []
    if result.value:
        lines.append(_value(result.value))
    if result.final:
        lines.append(f"the final model learned from all {result.final.examples:,} closed examples")
    return [*lines, closing]


def missed_level(result: TrainResult) -> str | None:
    """Scores may rank a later period well and still miss its level, on which budgets rest."""
    test = result.test
    if not isinstance(test, RankingEvidence) or "cutoff" not in result.slices:
        return None
    came, expected = test.mean or 0, test.mean_score or 0
    if min(came, expected) <= 0 or abs(came / expected - 1) <= _FAR_OFF:
        return None
    if not isinstance(test, BinaryEvidence):
        return (
            f"the test's mean was {figure(came)}, where the scores expected {figure(expected)}: "
            "trust the list's order more than its amounts"
        )
    line = f"{share(came)} responded in the test, where the scores expected {share(expected)}"
    if recent := result.final and result.final.recent:
        return f"{line}: the rate moves, and the list has that of the latest {recent:,} examples"
    return f"{line}: trust the list's order more than its rate"


def _verdicts(ladder: Ladder) -> list[str]:
    """The groups that add nothing share a line."""
    idle = [row.group for row in ladder.groups if row.is_idle]
    lines = [row.verdict for row in ladder.groups if row.group not in idle]
    return [*lines, f"{listed(idle, len(idle))} {IDLE}"] if idle else lines


def _value(value: ResponseValue) -> str:
    line = f"a response is worth {figure(value.mean)} on average, by {value.source}"
    if value.r2 is not None:
        return f"{line}; a second model estimates each, with R² {value.r2:.3f}"
    return line if value.most is None else f"{line}; no estimate beats that mean, so it stands"


def _earnings(test: BinaryEvidence) -> list[str]:
    if not (made := test.profit):
        return []
    if made.profit < made.everyone:
        return [
            f"in one test campaign, contacting everyone earned {made.everyone:,.0f}, and the "
            f"threshold from validation only {made.profit:,.0f}; the list does not use it"
        ]
    return [
        f"in one test campaign, contacting {made.contacts:,.0f} with a score from "
        f"{figure(test.threshold)} earned {made.profit:,.0f}, and everyone {made.everyone:,.0f}"
    ]


def warnings(result: TrainResult) -> list[str]:
    """Each ends in what to do."""
    found = []
    if doubt := result.doubt:
        found.append(f"model version {result.version}: {doubt.reason}. {doubt.remedy.rstrip('.')}")
    merit = METRIC_TITLES[TASKS[result.task].merit]
    found += [
        f"suspected leak: {single.title} alone reaches {merit} {single.merit:.3f}. Check that its "
        "events are dated by when they became known"
        for single in [single for single in result.singles if single.suspect][:_MOST_SUSPECTS]
    ]
    found += [
        f"class '{name}' has only {counted(size, 'training example')}. If it is a misspelling, "
        "`map` it"
        for name, size in result.class_sizes.items()
        if size < _FEW_OF_A_CLASS
    ]
    return found + [
        f"{each.name} was left out: {each.failure.rstrip('.')}. Change its settings, or remove it "
        "from `models`"
        for each in result.candidates
        if each.failure
    ]
