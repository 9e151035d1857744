"""The statistics of `features/windows.py`, under the same names, as SQL.

A kind names each of its figures once, as a call of a method that both `History` and this have.
"""

import math
from functools import cached_property

from sqlglot import exp

from basketlift.features.kinds.events import EventGroup
from basketlift.features.queries.clock import DAY, whole_spans
from basketlift.features.queries.distinct import Tallies
from basketlift.features.queries.examples import Examples
from basketlift.features.queries.templates import Part, all_of, is_known, only_if, over, sql
from basketlift.features.queries.values import Value, as_label, by_code_point
from basketlift.features.wording import RATE_DAYS
from basketlift.project.periods import Duration
from basketlift.sql import literals

_EARLIEST = -(2**62)
_MOST_HALVINGS = 500
"""After more, nothing is left in 32 bits, and PostgreSQL would in the end report an underflow."""


def halved(times: exp.Expr) -> exp.Expr:
    return sql("POWER(half, LEAST(x, most))", half=0.5, x=times, most=_MOST_HALVINGS)


class SqlHistory:
    def __init__(self, group: EventGroup, examples: Examples) -> None:
        self._group, self.examples = group, examples
        self.stream = examples.stream(group)
        self.totals = self.stream.totals(group)

    def count(self, window: Duration) -> exp.Expr:
        return self._scaled(self._count(f"count_{window}", self.holds(window)), window)

    def distinct(self, window: Duration, position: int) -> exp.Expr:
        name = self._group.settings.columns_named()["distinct"][position]
        if name not in self.totals.tallies:
            self.totals.tallies[name] = Tallies(self, name)
        tallies = self.totals.tallies[name]
        count, scale = tallies.count(window), self.scale(window)
        if scale is None or self.examples.plan.meanings == 1:
            return self._scaled(count, window)
        enough = tallies.per_period(window) if window.endless else count
        return sql(
            "CASE WHEN scale > 1 THEN seen + unseen WHEN scale <= 1 THEN enough END",
            scale=scale,
            seen=count,
            unseen=tallies.yet_unseen(window, scale),
            enough=enough,
        )

    def summary(self, window: Duration, position: int, name: str) -> exp.Expr:
        if name == "sum":
            return self._scaled(self._sum(window, position), window)
        number, wish = self.number(position), f"{self._name(position)}_{name}_{window}"
        if name == "mean":
            filled = self._count(f"{wish}_of", all_of(self.holds(window), is_known(number)))
            return sql("x / NULLIF(n, 0)", x=self._sum(window, position), n=filled)
        return self._extreme(wish, name, number, self.holds(window))

    def ratio(self, window: Duration, position: int, per: int) -> exp.Expr:
        above, below = (self.summary(window, each, "mean") for each in (position, per))
        return sql("CASE WHEN below > 0 THEN x / below END", x=above, below=below)

    def trend(self, window: Duration) -> exp.Expr:
        is_late = self._timed("2 * t + 1 >= since + cutoff", since=self.since(window))
        late = self._count(f"late_{window}", all_of(self.holds(window), is_late))
        events = self._count(f"count_{window}", self.holds(window))
        return sql("(2 * late - n) / NULLIF(n, 0)", late=late, n=events)

    def recency(self, window: Duration) -> exp.Expr:
        return self._days_since(f"last_{window}", self.holds(window))

    def tenure(self, window: Duration) -> exp.Expr:
        return self._timed(
            "CASE WHEN earliest IS NULL THEN 0 "
            "ELSE LEAST((cutoff - earliest) / GREATEST(cutoff - since, 1), 1) END",
            earliest=self._extreme(f"first_{window}", "min", self.time, self.holds(window)),
            since=self.since(window),
        )

    def gap(self, window: Duration, name: str) -> exp.Expr:
        if name == "days":
            return self._count(f"days_{window}", self._opens_a_day(window))
        gap = sql("x - before", x=self._day, before=self._previous("day", self._day))
        is_gap = all_of(self.holds(window, self._previous("time", self.time)), sql("x > 0", x=gap))
        if name == "last":
            ends = {"a": self._day, "b": self._previous("day", self._day)}
            days = {
                k: self._extreme(f"gap_end_{window}", "max", d, is_gap) for k, d in ends.items()
            }
            return sql("a - b", **days)
        gaps = self._count(f"gaps_{window}", is_gap)
        total = self._plain_sum(f"gap_total_{window}", gap, is_gap)
        if name == "mean":
            return sql("total / NULLIF(n, 0)", total=total, n=gaps)
        return sql(
            "CASE WHEN n > 1 THEN SQRT(GREATEST(squares - total * total / n, 0) / (n - 1)) END",
            n=gaps,
            total=total,
            squares=self._plain_sum(f"gap_squares_{window}", sql("x * x", x=gap), is_gap),
        )

    def days(self, window: Duration) -> exp.Expr:
        return self._scaled(self.gap(window, "days"), window)

    def overdue(self, window: Duration) -> exp.Expr:
        return sql("x / usual", x=self.recency(window), usual=self.gap(window, "mean"))

    def decayed(self, window: Duration, position: int | None, half_life: Duration) -> exp.Expr:
        halving, holds = half_life.length * DAY, self.holds(window)

        def weight(time: exp.Expr) -> exp.Expr:
            return halved(self._timed("(cutoff - x) / halving", x=time, halving=halving))

        if position is None:
            wish = f"days_decayed_{half_life}"
            total = self._plain_sum(wish, weight(self.time), self._opens_a_day(window))
        else:
            first = over(
                sql("MIN(x)", x=only_if(holds, self.time)), [*self.examples.key, self._day]
            )
            day_weight = weight(self.totals.per_event(f"day_opened_{window}", first))
            term = sql("weight * x", weight=day_weight, x=self.number(position))
            weighted = self.totals.sum(term, holds, self._values[position][1])
            total = self.totals.aggregate(f"{self._name(position)}_decayed_{half_life}", weighted)
        return sql(
            "COALESCE(total, 0) / (lifetime * (1 - remaining)) * days",
            total=total,
            lifetime=half_life.length / math.log(2),
            remaining=halved(sql("x / halving", x=self._span(window), halving=halving)),
            days=RATE_DAYS,
        )

    def change(self, recent: Duration, long: Duration, position: int | None) -> exp.Expr:
        def pace(window: Duration, span: exp.Expr) -> exp.Expr:
            total = self.gap(window, "days") if position is None else self._sum(window, position)
            return sql("total / span", total=total, span=span)

        lately, span = self._span(recent), self._span(long)
        if long.endless:
            span = sql("GREATEST(x * own, y)", x=span, own=self.tenure(long), y=lately)
        paces = {"x": pace(recent, lately), "usual": pace(long, span)}
        return sql("CASE WHEN usual > 0 THEN x / usual END", **paces)

    def latest(self, window: Duration, position: int) -> exp.Expr:
        total, filled = self._newest(window, position)
        return sql("CASE WHEN n > 0 THEN total END", total=total, n=filled)

    def last(self, window: Duration, position: int) -> exp.Expr:
        total, filled = self._newest(window, position)
        return sql("total / NULLIF(n, 0)", total=total, n=filled)

    def latest_level(self, window: Duration, position: int) -> exp.Expr:
        name, dialect = (
            self._group.settings.columns_named()["levels"][position],
            self.examples.dialect,
        )
        level = self.stream.cells.add(
            f"{self.stream.name}_{name}", as_label(self.stream.rows[name], dialect)
        )
        is_newest = self._is_newest(name, level, window)
        return self._extreme(f"{name}_latest", "max", by_code_point(level, dialect), is_newest)

    def recency_of(self, window: Duration, position: int) -> exp.Expr:
        counts = all_of(self.holds(window), sql("x <> 0", x=self.number(position)))
        return self._days_since(f"last_{self._name(position)}_{window}", counts)

    def spans_with(self, window: Duration, position: int, span: Duration) -> exp.Expr:
        which, holds = self.spans_ago(int(span.length * DAY)), self.holds(window)
        counts = all_of(holds, sql("x <> 0", x=self.number(position)))
        held = sql("COUNT(DISTINCT x)", x=only_if(counts, which))
        return sql(
            "held / (oldest + 1)",
            held=self.totals.aggregate(f"spans_held_{window}", held),
            oldest=self._extreme(f"oldest_span_{window}", "max", which, holds),
        )

    @property
    def time(self) -> exp.Expr:
        assert self.stream.time is not None
        return self.stream.time

    def holds(self, window: Duration, time: exp.Expr | None = None) -> exp.Expr | None:
        """Whether the window holds an event that is seen."""
        start = self.stream.start(window)
        return start and sql("x >= since", x=time or self.time, since=start)

    def number(self, position: int) -> exp.Expr:
        return self.stream.number(*self._values[position])

    def total(self, window: Duration, position: int) -> exp.Expr:
        """An aggregate."""
        return self.totals.sum(self.number(position), self.holds(window), self._values[position][1])

    def spans_ago(self, span: int) -> exp.Expr:
        return whole_spans(self._timed("cutoff - 1 - t"), span)

    def since(self, window: Duration) -> exp.Expr:
        """Where the part of the window that the history covers begins."""
        start, trained = self.stream.start(window), self._group.history_start
        if trained is None:
            return start or literals.whole(_EARLIEST)
        is_endless = self._group.settings.longest_window().endless
        may_move = is_endless and self.examples.plan.meanings > 1
        first = self.stream.history_at_hand if may_move else self.examples.clock.constant(trained)
        if start is None:
            return first
        covered = sql("GREATEST(x, earliest)", x=start, earliest=first)
        return self.examples.derived.add(f"{self.stream.name}_since_{window}", covered)

    def scale(self, window: Duration) -> exp.Expr | None:
        """What makes totals comparable between cutoffs with more and less history behind them."""
        if not self._group.is_scaled:
            return None
        start, span = self.stream.start(window), self._span(window)
        if start is None:
            ratio = sql("period / span", period=RATE_DAYS * DAY, span=span)
        else:
            ratio = self._timed("GREATEST((cutoff - x) / span, 1)", x=start, span=span)
        scale = only_if(self._timed("cutoff > since", since=self.since(window)), ratio)
        return self.examples.derived.add(f"{self.stream.name}_scale_{window}", scale)

    @cached_property
    def _values(self) -> list[tuple[str, Value]]:
        return self._group.sql_values(self.stream.rows, self.examples.plan)

    def _name(self, position: int) -> str:
        return self._values[position][0]

    def _timed(self, template: str, **parts: Part) -> exp.Expr:
        return sql(template, t=self.time, cutoff=self.stream.end, **parts)

    def _span(self, window: Duration) -> exp.Expr:
        return self._timed(
            "GREATEST(cutoff - since, one_day)", since=self.since(window), one_day=DAY
        )

    def _scaled(self, total: exp.Expr, window: Duration) -> exp.Expr:
        scale = self.scale(window)
        return total if scale is None else sql("x * scale", x=total, scale=scale)

    def _count(self, wish: str, holds: exp.Expr | None) -> exp.Expr:
        count = sql("COUNT(x)", x=only_if(holds, 1))
        return sql("COALESCE(x, 0)", x=self.totals.aggregate(wish, count))

    def _sum(self, window: Duration, position: int) -> exp.Expr:
        wish = f"{self._name(position)}_sum_{window}"
        return sql("COALESCE(x, 0)", x=self.totals.aggregate(wish, self.total(window, position)))

    def _plain_sum(self, wish: str, term: exp.Expr, holds: exp.Expr | None) -> exp.Expr:
        """Of terms that cannot cancel."""
        return self.totals.aggregate(wish, sql("CAST(SUM(x) AS DOUBLE)", x=only_if(holds, term)))

    def _extreme(self, wish: str, name: str, value: exp.Expr, holds: exp.Expr | None) -> exp.Expr:
        return self.totals.aggregate(wish, sql(f"{name.upper()}(x)", x=only_if(holds, value)))

    def _days_since(self, wish: str, holds: exp.Expr | None) -> exp.Expr:
        last = self._extreme(wish, "max", self.time, holds)
        return self._timed("(cutoff - x) / one_day", x=last, one_day=DAY)

    @property
    def _day(self) -> exp.Expr:
        return self.stream.day

    def _previous(self, name: str, value: exp.Expr) -> exp.Expr:
        before = over(sql("LAG(x)", x=value), self.examples.key, [self.time])
        return self.totals.per_event(f"previous_{name}", before)

    def _opens_a_day(self, window: Duration) -> exp.Expr | None:
        is_same_day = sql("x = before", x=self._day, before=self._previous("day", self._day))
        follows = all_of(is_same_day, self.holds(window, self._previous("time", self.time)))
        return all_of(self.holds(window), sql("NOT COALESCE(x, FALSE)", x=follows or exp.true()))

    def _is_newest(self, name: str, value: exp.Expr, window: Duration) -> exp.Expr | None:
        """Whether an event is of the newest moment that has the value."""
        last = over(sql("MAX(x)", x=only_if(is_known(value), self.time)), self.examples.key)
        is_last = self._timed("t = x", x=self.totals.per_event(f"{name}_last_filled", last))
        return all_of(self.holds(window), is_last)

    def _newest(self, window: Duration, position: int) -> tuple[exp.Expr, exp.Expr]:
        """The total of the newest moment's values, and their number."""
        (name, value), number = self._values[position], self.number(position)
        is_newest = self._is_newest(name, number, window)
        total = self.totals.sum(number, is_newest, value, backwards=True)
        filled = self._count(f"{name}_latest_of", all_of(is_newest, is_known(number)))
        return self.totals.aggregate(f"{name}_latest", total), filled
