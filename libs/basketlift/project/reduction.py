"""The settings that make many columns fewer."""

from typing import Literal

from pydantic import Field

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
