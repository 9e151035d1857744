"""Forecasts against statsforecast's, from many origins of public series: forecasts.py [FOLDER]

The folder keeps statsforecast's answers, which take most of the time, for the next run.
"""

import pickle
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from forecast_peers import (
    PEERS,
    Answer,
    last_year_rescaled,
    median_of_four,
    peer_answer,
    seasonal_naive,
)
from forecast_series import HORIZONS, Case, held_back_cases, tuning_cases
from timing import print_table

from basketlift.forecasting.backtests import outlook
from basketlift.forecasting.calendar import Calendar, period_of
from basketlift.project.periods import Duration

OURS, AVERAGE = "basketlift", "Their mean"
ENTRANTS = (*PEERS, AVERAGE, OURS)


def our_answer(case: Case, origin: int, place: str | None = None) -> Answer:
    every, ahead = Duration.parse(case.every), HORIZONS[case.every]
    first = period_of(case.values.index[0].date(), every)
    calendar = Calendar(first, first + origin, first + origin + ahead, every, place)
    started = time.process_time()
    found = outlook(case.values.to_numpy()[:origin], np.empty((origin + ahead, 0)), calendar, 0.8)
    return Answer(np.array(found.prediction[1:]), time.process_time() - started)


def their_answers(case: Case, peer: str, folder: Path) -> list[Answer]:
    file = folder / f"{case.group} {case.name} {peer}.pickle"
    if not file.exists():
        histories = [case.values.to_numpy()[:origin] for origin in case.origins]
        found = [peer_answer(peer, case.every, each, HORIZONS[case.every]) for each in histories]
        file.write_bytes(pickle.dumps(found))
    return list(pickle.loads(file.read_bytes()))


def actual_of(case: Case) -> np.ndarray:
    values, ahead = case.values.to_numpy(), HORIZONS[case.every]
    return np.concatenate([values[origin : origin + ahead] for origin in case.origins])


def measured(case: Case, folder: Path) -> Iterator[dict[str, object]]:
    """For each entrant. The error and the interval score are multiples of the naive error."""
    answers = {peer: their_answers(case, peer, folder) for peer in PEERS}
    answers[AVERAGE] = [
        Answer(np.mean([each.lines for each in all_], 0), sum(each.seconds for each in all_))
        for all_ in zip(*answers.values(), strict=True)
    ]
    answers[OURS] = [our_answer(case, origin) for origin in case.origins]
    values, actual = case.values.to_numpy(), actual_of(case)
    naive = [seasonal_naive(case.every, values[:at], HORIZONS[case.every]) for at in case.origins]
    naive_error = np.abs(actual - np.concatenate(naive)).mean()
    for entrant, found in answers.items():
        forecast, lower, upper = np.hstack([each.lines for each in found])
        missed_by = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
        yield {
            "group": case.group,
            "entrant": entrant,
            "forecasts": len(found),
            "log_error": np.log(np.abs(actual - forecast).mean() / naive_error),
            "log_score": np.log((upper - lower + 10 * missed_by).mean() / naive_error),
            "held": np.mean(missed_by == 0),
            "seconds": np.mean([each.seconds for each in found]),
        }


def compare(cases: Iterable[Case], folder: Path) -> None:
    rows = pd.DataFrame([row for case in cases for row in measured(case, folder)])
    groups = [*rows.groupby("group", sort=False), ("All, each group alike", rows)]
    table = []
    for name, group in groups:
        means = group.groupby(["entrant", "group"]).mean().groupby("entrant").mean()
        ours = group[group["entrant"] == OURS]
        counts = len(ours), int(ours["forecasts"].sum())
        errors = [f"{np.exp(means['log_error'][entrant]):.3f}" for entrant in ENTRANTS]
        held = [f"{means['held'][entrant]:.0%}" for entrant in (AVERAGE, OURS)]
        score = np.exp(means["log_score"][OURS] - means["log_score"][AVERAGE])
        table.append([name, *counts, *errors, *held, score])
    headings = ["Series", "Count", "Forecasts", *ENTRANTS, "Their mean held", "Ours held", "Score"]
    print_table(headings, table)
    seconds = rows.pivot_table("seconds", "group", "entrant", sort=False)
    print(seconds[list(ENTRANTS)].round(3).to_string(), end="\n\n")


def against_rules_of_thumb(case: Case) -> None:
    values, actual = case.values.to_numpy(), actual_of(case)
    forecasts = {
        "Last year, rescaled": [last_year_rescaled(values[:at], 28) for at in case.origins],
        "Median of four": [median_of_four(values[:at], 28) for at in case.origins],
        OURS: [our_answer(case, at).lines[0] for at in case.origins],
        "With holidays": [our_answer(case, at, "US").lines[0] for at in case.origins],
    }
    errors = [f"{np.abs(np.concatenate(each) - actual).mean():.3f}" for each in forecasts.values()]
    print_table(["Series", *forecasts], [[case.name, *errors]])


def main() -> None:
    folder = Path(sys.argv[1] if sys.argv[1:] else tempfile.mkdtemp())
    folder.mkdir(exist_ok=True)
    tuning, held_back = list(tuning_cases()), list(held_back_cases())
    our_answer(tuning[0], 100)  # Compiles.
    compare(tuning, folder)
    compare(held_back, folder)
    for case in tuning + held_back:
        if case.every == "1d" and "Ridership" in case.group + case.name:
            against_rules_of_thumb(case)


if __name__ == "__main__":
    main()
