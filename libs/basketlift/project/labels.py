"""How the label is worked out, through derived tables, lookups and recodings."""

from basketlift.project.lineage import Lineage
from basketlift.project.model import Project
from basketlift.project.origins import Origin, combined
from basketlift.project.target import ColumnTarget


def label_origin(project: Project, lineage: Lineage) -> Origin:
    target, baskets = project.target, project.baskets
    assert target is not None
    if isinstance(target, ColumnTarget):
        columns = [target.column, *([target.uplift.column] if target.uplift else [])]
        return combined(lineage.of(target.table, column) for column in columns)
    if expression := target.any or target.none or target.sum:
        return lineage.of_expression(target.events, expression)
    levels = (baskets.item, *baskets.hierarchy) if baskets else ()
    return combined(lineage.of(target.events, level) for level in levels)


def label_definition(project: Project) -> str:
    """A fingerprint that layout, other columns and the choice of examples leave as it is."""
    return label_origin(project, Lineage(project.tables)).definition
