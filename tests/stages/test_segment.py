import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

PROJECT = """
    name: t
    tables: {people: {source: people.csv, key: id}}
    target: {table: people, column: left}
    features: {own: {columns: [age, spend]}, kind: {segments: auto}}
    segments: {count: auto, columns: [age, spend]}
"""


def people(shares):
    random = np.random.default_rng(0)
    kind = random.choice(3, 900, p=shares)
    age = np.array([30, 70, 30])[kind] + random.normal(0, 3, 900)
    spend = np.array([50, 50, 500])[kind] + random.normal(0, 20, 900)
    left = random.random(900) < 0.1 + 0.5 * (kind == 2)
    return pd.DataFrame({"id": range(900), "Age": age, "Spend": spend, "left": left}), kind


def test_planted_segments_are_described_fed_to_a_model_and_keep_their_numbers(
    tmp_path, run_project, read_table
):
    def check(entry, table, kind):
        numbers = pd.DataFrame(read_table("results/segments")).sort_values("id")["segment"]
        assert list(numbers) == list(kind + 1)
        rates = [segment["response"]["mean"] for segment in entry.facts["segments"]]
        assert rates == pytest.approx(list(table["left"].groupby(kind).mean()))
        assert entry.warnings == []

    table, kind = people([0.5, 0.3, 0.2])
    table.to_csv(tmp_path / "people.csv", index=False)
    entry = run_project(PROJECT, "mart", "features", "segment")["segment"]
    check(entry, table, kind)
    names = [segment["name"].split(", ")[0] for segment in entry.facts["segments"]]
    assert names == ["younger", "older", "higher spend"]
    fed = pd.DataFrame(read_table("results/examples")).sort_values("id")["kind"]
    assert adjusted_rand_score(kind, fed) == 1

    table, kind = people([0.2, 0.3, 0.5])
    table.to_csv(tmp_path / "people.csv", index=False)
    of_the_table = {"segments": {"table": "people"}}
    entry = run_project(PROJECT, "mart", "features", "segment", overrides=of_the_table)["segment"]
    check(entry, table, kind)
    assert {axis["column"] for axis in entry.facts["segmenter"]["axes"]} == {"age", "spend"}
