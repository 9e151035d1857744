"""`rules`: a flag for each set of items that one of an entity's baskets held."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from basketlift.features import wording
from basketlift.features.kinds.contract import Read, Use
from basketlift.features.kinds.events import EventGroup, FromEvents, Measure, sparse_input
from basketlift.project.fields import Texts
from basketlift.project.reduction import Reduction

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import Column, DataFrame

    from basketlift.features.plan import FeaturePlan
    from basketlift.features.planning import Planner
    from basketlift.features.queries.examples import Examples
    from basketlift.features.windows import History
    from basketlift.project.model import Project

# A rule and its reverse have the same items, and so the same flag.
_RULES_PER_ITEMSET = 6


def _count_or_named(given: Any) -> Any:
    if isinstance(given, int) and not 1 <= given <= 5000:
        raise ValueError("Take between 1 and 5000 rules.")
    return given


class Rules(FromEvents, Reduction):
    rules: Annotated[int | tuple[Texts, ...], BeforeValidator(_count_or_named)] = Field(
        description="How many of the strongest rules become flags, or each rule's items."
    )
    min_support: float | None = Field(None, gt=0, le=1, description="Default: that of `baskets`.")
    min_confidence: float | None = Field(None, ge=0, le=1, description="Default: likewise.")
    min_lift: float | None = Field(None, ge=0, description="Default: likewise.")

    def source(self, project: Project) -> str:
        return project.baskets.table if project.baskets else ""

    def mistakes(self, project: Project) -> Iterator[str]:
        if project.baskets is None:
            yield "Rule flags need a `baskets` section that says what a basket and an item are."
        yield from super().mistakes(project)


class RulesGroup(EventGroup):
    settings: Rules
    itemsets: list[list[str]] = []

    def settle_inputs(self, planner: Planner, events: DataFrame) -> None:
        from basketlift.baskets.lines import item_lines, require_items

        rules = self.settings.rules
        if isinstance(rules, int):
            self.itemsets = self._strongest(rules, planner, events)
        else:
            lines = item_lines(events, planner.plan.item_levels)
            items = [item for rule in rules for item in rule]
            require_items(lines, items, f"features.{self.name}.rules")
            self.itemsets = _each_once([sorted(set(rule)) for rule in rules])
        if self.itemsets:
            wanted = self._measures(planner.plan.dated)
            self.inputs = [sparse_input(self.name, self.settings, self._levels(), wanted, planner)]

    def update(self, planner: Planner) -> None:
        if isinstance(self.settings.rules, int):
            events = self.wanted_events(planner.tables, planner.plan)
            self.itemsets = self._strongest(self.settings.rules, planner, events) or self.itemsets
            self.inputs = [self.inputs[0].model_copy(update={"levels": self._levels()})]

    def reads(self, plan: FeaturePlan) -> Iterator[Read]:
        yield from super().reads(plan)
        yield from (Read(self.table, column, Use.MATCHED) for column in plan.basket)
        yield from (Read(self.table, column, Use.SHOWN) for column in plan.item_levels)

    @property
    def stream(self) -> object:
        return self.name

    def regrouped(self, events: DataFrame, plan: FeaturePlan) -> DataFrame:
        """One row per basket and itemset that it holds."""
        from basketlift.baskets.holders import holders
        from basketlift.baskets.lines import item_lines

        wanted = super().condition(events)
        lines = item_lines(events if wanted is None else events.where(wanted), plan.item_levels)
        return holders(lines, ["_entity", *plan.basket], self.itemsets)

    def condition(self, events: DataFrame) -> None:
        """`where` has chosen the lines of the baskets."""

    def cells(self, events: DataFrame, plan: FeaturePlan) -> dict[str, Column]:
        return {"_level": events["_itemset"]}

    def compute(self, history: History, plan: FeaturePlan) -> dict[str, pa.Array]:
        return {self.inputs[0].column: history.transposed(self._measures(plan.dated))}

    def sql_cells(self, cells: Collection[int], examples: Examples) -> str:
        from basketlift.features.queries.cells import Cells
        from basketlift.features.queries.templates import joined
        from basketlift.features.queries.values import as_label

        plan, rows = examples.plan, examples.table(self.table)
        items = [as_label(rows[level], examples.dialect) for level in plan.item_levels]
        if len(items) > 1:
            items = [joined([f"{a}=", b]) for a, b in zip(plan.item_levels, items, strict=True)]
        wanted = Cells(self, self._measures(plan.dated), cells, examples)
        return wanted.of_itemsets(self.itemsets, items, plan.basket)

    def _levels(self) -> tuple[str, ...]:
        return tuple(" + ".join(items) for items in self.itemsets)

    def _measures(self, dated: bool) -> list[Measure]:
        return [
            Measure(f"in one basket{wording.during(window, dated)}", "held", position)
            for position, window in enumerate(self.settings.windows)
        ]

    def _strongest(self, count: int, planner: Planner, events: DataFrame) -> list[list[str]]:
        from basketlift.baskets.findings import strongest
        from basketlift.baskets.lines import item_lines
        from basketlift.baskets.mining import mine

        baskets, levels = planner.project.baskets, planner.plan.item_levels
        assert baskets is not None
        limits = {"min_support", "min_confidence", "min_lift"}
        own = self.settings.model_dump(include=limits, exclude_none=True)
        outranked = {"min_count": None, "top": None} if self.settings.min_support else {}
        controls = baskets.model_copy(update=own | outranked)
        lines = item_lines(planner.early_events(events), levels)
        found = mine(lines, baskets.basket, controls, levels=levels)
        rules, _ = strongest(
            found.rules, found.search.vocabulary, False, _RULES_PER_ITEMSET * count
        )
        itemsets = [sorted([*rule.antecedent, rule.consequent]) for rule in rules]
        return _each_once(itemsets)[:count]


def _each_once(itemsets: list[list[str]]) -> list[list[str]]:
    return [list(items) for items in dict.fromkeys(map(tuple, itemsets))]
