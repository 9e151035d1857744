"""Offers as they would have been made on a past day, against what was then bought."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from basketlift.baskets.kernel.rows import Array
from basketlift.baskets.offers.blending import Method, Outcomes, fit_blend
from basketlift.baskets.offers.calibration import TakeUp
from basketlift.baskets.offers.kernel import NO_ITEM
from basketlift.baskets.offers.purchases import Histories, Purchases
from basketlift.baskets.offers.results import METHOD_TITLES, Backtest, Band, Trial
from basketlift.baskets.offers.shortlists import SPARE_ITEMS, Shortlister, Shortlists
from basketlift.metrics.intervals import Z_95

# 20,000 recipients of five offers.
_PROPOSALS_PER_CANDIDATE = 500_000
_BANDS = 5


def outcomes_of(
    shortlister: Shortlister, histories: Histories, purchases: Purchases, count: int
) -> Outcomes:
    """For the first recipients of `histories`, whose order is random."""
    judged = histories.between(0, _PROPOSALS_PER_CANDIDATE // (count + SPARE_ITEMS))
    shortlists = Shortlists.joined(list(shortlister.shortlists(judged, count)))
    since, items = purchases.last - histories.day, histories.owned.shape[1]
    later = purchases.take((since >= 0) & (since < histories.period))
    proposed = judged.recipients[:, None] * items + shortlists.items
    bought = np.isin(proposed, later.recipient * items + later.item)
    return Outcomes(shortlists, bought & (shortlists.items != NO_ITEM))


def compare(periods: Sequence[Outcomes], start: date, count: int) -> tuple[str, Backtest]:
    """Judges every method on the first period, which is the latest, and names the one to use.

    That is the blend, unless a candidate alone did clearly better. The blend that is judged has
    learned from the earlier periods only.
    """
    latest, *earlier = periods
    methods = {"blend": fit_blend(earlier)}
    methods |= {
        name: Method.alone(name) for name in METHOD_TITLES if name in latest.shortlists.signals
    }
    hits = {name: _hits(method, latest, count) for name, method in methods.items()}
    best_first = sorted(hits, key=lambda name: -hits[name].sum())
    clearly_better = _interval_of_sum(hits[best_first[0]] - hits["blend"])[0] > 0
    chosen = best_first[0] if clearly_better else "blend"

    offers = len(methods["blend"].offers(latest.shortlists, count).rows)
    trials = []
    for name in best_first:
        lower, upper = _interval_of_sum(hits[name] - hits["best_sellers"])
        bought, gain = int(hits[name].sum()), (lower / offers, upper / offers)
        trials.append(Trial(method=name, bought=bought, take_up=bought / offers, gain=gain))
    bands = _bands(TakeUp.fit(methods[chosen], earlier, count), latest, count) if earlier else []
    return chosen, Backtest(
        start=start, recipients=len(latest.bought), offers=offers, trials=trials, bands=bands
    )


def _hits(method: Method, period: Outcomes, count: int) -> Array:
    """For each recipient, how many of its offers it bought."""
    offers = method.offers(period.shortlists, count)
    return np.bincount(offers.rows, offers.pick(period.bought), len(period.bought))


def _interval_of_sum(differences: Array) -> tuple[float, float]:
    margin = Z_95 * np.sqrt(len(differences) * differences.var())
    return float(differences.sum() - margin), float(differences.sum() + margin)


def _bands(take_up: TakeUp, period: Outcomes, count: int) -> list[Band]:
    offers = take_up.method.offers(period.shortlists, count)
    stated, bought = take_up.of(period.shortlists, offers), offers.pick(period.bought)
    return [
        Band(offers=len(band), stated=stated[band].mean(), bought=bought[band].mean())
        for band in np.array_split(np.argsort(-stated, kind="stable"), _BANDS)
    ]
