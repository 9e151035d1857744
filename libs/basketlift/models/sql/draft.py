"""A model's query in the making, which each step and form adds to."""

from collections.abc import Iterable

from sqlglot import exp

from basketlift.models.preparation.reduction import Reduced
from basketlift.models.sql.sheet import Sheet
from basketlift.models.sql.totals import Totals
from basketlift.models.sql.tree_table import TreeTable
from basketlift.sql.dialects import Dialect
from basketlift.sql.names import column


class Draft:
    def __init__(self, dialect: Dialect, taken: Iterable[str]) -> None:
        """No column gets one of the names that are `taken`."""
        self.dialect = dialect
        self.sheet = Sheet(taken)
        self.trees = TreeTable(self.sheet, dialect)
        self.aliases: dict[str, str] = {}
        self.sparse: dict[tuple[str, bytes], Totals] = {}
        self.looked_up: dict[tuple[exp.Expr, bytes], list[exp.Expr]] = {}
        """The target means of each category, by its level and its table."""

    def input(self, name: str) -> exp.Expr:
        """A number or a category, as the features' query gives it."""
        if name not in self.aliases:
            self.aliases[name] = self.sheet.names.new(name)
        return column(self.aliases[name])

    def totals(self, step: Reduced) -> Totals:
        """Members that pool a sparse input alike share one pass over its cells."""
        own = Totals(step.column, step.homes, self.sheet.names)
        return self.sparse.setdefault((step.column, step.homes.tobytes()), own)
