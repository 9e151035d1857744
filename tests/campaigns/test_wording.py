"""What a manager reads first must not mislead."""

from datetime import date

import pytest

from basketlift.campaigns.results import Drawn
from basketlift.metrics.increments import Increment
from basketlift.metrics.readouts import Gain, Readout
from basketlift.project.campaigns import Campaign
from basketlift.reports import campaigns as wording


def drawn(aim="more", is_uplift=False):
    return Drawn.model_construct(is_rate=True, is_uplift=is_uplift, settings=Campaign(aim=aim))


@pytest.mark.parametrize(
    ("aim", "profit", "words"),
    [
        ("more", 300, "worked"),
        ("more", -50, "had an effect, but may not have paid"),
        ("more", -300, "had an effect, but lost money"),
        ("fewer", -300, "did harm"),
    ],
)
def test_a_campaign_that_made_a_loss_is_not_said_to_have_worked(aim, profit, words):
    readout = Readout.model_construct(
        read_on=date(2024, 6, 1),
        aim=aim,
        response=Increment(estimate=0.05, lower=0.03, upper=0.07),
        profit=Gain(estimate=profit, lower=profit - 100, upper=profit + 100, cost=9, currency=None),
    )
    expected = f"the campaign {words}: it raised the rate by 5.0 points"
    assert wording.verdict(drawn(aim), readout) == expected


def test_a_promised_profit_says_what_it_takes_for_granted():
    assert "without any contact" in wording.proviso(drawn())
    assert "averted every case" in wording.proviso(drawn("fewer"))
    assert not wording.proviso(drawn("fewer", is_uplift=True))
