"""Tables whose events stop before the others' do. A run would refuse them as late extracts."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from basketlift.drafting.history import History, as_date, period
from basketlift.drafting.keys import is_own_id
from basketlift.drafting.layout import DraftTable, Lag, Layout
from basketlift.errors import DataRefused
from basketlift.features.continuity import require_current
from basketlift.project.model import Project


def undated_for_their_lag(layout: Layout, histories: list[History]) -> Iterator[DraftTable]:
    """Without a `time`, features pass them over. The first history is the one asked about."""
    main, *others = histories
    if not others or not main.table.sketch.is_whole:
        return
    through = max(_days(main), default=date.min) + timedelta(1)
    late = {h.table.name: h for h in others if h.table.sketch.is_whole and _is_late(h, through)}
    needed = {link.parent.name for link in layout.links if link.child.name not in late}
    for name, history in late.items():
        table = history.table
        # With one row for a customer or an order, and no `time`, it would pass for an attribute.
        is_about_another = len(table.key) == 1 and not is_own_id(table.sketch, table.key[0])
        if table.time and name not in needed and not is_about_another:
            newest = max(_days(history))
            lag = Lag(table.time.name, newest, (through - newest).days)
            yield replace(table, time=None, lag=lag)


def _is_late(history: History, through: date) -> bool:
    max_lag = Project.model_fields["max_lag"].default
    try:
        require_current(history.table.name, dict.fromkeys(_days(history), 1), through, max_lag)
    except DataRefused:
        return True
    return False


def _days(history: History) -> set[date]:
    assert history.table.time is not None
    first, _ = period(history.table.time) or (0, 0)
    return {as_date(first + day) for day in np.unique(history.days)}
