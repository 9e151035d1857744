"""The settings that make many columns fewer."""

from typing import Literal, Self

from pydantic import Field, model_validator

from basketlift.project.fields import Section


class Selection(Section):
    method: Literal["chi2", "information_gain", "l1"] = Field(
        "chi2", description="How a column's relation to the target is measured."
    )
    keep: int = Field(ge=1, description="The most columns kept.")


class Reduction(Section):
    """Fitted inside each fold, in this order."""

    min_examples: int = Field(5, ge=1, description="Levels in fewer examples are pooled.")
    merge: float | None = Field(
        None, gt=0, lt=1, description="Merges levels whose confidence is above this both ways."
    )
    select: Selection | None = Field(None, description="Keeps the columns that tell the most.")
    svd: int | None = Field(None, ge=1, le=2000, description="Replaces them by so many factors.")
    affinity: bool = Field(
        False, description="Replaces them by one score: how the levels held go with the outcome."
    )

    @model_validator(mode="after")
    def _is_replaced_once(self) -> Self:
        if self.svd and self.affinity:
            raise ValueError("Give `svd` or `affinity`. For both, write two groups.")
        return self
