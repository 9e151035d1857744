"""An import-linter contract for names that are reached through attributes as well as imports."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from importlinter import Contract, ContractCheck, fields, output


class PrivateNames(Contract):
    """No file under `source`, but for those under `home`, uses a name that matches `names`."""

    source = fields.StringField()
    home = fields.StringField()
    names = fields.ListField(subfield=fields.StringField())

    def check(self, graph: Any, verbose: bool) -> ContractCheck:
        private = re.compile("|".join(self.names))
        uses = [
            f"{file}:{line} uses {name}"
            for file in sorted(Path(self.source).rglob("*.py"))
            if not file.is_relative_to(self.home)
            for line, name in _names_in(file)
            if private.match(name)
        ]
        return ContractCheck(kept=not uses, metadata={"uses": uses})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for use in check.metadata["uses"]:
            output.print_error(use)


def _names_in(file: Path) -> Iterator[tuple[int, str]]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Attribute):
            yield node.lineno, node.attr
        elif isinstance(node, ast.Import | ast.ImportFrom):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((node.lineno, package + each.name) for each in node.names)
