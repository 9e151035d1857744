"""The `target` and `validation` sections: what is predicted, and how it is tested."""

from datetime import date
from itertools import count, takewhile
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    model_validator,
)

from basketlift.project.fields import (
    ColumnName,
    ColumnNames,
    Day,
    Duration,
    Name,
    Section,
    Text,
    Texts,
    as_text,
    snake_case,
)


def _with_an_end(duration: Duration) -> Duration:
    if duration.count == 0:
        raise ValueError("This needs a length, such as 28d.")
    return duration


def _duration_or_column(written: Any) -> Duration | str | None:
    if written is None:
        return None
    if isinstance(written, Duration) or str(written)[:1].isdigit():
        return _with_an_end(Duration.parse(str(written)))
    return snake_case(str(written))


Span = Annotated[Duration, AfterValidator(_with_an_end)]
Excluded = Annotated[
    ColumnNames, Field(description="Columns that are no inputs, nor is anything made from them.")
]
Trusted = Annotated[
    ColumnNames, Field(description="Columns to let in, though they look like leaks or personal.")
]


class Arms(Section):
    """An experiment, whose rows were given their arms at random."""

    column: ColumnName = Field(description="The arm that each row was in.")
    control: Text = Field(description="The arm that was not contacted.")
    within: ColumnNames = Field(
        (), description="Columns whose groups had different shares of the arms, such as a wave."
    )


class Campaigns(Section):
    campaigns: Texts = Field(
        min_length=1, description="Those of this workspace whose two arms are the examples."
    )


class ColumnTarget(Section):
    """One example for each row of a table."""

    table: Name = Field(description="The table with one row per example.")
    column: ColumnName = Field(description="The outcome; null where it is not yet known.")
    positive: Texts = Field((), description="The value or values of `column` that count as 1.")
    entity: ColumnName | None = Field(None, description="The customer that a row is about.")
    cutoff: ColumnName | None = Field(None, description="When the prediction would be made.")
    until: Annotated[
        Any, PlainValidator(_duration_or_column), PlainSerializer(str, when_used="unless-none")
    ] = Field(
        None, description="When the outcome is known: a column, or a duration after the cutoff."
    )
    uplift: Arms | None = Field(None, description="Predicts what contact adds to the outcome.")
    exclude: Excluded = ()
    trust: Trusted = ()

    @model_validator(mode="after")
    def _dated_rows_are_complete(self) -> Self:
        if (self.cutoff is None) != (self.until is None):
            raise ValueError(
                "Dated rows need both `cutoff` and `until`, or training could see outcomes that "
                "were not yet known. Add the other, such as `until: 28d`."
            )
        return self

    @model_validator(mode="after")
    def _the_arm_is_no_outcome(self) -> Self:
        if self.uplift and self.uplift.column in (self.column, *self.uplift.within):
            raise ValueError("`uplift.column` is the arm, so it is neither `column` nor `within`.")
        return self


class Cutoffs(Section):
    first: Day = Field(alias="from", description="The first cutoff.")
    last: Day = Field(alias="to", description="No cutoff is later than this.")
    every: Span = Field(description="The step between cutoffs.")

    def days(self, as_of: date | None) -> list[date]:
        first, last = self.first.resolve(as_of), self.last.resolve(as_of)
        steps = (self.every.after(first, step) for step in count())
        return list(takewhile(lambda day: day <= last, steps))

    def __str__(self) -> str:
        return f"{{from: {self.first}, to: {self.last}, every: {self.every}}}"


class EventTarget(Section):
    """One example for each eligible entity at each cutoff, labelled by the events that follow."""

    events: Name = Field(description="The table of events; it needs a `time`.")
    entity: ColumnName = Field(description="The customer that an event is about.")
    cutoffs: Cutoffs | None = Field(
        None, description="When predictions would be made; by default as suits the history."
    )
    active: Duration = Field(
        Duration.parse("all"), description="An entity needs an event this long before a cutoff."
    )
    had: str | None = Field(None, description="A condition that one of those events meets.")
    had_not: str | None = Field(None, description="A condition that none of them meets.")
    horizon: Span = Field(description="How long after a cutoff events count for the label.")
    any: str | None = Field(None, description="The label is 1 if an event meets this condition.")
    none: str | None = Field(None, description="The label is 1 if no event meets this condition.")
    sum: str | None = Field(None, description="The label is the total of this expression.")
    rule: Texts | None = Field(None, description="The label is 1 if one basket holds these items.")
    uplift: Campaigns | None = Field(None, description="Predicts what contact adds to the label.")
    exclude: Excluded = ()
    trust: Trusted = ()

    @model_validator(mode="before")
    @classmethod
    def _conditions_are_sql(cls, given: Any) -> Any:
        """YAML reads `none: true` as a boolean; it is also valid SQL."""
        if not isinstance(given, dict):
            return given
        return {key: as_text(v) if isinstance(v, bool) else v for key, v in given.items()}

    @model_validator(mode="after")
    def _one_label(self) -> Self:
        if sum(label is not None for label in (self.any, self.none, self.sum, self.rule)) != 1:
            raise ValueError("Define the label with exactly one of `any`, `none`, `sum`, `rule`.")
        return self


def _target(given: Any) -> ColumnTarget | EventTarget:
    if isinstance(given, ColumnTarget | EventTarget):
        return given
    from_events = isinstance(given, dict) and given.keys() & {"events", "cutoffs", "horizon"}
    return (EventTarget if from_events else ColumnTarget).model_validate(given)


Target = Annotated[ColumnTarget | EventTarget, BeforeValidator(_target)]


class Holdout(Section):
    since: Day | None = Field(None, alias="from", description="Cutoffs from this date on.")
    share: float | None = Field(None, gt=0, lt=1, description="This share of the entities.")
    where: str | None = Field(None, description="Rows that meet this condition.")

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if sum(rule is not None for rule in (self.since, self.share, self.where)) != 1:
            raise ValueError("Choose the test with exactly one of `from`, `share` and `where`.")
        return self


Metric = Literal[
    "auc", "lift_top10", "log_loss", "accuracy", "rmse", "mae", "r2", "uplift_spread", "qini"
]


class Validation(Section):
    test: Holdout | None = Field(
        None, description="The examples kept back; by default the latest fifth, or a random one."
    )
    folds: int = Field(5, ge=2, le=50, description="The number of cross-validation folds.")
    method: Literal["auto", "stratified", "holdout", "bootstrap"] = Field(
        "auto", description="`auto` is forward folds for dated examples, else stratified ones."
    )
    share: float = Field(0.25, gt=0, lt=1, description="The share that `holdout` validates on.")
    repeats: int = Field(1, ge=1, le=50, description="How often stratified folds are redrawn.")
    metric: Metric | None = Field(
        None, description="Chooses the winner; default: auc, log_loss, rmse or uplift_spread."
    )
    by: ColumnName | None = Field(None, description="A column to break test results down by.")
    ladder: bool = Field(True, description="Whether to measure what each feature group adds.")
