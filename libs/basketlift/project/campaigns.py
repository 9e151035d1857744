"""The `campaign` section: how many to contact, whom never, and what the file holds."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from basketlift.project.fields import ColumnNames, Duration, Name, OneOrMore, Section


class Campaign(Section):
    contacts: PositiveInt | None = Field(
        None, description="How many to contact; default: everyone expected to pay off."
    )
    budget: PositiveFloat | None = Field(
        None, allow_inf_nan=False, description="Or as many as this pays for."
    )
    share: float | None = Field(None, gt=0, le=1, description="Or this share of the eligible.")
    control: float = Field(
        0.1, ge=0, lt=1, description="The share of the chosen held back, on top of the contacts."
    )
    where: str | None = Field(
        None, description="A condition on the scores and the columns of the tables in `carry`."
    )
    suppress: Annotated[tuple[Name, ...], OneOrMore] = Field(
        (), description="Tables of entities that are never chosen."
    )
    rest: Duration | None = Field(None, description="How long after a contact nobody gets another.")
    carry: dict[Name, ColumnNames] = Field({}, description="By table, the columns for the file.")
    spend: str | None = Field(
        None, description="What the readout totals as spend, as SQL on the target's table."
    )
    aim: Literal["more", "fewer"] | None = Field(
        None, description="Of the target's outcome; default: fewer for `none` and for churn."
    )

    @property
    def has_size(self) -> bool:
        return bool(self.contacts or self.budget or self.share)

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if sum(size is not None for size in (self.contacts, self.budget, self.share)) > 1:
            raise ValueError("Give at most one of `contacts`, `budget` and `share`.")
        return self
