"""Sparse inputs as steps with a row for each example and filled cell, as `sweeps.transposed`."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlglot import exp

from basketlift.features.kinds.events import EventGroup, Measure
from basketlift.features.queries.clock import DAY
from basketlift.features.queries.examples import Examples
from basketlift.features.queries.history import SqlHistory, halved
from basketlift.features.queries.selects import Selected, join, left_join_using, named, select
from basketlift.features.queries.templates import (
    all_of,
    among,
    chosen,
    extreme,
    is_known,
    listed,
    only_if,
    over,
    sql,
)
from basketlift.features.queries.values import same_id, single
from basketlift.models.inputs import HALF_LIFE_DAYS
from basketlift.sql.inputs import CELL, VALUE
from basketlift.sql.names import aliased, column


class _Lines(NamedTuple):
    """A step with a row for each basket and item, and its columns."""

    step: str
    item: exp.Expr
    time: exp.Expr
    is_recent: exp.Expr | None


class Cells:
    """Those that are wanted of one group's sparse input."""

    def __init__(
        self,
        group: EventGroup,
        measures: Sequence[Measure],
        wanted: Collection[int],
        examples: Examples,
    ) -> None:
        self._group, self._examples, self._width = group, examples, len(measures)
        self._levels = sorted({cell // len(measures) for cell in wanted})
        self._measures = {at: measures[at] for at in sorted({c % len(measures) for c in wanted})}
        self._windows = group.settings.windows
        self._stream = examples.stream(group)
        self._level = self._column("level")

    def of_levels(self, names: Sequence[exp.Expr]) -> str:
        """The step of a transposition. An event has a level for each of the `names`."""
        history, key = SqlHistory(self._group, self._examples), self._examples.key
        of_level, of_all = Selected(self._examples.names), Selected(self._examples.names)
        figures = {
            at: self._figure(measure, history, of_level, of_all, len(names))
            for at, measure in self._measures.items()
        }
        source, (name, variables) = history.totals.source, self._each_of(names)
        level, known = self._numbered(name)
        # What the figures read of the example, such as its scales, comes along with the key.
        own = {c.name: c for f in figures.values() for c in f.find_all(exp.Column)}
        by = [*key, *(own[name] for name in self._examples.columns if name in own)]
        totals = [*by, aliased(level, self._level.name), *of_level]
        by_level = self._step("levels", select(totals, source, *variables, known, by=[*by, level]))
        if not of_all:
            return self._unpivoted(figures, by_level)
        wholes = self._step(
            "wholes", select([*key, *of_all], source, *self._each_of(names)[1], by=key)
        )
        return self._unpivoted(figures, by_level, left_join_using(wholes, key))

    def of_itemsets(
        self, itemsets: Sequence[Sequence[str]], items: Sequence[exp.Expr], basket: Sequence[str]
    ) -> str:
        """The step of rule flags. A basket holds an itemset from when its last item came in."""
        stream, key = self._stream, self._examples.key
        stream.is_read_whole = True
        parts = [stream.entity, *(stream.keep(name, stream.rows[name]) for name in basket)]
        baskets = list({each.expression.name: each.expression for each in parts}.values())
        members = [(at, name, len(itemsets[at])) for at in self._levels for name in itemsets[at]]
        member, size, completed = map(self._column, ("member", "size", "completed"))
        lines = self._lines(baskets, items, sorted({name for _, name, _ in members}))
        constants = listed("itemsets", [self._level.name, member.name, size.name], members)
        held = select(
            [baskets[0], self._level, aliased(sql("MAX(x)", x=lines.time), completed.name)],
            lines.step,
            join(constants, sql("a = b", a=lines.item, b=member)),
            where=lines.is_recent,
            by=[*baskets, self._level],
            having=sql("COUNT(*) = MAX(x)", x=size),
        )
        flags = Selected(self._examples.names)
        figures = {at: self._flag(each, completed, flags) for at, each in self._measures.items()}
        theirs = join(self._step("baskets", held), stream.meets_examples(stream.time and completed))
        by = [*key, self._level]
        by_level = self._step("held", select([*by, *flags], self._examples.step, theirs, by=by))
        return self._unpivoted(figures, by_level)

    def _lines(
        self, baskets: Sequence[exp.Expr], items: Sequence[exp.Expr], needed: Sequence[str]
    ) -> _Lines:
        """Only of the examples' entities, since each line then meets all of its item's itemsets."""
        stream, dialect = self._stream, self._examples.dialect
        item, time, reach = map(self._column, ("item", "time", "reach"))
        starts = [stream.start(self._windows[each.window]) for each in self._measures.values()]
        firsts = [sql("MIN(x)", x=start) for start in starts if start]
        earliest = extreme("LEAST", firsts) if len(firsts) == len(starts) else None
        own = stream.own_entity.expression
        reaches = [own, aliased(earliest, reach.name)] if earliest else [own]
        entities = self._step("entities", select(reaches, self._examples.step, by=[own]))
        any_item, variables = self._each_of(items)
        first = sql("MIN(x)", x=stream.time or 0)
        found = [*baskets, aliased(any_item, item.name), aliased(first, time.name)]
        is_recent = None
        if earliest:  # A basket may have begun before every window, and been completed in one.
            is_recent = self._column("is_recent")
            last = over(sql("MAX(x)", x=first), baskets)
            found.append(aliased(sql("x >= MIN(reach)", x=last, reach=reach), is_recent.name))
        filled = map(is_known, [*baskets, stream.time] if stream.time else baskets)
        wanted = stream.wanted_by(self._group), stream.is_old_enough(), among(any_item, needed)
        theirs = join(entities, same_id(stream.own_entity, stream.entity, dialect))
        where, by = all_of(*filled, *wanted), [*baskets, any_item]
        lines = select(found, stream.events, theirs, *variables, where=where, by=by)
        return _Lines(self._step("items", lines), item, time, is_recent)

    def _flag(self, measure: Measure, completed: exp.Expr, flags: Selected) -> exp.Expr:
        window = self._windows[measure.window]
        start = self._stream.start(window)
        is_in_it = start and sql("x >= since", x=completed, since=start)
        return flags.add(f"{self._group.name}_{window}", sql("MAX(x)", x=only_if(is_in_it, 1)))

    def _figure(
        self,
        measure: Measure,
        history: SqlHistory,
        of_level: Selected,
        of_all: Selected,
        variables: int,
    ) -> exp.Expr:
        window, group = self._windows[measure.window], self._group.name
        if measure.kind == "recency":
            newest = sql("MAX(x)", x=only_if(history.holds(window), history.time))
            last = of_level.add(f"{group}_last", newest)
            days = sql("(cutoff - x) / one_day", cutoff=self._stream.end, x=last, one_day=DAY)
            return only_if(is_known(last), halved(sql("x / half", x=days, half=HALF_LIFE_DAYS)))
        if measure.column:
            what, total = "sum", history.total(window, measure.column - 1)
        else:
            what, total = "count", sql("COUNT(x)", x=only_if(history.holds(window), 1))
        own = of_level.add(f"{group}_{what}_{window}", total)
        if measure.kind == "share":
            whole = of_all.add(f"{group}_whole_{what}_{window}", total)
            part = own if variables == 1 else sql("x * n", x=own, n=variables)
            return sql("CASE WHEN whole > 0 THEN x / whole END", x=part, whole=whole)
        scale = history.scale(window)
        return own if scale is None else sql("x * COALESCE(scale, 1)", x=own, scale=scale)

    def _each_of(self, names: Sequence[exp.Expr]) -> tuple[exp.Expr, list[exp.Join]]:
        """A name, and the joins that give an event a row for each of them."""
        kept = [self._stream.cells.add(f"{self._group.name}_name", name) for name in names]
        if len(kept) == 1:
            return kept[0], []
        place = self._column("variable")
        places = listed("variables", [place.name], [[at] for at in range(len(kept))])
        return chosen(place, enumerate(kept)), [join(places, None)]

    def _numbered(self, name: exp.Expr) -> tuple[exp.Expr, exp.Join]:
        """The level's number, and its join. Only level 0, which is all others, needs every name."""
        names, has_others = self._group.inputs[0].levels, 0 in self._levels
        rows = [(at, names[at]) for at in (range(1, len(names)) if has_others else self._levels)]
        number, known = self._column("number"), self._column("known")
        constants = listed("levels", [number.name, known.name], rows or [(0, "")])
        levels = join(constants, sql("a = b", a=name, b=known), left=has_others)
        return sql("COALESCE(x, 0)", x=number) if has_others else number, levels

    def _unpivoted(self, figures: dict[int, exp.Expr], source: str, *joins: exp.Join) -> str:
        key, measure, figure = self._examples.key, self._column("measure"), self._column("figure")
        measures = listed("measures", [measure.name], [[at] for at in figures])
        cell = sql("x * width + measure", x=self._level, width=self._width, measure=measure)
        exact = sql("CAST(x AS DOUBLE)", x=chosen(measure, figures.items()))
        each = [*key, aliased(cell, CELL), aliased(exact, figure.name)]
        long = self._step("figures", select(each, source, *joins, join(measures, None)))
        keys = map(named, key, self._examples.plan.key)
        cells = [*keys, column(CELL), aliased(single(figure), VALUE)]
        return self._step("cells", select(cells, long, where=sql("x <> 0", x=figure)))

    def _step(self, what: str, query: exp.Select) -> str:
        return self._stream.add_step(f"{self._group.name}_{what}", query)

    def _column(self, what: str) -> exp.Column:
        return column(self._examples.names.new(f"{self._group.name}_{what}"))
