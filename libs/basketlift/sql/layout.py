"""How parts of a query are set on the page, where sqlglot's own way would not be read."""

import re
from collections.abc import Callable
from itertools import takewhile
from typing import TypeVar

from sqlglot import exp

Part = TypeVar("Part", bound=exp.Expr)
_LAYOUT, _LINE, _TERMS, _PACKED = "layout", "line", "terms", "packed"
_WIDTH = 90


def on_one_line(part: Part) -> Part:
    part.meta[_LAYOUT] = _LINE
    return part


def a_term_a_line(part: exp.Add) -> exp.Add:
    part.meta[_LAYOUT] = _TERMS
    return part


def packed(part: Part) -> Part:
    """Of a select or a GROUP BY: the plain columns that it starts with share lines."""
    part.meta[_LAYOUT] = _PACKED
    return part


def remarked(part: Part, remark: str) -> Part:
    """With a comment, from which every sign is gone that could end it or mean anything."""
    part.comments = [" ".join(re.sub(r"__+|[^\w.,()%=<>-]", " ", remark).split())]
    return part


def lay_out(query: exp.Expr, written: Callable[[exp.Expr], str]) -> None:
    """Puts its text in the place of each marked part, the innermost first."""
    for part in reversed(list(query.walk())):
        layout = part.meta.get(_LAYOUT)
        if layout == _LINE:
            part.replace(exp.Var(this=written(part)))
        elif layout == _TERMS:
            part.replace(exp.Var(this="\n+ ".join(map(written, part.flatten(unnest=False)))))
        elif layout == _PACKED:
            plain = list(takewhile(_is_plain, part.expressions))
            lines = [exp.Var(this=line) for line in _filled(list(map(written, plain)))]
            part.set("expressions", [*lines, *part.expressions[len(plain) :]])


def _is_plain(part: exp.Expr) -> bool:
    return isinstance(part, exp.Column | exp.Literal)


def _filled(names: list[str]) -> list[str]:
    lines: list[str] = []
    for name in names:
        if lines and len(lines[-1]) + len(name) < _WIDTH:
            lines[-1] += f", {name}"
        else:
            lines.append(name)
    return lines
