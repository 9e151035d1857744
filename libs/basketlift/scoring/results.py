"""What the score and monitor stages find."""

from datetime import date
from typing import ClassVar

from pydantic import ConfigDict, Field

from basketlift.metrics.readouts import Readout
from basketlift.metrics.records import Figure, Record
from basketlift.project.training import Profit
from basketlift.workspace.manifest import StageResult


class Outlook(Record):
    """What contacting the list is expected to bring, by its scores."""

    responses: float
    settings: Profit | None
    cost: float | None
    profit: float | None


class ScoreResult(StageResult):
    stage: ClassVar[str] = "score"

    question: str | None = None
    """A digest of what the scores predict."""
    scored: int = 0
    as_of: date | None = None
    version: int | None = None
    threshold: float | None = Field(None, alias="cutoff")
    contacts: int = 0
    entity: str | None = None
    entities: int | None = None
    contacted_entities: int | None = None
    """An entity with several open rows counts once in these."""
    outlook: Outlook | None = None
    profit: Profit | None = None
    by_profit: bool = False
    """Whether rows are ranked by their expected profit rather than by their score."""


class Drift(Record):
    name: str
    title: str
    psi: float
    change: str = ""
    """What moved, from what to what."""
    usual: float = 0.0
    """The largest PSI that it had at the model's own last cutoffs."""

    def is_beyond(self, max_psi: float) -> bool:
        return self.psi > max(max_psi, 2 * self.usual)


class Realised(Record):
    """One scoring against its outcomes. Its further fields are the task's metrics."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Figure] = Field(init=False)

    as_of: date
    model_version: int
    examples: float
    metric: str
    promised: Figure
    promised_lift: Figure
    low: Figure = None
    high: Figure = None
    mean: Figure = None
    mean_score: Figure = None
    profit: Figure = None
    everyone: Figure = None
    campaigns: list[str] = []
    """Those that acted on these outcomes. Their controls stand in for the contacted."""
    is_confounded: bool = False
    """Whether one of them had no controls, so that its effect is in the figures."""

    def figure(self, name: str) -> float | None:
        return getattr(self, name, None)


class MonitorResult(StageResult):
    stage: ClassVar[str] = "monitor"

    version: int | None = None
    scored_on: date | None = None
    max_psi: float | None = None
    drift: list[Drift] = []
    """The largest first."""
    realised: list[Realised] = []
    """The oldest first."""
    charts: dict[str, str] = {}
    readouts: list[Readout] = []
    """Every campaign's latest."""
