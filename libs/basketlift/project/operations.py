"""The `explore`, `score`, `monitor` and `maintain` sections."""

from pydantic import Field, PositiveFloat, PositiveInt

from basketlift.project.fields import ColumnName, Duration, Name, Section


class Pivot(Section):
    table: Name = Field(description="The table to summarise.")
    rows: ColumnName = Field(description="Its levels run down.")
    columns: ColumnName | None = Field(None, description="Its levels run across.")
    value: str = Field("count(*)", description="A SQL aggregate, such as sum(amount).")


class Explore(Section):
    pivots: dict[Name, Pivot] = Field({}, description="Cross tables for the report.")


class Score(Section):
    model_version: PositiveInt | None = Field(None, description="Default: the champion.")
    cutoff: float | None = Field(
        None, description="The least score to contact; default: the model's own threshold."
    )
    reasons: int = Field(3, ge=0, le=10, description="How many reasons each row gets.")


class Monitor(Section):
    max_psi: PositiveFloat = Field(0.25, description="The drift that raises an alarm.")
    max_drop: PositiveFloat = Field(
        0.05, description="How far AUC or R² may clearly fall short of the model's test."
    )
    ignore: tuple[ColumnName, ...] = Field((), description="Inputs that are expected to drift.")


class Maintain(Section):
    keep: Duration = Field(
        Duration.parse("30d"), description="How long versions stay that nothing needs any more."
    )
