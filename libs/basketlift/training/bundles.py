"""Feature groups that are judged together.

A table's rollup, rhythm and latest values stand in for each other, so that none is missed alone.
"""

from basketlift.features.plan import FeaturePlan

Bundles = dict[str, list[str]]
"""The groups in each, under a name such as `sales*`."""

FEW_GROUPS = 6


def bundles_of(plan: FeaturePlan) -> Bundles:
    """Among many groups, `sales_rhythm` joins an earlier `sales` that reads the same table."""
    tables = {
        name: set(group.settings.tables_named().values())
        for name, group in plan.groups.items()
        if group.inputs
    }
    if len(tables) <= FEW_GROUPS:
        return {}
    members: Bundles = {}
    for name, own in tables.items():
        heads = (head for head in members if name.startswith(f"{head}_") and tables[head] == own)
        members.setdefault(next(heads, name), []).append(name)
    return {f"{head}*": groups for head, groups in members.items() if groups[1:]}


def bundled(groups: list[str], bundles: Bundles) -> Bundles:
    """All groups in their order: in their bundle, or alone under their own name."""
    names = {group: name for name, members in bundles.items() for group in members}
    found: Bundles = {}
    for group in groups:
        found.setdefault(names.get(group, group), []).append(group)
    return found
