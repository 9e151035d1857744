"""What is amiss in the events from which features are about to be made."""

from datetime import date

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from basketlift.engine.columns import as_label, condition
from basketlift.features import continuity
from basketlift.features.examples import Tables
from basketlift.features.kinds.contract import Use
from basketlift.features.plan import FeaturePlan
from basketlift.project.model import Project
from basketlift.project.target import EventTarget

_ADVICE = (
    "If the extract is short, doubled or recoded, mend it and run again; if the change is real, "
    "the scores assume the earlier pace"
)


def event_warnings(project: Project, plan: FeaturePlan, stored: Tables, through: date) -> list[str]:
    """Refuses a late extract, and names breaks in the volume of a table or of its common levels."""
    own = [plan.table] if isinstance(plan.target, EventTarget) else []
    found = []
    for table in dict.fromkeys([*own, *plan.event_tables]):
        events, time = stored(table), str(project.tables[table].time)
        days = continuity.current_days(project, table, events, through)
        total, by_level = continuity.weekly(days, through), {}
        if levels := _levels(events, table, plan):
            least = continuity.least_of_a_common_level(total)
            by_level = continuity.levels_by_week(events, time, through, levels, least)
        found += continuity.breaks(table, total, by_level)
    return [f"a break in the data before {through}: {'; '.join(found)}. {_ADVICE}"] if found else []


def _levels(events: DataFrame, table: str, plan: FeaturePlan) -> dict[str, Column]:
    """With its key, each gives a condition that an event meets: the label's, or a level's."""
    reads = [read for group in plan.groups.values() for read in group.reads(plan)]
    shown = {read.column for read in reads if (read.table, read.use) == (table, Use.SHOWN)}
    levels = {f"{column} is ": as_label(events, column) for column in sorted(shown)}
    target = plan.target
    sql = (target.any or target.none) if isinstance(target, EventTarget) else None
    if sql and sql != "true" and table == plan.table:
        levels[sql] = F.when(condition(events, sql, "target"), F.lit(""))
    return levels
