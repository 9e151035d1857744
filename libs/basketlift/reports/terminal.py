"""What the user sees while a run goes on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.status import Status
from rich.text import Text

from basketlift.errors import redact


class Terminal:
    """Everything is printed as `Text`, so that brackets in users' data are not read as markup."""

    def __init__(self) -> None:
        self._console = Console(soft_wrap=True, highlight=False)
        self._stage = ""
        self._status: Status | None = None

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._stage = name
        with self._console.status(Text(name)) as self._status:
            yield
        self._status = None

    def step(self, text: str) -> None:
        """Replaces the spinner's text or, in a log, adds a line."""
        line = Text(redact(f"{self._stage}: {text}" if self._stage else text), style="dim")
        if self._status and self._console.is_terminal:
            self._status.update(line)
        else:
            self._console.print(line)

    def warn(self, text: str) -> None:
        self._console.print(Text(redact(f"{self._stage}: {text}"), style="yellow"))

    def done(self, stage: str, remark: str) -> None:
        self._console.print(Text.assemble((f"{stage:<9}", "bold green"), (remark, "dim")))

    def summary(self, rows: Iterable[tuple[str, list[str], list[str]]]) -> None:
        """Each row is a heading with its findings and its warnings."""
        self._console.print()
        for heading, findings, warnings in rows:
            lines = [(line, "") for line in findings]
            lines += [(f"Warning: {line}", "yellow") for line in warnings]
            for line, style in lines:
                self._console.print(Text.assemble((f"{heading:<9}", "bold"), (redact(line), style)))
                heading = ""
