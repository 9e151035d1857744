"""What contact adds to a mean, from the sums of two randomised arms."""

from collections.abc import Sequence
from math import hypot, sqrt
from typing import NamedTuple

from scipy.special import stdtrit

from basketlift.metrics.intervals import Z_95, wilson
from basketlift.metrics.records import Figure, Record

_Z_POWER_80 = 0.841621


class Sums(NamedTuple):
    """Of one outcome, in one arm."""

    size: float = 0
    total: float = 0
    magnitudes: float = 0
    squares: float = 0

    @classmethod
    def merged(cls, parts: Sequence["Sums"]) -> "Sums":
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def mean(self) -> float:
        return self.total / self.size

    @property
    def scatter(self) -> float:
        """The sum of squared deviations."""
        return max(self.squares - self.total * self.mean, 0.0) if self.size else 0.0


class Stratum(NamedTuple):
    """Neighbouring ranks, among which the controls were drawn at random."""

    contact: Sums
    control: Sums


class Increment(Record):
    """The two arms' means, and their difference with its 95% interval."""

    contact: Figure = None
    control: Figure = None
    estimate: Figure = None
    lower: Figure = None
    upper: Figure = None

    @property
    def sign(self) -> int:
        """0 unless the whole interval lies on one side."""
        if self.lower is None or self.upper is None:
            return 0
        return int(self.lower > 0) - int(self.upper < 0)


def increment(strata: Sequence[Stratum], is_rate: bool) -> Increment:
    """Each arm gets a score interval, and the two are joined (Newcombe 1998, method 10)."""
    contact, control = (Sums.merged(arm) for arm in zip(*strata, strict=True))
    if not (contact.size and control.size):
        return Increment(contact=contact.mean if contact.size else None)
    estimate = contact.mean - control.mean
    found = Increment(contact=contact.mean, control=control.mean, estimate=estimate)
    if not (is_rate or contact.scatter or control.scatter):
        return found
    kept = _variance_kept(strata, contact, control)
    (contact_low, contact_high), (control_low, control_high) = (
        wilson(arm.total / kept, arm.size / kept) if is_rate else _limits(arm, other, kept)
        for arm, other in ((contact, control), (control, contact))
    )
    below = hypot(contact.mean - contact_low, control_high - control.mean)
    above = hypot(contact_high - contact.mean, control.mean - control_low)
    return found.model_copy(update={"lower": estimate - below, "upper": estimate + above})


def _variance_kept(strata: Sequence[Stratum], contact: Sums, control: Sums) -> float:
    """Arms that are balanced over the ranks differ only by what varies within a stratum."""
    cells = [cell for stratum in strata for cell in stratum if cell.size]
    size, within = contact.size + control.size, sum(cell.scatter for cell in cells)
    if not within or size < 5 * len(cells) or control.size < len(strata):
        return 1.0
    overall = (contact.scatter + control.scatter) / (size - 2)
    return min(within / (size - len(cells)) / overall, 1.0)


def _limits(arm: Sums, other: Sums, kept: float) -> tuple[float, float]:
    """For the mean of amounts, whose variance is taken to grow with that mean.

    A small arm has mostly missed the few large amounts, and its own variance does not show it.
    So both arms say how fast it grows.
    """
    size, magnitudes = arm.size + other.size, arm.magnitudes + other.magnitudes
    dispersion = kept * (arm.scatter + other.scatter) / magnitudes * size / (size - 2)
    step = float(stdtrit(size - 2, 0.975)) ** 2 * dispersion / arm.size
    centre = arm.mean + step / 2 * (arm.total + other.total) / magnitudes
    margin = sqrt(step * arm.magnitudes / arm.size + step**2 / 4)
    return centre - margin, centre + margin


def detectable(variance: float, contacts: int, controls: int) -> float:
    """The least effect on a mean that the 95% interval shows four times in five."""
    return (Z_95 + _Z_POWER_80) * sqrt(variance * (1 / contacts + 1 / controls))


def detectable_rate(rate: float, contacts: int, controls: int) -> float:
    """The same for a rate that moves towards a half, and so varies more than it did."""
    rate, effect = min(rate, 1 - rate), 0.0
    for _ in range(30):
        moved = min(rate + max(effect, 1e-6), 1.0)
        pooled = (contacts * moved + controls * rate) / (contacts + controls)
        without = sqrt(pooled * (1 - pooled) * (1 / contacts + 1 / controls))
        with_it = sqrt(moved * (1 - moved) / contacts + rate * (1 - rate) / controls)
        effect = Z_95 * without + _Z_POWER_80 * with_it
    return min(effect, 1.0)
