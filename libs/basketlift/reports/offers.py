"""What the terminal says of offers."""

from datetime import date

from basketlift.baskets.offers.results import OffersResult
from basketlift.reports.pages import percent
from basketlift.words import counted

_UNDATED = (
    "the recommendations are not tested, since no line has both a `time` and a recipient. A "
    "rule's confidence is not the chance that an offer is taken up"
)
_SWING = 1.25


def offer_summary(offers: OffersResult | None) -> list[str]:
    if not offers or not (test := offers.backtest):
        return []
    used, plain = test.trial(offers.method), test.trial("best_sellers")
    doubt = "" if used.gain[0] > 0 else ", which is no clear gain"
    return [
        f"offers: in a backtest {percent(used.take_up, 1)} were bought within "
        f"{counted(offers.period_days, 'day')}, against {percent(plain.take_up, 1)} of "
        f"best-sellers{doubt}"
    ]


def offer_warnings(offers: OffersResult | None, as_of: date | None) -> list[str]:
    """`offers` is None where rules alone made them, from undated baskets."""
    if offers is None:
        return [_UNDATED]
    warnings = []
    if offers.untested:
        warnings.append(f"the offers are not tested and have no `take_up`, since {offers.untested}")
    elif (swing := offers.seasonal_swing) is not None and not 1 / _SWING < swing < _SWING:
        warnings.append(
            f"a year ago, the coming {counted(offers.period_days, 'day')} had {swing:.1f} times "
            "the purchases of those before. If that recurs, `take_up` is too "
            + ("low" if swing > 1 else "high")
        )
    if as_of and (gap := (as_of - offers.start).days) > max(offers.period_days / 4, 3):
        warnings.append(
            f"the purchases end {gap} days before `as_of`, and the offers are those of "
            f"{offers.start}. Load later purchases"
        )
    return warnings
