from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from basketlift.errors import DataRefused
from basketlift.forecasting.backtests import outlook
from basketlift.forecasting.calendar import Calendar
from basketlift.project.periods import Duration


def test_planted_segments_are_found_described_and_fed_to_a_model(tmp_path, run_project, read_table):
    random = np.random.default_rng(0)
    kind = random.choice(3, 900, p=[0.5, 0.3, 0.2])
    table = pd.DataFrame(
        {"id": range(900), "Age": np.array([30, 70, 30])[kind] + random.normal(0, 3, 900)}
    )
    table = table.assign(
        Spend=np.array([50, 50, 500])[kind] + random.normal(0, 20, 900),
        left=random.random(900) < 0.1 + 0.5 * (kind == 2),
    )
    table.to_csv(tmp_path / "people.csv", index=False)
    text = """
        name: t
        tables: {people: {source: people.csv, key: id}}
        target: {table: people, column: left}
        features: {own: {columns: [age, spend]}, kind: {segments: auto}}
        segments: {count: auto, columns: [age, spend]}
        models: [tree]
        validation: {ladder: false}
    """
    segments = run_project(text)["segment"].facts["segments"]
    assert [segment["words"].split(", ")[0] for segment in segments[1:]] == [
        "high Age",
        "high Spend",
    ]
    for name, column in (("results/segments", "segment"), ("results/examples", "kind")):
        assert (
            adjusted_rand_score(kind, pd.DataFrame(read_table(name)).sort_values("id")[column]) == 1
        )


def test_many_series_with_weekends_holidays_and_gaps(tmp_path, run_project, read_table):
    random = np.random.default_rng(0)
    days = pd.bdate_range("2023-01-02", "2024-06-28")
    closed = pd.to_datetime(
        [
            "2023-01-02",
            "2023-01-16",
            "2023-02-20",
            "2023-05-29",
            "2023-06-19",
            "2023-07-04",
            "2023-09-04",
            "2023-11-23",
            "2023-12-25",
            "2024-01-01",
            "2024-01-15",
            "2024-02-19",
            "2024-05-27",
            "2024-06-19",
        ]
    )
    rows = [
        (store, day, 100 * store + 30 * (day.weekday() == 4) + random.normal(0, 5))
        for store in (1, 2, 3)
        for day in days.difference(closed)
    ]
    pd.DataFrame([*rows, (4, days[-1], 7)], columns=["store", "day", "sales"]).to_csv(
        tmp_path / "sales.csv", index=False
    )
    text = (
        "name: t\ntables: {sales: {source: sales.csv, time: day}}\n"
        "forecast: {table: sales, value: sales, by: store, horizon: 1w, holidays: US}"
    )
    run_project(text)
    found = {
        (row["store"], row["period"]): row["forecast"] for row in read_table("results/forecast")
    }
    assert len(found) == 4 * 7
    assert found[4, date(2024, 7, 2)] == pytest.approx(7)
    assert found[2, date(2024, 6, 29)] == found[2, date(2024, 6, 30)] == 0
    assert found[2, date(2024, 7, 2)] == pytest.approx(200, rel=0.1)
    assert found[2, date(2024, 7, 4)] < 100
    with pytest.raises(DataRefused, match="ends on 2024-06-28"):
        run_project(text, as_of="2024-08-01")


def test_intervals_hold_about_what_they_promise():
    random = np.random.default_rng(0)
    calendar, held = Calendar(0, 140, 147, Duration.parse("1d"), None), []
    for _ in range(25):
        values = 100 + np.resize([0, 5, 10, 5, 0, -10, -10], 147) + random.normal(0, 6, 147)
        found = outlook(values[:140], np.empty((147, 0)), calendar, 0.8)
        held += list(np.abs(values[140:] - found.forecast) <= found.margin)
    assert np.mean(held) == pytest.approx(0.8, abs=0.08)
