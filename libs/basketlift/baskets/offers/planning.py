"""From a sample of purchases to a tested way of making offers."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pyarrow as pa

from basketlift.baskets.offers.backtest import compare, outcomes_of
from basketlift.baskets.offers.blending import DEFAULT_WEIGHTS, Method, Outcomes, fit_blend
from basketlift.baskets.offers.calibration import TakeUp
from basketlift.baskets.offers.demand import seasonal_swing
from basketlift.baskets.offers.kernel import NO_ITEM
from basketlift.baskets.offers.purchases import EPOCH, Catalogue, Histories, Purchases
from basketlift.baskets.offers.recommender import Recommender
from basketlift.baskets.offers.results import OffersResult
from basketlift.baskets.offers.shortlists import Shortlister
from basketlift.project.baskets import Baskets
from basketlift.words import counted

_PERIODS = 2
_LEAST_RECIPIENTS = 30
# So that a few lines with a mistaken date do not pass for a long history.
_STRAY_SHARE = 0.005

RulesBefore = Callable[[date], pa.Table]
"""The sound rules of the baskets before a day, with the columns of `candidates.RULES`."""


def plan_offers(
    sample: pa.Table, settings: Baskets, start: date, rules_before: RulesBefore
) -> tuple[Recommender, OffersResult]:
    """`sample` has a row for each recipient, item, segment and day before `start`."""
    wanted = settings.recommend
    assert wanted is not None
    catalogue = Catalogue.of(sample, settings)
    purchases, count = Purchases.of(sample, catalogue), wanted.count
    day, period = (start - EPOCH).days, (wanted.period.after(start) - start).days
    past = _Past(purchases, catalogue, period, rules_before)

    backtest = take_up = untested = None
    if settings.recommends_to_baskets:
        name, method = "rules", Method(DEFAULT_WEIGHTS, "rules")
        untested = "a basket buys nothing later. Name the customer in `baskets.recommend.to`"
    elif periods := past.periods_before(day, count):
        name, backtest = compare(periods, start - timedelta(period), count)
        method = fit_blend(periods) if name == "blend" else Method.alone(name)
        take_up = TakeUp.fit(method, periods, count)
    else:
        name, method = "blend", Method(DEFAULT_WEIGHTS)
        untested = past.shortfall(day)

    rules = rules_before(start)
    _, shortlister = past.on(day, rules)
    result = OffersResult(
        start=start,
        period_days=period,
        count=count,
        method=name,
        weights={k: w for k, w in method.weights.items() if k in shortlister.signal_names},
        withdrawn=shortlister.withdrawn,
        backtest=backtest,
        untested=untested,
        seasonal_swing=seasonal_swing(purchases, day, period),
    )
    return Recommender(catalogue, shortlister, rules, method, take_up, day, period, count), result


@dataclass(frozen=True)
class _Past:
    purchases: Purchases
    catalogue: Catalogue
    period: int
    rules_before: RulesBefore

    def on(self, day: int, rules: pa.Table) -> tuple[Histories, Shortlister]:
        """What could be known on that morning."""
        known = self.purchases.before(day)
        histories = Histories.of(known, len(self.catalogue), day, self.period)
        return histories, Shortlister.fit(known, histories, self.catalogue, rules)

    def periods_before(self, day: int, count: int) -> list[Outcomes]:
        """Those with enough history and recipients of their own, the latest first."""
        periods = []
        for cutoff in range(day - self.period, day - (_PERIODS + 1) * self.period, -self.period):
            if self._days_before(cutoff) < self.period / 2:
                break
            histories, shortlister = self.on(cutoff, self.rules_before(EPOCH + timedelta(cutoff)))
            outcomes = outcomes_of(shortlister, histories, self.purchases, count)
            if (outcomes.shortlists.items != NO_ITEM).any(axis=1).sum() < _LEAST_RECIPIENTS:
                break
            periods.append(outcomes)
        return periods

    def shortfall(self, day: int) -> str:
        """Why there is no period to test on."""
        days, needed = self._days_before(day), self.period + (self.period + 1) // 2
        if days < needed:
            return (
                f"a backtest needs {needed} days of purchases, and there are {days}. "
                "Load more, or shorten `baskets.recommend.period`"
            )
        return (
            f"{counted(self.period, 'day')} earlier, fewer than {_LEAST_RECIPIENTS} recipients "
            "could have had an offer"
        )

    def _days_before(self, day: int) -> int:
        return day - int(np.quantile(self.purchases.last, _STRAY_SHARE, method="lower"))
