import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score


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
