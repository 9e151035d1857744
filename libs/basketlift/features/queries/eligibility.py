"""Who is scored: the examples that are open at `as_of`, as `features/examples.py` makes them."""

from datetime import date
from typing import NamedTuple

from sqlglot import exp

from basketlift.features.plan import FeaturePlan
from basketlift.features.queries.mart import MartTable
from basketlift.features.queries.selects import select
from basketlift.features.queries.templates import all_of, among, is_known, sql
from basketlift.features.queries.values import Value, as_label, without_nan
from basketlift.project.periods import Duration
from basketlift.project.target import ColumnTarget, EventTarget


class Label(NamedTuple):
    is_known: exp.Expr
    value: Value


def eligible_entities(events: MartTable, plan: FeaturePlan, cutoff: date) -> exp.Select:
    """One row per eligible entity, with its column alone."""
    target, clock = plan.target, events.clock
    assert isinstance(target, EventTarget)
    entity, time = events[target.entity].expression, events[str(plan.time)]
    limits = [sql("x < cutoff", x=time.expression, cutoff=clock.start_of(cutoff, time))]
    if not target.active.endless:
        since = clock.start_of(target.active.after(cutoff, -1), time)
        limits.insert(0, sql("x >= since", x=time.expression, since=since))

    def count(condition: str | None, setting: str, test: str) -> exp.Expr | None:
        if not condition:
            return None
        meets = events.expression(condition, f"target.{setting}").expression
        return sql(f"COUNT(CASE WHEN meets THEN 1 END) {test}", meets=meets)

    # From `= 0`, PostgreSQL would expect so few entities as to join them in nested loops.
    having = all_of(count(target.had, "had", "> 0"), count(target.had_not, "had_not", "< 1"))
    where = all_of(_is_filled(events, target.entity), *limits, events.visible)
    return select([entity], events.name, where=where, by=[entity], having=having)


def open_rows(rows: MartTable, plan: FeaturePlan, as_of: date | None) -> exp.Expr | None:
    """Which rows of a column target's table are examples, and have no known outcome."""
    target = plan.target
    assert isinstance(target, ColumnTarget)
    closed = [label_of(rows, plan).is_known]
    if target.uplift:
        closed.append(_is_filled(rows, target.uplift.column))
    if target.cutoff and isinstance(target.until, str):
        closed.append(is_known(rows[target.until].expression))
    if target.cutoff and as_of:
        end = rows.clock.moment_of(as_of)
        closed.append(sql("x <= as_of", x=until_of(rows, target), as_of=end))
    is_open = sql("NOT closed", closed=all_of(*closed) or exp.true())
    return all_of(forms_an_example(rows, plan), is_open, rows.visible)


def forms_an_example(rows: MartTable, plan: FeaturePlan) -> exp.Expr | None:
    target = plan.target
    assert isinstance(target, ColumnTarget)
    needed = [name for name in (target.entity, target.cutoff) if name] or plan.key
    return all_of(*(_is_filled(rows, name) for name in needed))


def label_of(rows: MartTable, plan: FeaturePlan) -> Label:
    """Its value is a number, unless there are many classes."""
    assert isinstance(plan.target, ColumnTarget)
    name = plan.target.column
    if name not in rows or not plan.positive:
        value = rows[name] if name in rows else Value(exp.Null(), "null")
        return Label(_is_filled(rows, name), value)
    is_positive = among(as_label(rows[name], rows.clock.dialect), plan.positive)
    return Label(_is_filled(rows, name), Value(is_positive, "boolean"))


def until_of(rows: MartTable, target: ColumnTarget) -> exp.Expr:
    clock = rows.clock
    if not isinstance(target.until, Duration):
        return clock.moment(rows[target.until])
    cutoff = clock.moment(rows[str(target.cutoff)])
    return clock.shifted(cutoff, clock.jump(cutoff, target.until, 1))


def known_at(rows: MartTable, plan: FeaturePlan) -> exp.Expr:
    """The last moment that a row's outcome rests on, as in `closed_examples_as_events`."""
    target, clock = plan.target, rows.clock
    assert isinstance(target, ColumnTarget)

    def end_of(time: Value) -> exp.Expr:
        if time.kind != "date":
            return clock.moment(time)
        return sql("x - 1", x=clock.midnight(sql("x + 1", x=clock.day(time))))

    has_an_outcome = [forms_an_example(rows, plan), label_of(rows, plan).is_known]
    if isinstance(target.until, Duration):
        until = sql("x - 1", x=until_of(rows, target))
    else:
        until = end_of(rows[target.until])
        has_an_outcome.append(is_known(rows[target.until].expression))
    return sql(
        "CASE WHEN closed THEN GREATEST(until, cutoff) END",
        closed=all_of(*has_an_outcome) or exp.true(),
        until=until,
        cutoff=end_of(rows[str(target.cutoff)]),
    )


def _is_filled(rows: MartTable, name: str) -> exp.Expr:
    if name not in rows:  # Rows to be scored need no outcome.
        return exp.false()
    value = rows[name]
    return is_known(without_nan(value) if value.kind == "double" else value.expression)
