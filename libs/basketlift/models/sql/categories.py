"""Columns made from a category. A level that training never saw counts as a rare one."""

import numpy as np
from sqlglot import exp

from basketlift.models.preparation.categories import MISSING, Levels, OneHot, TargetMeans
from basketlift.models.sql.arithmetic import call, case, is_among
from basketlift.models.sql.draft import Draft
from basketlift.models.sql.imputation import filled
from basketlift.models.sql.prepared import Prepared, Value, flags
from basketlift.models.sql.sheet import Stage
from basketlift.models.sql.tables import doubles, listed
from basketlift.sql.literals import text, whole
from basketlift.sql.names import column


def one_hot(step: OneHot, draft: Draft) -> list[Prepared]:
    level, known = _level(step, draft), list(map(text, step.levels))
    is_each = [is_among(level, [each]) for each in known]
    if step.coding != "codes":
        return flags([*is_each, exp.Not(this=is_among(level, known))], step.coding)
    code = case(((is_it, whole(at)) for at, is_it in enumerate(is_each)), whole(len(known)))
    return [Value(draft.sheet.define(Stage.PREPARED, f"{step.column} code", code), is_whole=True)]


def target_means(step: TargetMeans, draft: Draft) -> list[Prepared]:
    """By a join, since there may be many thousands of levels. Members may share one."""
    level, table = _level(step, draft), step.table.astype(np.float32)
    if (level, table.tobytes()) not in draft.looked_up:
        draft.looked_up[level, table.tobytes()] = _looked_up(level, step, table.tolist(), draft)
    return [Value(each, is_exact=True) for each in draft.looked_up[level, table.tobytes()]]


def _looked_up(
    level: exp.Expr, step: Levels, table: list[list[float]], draft: Draft
) -> list[exp.Expr]:
    *of_known, of_others = table
    rows = [
        [text(name), *doubles(means, is_first_row=at == 0)]
        for at, (name, means) in enumerate(zip(step.levels, of_known, strict=True))
    ]
    alias = "_" + draft.sheet.names.new(f"{step.column} means")
    names = [*(f"_outcome_{at}" for at in range(1, len(of_others))), "_commonness"]
    is_own = is_among(level, [column("_level", alias)])
    means = listed(alias, ["_level", *names], rows, draft.dialect)
    join = exp.Join(this=means, side="LEFT", on=is_own)
    columns = []
    for name, usual in zip(names, of_others, strict=True):
        value = call("COALESCE", column(name, alias), usual)
        columns.append(draft.sheet.define(Stage.PREPARED, step.column + name, value, join))
    return columns


def _level(step: Levels, draft: Draft) -> exp.Expr:
    named = call("COALESCE", filled(step.column, step.imputer, draft), text(MISSING))
    return draft.sheet.define(Stage.FILLED, f"{step.column} level", named)
