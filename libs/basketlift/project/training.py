"""The `preparation`, `search` and `profit` sections."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from basketlift.project.features import Selection
from basketlift.project.fields import ColumnName, Section, Text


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


class Profit(Section):
    contact_cost: NonNegativeFloat | None = Field(None, description="The cost of one contact.")
    response_value: PositiveFloat | None = Field(None, description="What one response earns.")
    costs: dict[Text, dict[Text, float]] | None = Field(
        None, description="By actual class, the cost of each prediction. Two classes are 0 and 1."
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        given = (self.contact_cost is not None, self.response_value is not None, bool(self.costs))
        if given not in ((True, True, False), (False, False, True)):
            raise ValueError("Give `contact_cost` and `response_value`, or else `costs`.")
        if self.response_value and (self.contact_cost or 0) >= self.response_value:
            raise ValueError("A contact costs all that a response earns, so none could pay.")
        return self
