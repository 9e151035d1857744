"""What the backtest of offers finds."""

from datetime import date

from basketlift.metrics.records import Record

METHOD_TITLES = {
    "blend": "a blend of the others",
    "similar": "what buyers of the same items buy",
    "after": "what is bought soon after",
    "rules": "association rules",
    "segment": "best-sellers of the segment",
    "recent": "recent best-sellers",
    "best_sellers": "best-sellers",
}


class Trial(Record):
    """How one method's offers fared."""

    method: str
    bought: int
    take_up: float
    gain: tuple[float, float]
    """The 95% interval of its take-up less that of the best-sellers."""

    @property
    def title(self) -> str:
        return METHOD_TITLES[self.method]


class Band(Record):
    """Offers of about the same stated take-up."""

    offers: int
    stated: float
    bought: float


class Backtest(Record):
    start: date
    recipients: int
    offers: int
    trials: list[Trial]
    """The best first."""
    bands: list[Band]
    """With take-up as the period before would have stated it. Empty without such a period."""

    def trial(self, method: str) -> Trial:
        return next(trial for trial in self.trials if trial.method == method)


class OffersResult(Record):
    start: date
    """The day after the last purchase."""
    period_days: int
    count: int
    method: str
    weights: dict[str, float]
    withdrawn: int
    """The items that are no longer sold."""
    backtest: Backtest | None
    untested: str | None
    """Why there is no backtest."""
    seasonal_swing: float | None
    """A year earlier, the purchases of the coming period over those of the tested one."""
