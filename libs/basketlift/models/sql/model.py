"""A whole model as the last steps of a query: from inputs to each example's key and score."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from basketlift.models.model import Member, Model
from basketlift.models.sql.arithmetic import call, case, mean
from basketlift.models.sql.calibration import calibrated, without_emphasis
from basketlift.models.sql.draft import Draft
from basketlift.models.sql.forms import outputs
from basketlift.models.sql.preparer import prepared_columns
from basketlift.models.sql.sheet import Stage
from basketlift.models.sql.tables import joined_by, select
from basketlift.sql.inputs import Supplied, Wanted
from basketlift.sql.layout import on_one_line
from basketlift.sql.literals import text
from basketlift.sql.names import aliased, table
from basketlift.sql.steps import Steps


def scores_query(
    model: Model,
    key: Sequence[str],
    supply: Callable[[Wanted], Supplied],
    steps: Steps,
    classes: Sequence[str] = (),
    arms: Sequence[str] = (),
) -> exp.Select:
    """One row per example: its key, `score` and, as in results/scores, `predicted` or `action`.

    `supply` adds the steps that work out the inputs which the model turns out to use.
    """
    draft = Draft(steps.dialect, [*key, "score", "predicted", "action"])
    by_member = [_member_scores(member, draft) for member in model.members]
    scores = list(map(mean, zip(*by_member, strict=True)))
    results = _results(scores, classes or arms[1:], "action" if arms else "predicted", draft)
    draft.trees.close()
    inputs = _inputs(draft, draft.sheet.needed_for(results), key, supply, steps)
    given = [name for name in inputs.named_selects if name not in key]
    last = steps.add("model inputs", inputs, once=True)
    for layer in draft.sheet.layers(given, results):
        if layer.stage == Stage.TREE_TOTALS:
            step = draft.trees.totals(last, key, layer, steps)
        else:
            step = select([*key, *layer.carried], layer.columns, last, layer.joins)
        last = steps.add(layer.stage.name, step, once=True)
    return steps.before(select(key, results, last))


def _member_scores(member: Member, draft: Draft) -> list[exp.Expr]:
    def named(wish: str, scores: list[exp.Expr]) -> list[exp.Expr]:
        return [draft.sheet.define(Stage.SCORES, f"{member.family} {wish}", s) for s in scores]

    x = prepared_columns(member.preparer, draft)
    scores = named("score", outputs(member.predictor, x, draft))
    if member.emphasis is not None:
        scores = named("corrected", without_emphasis(scores, member.emphasis, draft.sheet))
    if member.never_negative:
        scores = named("from zero", [call("GREATEST", score, 0.0) for score in scores])
    if member.calibration:
        scores = named("calibrated", calibrated(scores, member.calibration, draft.sheet))
    return scores


def _results(
    scores: list[exp.Expr], names: Sequence[str], best: str, draft: Draft
) -> list[exp.Expr]:
    """Of several equal scores, the first is the best."""
    if not names:
        return [on_one_line(aliased(scores[0], "score"))]
    scores = [draft.sheet.define(Stage.SCORES, "mean score", score) for score in scores]
    highest = call("GREATEST", *scores) if scores[1:] else scores[0]
    highest = draft.sheet.define(Stage.SCORES, "highest score", highest)
    ways = [(score.eq(highest), text(name)) for score, name in zip(scores, names, strict=True)]
    return [aliased(highest, "score"), aliased(case(ways[:-1], text(names[-1])), best)]


def _inputs(
    draft: Draft,
    needed: set[str],
    key: Sequence[str],
    supply: Callable[[Wanted], Supplied],
    steps: Steps,
) -> exp.Select:
    """One row per example: its key, and what the model reads of each input."""
    wanted = Wanted({name: alias for name, alias in draft.aliases.items() if alias in needed})
    sparse = []
    for totals in draft.sparse.values():
        totals.keep_only(needed)
        if cells := totals.cells_read():
            wanted.cells.setdefault(totals.name, set()).update(cells)
            sparse.append(totals)
    supplied = supply(wanted)
    if not sparse:
        return supplied.examples
    examples = steps.add("plain inputs", supplied.examples, once=True)
    gathered = [totals.gathered(supplied.cells[totals.name], key, steps) for totals in sparse]
    columns = [column for each in gathered for column in each.columns]
    joins = [joined_by(key, table(each.step), "LEFT") for each in gathered]
    return select([*key, *wanted.aliases.values()], columns, examples, joins)
