"""The code on which a stage's result rests, so that an upgrade repeats only what it may change."""

import ast
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

_ROOT = Path(__file__).parents[2]
# These store, show or schedule results. The values of settings are fingerprinted apart.
_COMPUTE_NOTHING = re.compile(
    r"basketlift\.(reports|errors|workspace|project\.model|stages\.(context|freshness|code))\b"
)
_NAMED_MODULE = re.compile(r"basketlift(\.\w+)+")


class _Module(NamedTuple):
    code: str
    """Without comments, docstrings or layout."""
    imports: set[str]


@cache
def code_digest(stage: str, root: Path = _ROOT) -> str:
    """Of the stage's module and of all ours that it imports, directly or not."""
    code: dict[str, str] = {}
    unread = {f"basketlift.stages.{stage}"}
    while unread:
        name = unread.pop()
        if name not in code and not _COMPUTE_NOTHING.match(name) and (module := _read(name, root)):
            code[name] = module.code
            unread |= module.imports
    return hashlib.sha256("".join(code[name] for name in sorted(code)).encode()).hexdigest()


@cache
def _read(name: str, root: Path) -> _Module | None:
    path = root.joinpath(*name.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    if not file.exists():  # The name is that of a function or class.
        return None
    tree, named = ast.parse(file.read_bytes()), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            named |= {str(node.module), *(f"{node.module}.{each.name}" for each in node.names)}
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            named.add(node.value)  # Registries name modules that they import on first use.
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_docstring(line)]
    imports = {found[0] for found in map(_NAMED_MODULE.match, named) if found}
    return _Module(ast.dump(tree), imports)


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
