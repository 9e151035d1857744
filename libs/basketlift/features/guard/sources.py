"""The columns that a plan's inputs rest on, and those among them that are no longer allowed."""

from collections.abc import Iterable

from basketlift.features.kinds.contract import EXAMPLES, Use
from basketlift.features.plan import FeaturePlan
from basketlift.project.lineage import Lineage
from basketlift.project.model import Project
from basketlift.project.origins import Source

EXCLUDED = "excluded in the project file"


def sources_of(plan: FeaturePlan) -> dict[str, set[Source]]:
    """For each input, the tables' columns and the inputs (itself among them) that it rests on."""
    sources: dict[str, set[Source]] = {}
    for group in sorted(plan.groups.values(), key=lambda group: group.step):
        own = {each.column: {Source(EXAMPLES, each.column)} for each in group.inputs}
        for read in (read for read in group.reads(plan) if read.use is not Use.MATCHED):
            found = {Source(read.table or plan.table, read.column)}
            if read.table == EXAMPLES:
                found = sources.get(read.column) or own.get(read.column) or found
            for column in [read.input] if read.input else own:
                own[column] |= found
        sources |= own
    return sources


def upstream(sources: Iterable[Source], lineage: Lineage) -> set[Source]:
    """The sources, and every column on the way to them."""
    found = set(sources)
    return found.union(*(lineage.of(*source).columns for source in found if source.table))


def excluded_among(source: Source, project: Project, lineage: Lineage) -> str | None:
    """The name in `target.exclude` that a column has, or else one that it is worked out from."""
    target = project.target
    assert target is not None
    if source.column in target.exclude:
        return source.column
    if not target.exclude or source.column in target.trust:
        return None
    # Counting rows by their key shows nothing of the key.
    names = {
        column
        for table, column in upstream([source], lineage)
        if table in project.tables and column not in (*project.tables[table].key, target.entity)
    }
    return min(names & set(target.exclude), default=None)


def barred_sources(
    stored: FeaturePlan, project: Project, current: FeaturePlan | None = None
) -> dict[str, str]:
    """The columns under a stored plan's inputs that may no longer be used, with the reasons.

    They are those that the project excludes, and those that the guard left out of the `current`
    plan, which is that of the latest features stage. This needs no Spark.
    """
    lineage, found = Lineage(project.tables), {}
    trusted = project.target.trust if project.target else ()
    barred = {
        Source(table, column): reason
        for table, reasons in (current.barred if current else {}).items()
        for column, reason in reasons.items()
        if column not in trusted and EXCLUDED not in reason
    }
    # The label's source is barred as a plain column, while its past events may be rolled up.
    admitted = set().union(*sources_of(current).values()) if current else set()
    for source in sorted(set().union(*sources_of(stored).values())):
        if project.target and (name := excluded_among(source, project, lineage)):
            found[name] = EXCLUDED
        if source not in admitted and source.column not in trusted:
            for each in sorted(upstream([source], lineage) & barred.keys()):
                found.setdefault(each.column, barred[each])
    return found
