"""Frozen, typed findings that go to JSON and come back the same."""

import math
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", serialize_by_alias=True, validate_by_name=True
    )


def _if_finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


Figure = Annotated[float | None, AfterValidator(_if_finite)]
"""None where it is undefined, as AUC is for one class."""
Interval = tuple[Figure, Figure]
