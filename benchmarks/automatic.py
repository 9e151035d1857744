"""`features: auto` against written groups and Featuretools: automatic.py [SIDE ...] [SET ...]

The sides are `auto`, `written` and `featuretools`, which needs `pip install featuretools`. All get
the same mart, examples and test. Times are processor seconds: basketlift's from the extracts to the
scores, and those of Featuretools from the mart to the test. The first set is also run to warm up.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import lightgbm
import pandas as pd
from deltalake import DeltaTable
from sklearn.metrics import roc_auc_score
from timing import benchmark_spark, print_table, processor_time, reference_data

import basketlift
from basketlift.demo import write_demo

CDNOW = """
name: cdnow
tables:
  purchases:
    source: ${BASKETLIFT_REFERENCE_DATA}/cdnow/CDNOW_sample.txt
    header: [master_id, customer_id, date, cds, amount]
    time: date
target:
  events: purchases
  entity: customer_id
  cutoffs: {from: 1997-04-01, to: -91d, every: 1mo}
  horizon: 91d
  any: true
features:
  history: {rollup: purchases, values: [cds, amount], windows: [30d, 90d, all]}
"""


class Events(NamedTuple):
    """What Featuretools is told of a table."""

    table: str
    time: str
    numbers: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    labelled: tuple[str, object] | None = None
    """The label's column and value, for which it adds conditional counts and sums."""


class Question(NamedTuple):
    entity: str
    events: list[Events]
    attributes: tuple[str, ...] = ()
    """A table, and those of its columns that are not personal."""
    own: tuple[str, ...] = ()


JOURNEY = Events(
    "transactions",
    "transaction_timestamp",
    ("sales_value", "quantity", "retail_disc", "coupon_disc"),
    ("basket_id", "department", "product_category"),
)
SETS = {
    "cdnow": Question("customer_id", [Events("purchases", "date", ("cds", "amount"))]),
    "retail-churn": Question(
        "customer_id",
        [
            Events(
                "sales",
                "invoice_date",
                ("amount",),
                ("invoice", "description", "cancelled"),
                ("cancelled", False),
            )
        ],
    ),
    "bike-buyers": Question(
        "customer_key",
        [
            Events(
                "sales",
                "order_date",
                ("sales_amount",),
                (
                    "sales_order_number",
                    "english_product_subcategory_name",
                    "english_product_category_name",
                ),
                ("english_product_category_name", "Bikes"),
            )
        ],
        (
            "customers",
            "marital_status",
            "gender",
            "yearly_income",
            "total_children",
            "number_children_at_home",
            "english_education",
            "english_occupation",
            "number_cars_owned",
            "commute_distance",
            "country_region_code",
        ),
    ),
    "coupon-response": Question(
        "household_id",
        [JOURNEY, Events("redemptions", "redemption_date", (), ("campaign_id",))],
        (
            "demographics",
            "age",
            "income",
            "home_ownership",
            "marital_status",
            "household_size",
            "kids_count",
        ),
        ("campaign_type",),
    ),
    "dog-food": Question(
        "household_id", [JOURNEY._replace(labelled=("product_category", "DOG FOODS"))]
    ),
}


def project_file(name: str, folder: Path) -> Path:
    data = reference_data()
    assert data, "Set BASKETLIFT_REFERENCE_DATA."
    conf = Path(__file__).parents[1] / "conf"
    home = conf if name == "retail-churn" else data.parent / "projects"
    text = CDNOW if name == "cdnow" else (home / f"{name}.yaml").read_text()
    file = write_demo(folder).with_name(f"{name}.yaml")
    file.write_text(text.replace("../data", str(data)))
    return file


def with_basketlift(file: Path, workspace: Path, overrides: dict[str, object]) -> float:
    overrides = overrides | {"workspace": str(workspace), "promote": "always"}
    shutil.rmtree(workspace, ignore_errors=True)
    entries = basketlift.run(file, ["mart", "features", "train", "score"], overrides=overrides)
    return float(entries["train"].facts["test"]["metrics"]["auc"])


def read(workspace: Path, table: str, columns: list[str]) -> pd.DataFrame:
    """The rows that have an entity, which is the first column, as a whole number."""
    rows = DeltaTable(workspace / table).to_pyarrow_dataset().to_table(columns).to_pandas()
    return rows.dropna(subset=columns[0]).astype({columns[0]: int})


def naive(times: pd.Series) -> pd.Series:
    return pd.to_datetime(times, utc=True).dt.tz_localize(None).astype("datetime64[ns]")


def with_featuretools(question: Question, workspace: Path) -> float:
    """Deep feature synthesis at each cutoff, and LightGBM stopped on the latest training fifth."""
    import featuretools

    entity = question.entity
    examples = read(
        workspace, "results/examples", [entity, "cutoff", "label", "split", *question.own]
    )
    examples = examples[examples["split"].isin(["train", "test"])]
    examples = examples.assign(time=naive(examples.pop("cutoff"))).sort_values(["time", entity])
    entities = examples[[entity]].drop_duplicates()
    if question.attributes:
        table, *columns = question.attributes
        entities = entities.merge(read(workspace, f"mart/{table}", [entity, *columns]), "left")
    tables = featuretools.EntitySet()
    texts = dict.fromkeys(entities.drop(columns=entity).select_dtypes("object"), "categorical")
    tables.add_dataframe(entities, "entities", index=entity, logical_types=texts)
    for events in question.events:
        columns = [entity, events.time, *events.numbers, *events.levels]
        rows = read(workspace, f"mart/{events.table}", columns).merge(entities[[entity]])
        rows[events.time] = naive(rows[events.time])
        rows = rows.astype(dict.fromkeys(events.numbers, float))
        types = dict.fromkeys(events.levels, "categorical") | dict.fromkeys(
            events.numbers, "double"
        )
        tables.add_dataframe(
            rows, events.table, "row", types, make_index=True, time_index=events.time
        )
        tables.add_relationship("entities", entity, events.table, entity)
        if events.labelled:
            column, value = events.labelled
            tables.add_interesting_values(dataframe_name=events.table, values={column: [value]})
    primitives = [
        "count",
        "sum",
        "mean",
        "std",
        "min",
        "max",
        "num_unique",
        "time_since_last",
        "time_since_first",
    ]
    matrix, _ = featuretools.dfs(
        entityset=tables,
        target_dataframe_name="entities",
        cutoff_time=examples,
        include_cutoff_time=False,
        agg_primitives=primitives,
        where_primitives=["count", "sum", "time_since_last"],
        trans_primitives=[],
    )
    label, is_test = matrix.pop("label").to_numpy(int), (matrix.pop("split") == "test").to_numpy()
    x = matrix.astype(dict.fromkeys(question.own, "category"))
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="category"), float))
    for column in x.select_dtypes("category"):
        x[column] = x[column].cat.rename_categories(str)
    x = x.set_axis(range(x.shape[1]), axis=1)
    x_train, y_train, early = x[~is_test], label[~is_test], int(0.8 * (~is_test).sum())
    booster = partial(
        lightgbm.LGBMClassifier, learning_rate=0.03, num_leaves=15, colsample_bytree=0.5, verbose=-1
    )
    stopped = booster(n_estimators=1000).fit(
        x_train[:early],
        y_train[:early],
        eval_set=[(x_train[early:], y_train[early:])],
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )
    model = booster(n_estimators=stopped.best_iteration_).fit(x_train, y_train)
    return float(roc_auc_score(label[is_test], model.booster_.predict(x[is_test])))


def measure(name: str, folder: Path, chosen: list[str]) -> list[object]:
    file, workspace = project_file(name, folder / "p"), folder / "w" / name
    sides: dict[str, Callable[[], float]] = {
        "auto": partial(with_basketlift, file, workspace, {"features": "auto"}),
        "written": partial(with_basketlift, file, workspace, {}),
        "featuretools": partial(with_featuretools, SETS[name], workspace),
    }
    if chosen == ["featuretools"]:
        sides["written"]()
    row: list[object] = [name]
    for side, work in sides.items():
        if side in chosen:
            seconds, auc = processor_time(work)
        row += [f"{auc:.4f}", round(seconds)] if side in chosen else ["-", "-"]
    return row


if __name__ == "__main__":
    known = ["auto", "written", *(["featuretools"] if find_spec("featuretools") else [])]
    wanted = [side for side in known if side in sys.argv] or known
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        names = [name for name in sys.argv if name in SETS] or list(SETS)
        benchmark_spark()
        measure(names[0], home, ["auto"])
        print_table(
            ["Data", "`auto` AUC", "s", "Written AUC", "s", "Featuretools AUC", "s"],
            (measure(name, home, wanted) for name in names),
        )
