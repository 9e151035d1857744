"""The table that `--to` names: SCHEMA.TABLE in Spark's catalog, or DATABASE:SCHEMA.TABLE."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from basketlift.errors import ProjectError, suggest
from basketlift.project.model import Project
from basketlift.project.tables import Login

_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`][^.]*'
_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_LONGEST_CAUSE = 500


@dataclass(frozen=True)
class Destination:
    written: str
    database: Login | None
    """None for Spark's catalog."""
    spelled: tuple[str, ...]
    """The parts of its name, with any quotes."""
    replaces: bool
    """Whether a table that this project did not make may be replaced."""

    @classmethod
    def of(cls, project: Project, written: str, replaces: bool) -> Self:
        database, table = _database_and_table(project, written.strip())
        spelled = _split(table)
        if not spelled:
            raise ProjectError(
                f"--to: '{written}' names no table.", "Write SCHEMA.TABLE or DATABASE:SCHEMA.TABLE."
            )
        destination = cls(written, database, spelled, replaces)
        destination._require_no_source(project)
        return destination

    def __str__(self) -> str:
        return self.written

    @property
    def parts(self) -> list[str]:
        return self.stored(str)

    def stored(self, fold: Callable[[str], str]) -> list[str]:
        """The parts as a database has them, which changes the case of a plain word."""
        return [fold(part) if _PLAIN.fullmatch(part) else _bare(part) for part in self.spelled]

    def require_leave(self, *, is_ours: bool) -> None:
        """For a table that exists."""
        if not (is_ours or self.replaces):
            raise ProjectError(
                f"--to: {self} exists, and nothing shows that this project made it.",
                "Name another table, or pass --replace to discard its rows.",
            )

    def unwritable(self, cause: str) -> ProjectError:
        return ProjectError(
            f"--to: {self} cannot be written, and is as it was. "
            f"{cause[:_LONGEST_CAUSE].rstrip('.')}.",
            "Check the name, the login and its rights, and any views or constraints on the table.",
        )

    def _require_no_source(self, project: Project) -> None:
        """A name without its schema may well be the same table."""
        own = [part.lower() for part in reversed(self.parts)]
        for name, table in project.tables.items():
            source = table.catalog
            if self.database:
                addresses = [url.partition("?")[0] for url in table.source]
                is_there = self.database.url.partition("?")[0] in addresses
                source = (table.jdbc.table or name) if is_there and not table.jdbc.query else None
            theirs = [_bare(part).lower() for part in reversed(_split(source or ""))]
            if theirs and all(map(str.__eq__, own, theirs)):
                raise ProjectError(
                    f"--to: {self} is the source of table {name}.", "Name another table."
                )


def _database_and_table(project: Project, written: str) -> tuple[Login | None, str]:
    if written.lower().startswith("jdbc:") or "://" in written:
        raise ProjectError(
            "--to takes no address, since other users can read a command line.",
            "Put it under `databases` in the project file, and write --to DATABASE:SCHEMA.TABLE.",
        )
    if (found := re.fullmatch(r"(\w+):(.*)", written, re.DOTALL)) is None:
        return None, written
    if found[1] not in project.databases:
        raise ProjectError(
            f"--to: the project file's `databases` has no '{found[1]}'.",
            suggest(found[1], project.databases),
        )
    return project.databases[found[1]], found[2]


def _split(name: str) -> tuple[str, ...]:
    parts = tuple(re.findall(_PART, name))
    return parts if ".".join(parts) == name and len(parts) <= 3 else ()


def _bare(part: str) -> str:
    mark = part[0]
    return part[1:-1].replace(2 * mark, mark) if mark in '"`' else part
