"""How many are contacted and how many held back. Decimals, since 0.29 * 100 is under 29."""

from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from basketlift.campaigns.results import Audience
from basketlift.project.campaigns import Campaign


class Sizes(NamedTuple):
    contacts: int
    controls: int


def contacts_wanted(settings: Campaign, eligible: int, contact_cost: float) -> int | None:
    """A budget or a share is never exceeded."""
    if settings.budget:
        return int(_exact(settings.budget) / _exact(contact_cost))
    if settings.share:
        return int(_exact(settings.share) * eligible)
    return settings.contacts


def sizes_of(settings: Campaign, audience: Audience, contact_cost: float) -> Sizes:
    """Controls come on top of the contacts wanted. Where there are too few, both arms shrink."""
    share = _exact(settings.control)
    wanted = contacts_wanted(settings, audience.eligible, contact_cost)
    available = audience.paying if wanted is None else audience.eligible
    if wanted is not None:
        controls = _at_least_one(wanted * share / (1 - share))
        if wanted + controls <= available:
            return Sizes(wanted, controls)
    controls = min(_at_least_one(available * share), max(available - 1, 0))
    return Sizes(min(available - controls, wanted or available), controls)


def _exact(number: float) -> Decimal:
    return Decimal(repr(number))


def _at_least_one(count: Decimal) -> int:
    return max(int(count.to_integral_value(ROUND_HALF_UP)), 1) if count else 0
