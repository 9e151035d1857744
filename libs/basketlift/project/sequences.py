"""The `sequences` section: what follows what, and how soon."""

from typing import ClassVar, Self

from pydantic import Field, PositiveInt, model_validator

from basketlift.project.baskets import Thresholds
from basketlift.project.fields import ColumnName, ColumnNames, Name
from basketlift.project.periods import Gap


class SequenceControls(Thresholds):
    """Which sequences and rules are wanted. Thresholds and gaps are inclusive."""

    counted: ClassVar[str] = "entities"

    min_confidence: float = Field(0.1, ge=0, le=1, description="The least confidence of a rule.")
    max_length: PositiveInt | None = Field(None, description="The most items in a sequence.")
    max_step_size: PositiveInt | None = Field(None, description="The most items in one step.")
    min_gap: Gap | None = Field(
        None,
        description="The least time from a step to the next: 30s, 15min, 2h, 28d, 4w or 1mo, or a "
        "plain number where `order` is one.",
    )
    max_gap: Gap | None = Field(None, description="The most time from a step to the next.")
    max_span: Gap | None = Field(None, description="The most time from the first step to the last.")
    max_sequences: PositiveInt = Field(5_000_000, description="A larger search is refused.")

    @property
    def gaps(self) -> dict[str, Gap]:
        """Those that are set."""
        named = {"min_gap": self.min_gap, "max_gap": self.max_gap, "max_span": self.max_span}
        return {name: gap for name, gap in named.items() if gap}

    @model_validator(mode="after")
    def _gaps_agree(self) -> Self:
        if len({gap.is_time for gap in self.gaps.values()}) > 1:
            raise ValueError("Give all gaps a unit, as in 28d, or none of them.")
        for name, gap in self.gaps.items():
            if self.min_gap and self.min_gap.length > gap.length:
                raise ValueError(f"`min_gap` is above `{name}`, so nothing could follow. Lower it.")
        return self


class Sequences(SequenceControls):
    table: Name = Field(description="The table of events.")
    entity: ColumnNames = Field(min_length=1, description="The columns that say whose they are.")
    item: ColumnName = Field(description="The column that names an item.")
    order: ColumnName | None = Field(
        None, description="Orders the rows, and equal values make a step. Default: their `time`."
    )

    def columns_named(self) -> dict[str, tuple[str, ...]]:
        """The columns of the table that each setting names."""
        order = (self.order,) if self.order else ()
        return {"entity": self.entity, "item": (self.item,), "order": order}
