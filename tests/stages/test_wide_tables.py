"""Tables of hundreds of columns, of which the first two decide the outcome."""

import numpy as np
import pandas as pd
import pytest
from servers import basketlift_command

ROWS, OPEN = 600, 60
MODEL = """
        target: {table: people, column: bought}
        models: {boosting: {leaves: 4}}
        validation: {folds: 2}
"""


def people(columns):
    """Seven in ten columns are measurements, two are counts and one is text."""
    random = np.random.default_rng(0)

    def values(at):
        if at % 10 < 7:
            return random.normal(size=ROWS).round(2)
        return random.integers(5, size=ROWS) if at % 10 < 9 else random.choice(list("abc"), ROWS)

    inputs = {f"x{at}": values(at) for at in range(columns)}
    bought = (inputs["x0"] + inputs["x1"] + random.normal(size=ROWS) > 0).astype(float)
    bought[:OPEN] = np.nan
    return pd.DataFrame({"id": range(ROWS), **inputs, "bought": bought})


@pytest.mark.early
def test_500_columns_are_loaded_learned_from_scored_and_monitored(
    tmp_path, run_project, read_table
):
    table = people(500)
    table.to_csv(tmp_path / "people.csv", index=False)
    results = run_project(f"""
        name: wide
        tables: {{people: {{source: people.csv, key: id}}}}
        monitor: {{}}
        {MODEL}
    """)
    assert results["features"].facts["groups"] == {"columns": 500}
    scores = pd.DataFrame(read_table("results/scores")).sort_values("id")
    assert list(scores["id"]) == list(range(OPEN))
    assert np.corrcoef(scores["score"], (table["x0"] + table["x1"])[:OPEN])[0, 1] > 0.7
    assert scores.nlargest(1, "score")["reasons"].item()[0].startswith(("x0 ", "x1 "))
    assert {row["name"] for row in read_table("results/drift")} >= set(table.columns[1:-1])


@pytest.mark.reference
def test_a_wide_lookup_table_is_checked_explored_segmented_and_exported(
    tmp_path, run_project, read_table
):
    table = people(500)
    table[["id", "bought"]].to_csv(tmp_path / "people.csv", index=False)
    table.drop(columns="bought").to_parquet(tmp_path / "traits.parquet")
    project = f"""
        name: wide
        tables:
          people: {{source: people.csv, key: id, lookup: {{traits: id}}}}
          traits: {{source: traits.parquet, key: id}}
        features: {{traits: {{lookup: traits}}}}
        segments: {{count: 2}}
        {MODEL}
    """
    results = run_project(project, "mart", "explore", "features", "segment")
    assert {each["column"] for each in results["explore"].facts["ranking"][:2]} == {
        "traits_x0",
        "traits_x1",
    }
    assert len(read_table("results/segments")) == ROWS
    file, output = tmp_path / "project.yaml", tmp_path / "out.csv"
    assert "no mistakes" in basketlift_command("check", file, "--deep")
    basketlift_command("export", file, "mart/people", "-o", output)
    pd.testing.assert_frame_equal(pd.read_csv(output)[table.columns], table, check_dtype=False)
