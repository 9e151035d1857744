"""Whether contact is meant to make the target's outcome rarer, where the project does not say."""

import re

from basketlift.features.plan import FeaturePlan
from basketlift.project.target import EventTarget

_UNWANTED = re.compile(r"(^|_)(churn|attrit|cancel|laps|default|exited|unsubscrib)")
_RETAINED = {"0", "no", "n", "false", "f"}


def is_unwanted(plan: FeaturePlan) -> bool:
    target = plan.target
    if isinstance(target, EventTarget):
        return target.none is not None
    is_reversed = any(value.lower() in _RETAINED for value in plan.positive)
    return bool(_UNWANTED.search(target.column)) and not is_reversed
