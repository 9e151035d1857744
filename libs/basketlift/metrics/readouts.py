"""What a campaign is found to have caused."""

from datetime import date
from typing import Literal

from basketlift.metrics.increments import Increment
from basketlift.metrics.records import Figure, Record


class Band(Record):
    """A part of the chosen, by rank."""

    first_rank: int
    last_rank: int
    contacted: int
    controls: int
    promised: Figure
    response: Increment


class Gain(Record):
    """What the contacts earned over no contact, less their cost."""

    estimate: float
    lower: Figure
    upper: Figure
    cost: float
    currency: str | None


class Readout(Record):
    campaign: str
    read_on: date
    aim: Literal["more", "fewer"]
    contacted: int
    controls: int
    """Both count those whose outcome is known."""
    response: Increment
    spend_of: str | None
    spend: Increment | None
    profit: Gain | None
    bands: list[Band]
    """The best first."""
    cautions: list[str]

    @property
    def verdict(self) -> str:
        if not self.response.sign:
            return "cannot tell"
        return "helped" if (self.response.sign > 0) == (self.aim == "more") else "harmed"
