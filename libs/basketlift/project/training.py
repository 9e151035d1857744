"""The `preparation`, `search` and `profit` sections."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from basketlift.project.fields import ColumnName, Section, Text, snake_case
from basketlift.project.reduction import Selection


class Treatment(Section):
    """What is unset is chosen to suit each model family."""

    impute: Literal["constant", "mean", "median", "mode", "draw", "model"] | None = Field(
        None, description="What stands in for a missing value."
    )
    fill: float | str = Field(0.0, description="The value of `impute: constant`.")
    indicator: bool = Field(True, description="Whether a flag says that a number was missing.")
    encode: Literal["one_hot", "target"] | None = Field(
        None, description="Default: one-hot up to 50 levels, then by the target's mean."
    )
    scale: Literal["z_score", "min_max", "none"] | None = Field(None, description="For numbers.")
    bin: Literal["width", "frequency", "entropy"] | None = Field(
        None, description="Turns numbers into ranges."
    )
    bins: int | None = Field(None, ge=2, le=200, description="The most ranges; usually 10.")
    bin_width: PositiveFloat | None = Field(None, description="The width, in place of `bins`.")
    outliers: Literal["keep", "cap", "remove"] = Field(
        "keep", description="`remove` drops training rows only."
    )
    deviations: PositiveFloat = Field(
        4, description="The standard deviations from the mean at which an outlier begins."
    )


class Sample(Section):
    share: float = Field(gt=0, le=1, description="The share of the training rows that is used.")
    stratified: bool = Field(True, description="Whether each class gives exactly that share.")


class Preparation(Treatment):
    columns: dict[ColumnName, Treatment] = Field({}, description="Exceptions for single inputs.")
    select: Selection | None = Field(None, description="Keeps the columns that tell the most.")
    sample: Sample | None = Field(None, description="Trains on a part of the rows.")
    balance: Literal["undersample", "weights"] | None = Field(
        None, description="Evens out the classes. Scores are corrected afterwards."
    )

    def of(self, column: str) -> Treatment:
        own = self.columns.get(column)
        return self.model_copy(update=own.model_dump(exclude_unset=True)) if own else self


class Effort(Section):
    trials: PositiveInt | None = Field(
        None, description="Tries so many random settings of each family, not its whole grid."
    )
    minutes: PositiveFloat | None = Field(None, description="No fit starts after this long.")
    max_rows: int = Field(
        500_000, ge=100, description="With more training rows, the search uses a sample."
    )


class Estimate(Section):
    estimate: str = Field(
        description="What a response brought, as SQL on the target's table. A model learns it."
    )


def _response_value(given: Any) -> float | str | Estimate:
    if isinstance(given, dict | Estimate):
        return Estimate.model_validate(given)
    try:
        amount = float(str(given))
    except ValueError:
        if not re.fullmatch(r"[^\W\d][\w ]*(\.[\w ]+)?", str(given)) or isinstance(given, bool):
            raise ValueError("Give a number, a column, TABLE.COLUMN or {estimate: SQL}.") from None
        return ".".join(map(snake_case, str(given).split(".")))
    if not 0 < amount < math.inf:
        raise ValueError("A response must earn more than 0.")
    return amount


class Profit(Section):
    contact_cost: NonNegativeFloat | None = Field(None, description="The cost of one contact.")
    response_value: Annotated[float | str | Estimate, BeforeValidator(_response_value)] | None = (
        Field(
            None,
            description="What one response earns: a number, a column, TABLE.COLUMN or an estimate.",
        )
    )
    margin: PositiveFloat | None = Field(
        None, description="What is earned on each unit of a number target, or of `response_value`."
    )
    currency: str | None = Field(
        None, min_length=1, max_length=8, description="Shown with amounts, such as EUR or $."
    )
    costs: dict[Text, dict[Text, float]] | None = Field(
        None, description="By actual class, the cost of each prediction. Two classes are 0 and 1."
    )

    @property
    def varies(self) -> bool:
        """Whether each entity has a value of its own."""
        return isinstance(self.response_value, str | Estimate)

    @property
    def cost(self) -> float:
        """Of one contact."""
        return self.contact_cost or 0.0

    @property
    def value(self) -> float:
        """What one response, or one unit of a number, earns. Tasks are given no other kind."""
        assert not isinstance(self.response_value, str | Estimate)
        return (self.response_value or 1.0) * (self.margin or 1.0)

    def at(self, value: float) -> Self:
        """The same, as if every response earned this much."""
        return self.model_copy(update={"response_value": value, "margin": None})

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        earns = self.response_value is not None or self.margin is not None
        given = (self.contact_cost is not None, earns, bool(self.costs))
        if given not in ((True, True, False), (False, False, True)):
            raise ValueError(
                "Give `contact_cost` and `response_value` (for a number target, `margin`), or "
                "else `costs`."
            )
        if isinstance(self.response_value, float) and self.cost >= self.value:
            raise ValueError(
                "A contact costs all that a response earns, so none could pay. For a number "
                "target, give `margin` in place of `response_value`."
            )
        return self
