"""The record of each campaign."""

from datetime import date
from typing import ClassVar

from basketlift.metrics.records import Figure, Record
from basketlift.project.campaigns import Campaign
from basketlift.project.training import Profit
from basketlift.workspace.manifest import StageResult


class Audience(Record):
    """Entities that were scored, less those passed over. Each counts under its first reason."""

    scored: int
    suppressed: int
    resting: int
    filtered: int
    put_off: int
    """Those to whom an uplift model expects contact to do no good."""
    eligible: int
    paying: int
    """The eligible whom the scores mark for contact."""


class Drawn(Record):
    """All that a readout needs besides the rows, whatever becomes of the project and its models."""

    name: str
    as_of: date
    ends: date
    """When its horizon has passed or, for a target that has none, should have."""
    model_version: int
    plan: str
    """The model's feature plan without its groups, which is the question."""
    predicted: str
    population: str
    is_rate: bool
    is_uplift: bool
    by_profit: bool
    """Whether it was ranked by expected profit rather than by score."""
    settings: Campaign
    """With the `spend` and `aim` that applied."""
    profit: Profit | None
    columns: list[str]
    """Those of the file."""
    audience: Audience
    contacted: int
    controls: int
    promised: float
    """The mean score of the contacted. For an uplift model, as the increment that it stands for."""
    promised_profit: Figure
    detectable: Figure
    """The least increment that the readout should show four times in five."""

    @property
    def chosen(self) -> int:
        return self.contacted + self.controls

    @property
    def direction(self) -> int:
        """The sign of an increment that does good."""
        return -1 if self.settings.aim == "fewer" else 1

    @property
    def cost(self) -> float | None:
        if self.profit is None or self.profit.contact_cost is None:
            return None
        return self.contacted * self.profit.contact_cost


class CampaignResult(StageResult):
    stage: ClassVar[str] = "campaign"

    campaigns: list[Drawn] = []
    """Every one so far, since `maintain` forgets earlier entries."""

    def named(self, name: str) -> Drawn | None:
        return next((each for each in self.campaigns if each.name == name), None)
