"""The `forecast` and `segments` sections."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, field_validator, model_validator

from basketlift.errors import suggest
from basketlift.project.fields import ColumnName, ColumnNames, Duration, Name, Section
from basketlift.project.target import Span

MOST_AHEAD = 1000


def _count_or_auto(given: Any) -> Any:
    if given != "auto" and given not in range(2, 51):
        raise ValueError("Give a number from 2 to 50, or `auto`.")
    return given


SegmentCount = Annotated[int | Literal["auto"], BeforeValidator(_count_or_auto)]


class Segments(Section):
    count: SegmentCount = Field(
        "auto", description="A number; `auto` takes the clearest of 2 to 8."
    )
    table: Name | None = Field(
        None, description="A table with one row per entity; default: each one's latest example."
    )
    columns: ColumnNames = Field((), description="The inputs to use; by default all that suit.")


class Forecast(Section):
    table: Name = Field(description="A table with a `time`.")
    value: ColumnName | None = Field(None, description="The number to total; default: rows.")
    by: ColumnNames = Field((), description="One series for each combination of these.")
    every: Span | None = Field(
        None, description="The period; default: that of the table's dates. Weeks start on Monday."
    )
    horizon: PositiveInt | Span = Field(description="How far ahead: periods, or a duration.")
    gaps: Literal["zero", "interpolate"] = Field(
        "zero", description="What a period without rows means."
    )
    holidays: str | None = Field(
        None, description="A country, such as US, or a part, such as DE-BY."
    )
    predictors: ColumnNames = Field(
        (), description="Numbers that the table holds for the future too."
    )
    coverage: float = Field(
        0.8, ge=0.5, le=0.99, description="The share that intervals should hold."
    )

    def periods(self, every: Duration) -> int:
        if isinstance(self.horizon, int):
            return self.horizon
        return max(1, round(self.horizon.length / every.length))

    @field_validator("holidays")
    @classmethod
    def _calendar_exists(cls, place: str | None) -> str | None:
        if place:
            from holidays import list_supported_countries

            countries = list_supported_countries()
            known = [
                *countries,
                *(f"{country}-{part}" for country, parts in countries.items() for part in parts),
            ]
            if place not in known:
                raise ValueError(f"No holidays are known for '{place}'. {suggest(place, known)}")
        return place

    @model_validator(mode="after")
    def _within_reason(self) -> Self:
        # Without `every`, the data decides, and its period is a year at most.
        if self.periods(self.every or Duration.parse("12mo")) > MOST_AHEAD:
            raise ValueError(
                f"The horizon is more than {MOST_AHEAD} periods. Choose a longer `every`."
            )
        return self
