"""`sequences`: flags for each sequence that an entity had begun, or finished, before the cutoff."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from basketlift.baskets.sequences.results import spelled
from basketlift.features import wording
from basketlift.features.kinds.contract import Read, Tables, Use
from basketlift.features.kinds.events import EventGroup, FromEvents, Measure, sparse_input
from basketlift.project.fields import Texts
from basketlift.project.periods import Gap
from basketlift.project.reduction import Reduction
from basketlift.project.references import is_dated, order_of_sequences
from basketlift.project.sequences import SequenceControls

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import Column, DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.windows import History
    from basketlift.project.model import Project

_STATES = ("begun but not finished", "finished")


def _count_in_range(given: Any) -> Any:
    if isinstance(given, int) and not 1 <= given <= 5000:
        raise ValueError("Take between 1 and 5000 sequences.")
    return given


def _have_steps(given: Any) -> Any:
    if not isinstance(given, int) and not all(len(steps) > 1 and all(steps) for steps in given):
        raise ValueError("Give each sequence two steps or more, as in [[printer, [ink, paper]]].")
    return given


class SequenceFlags(FromEvents, Reduction):
    sequences: Annotated[
        int | tuple[tuple[Texts, ...], ...],
        BeforeValidator(_count_in_range),
        AfterValidator(_have_steps),
    ] = Field(description="How many of the strongest sequence rules become flags, or their steps.")

    def source(self, project: Project) -> str:
        return project.sequences.table if project.sequences else ""

    def mistakes(self, project: Project) -> Iterator[str]:
        mined = project.sequences
        if mined is None:
            yield "Sequence flags need a `sequences` section that says what an item and a step are."
        elif mined.order and mined.table in project.tables and project.target:
            is_by_time = mined.order == project.tables[mined.table].time
            if is_dated(project.target) and not is_by_time:
                yield "Events before a cutoff are ordered by `time`. Remove `sequences.order`."
        yield from super().mistakes(project)


class SequencesGroup(EventGroup):
    without_sql: ClassVar[str | None] = "Use `rules` or `transpose` in its place."

    settings: SequenceFlags
    item: str = ""
    order: str | None = None
    """The column that orders the events of undated examples."""
    order_kind: Literal["time", "number", "text"] = "time"
    zone: str = "UTC"
    gaps: dict[str, Gap] = {}
    sequences: list[list[list[str]]] = []

    def locate(self, project: Project, plan: FeaturePlan, tables: Tables) -> None:
        from basketlift.baskets.sequences.events import ordered_by

        assert project.sequences is not None
        super().locate(project, plan, tables)
        _, order = ordered_by(project, tables(self.table))
        self.item, self.gaps = project.sequences.item, project.sequences.gaps
        if plan.dated:
            self.zone = plan.timezone
        else:
            self.order, (self.order_kind, self.zone) = order_of_sequences(project), order

    def settle_inputs(self, planner: Planner, events: DataFrame) -> None:
        wanted = self.settings.sequences
        if isinstance(wanted, int):
            self.sequences = self._strongest(wanted, planner, events)
        else:
            each_once = dict.fromkeys(tuple(map(frozenset, steps)) for steps in wanted)
            self.sequences = [list(map(sorted, steps)) for steps in each_once]
            self._require_items(events)
        if self.sequences:
            measures = [
                Measure(f"{state}{wording.during(window, planner.plan.dated)}", "held", position)
                for position, window in enumerate(self.settings.windows)
                for state in _STATES
            ]
            self.inputs = [sparse_input(self.name, self.settings, self._levels, measures, planner)]

    def update(self, planner: Planner) -> None:
        if isinstance(count := self.settings.sequences, int):
            events = self.wanted_events(planner.tables, planner.plan)
            self.sequences = self._strongest(count, planner, events) or self.sequences
            self.inputs = [self.inputs[0].model_copy(update={"levels": self._levels})]

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        yield from super().reads(plan)
        yield Read(self.table, self.item, Use.SHOWN)
        if self.order:
            yield Read(self.table, self.order, Use.WORKED_FROM)

    def require_columns(self, tables: Tables, plan: FeaturePlan) -> None:
        from basketlift.engine.columns import require_columns

        super().require_columns(tables, plan)
        require_columns(tables(self.table), filter(None, [self.item, self.order]), "sequences")

    def condition(self, events: DataFrame) -> Column:
        """Other items play no part in a sequence, so they are never shuffled."""
        from basketlift.baskets.sequences.events import order_column
        from basketlift.engine.columns import as_label

        matters = as_label(events, self.item).isin(self._items)
        if self.order:
            matters &= order_column(events, self.order).isNotNull()
        wanted = super().condition(events)
        return matters if wanted is None else matters & wanted

    def cells(self, events: DataFrame, plan: FeaturePlan) -> dict[str, Column]:
        from basketlift.baskets.sequences.events import order_column
        from basketlift.engine.columns import as_label

        cells = {"_step_item": as_label(events, self.item)}
        return cells | ({"_step_order": order_column(events, self.order)} if self.order else {})

    def compute(self, history: History, plan: FeaturePlan) -> dict[str, pa.Array]:
        import numpy as np
        import pyarrow as pa
        import pyarrow.compute as pc

        from basketlift.baskets.sequences.events import order_values
        from basketlift.baskets.sequences.kernel.matching import Matcher, flags
        from basketlift.baskets.sequences.kernel.steps import Order, bounds_of, steps_of

        names, owners = self._items, history.integers("_owner")
        items = np.array(pc.index_in(history.events["_step_item"], pa.array(names)), np.int32)
        times = order_values(history.events["_step_order"]) if self.order else history.times
        # Undated examples see all of an entity's events, so their stretches survive the sorting.
        in_order = np.lexsort((times, owners))
        steps, firsts = steps_of(owners[in_order], times[in_order], items[in_order])
        order = Order(self.order_kind, self.zone)
        matcher = Matcher(steps, bounds_of(steps, SequenceControls(**self.gaps), order), len(names))
        number = {name: position for position, name in enumerate(names)}
        numbered = [[[number[name] for name in step] for step in each] for each in self.sequences]
        lows = np.searchsorted(firsts, [window.low for window in history.windows.values()])
        indices, offsets = flags(matcher, numbered, lows, np.searchsorted(firsts, history.high))
        contents = indices, np.ones(len(indices), np.float32)
        lists = [pa.ListArray.from_arrays(offsets, content) for content in contents]
        return {self.inputs[0].column: pa.StructArray.from_arrays(lists, ["indices", "values"])}

    @property
    def _items(self) -> list[str]:
        return sorted({item for steps in self.sequences for step in steps for item in step})

    @property
    def _levels(self) -> tuple[str, ...]:
        return tuple(map(spelled, self.sequences))

    def _require_items(self, events: DataFrame) -> None:
        from basketlift.baskets.lines import item_lines, require_items

        lines, place = item_lines(events, [self.item]), f"features.{self.name}.sequences"
        require_items(lines, self._items, place, "entity", "sequences")

    def _strongest(self, count: int, planner: Planner, events: DataFrame) -> list[list[list[str]]]:
        from pyspark.sql import functions as F

        from basketlift.baskets.sequences.events import events_of
        from basketlift.baskets.sequences.kernel.steps import Order
        from basketlift.baskets.sequences.mining import mine

        controls = planner.project.sequences
        assert controls is not None
        early = planner.early_events(events).withColumn("_moment", F.timestamp_micros("_time"))
        rows = events_of(early, ["_entity"], self.order or "_moment", self.item)
        found = mine(rows, controls, Order(self.order_kind, self.zone))
        rules = found.rules.take(found.rules.strongest_first()[:count]).to_arrow(found.items)
        return [[*rule["antecedent"], [rule["consequent"]]] for rule in rules.to_pylist()]
