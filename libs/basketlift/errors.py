"""The failures that a user can mend, and the wording of their messages."""

import difflib
import os
import re
from collections.abc import Iterable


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


class ServiceFailure(BasketliftError):
    """Something that the run relies on is out of reach. Like a crash, it is worth a retry."""

    status = 1


class Alarm(BasketliftError):
    """Monitoring has found that the model may no longer hold. Its results are published."""

    status = 4


def suggest(word: str, choices: Iterable[str]) -> str:
    """A remedy for a name that is not among the choices."""
    known = sorted(choices)
    if close := difflib.get_close_matches(word, known, n=1):
        return f"Did you mean '{close[0]}'?"
    if not known:
        return "None is defined."
    return f"Choose from: {', '.join(known[:30])}{', ...' if len(known) > 30 else ''}."


_SECRET_NAME = re.compile(r"password|passwd|secret|token|credential|_key$|_pwd$|_pass$", re.I)
_PASSWORD_IN_URL = re.compile(r"(://[^/\s:@]*:)[^/\s]*(?=@)|([?&;](?:password|pwd)=)[^&;\s]*", re.I)


def redact(text: str) -> str:
    """The text without passwords in URLs or the values of secret environment variables."""
    for name, value in os.environ.items():
        if len(value) >= 4 and _SECRET_NAME.search(name):
            text = text.replace(value, "***")
    return _PASSWORD_IN_URL.sub(lambda found: f"{found[1] or found[2]}***", text)
