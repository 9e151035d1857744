"""A campaign in words, for the terminal and for the manager's page. No row's value is in them."""

from basketlift.campaigns.results import Audience, Drawn
from basketlift.metrics.increments import Increment
from basketlift.metrics.readouts import Readout
from basketlift.reports.pages import figure, money, number, percent, render
from basketlift.words import counted

_PASSED_OVER = {
    "suppressed": "suppressed",
    "resting": "resting",
    "filtered": "left out by the condition",
    "put_off": "not helped by contact",
}


def page_name(campaign: str) -> str:
    return f"campaign-{campaign}.html"


def page(project: str, drawn: Drawn, readout: Readout | None) -> tuple[str, str]:
    """Its file's name, and its HTML."""
    html = render("campaign_sheet.html", project=project, drawn=drawn, readout=readout, say=WORDS)
    return page_name(drawn.name), html


def level(value: float | None, drawn: Drawn) -> str:
    return percent(value, 1) if drawn.is_rate else amount(value)


def amount(value: float | None) -> str:
    return number(value, 2) if value and 0.01 <= abs(value) < 1000 else figure(value)


def change(value: float | None, is_rate: bool) -> str:
    if value is None:
        return "–"
    digits = 2 if abs(value) < 0.001 else 1
    return f"{100 * value:+z.{digits}f}" if is_rate else "+" * (value > 0) + amount(value)


def size_of(effect: float, drawn: Drawn) -> str:
    return change(abs(effect), drawn.is_rate).lstrip("+") + (
        " points" if drawn.is_rate else " each"
    )


def likely(found: Increment, is_rate: bool) -> str:
    return f"{change(found.lower, is_rate)} to {change(found.upper, is_rate)}"


def audience(found: Audience) -> str:
    counts = [(getattr(found, reason), words) for reason, words in _PASSED_OVER.items()]
    passed_over = "".join(f", {count:,} {words}" for count, words in counts if count)
    return f"{found.scored:,} scored{passed_over}, {found.eligible:,} eligible"


def promise(drawn: Drawn) -> str:
    if drawn.is_uplift:
        return f"a {'rise' if drawn.promised >= 0 else 'fall'} of {size_of(drawn.promised, drawn)}"
    return f"{'a rate' if drawn.is_rate else 'a mean'} of {level(drawn.promised, drawn)}"


def proviso(drawn: Drawn) -> str:
    """What the promised profit takes for granted, unless the model knows what contact adds."""
    if drawn.is_uplift:
        return ""
    if drawn.direction < 0:
        return ", but only if contact averted every case"
    return ", counting what would come without any contact"


def power(drawn: Drawn) -> str:
    if not drawn.controls:
        return "without a control group, no readout can tell what it caused"
    if drawn.detectable is None:
        return "what this control group can detect is not known, for want of a test of the model"
    line = f"this control group can detect a change of {size_of(drawn.detectable, drawn)} or more"
    if not drawn.is_uplift and drawn.promised > 0:
        line += f" ({drawn.detectable / drawn.promised:.0%} of what the scores expect)"
    return f"{line}, four times in five"


def drawing(drawn: Drawn) -> list[str]:
    lines = [
        f"{drawn.name}, as of {drawn.as_of}: {drawn.contacted:,} to contact and "
        f"{drawn.controls:,} held back ({audience(drawn.audience)})"
    ]
    expected = f"version {drawn.model_version} expects {promise(drawn)}"
    if drawn.profit and drawn.cost is not None:
        currency = drawn.profit.currency
        expected += (
            f"; it costs {money(drawn.cost, currency)} and should earn "
            f"{money(drawn.promised_profit, currency)} after that{proviso(drawn)}"
        )
    return [*lines, expected, power(drawn)]


def drawing_warnings(drawn: Drawn, wanted: int | None, unmarked: int, keyless: bool) -> list[str]:
    found = []
    if wanted and drawn.contacted < wanted:
        found.append(
            f"the eligible are too few for {counted(wanted, 'contact')} and a control group, so "
            f"it has {drawn.contacted:,}"
        )
    if unmarked and drawn.profit:
        found.append(
            f"{counted(unmarked, 'of the contacts is', 'of the contacts are')} not expected to pay "
            "off. Without a size, a campaign takes only those who are"
        )
    if not (drawn.profit or drawn.settings.has_size):
        found.append("without `profit` or a size, it takes those who reach the model's threshold")
    if drawn.is_uplift and drawn.detectable and drawn.detectable > abs(drawn.promised):
        found.append("the expected gain is too small for this control group. Raise `control`")
    if keyless:
        found.append("it cannot be read out, since the target's table has no `key`")
    return found


def verdict(drawn: Drawn, readout: Readout) -> str:
    found = readout.response
    if found.estimate is None:
        return "without a control group, we cannot tell what the campaign caused"
    if not found.sign:
        return "we cannot tell whether the campaign made a difference"
    moved = "raised" if found.sign > 0 else "lowered"
    what = "the rate" if drawn.is_rate else "the mean"
    return f"the campaign {_judged(readout)}: it {moved} {what} by {size_of(found.estimate, drawn)}"


def _judged(readout: Readout) -> str:
    """Of a campaign that made a difference. Nobody should read "worked" above a loss."""
    gain = readout.profit
    if readout.verdict != "helped":
        return "did harm"
    if gain is None or gain.estimate >= 0:
        return "worked"
    is_certain = gain.upper is not None and gain.upper < 0
    return f"had an effect, but {'lost money' if is_certain else 'may not have paid'}"


def reading(drawn: Drawn, readout: Readout) -> list[str]:
    found, spend, gain = readout.response, readout.spend, readout.profit
    lines = [f"campaign {drawn.name}: {verdict(drawn, readout)}"]
    compared = f"  contacted {level(found.contact, drawn)}"
    if found.estimate is not None:
        compared += (
            f", controls {level(found.control, drawn)}; increment "
            f"{change(found.estimate, drawn.is_rate)}{' points' * drawn.is_rate}, likely "
            f"{likely(found, drawn.is_rate)}"
        )
    lines.append(f"{compared}; the scores promised {promise(drawn)}")
    if spend and spend.estimate is not None:
        moved = change(spend.estimate, False)
        lines.append(f"  {readout.spend_of} {moved} each, likely {likely(spend, False)}")
    if gain:
        low, estimate, high = (
            money(x, gain.currency) for x in (gain.lower, gain.estimate, gain.upper)
        )
        lines.append(f"  incremental profit {estimate}, likely {low} to {high}")
    return lines


WORDS = {
    each.__name__: each
    for each in (level, amount, change, size_of, likely, audience, promise, proviso, power, verdict)
}
"""For the templates."""
