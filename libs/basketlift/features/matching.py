"""Whether the tables that features come from know the examples' entities."""

from basketlift.engine.columns import require_columns
from basketlift.features.kinds.contract import Tables
from basketlift.features.plan import FeaturePlan
from basketlift.mart.keys import Keys, require_matches


def require_matching_keys(plan: FeaturePlan, tables: Tables) -> None:
    """Else every example would get the features of someone unknown.

    Whole tables are compared, since a sparse table may well have nothing on the chosen examples.
    """
    own, pairs = tables(plan.table), {}
    for name, group in plan.groups.items():
        if join := group.join(plan):
            place, other = f"features.{name}", tables(join.table)
            require_columns(other, join.key, place)
            # An event target's `cutoff` is in no table.
            shared = {
                on: key for on, key in zip(join.on, join.key, strict=True) if on in own.columns
            }
            if shared:
                theirs = Keys(join.table, tuple(shared.values()), other)
                pairs[place] = Keys(plan.table, tuple(shared), own), theirs
    require_matches(pairs)
