from datetime import date

import pytest

from basketlift.baskets.offers.results import Backtest, OffersResult, Trial
from basketlift.baskets.results import MineResult
from basketlift.reports.offers import offer_summary
from basketlift.reports.pages import render


@pytest.mark.parametrize(("least_gain", "is_doubted"), [(-0.01, True), (0.001, False)])
def test_a_lead_within_chance_is_called_so(least_gain, is_doubted):
    trials = [
        Trial(method="blend", bought=17, take_up=0.064, gain=(least_gain, 0.03)),
        Trial(method="best_sellers", bought=15, take_up=0.057, gain=(0, 0)),
    ]
    day = date(2024, 1, 1)
    offers = OffersResult(
        start=day,
        period_days=56,
        count=3,
        method="blend",
        weights={},
        withdrawn=0,
        backtest=Backtest(start=day, recipients=88, offers=264, trials=trials, bands=[]),
        untested=None,
        seasonal_swing=None,
    )
    page = " ".join(render("offers.html", facts=MineResult(offers=offers)).split())
    assert offer_summary(offers)[0].endswith("no clear gain") == is_doubted
    assert ("beat the best-sellers. That is" in page) == is_doubted
