"""The project file as a whole."""

import os
import re
from datetime import date
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import ConfigDict, Field, field_validator

from basketlift.errors import suggest
from basketlift.project.baskets import Baskets
from basketlift.project.campaigns import Campaign
from basketlift.project.families import Models
from basketlift.project.features import Groups
from basketlift.project.fields import Duration, Location, Name, Section, Switch
from basketlift.project.forecast import Forecast, Segments
from basketlift.project.operations import Explore, Maintain, Monitor, Score
from basketlift.project.schedule import Schedule
from basketlift.project.sequences import Sequences
from basketlift.project.tables import Login, Table
from basketlift.project.target import Target, Validation
from basketlift.project.training import Effort, Preparation, Profit


class Project(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = Field(description="Names the MLflow experiment and the registered model.")
    workspace: Location = Field(
        "workspace",
        validate_default=True,
        description="Where this project's tables and reports are kept. A folder's further "
        "projects default to workspaces/FILE.",
    )
    tracking: str | None = Field(
        None,
        repr=False,
        description="The MLflow URI; else MLFLOW_TRACKING_URI, else mlflow.db in the workspace.",
    )
    timezone: str = Field("UTC", description="The zone whose midnights dates stand for.")
    seed: int = Field(0, ge=0, lt=2**31, description="Decides every random choice.")
    as_of: date | None = Field(None, description="The data is complete before this date.")
    max_lag: Duration = Field(
        Duration.parse("1d"), description="How far as_of may be past the target's newest event."
    )
    wait_minutes: float = Field(0, ge=0, description="How long to wait for another run to end.")
    spark: dict[str, str | int | float | bool] = Field(
        {}, repr=False, description="Spark settings, which outrank the automatic ones."
    )
    tables: dict[Name, Table] = Field(min_length=1, description="The tables of the mart.")
    databases: dict[Name, Login] = Field({}, description="Those that `export --to` may write to.")
    baskets: Baskets | None = Field(None, description="The baskets to mine.")
    sequences: Sequences | None = Field(None, description="The sequences to mine.")
    target: Target | None = Field(None, description="What to predict.")
    features: Groups = Field(
        {}, description="Named groups of model inputs, or `auto`, the default for dated examples."
    )
    validation: Validation = Field(Validation(), description="How models are tested.")
    models: Models | None = Field(None, description="The model families to compare.")
    preparation: Preparation = Field(Preparation(), description="How inputs are readied.")
    search: Effort = Field(Effort(), description="Limits on the search for a model.")
    profit: Profit | None = Field(None, description="What contacts cost and responses earn.")
    campaign: Campaign | None = Field(None, description="How `basketlift campaign` draws.")
    segments: Annotated[Segments | None, Switch] = Field(
        None, description="Groups of like entities."
    )
    forecast: Forecast | None = Field(None, description="Series to continue.")
    explore: Annotated[Explore | None, Switch] = Field(
        None, description="Makes profiling part of `run`."
    )
    score: Score = Field(Score(), description="How the list is made.")
    monitor: Annotated[Monitor | None, Switch] = Field(
        None, description="Makes monitoring part of `run`."
    )
    maintain: Maintain = Field(Maintain(), description="What maintenance keeps.")
    schedule: Schedule = Field(
        Schedule(),
        description="When Airflow runs each DAG: cron in `timezone`, or null for only on demand.",
    )
    retrain: Duration | None = Field(None, description="How long a model counts as up to date.")
    promote: Literal["better", "always", "never"] = Field(
        "better", description="When a new model becomes the champion."
    )

    _file: Path | None = None
    _has_default_workspace: bool = False

    @property
    def file(self) -> Path | None:
        return self._file

    @property
    def has_default_workspace(self) -> bool:
        return self._has_default_workspace

    def read_from(self, file: Path) -> "Project":
        """The project, knowing its file, by which it finds its own workspace."""
        project = self.model_copy()
        project._file = Path(os.path.normpath(file.absolute()))
        project._has_default_workspace = "workspace" not in self.model_fields_set
        return project

    @field_validator("name")
    @classmethod
    def _name_suits_mlflow(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w .-]{0,99}", name):
            raise ValueError("Use up to 100 letters, digits, spaces, dots, dashes or underscores.")
        return name

    @field_validator("timezone")
    @classmethod
    def _timezone_exists(cls, zone: str) -> str:
        if zone not in (known := available_timezones()):
            raise ValueError(f"'{zone}' is no time zone. {suggest(zone, known)}")
        return zone
