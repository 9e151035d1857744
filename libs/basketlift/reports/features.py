"""What the guard left out, for the terminal."""

from collections import defaultdict
from collections.abc import Mapping

_REASONS_SHOWN, _COLUMNS_SHOWN = 12, 8


def left_out_lines(barred: Mapping[str, Mapping[str, str]]) -> list[str]:
    """A line for each reason. The report has them all."""
    columns = defaultdict(list)
    for reasons in barred.values():
        for column, reason in reasons.items():
            columns[reason].append(column)
    lines = []
    for reason, names in columns.items():
        more = f" and {len(names) - _COLUMNS_SHOWN} more" if len(names) > _COLUMNS_SHOWN else ""
        lines.append(f"left out {', '.join(names[:_COLUMNS_SHOWN])}{more}: {reason}")
    more_lines = ["and more, which the report lists"] if len(lines) > _REASONS_SHOWN else []
    return lines[:_REASONS_SHOWN] + more_lines
