"""A draft of tables with odd names and values, run as it was written."""

import numpy as np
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


def test_a_year_a_month_and_a_day_make_a_date(spark, draft, read_table):
    days = pd.date_range("2022-01-01", periods=600).repeat(2)
    visits = pd.DataFrame({"year": days.year, "month": days.month, "day": days.day})
    patients = np.random.default_rng(0).integers(100, size=len(days))
    visits = visits.assign(visit_id=visits.index, patient_id=patients)
    visits.loc[0, ["month", "day"]] = 4, 31
    drafted = draft(visits=visits)

    basketlift.run(drafted.file(0), ["mart"])

    rows = pd.DataFrame(read_table("mart/visits")).sort_values("visit_id")
    assert list(rows["date"]) == [None, *days.date[1:]]
    assert drafted.project(0).target.entity == "patient_id"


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
