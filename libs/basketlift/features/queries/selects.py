"""Select lists that grow as inputs ask for columns, so that nothing unwanted is worked out."""

from collections.abc import Iterable, Iterator, Sequence

from sqlglot import exp

from basketlift.features.queries.values import Value
from basketlift.sql.layout import on_one_line
from basketlift.sql.names import Names, aliased, column, identifier, table

_LONGEST_LINE = 130


class Selected:
    """Each expression once, under a name that no other column of the query has."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._known: dict[str, str] = {}
        self.expressions: dict[str, exp.Expr] = {}

    def add(self, wish: str, expression: exp.Expr) -> exp.Column:
        spelled = expression.sql()
        if spelled not in self._known:
            self._known[spelled] = name = self._names.new(wish)
            self.expressions[name] = expression.copy()
        return column(self._known[spelled])

    def keep(self, wish: str, value: Value) -> Value:
        return value._replace(expression=self.add(wish, value.expression))

    def __bool__(self) -> bool:
        return bool(self.expressions)

    def __iter__(self) -> Iterator[exp.Expr]:
        return (named(expression, name) for name, expression in self.expressions.items())

    def in_layers(self) -> list[list[exp.Expr]]:
        """Where they read each other: each in the first list that follows all that it reads."""
        depths: dict[str, int] = {}
        layers: dict[int, list[exp.Expr]] = {}
        for name, expression in self.expressions.items():
            depths[name] = 1 + max((depths.get(c, 0) for c in read_by([expression])), default=0)
            layers.setdefault(depths[name], []).append(named(expression, name))
        return [layers[depth] for depth in sorted(layers)]


def named(expression: exp.Expr, name: str) -> exp.Expr:
    is_so_named = isinstance(expression, exp.Column) and expression.name == name
    return expression.copy() if is_so_named else aliased(expression.copy(), name)


def read_by(expressions: Iterable[exp.Expr]) -> set[str]:
    return {found.name for each in expressions for found in each.find_all(exp.Column)}


def select(
    columns: Iterable[exp.Expr],
    source: str | exp.Expr,
    *joins: exp.Join,
    where: exp.Expr | None = None,
    by: Sequence[exp.Expr] = (),
    having: exp.Expr | None = None,
) -> exp.Select:
    return exp.Select(
        expressions=[_compact(each.copy()) for each in columns],
        from_=exp.From(this=_source(source)),
        joins=list(joins),
        where=where and exp.Where(this=_compact(where.copy())),
        group=exp.Group(expressions=[each.copy() for each in by]) if by else None,
        having=having and exp.Having(this=having),
    )


def join(source: str | exp.Expr, on: exp.Expr | None, *, left: bool = False) -> exp.Join:
    """Without a condition, of every pair."""
    side, kind = "LEFT" if left else None, "CROSS" if on is None else None
    return exp.Join(this=_source(source), on=on, side=side, kind=kind)


def left_join_using(source: str, key: Sequence[exp.Expr]) -> exp.Join:
    return exp.Join(this=table(source), using=[identifier(c.name) for c in key], side="LEFT")


def _compact(part: exp.Expr) -> exp.Expr:
    """sqlglot gives every pair of brackets lines of its own."""
    for each in part.flatten(unnest=False) if isinstance(part, exp.And) else [part.unalias()]:
        if not isinstance(each, exp.Column | exp.Star) and len(each.sql()) <= _LONGEST_LINE:
            on_one_line(each)
    return part


def _source(source: str | exp.Expr) -> exp.Expr:
    return table(source) if isinstance(source, str) else source
