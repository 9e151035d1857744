"""Tables whose events stop before the others' do. A run would refuse them as late extracts."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from basketlift.drafting.history import History, as_date, period
from basketlift.drafting.keys import is_own_id
from basketlift.drafting.layout import DraftTable, Lag, Layout
from basketlift.drafting.questions import histories_of, horizon_of
from basketlift.errors import DataRefused
from basketlift.features.continuity import RESUMED_WITHIN, require_current
from basketlift.project.model import Project


def undated_for_their_lag(layout: Layout, entity: str) -> Iterator[DraftTable]:
    """Without a `time`, features pass them over."""
    main, *others = histories_of(layout, entity)
    if not others or not main.table.sketch.is_whole or not (horizon := horizon_of(main)):
        return
    as_of = max(_days(main)) + timedelta(1)
    needed_on = as_of - timedelta(horizon.days), as_of
    whole = (history for history in others if history.table.sketch.is_whole)
    lags = {h.table.name: lag for h in whole if (lag := _longest_lag(h, needed_on))}
    looked_up = {link.parent.name for link in layout.links if link.child.name not in lags}
    for name, lag in lags.items():
        table = layout.tables[name]
        # With one row for a customer or an order, and no `time`, it would pass for an attribute.
        is_about_another = len(table.key) == 1 and not is_own_id(table.sketch, table.key[0])
        if name not in looked_up and not is_about_another:
            yield replace(table, time=None, lag=lag)


def _longest_lag(history: History, needed_on: tuple[date, ...]) -> Lag | None:
    assert history.table.time is not None
    days, max_lag, lags = _days(history), Project.model_fields["max_lag"].default, []
    for through in needed_on:
        seen = {day: 1 for day in days if day <= through + RESUMED_WITHIN}
        try:
            require_current(history.table.name, seen, through, max_lag)
        except DataRefused:
            lags.append(Lag(history.table.time.name, max(seen), (through - max(seen)).days))
    return max(lags, key=lambda lag: lag.days, default=None)


def _days(history: History) -> list[date]:
    assert history.table.time is not None
    first, _ = period(history.table.time) or (0, 0)
    return [as_date(first + day) for day in np.unique(history.days)]
