"""Questions about what entities do next, each tried on the latest history before it is offered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from basketlift.drafting import names
from basketlift.drafting.columns import Column, share_varying
from basketlift.drafting.history import History, Trial
from basketlift.drafting.layout import Layout
from basketlift.drafting.outcomes import Question, dated_outcome, flagged_level
from basketlift.drafting.quoting import Setting
from basketlift.drafting.roles import Baskets, find_money, is_personal
from basketlift.project.quoting import sql_name, sql_text
from basketlift.words import counted


class Horizon(NamedTuple):
    days: int
    written: str
    words: str
    thrice: str


class Span(NamedTuple):
    days: int
    written: str


HORIZONS = (
    Horizon(7, "7d", "week", "21d"),
    Horizon(14, "14d", "2 weeks", "42d"),
    Horizon(28, "28d", "4 weeks", "84d"),
    Horizon(56, "56d", "8 weeks", "168d"),
    Horizon(91, "3mo", "3 months", "9mo"),
    Horizon(182, "6mo", "6 months", "18mo"),
    Horizon(365, "12mo", "12 months", "36mo"),
)
_USUAL = HORIZONS[2]
_CYCLES_TO_LAPSE = 3
_HORIZONS_NEEDED = 5
"""For some past, training, two forward folds and a test."""
_FEWEST_OF_A_CLASS, _LEAST_RATE = 15, 0.01
_MOST_LAPSING = 0.6
_GONE = 0.25
"""Of the rate at which the others come back."""
_LONG_GONE = 0.1
"""The same, where most stay away, and to win some back may be the point."""
_MOST_LEVELS = 1000
_LEAST_PLAIN_RATE = 0.05
_SAME_VISITS = 0.7
_FEW_ENTITIES = 200
_FEW_FOR_YES_OR_NO = "They may be too few to tell."


@dataclass(frozen=True)
class Offer:
    questions: list[Question]
    notes: list[str]


def event_questions(layout: Layout, entity: Column, baskets: Baskets | None) -> Offer:
    histories = histories_of(layout, entity.name)
    main = histories[0]
    horizon = horizon_of(main)
    if horizon is None:
        days = counted(main.span, "day")
        short = f"{main.table.name} covers {days}, too few to learn what comes next."
        return Offer([], [short])
    asker = _Asker(entity.name, horizon, main)
    items = [baskets.item] if baskets else []
    category = (q for history in histories for q in asker.categories(layout, history, items))
    recorded = (question for history in histories for question in asker.outcomes(history))
    yes_or_no = [*islice(recorded, 1), *asker.staying(), *islice(category, 1)]
    questions = [*yes_or_no, *asker.spend()]
    if asker.are_few:
        # An amount tells more of each entity than a yes or a no does.
        hedged = [replace(q, words=f"{q.words} {_FEW_FOR_YES_OR_NO}") for q in yes_or_no]
        questions = [*asker.spend(), *hedged]
    # The tables that have least of the same visits ask most that is new.
    shares = {other: other.share_of_visits(main) for other in histories[1:]}
    for other in sorted(shares, key=shares.__getitem__):
        if shares[other] < _SAME_VISITS and (own_horizon := horizon_of(other)):
            questions += _Asker(entity.name, own_horizon, other).recurring()
    return Offer(questions, list(asker.notes()))


def histories_of(layout: Layout, entity: str) -> list[History]:
    """First the table in which entities spend money, or else that with most of their visits."""
    tables = [t for t in layout.tables.values() if t.is_events and entity in t.columns]
    histories = [History.of(table, entity) for table in tables]
    most = max(history.visits for history in histories)

    def merit(history: History) -> tuple[bool, int, int]:
        is_sales = find_money(history.table) is not None and 20 * history.visits >= most
        return is_sales, history.visits, history.table.sketch.rows

    return sorted(histories, key=merit, reverse=True)


def horizon_of(history: History) -> Horizon | None:
    """Long enough that to stay away means something, and short enough to be learnt and tested."""
    wanted = _CYCLES_TO_LAPSE * (history.cycle or _USUAL.days / _CYCLES_TO_LAPSE)
    suited = min(HORIZONS, key=lambda horizon: abs(np.log(horizon.days / wanted)))
    possible = [horizon for horizon in HORIZONS if _HORIZONS_NEEDED * horizon.days <= history.span]
    if not history.table.sketch.is_whole:
        # The rows that were read may cover a small part of the history, and show only short gaps.
        return max(_USUAL, min(suited, max(possible, default=_USUAL)))
    return min(suited, possible[-1]) if possible else None


def _active(history: History, horizon: Horizon) -> Span:
    """Three horizons, or one where few come back after missing one: those have left already."""
    newest, all_three = (history.trial(horizon.days, n * horizon.days) for n in (1, 3))
    if _rest_have_left(newest, all_three, _GONE):
        return Span(horizon.days, horizon.written)
    return Span(3 * horizon.days, horizon.thrice)


def _rest_have_left(recent: Trial, wider: Trial, share: float) -> bool:
    absent, returned = wider.total - recent.total, wider.returned - recent.returned
    return absent >= _FEWEST_OF_A_CLASS and returned / absent < share * recent.return_rate


class _Asker:
    """Asks about the recently active, or about all if most stay away and some return late."""

    def __init__(self, entity: str, horizon: Horizon, main: History) -> None:
        self.entity, self.horizon, self.main = entity, horizon, main
        self.active = _active(main, horizon)
        recent = main.trial(horizon.days, self.active.days)
        self.are_regulars = not recent.total or recent.return_rate >= 1 - _MOST_LAPSING
        everyone = main.trial(horizon.days, None)
        self.only_active = self.are_regulars or _rest_have_left(recent, everyone, _LONG_GONE)
        self.trial = self._trial(main)
        self.money = find_money(main.table)
        self.count = main.table.columns[entity].distinct
        self.are_few = self.count < _FEW_ENTITIES and main.table.sketch.is_whole
        self.ahead = f"in the next {horizon.words}"

    def notes(self) -> Iterator[str]:
        yield f"In {self.main.table.name}, {self.entity} has {counted(self.count, 'value')}."
        if self.main.cycle and self.trial.total:
            gap = f"{self.main.cycle:.0f} days" if self.main.cycle >= 1.5 else "day"
            yield f"Those who come back do so about every {gap}."
        if self.are_few:
            yield "With so few, a model may not be shown to beat chance, and then makes no list."

    def staying(self) -> Iterator[Question]:
        rate = self.trial.return_rate
        if not self.trial.total:
            yield self._ask(self.main, f"Who will stay away {self.ahead}?", none=True)
        elif not _can_be_learnt(rate, self.trial):
            return
        elif self.are_regulars:
            words = f"Who will stay away {self.ahead}? {_lately(1 - rate)}"
            yield self._ask(self.main, words, none=True)
        else:
            words = f"Who will come back {self.ahead}? {_lately(rate)}"
            yield self._ask(self.main, words, any=True)

    def recurring(self) -> Iterator[Question]:
        if _can_be_learnt(rate := self.trial.return_rate, self.trial):
            words = f"Who will be in {self.main.table.name} again {self.ahead}? {_lately(rate)}"
            yield self._ask(self.main, words, any=True)

    def spend(self) -> Iterator[Question]:
        if self.money:
            words = f"How much will each spend {self.ahead}?"
            if self.trial.total:
                words += f" Lately the mean was {self.trial.mean(self.money.values):,.2f}."
            yield self._ask(self.main, words, sum=self.money.sql)
        elif self.trial.counts_vary:
            mean = len(self.trial.rows) / self.trial.total
            words = f"How many events will each have {self.ahead}? Lately the mean was {mean:,.1f}."
            yield self._ask(self.main, words, sum="1")

    def outcomes(self, history: History) -> Iterator[Question]:
        """Those that the events themselves record, such as a fraud or a no-show."""
        trial = self._trial(history)
        for column in history.table.sketch.columns.values():
            if (level := flagged_level(column)) is None:
                continue
            if names.SLOW_OUTCOME.fullmatch(column.name):
                yield from self._of_each_row(history, column)
            elif names.rank(column.name, names.OUTCOME[:2]) is not None:
                rate, condition = trial.rates(column)[level], _equals(column, level)
                if _can_be_learnt(rate, trial):
                    words = f"Who will have {condition} {self.ahead}? {_lately(rate)}"
                    yield self._ask(history, words, any=condition)

    def _of_each_row(self, history: History, column: Column) -> Iterator[Question]:
        """As an event, a default would be dated, and so be seen, on the day of its loan."""
        table = history.table
        assert table.time is not None
        if table.key and column.counts.min() >= _FEWEST_OF_A_CLASS:
            yield dated_outcome(table, column, self.entity, table.time.name, self.horizon.written)

    def categories(
        self, layout: Layout, history: History, items: Sequence[Column]
    ) -> Iterator[Question]:
        """For each grouping, its largest level, if possible one that a minority will have."""
        trial, money = self._trial(history), find_money(history.table)
        kinds = map(layout.kind_of, history.table.columns.values())
        has_items = any(item in history.table.columns.values() for item in items)
        is_shop = money and (has_items or names.Kind.THING in kinds)
        for column in _groupings(layout, history, items):
            rates = trial.rates(column)
            is_named = column in items or names.rank(column.name, names.CATEGORY) is not None
            least = 0 if is_named else _LEAST_PLAIN_RATE
            sizes = trial.totals(column, money.values) if money else rates
            for level in np.lexsort((-sizes, rates > 0.5))[:_MOST_LEVELS]:
                value = column.ids[level].as_py()
                # A level that nearly all who come have would only ask again who comes.
                is_telling = least <= rates[level] <= 0.85 * trial.return_rate
                is_real = not names.NO_LEVEL.fullmatch(value)
                if is_telling and is_real and _can_be_learnt(rates[level], trial):
                    condition = _equals(column, level)
                    doing = (
                        f"buy {value[:60]}" if is_shop and column.is_text else f"have {condition}"
                    )
                    words = f"Who will {doing} {self.ahead}? {_lately(rates[level])}"
                    yield self._ask(history, words, any=condition)
                    break

    def _trial(self, history: History) -> Trial:
        return history.trial(self.horizon.days, self.active.days if self.only_active else None)

    def _ask(self, history: History, words: str, **label: Setting) -> Question:
        target: dict[str, Setting] = {"events": history.table.name, "entity": self.entity}
        if self.only_active:
            target["active"] = self.active.written
        return Question(words, target | {"horizon": self.horizon.written} | label)


def _groupings(layout: Layout, history: History, items: Sequence[Column]) -> list[Column]:
    """Columns that sort an entity's events into kinds: by name, then the item, then any other."""
    ranked = []
    for column in history.table.columns.values():
        rank = names.rank(column.name, names.CATEGORY)
        is_item = column in items
        is_level = column.is_text or (column.is_integer and names.is_id(column.name))
        if not (is_item or (is_level and 2 <= column.distinct <= _MOST_LEVELS)):
            continue
        is_plain = rank is None and not is_item
        if is_plain and not (column.is_text and _describes_events(layout, column)):
            continue
        # Without a name to go by, a level that most entities keep says what they are, not do.
        least = 0.5 if is_plain else 0.1
        varies = share_varying(column.codes[history.rows], history.entities) > least
        if varies and column.filled_share > 0.5 and not is_personal(column):
            is_coded = not column.is_text or names.is_id(column.name)
            place = len(names.CATEGORY) if rank is None else rank
            ranked.append(((is_plain, is_coded and not is_item, place, column.distinct), column))
    return [column for _, column in sorted(ranked, key=lambda pair: pair[0])]


def _describes_events(layout: Layout, column: Column) -> bool:
    """Whether it could say what an event was of. A status may have been set long after."""
    is_elsewhere = layout.kind_of(column) in (names.Kind.PLACE, names.Kind.STAFF)
    is_unfit = is_elsewhere or names.is_id(column.name) or "status" in column.name
    return 3 <= column.distinct <= 50 and not is_unfit


def _can_be_learnt(rate: float, trial: Trial) -> bool:
    rarer = min(rate, 1 - rate)
    return rarer >= _LEAST_RATE and rarer * trial.total >= _FEWEST_OF_A_CLASS


def _equals(column: Column, level: int) -> str:
    value = column.ids[level].as_py()
    return f"{sql_name(column.name)} = {sql_text(value) if column.is_text else value}"


def _lately(rate: float) -> str:
    return f"Lately {rate:.0%} did."
