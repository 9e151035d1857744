"""Counts of different values, with the estimates of `features/sweeps.py` for other spans."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlglot import exp

from basketlift.features.queries.clock import DAY, whole_spans
from basketlift.features.queries.selects import Selected, left_join_using, select
from basketlift.features.queries.templates import is_known, only_if, sql
from basketlift.features.wording import RATE_DAYS
from basketlift.project.periods import Duration

if TYPE_CHECKING:
    from basketlift.features.queries.history import SqlHistory

_LEAST_EXPONENT = -700
"""PostgreSQL reports an underflow a little further on."""


class Tallies:
    """Two steps: one with a row for each example and value, and one that sums those up."""

    def __init__(self, history: SqlHistory, name: str) -> None:
        self._history, examples = history, history.examples
        self._name = f"{history.totals.name}_{name}"
        self._value = history.stream.keep(name, history.stream.rows[name]).expression
        self._of_values, self._of_examples = Selected(examples.names), Selected(examples.names)
        self._steps = [examples.steps.reserve(f"{self._name}_{s}") for s in ("values", "tallies")]
        examples.joins.append(left_join_using(self._steps[1], examples.key))

    def count(self, window: Duration) -> exp.Expr:
        return self._with_days(window, "> 0", "distinct")

    def yet_unseen(self, window: Duration, scale: exp.Expr) -> exp.Expr:
        once, twice = (
            self._with_days(window, "= 1", "once"),
            self._with_days(window, "= 2", "twice"),
        )
        found = sql("once * (scale - 1)", once=once, scale=scale)
        return sql(
            "CASE WHEN once > 0 AND twice > 0 "
            "THEN unseen * (1 - EXP(GREATEST(-found / unseen, lowest))) ELSE found END",
            once=once,
            twice=twice,
            found=found,
            unseen=sql("once * once / (2 * twice)", once=once, twice=twice),
            lowest=_LEAST_EXPONENT,
        )

    def per_period(self, window: Duration) -> exp.Expr:
        history, period = self._history, RATE_DAYS * DAY
        since = history.since(window)
        covered = sql("cutoff - since", cutoff=history.stream.end, since=since)
        periods = sql(
            "COUNT(DISTINCT CASE WHEN ago < whole THEN ago END) "
            "+ COUNT(CASE WHEN ago >= whole THEN 1 END) "
            "/ GREATEST(COUNT(CASE WHEN t < since + period THEN 1 END), 1)",
            ago=history.spans_ago(period),
            whole=whole_spans(covered, period),
            t=history.time,
            since=since,
            period=period,
        )
        of_value = self._of_values.add(f"{self._name}_periods", periods)
        total = self._of_examples.add(f"{self._name}_in_periods", sql("SUM(x)", x=of_value))
        return sql("COALESCE(x, 0) * (period / covered)", x=total, period=period, covered=covered)

    def _with_days(self, window: Duration, test: str, wish: str) -> exp.Expr:
        """How many values were seen on so many days."""
        history = self._history
        day = history.spans_ago(DAY) if history.stream.time else 0
        days = sql("COUNT(DISTINCT x)", x=only_if(history.holds(window), day))
        of_value = self._of_values.add(f"{self._name}_days_{window}", days)
        count = sql(f"COUNT(CASE WHEN x {test} THEN 1 END)", x=of_value)
        return sql(
            "COALESCE(x, 0)", x=self._of_examples.add(f"{self._name}_{wish}_{window}", count)
        )

    def steps(self) -> list[tuple[str, exp.Select]]:
        key, (values, tallies) = self._history.examples.key, self._steps
        by_value = select(
            [*key, *self._of_values],
            self._history.totals.source,
            where=is_known(self._value),
            by=[*key, self._value],
        )
        return [(values, by_value), (tallies, select([*key, *self._of_examples], values, by=key))]
