"""The failures that a user can mend, and the wording of their messages."""

import difflib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class BasketliftError(Exception):
    """A failure with a known cause. The command line prints it without a traceback."""

    status = 1

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return redact(f"{self.cause} {self.remedy}".strip())


class ProjectError(BasketliftError):
    """The project file, the call or the installation is wrong."""

    status = 2


class DataRefused(BasketliftError):
    """The data cannot give a trustworthy result. What was published before still stands."""

    status = 3


class NoList(DataRefused):
    """No model may make a list. The stages that need none still run."""


class ServiceFailure(BasketliftError):
    """Something that the run relies on is out of reach. Like a crash, it is worth a retry."""

    status = 1


class LeaseLost(ServiceFailure):
    """Another run has taken over the workspace."""


class DiskFull(ServiceFailure):
    """There was no room to write."""


class Alarm(BasketliftError):
    """Monitoring has found that the model may no longer hold. Its results are published."""

    status = 4


RETRAIN = "Check the extracts. If they are right, retrain with `basketlift run`."
"""The remedy for an alarm."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A remedy for a name that is not among the choices."""
    known = sorted(choices)
    if close := difflib.get_close_matches(word, known, n=1):
        return f"Did you mean '{close[0]}'?"
    if not known:
        return "None is defined."
    return f"Choose from: {', '.join(known[:30])}{', ...' if len(known) > 30 else ''}."


_SECRET_NAME = re.compile(r"password|passwd|secret|token|credential|_key$|_pwd$|_pass$", re.I)
# These do not rely on a URL being well formed: a mistake in one is when it gets quoted.
_PASSWORDS = (
    re.compile(r"((?:password|passwd|pwd|secret|token)=)(\{[^}]*\}|\S+?(?=[&;]\w+=|\s|$))", re.I),
    re.compile(r"(//[^/\s:@]*:)(?!\d+/)(\S*)(?=@)"),
    re.compile(r"(jdbc:oracle:\w+:[^/\s@]+/)(\S*)(?=@)", re.I),
)


def passwords_in(text: str) -> list[str]:
    return [found[2] for pattern in _PASSWORDS for found in pattern.finditer(text)]


def redact(text: str) -> str:
    """The text without passwords in URLs or the values of secret environment variables."""
    for name, value in os.environ.items():
        if len(value) >= 4 and _SECRET_NAME.search(name):
            text = text.replace(value, "***")
    for pattern in _PASSWORDS:
        text = pattern.sub(r"\1***", text)
    return text


# A database that is being read may lack room too, but that is no disk of ours.
_NO_ROOM = re.compile(
    r"^(?!.*SQLException).*(No space left on device|Disk quota exceeded|disk is full)", re.MULTILINE
)
_NEXT_TO_NOTHING = 64 << 10


@contextmanager
def naming_a_full_disk(*folders: str) -> Iterator[None]:
    """Python, Java and SQLite each fail in their own way, not always with the cause."""
    try:
        yield
    except DiskFull:
        raise
    except Exception as error:
        written = [
            place for place in (*folders, tempfile.gettempdir()) if os.access(place, os.W_OK)
        ]
        free, place = min((shutil.disk_usage(place).free, place) for place in written)
        foreign = [str(each) for each in chain_of(error) if not isinstance(each, BasketliftError)]
        is_unexplained = not isinstance(error, ProjectError | DataRefused | Alarm)
        if not (any(map(_NO_ROOM.search, foreign)) or (is_unexplained and free < _NEXT_TO_NOTHING)):
            raise
        raise DiskFull(
            f"The disk is full: no space was left, and {place} now has {free / 1e6:,.1f} MB free.",
            "Make room, and run again. What was published is whole.",
        ) from None


def chain_of(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__context__
