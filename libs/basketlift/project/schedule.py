"""The `schedule` section, which only the Airflow DAGs act on."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from basketlift.project.fields import Section

_PRESETS = ("@hourly", "@daily", "@weekly", "@monthly", "@quarterly", "@yearly")
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# Each field's name, least and greatest number, and words. `L` is the last of its kind in a month.
_FIELDS = (
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("day", 1, 31, r"l|w|\?"),
    ("month", 1, 12, _MONTHS),
    ("weekday", 0, 7, r"sun|mon|tue|wed|thu|fri|sat|l|#[1-5]|\?"),
)


def _check_cron(cron: str) -> str:
    if cron in _PRESETS:
        return cron
    fields = cron.lower().split()
    if len(fields) != len(_FIELDS):
        raise ValueError("Write minute, hour, day, month and weekday, such as '30 2 * * 1-5'.")
    for field, (name, least, greatest, words) in zip(fields, _FIELDS, strict=True):
        plain = re.sub(r"/[1-9]\d*", "", re.sub(words, "*", field) if words else field)
        is_in_range = all(least <= int(number) <= greatest for number in re.findall(r"\d+", plain))
        if not (is_in_range and re.fullmatch(r"[\d*]+([,-][\d*]+)*", plain)):
            raise ValueError(f"'{field}' is no {name}. Use {least} to {greatest}, or *.")
    return cron


Cron = Annotated[str, AfterValidator(_check_cron)]


class Schedule(Section):
    nightly: Cron | None = Field("0 3 * * *", description="When to load, score and monitor.")
    weekly: Cron | None = Field("0 6 * * 0", description="When to train, mine and segment.")
    maintenance: Cron | None = Field("0 12 * * 0", description="When to run `maintain`.")
