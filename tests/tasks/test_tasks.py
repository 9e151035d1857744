"""A task needs one class and one registration."""

import numpy as np
import pandas as pd
import pytest
import visits_task
from sklearn.metrics import mean_poisson_deviance

from basketlift.tasks import TASKS


def test_a_task_defined_here_is_trained_reported_and_scored(
    spark, tmp_path, monkeypatch, run_project, read_table
):
    spark.sparkContext.addPyFile(visits_task.__file__)
    monkeypatch.setitem(TASKS, "visits", visits_task.Visits)
    random = np.random.default_rng(0)
    loyalty = random.uniform(2, 9, 600).round(1)
    visits = pd.array(random.poisson(loyalty), "Int64")
    visits[:20] = None
    table = pd.DataFrame({"id": range(600), "loyalty": loyalty, "visits": visits})
    table.to_csv(tmp_path / "people.csv", index=False)
    entries = run_project("""
        name: visits
        tables: {people: {source: people.csv, key: id}}
        target: {table: people, column: visits}
        validation: {folds: 2}
    """)
    tested = pd.DataFrame(read_table("results/predictions"))
    deviance = mean_poisson_deviance(tested["label"], tested["score"])
    assert entries["train"].facts["test"]["metrics"]["deviance"] == pytest.approx(deviance)
    assert {each["family"] for each in entries["train"].facts["candidates"]} == {"linear"}
    assert f"deviance {deviance:.3f}" in entries.report()
    assert sorted(row["id"] for row in read_table("results/scores")) == list(range(20))
