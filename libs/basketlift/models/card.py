"""What is stored with a model, besides its numbers."""

from datetime import date

from pydantic import BaseModel, ConfigDict, Field, JsonValue


class _Part(BaseModel):
    """A key without a field is refused, since it would be lost on the way to the disk."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True
    )


class Snapshot(_Part):
    """A version of a table."""

    version: int
    stamp: str


class Bins(_Part):
    """Counts by range or level. The last two bins are for other levels, and for missing values."""

    edges: list[float] = []
    """A range includes its upper edge."""
    levels: list[str] | None = None
    counts: list[int] = []


class Familiar(_Part):
    """The levels of an input in training."""

    levels: list[str] | None = None
    """None for a sparse group, whose plan has them."""
    novel_share: float
    """The share of rows that can be expected to have any other."""


class HeldOutFigures(_Part):
    metrics: dict[str, float | None]
    intervals: dict[str, tuple[float | None, float | None]] | None = None
    threshold: float | None = Field(None, validation_alias="cutoff", serialization_alias="cutoff")
    """The least score that this model marks for contact."""


class ResponseValue(_Part):
    """What the responses in training were worth, where that varies."""

    source: str
    """A column, or the SQL of an estimate."""
    mean: float
    least: float | None = None
    most: float | None = None
    """Estimates are kept within these."""
    r2: float | None = None
    """Of the estimates, cross-validated. None where the mean stands in for them."""


class Card(_Part):
    """A new field needs a default, which is what the cards of earlier releases get."""

    plan: dict[str, JsonValue]
    """The feature plan, which `features` reads and migrates."""
    as_of: date | None
    examples: Snapshot
    last_training: int | None
    """The latest cutoff of a training example, in microseconds."""
    metric: str
    histograms: dict[str, Bins]
    """Of the inputs and the score in the test, against which drift is measured."""
    test: HeldOutFigures
    usual_drift: dict[str, float] = {}
    """For each input, its largest PSI at one of the last cutoffs that the model learned from."""
    unseen_scores: Bins | None = None
    """Of test examples, by a like model that had not learned from them."""
    familiar: dict[str, Familiar] = {}
    doubt: str | None = None
    """Why the test did not show the model to be fit for a list."""
    value: ResponseValue | None = None
