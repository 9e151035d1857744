"""What a campaign takes from its model's question: when it ends, its aim, and what is spend."""

from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql.types import NumericType

from basketlift.features.aims import is_unwanted
from basketlift.features.plan import FeaturePlan
from basketlift.project.campaigns import Campaign
from basketlift.project.periods import Duration
from basketlift.project.target import EventTarget

_USUAL_LENGTH = Duration.parse("30d")
_SPEND = ("spend", "revenue", "sales_amount", "sales_value", "net_amount", "amount", "turnover")


def is_uplift(plan: FeaturePlan) -> bool:
    return bool(plan.arms)


def is_rate(plan: FeaturePlan) -> bool:
    """Whether the outcome is yes or no."""
    return plan.task.label_type == "int"


def sign_of_scores(plan: FeaturePlan) -> int:
    """An uplift model that is to lower the outcome scores a fall as a gain."""
    return -1 if is_uplift(plan) and plan.lowers else 1


def end_of(plan: FeaturePlan, as_of: date) -> date:
    target = plan.target
    length = target.horizon if isinstance(target, EventTarget) else target.until
    return (length if isinstance(length, Duration) else _USUAL_LENGTH).after(as_of)


def with_defaults(settings: Campaign, plan: FeaturePlan, table: DataFrame) -> Campaign:
    """The settings with an `aim` and, if the target's table has one, a column of `spend`."""
    lowers = plan.lowers if plan.arms else is_unwanted(plan)
    aim = settings.aim or ("fewer" if lowers else "more")
    return settings.model_copy(update={"aim": aim, "spend": settings.spend or _spend(plan, table)})


def _spend(plan: FeaturePlan, table: DataFrame) -> str | None:
    """Only events are dated, and so known to come after the contact."""
    if not isinstance(plan.target, EventTarget):
        return None
    numbers = {field.name for field in table.schema if isinstance(field.dataType, NumericType)}
    column = next((name for name in _SPEND if name in numbers), None)
    return None if column == plan.target.sum else column
