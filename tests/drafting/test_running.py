"""A draft of tables with odd names and values, run as it was written."""

import pandas as pd
from drafting.drafts import warehouse

import basketlift

GROUPS = [f"{n}'; DROP TABLE x -- \\ ${{HOME}} \"#\n{{a: b}}" for n in range(8)]
NAMES = {
    "customer_id": "Customer #",
    "category": "Group",
    "order_date": "Null",
    "price": "2024 price",
}


def test_the_uncommented_question_labels_what_it_says(spark, draft, read_table):
    tables = warehouse(days=240, every=10, customers=220, groups=GROUPS)
    drafted = draft(**{name: rows.rename(columns=NAMES) for name, rows in tables.items()})
    target = drafted.targets[1]

    wanted = GROUPS[int(target["any"].partition("'")[2][0])]

    features = {"history": {"rollup": "lines", "windows": ["28d"]}}
    basketlift.run(drafted.file(1), ["mart", "features"], overrides={"features": features})

    sales = tables["lines"].merge(tables["orders"]).merge(tables["products"])
    sales = sales[sales["category"] == wanted]
    examples = pd.DataFrame(read_table("results/examples")).dropna(subset="label")
    assert 0.2 < examples["label"].mean() < 0.8
    for cutoff, rows in examples.groupby("cutoff"):
        after = (sales["order_date"] - pd.Timestamp(cutoff)).dt.days
        buyers = sales[after.between(0, 27)]["customer_id"]
        assert list(rows["label"]) == list(rows["customer"].isin(buyers))
