"""Which inputs are taken for leaks of the outcome. No Spark."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets

from basketlift.features.guard.giveaways import giveaways
from basketlift.features.guard.merits import Training


def as_rows(table):
    return {
        name: pd.Categorical(cells) if cells.dtype == object else cells.to_numpy(float)
        for name, cells in table.items()
    }


def leaks(table, labels, open_rows=None, has_classes=True, days=None, **more):
    labels = np.unique(labels, return_inverse=True)[1] if has_classes else np.asarray(labels)
    rows, size = as_rows(table) | more, len(labels)
    training = Training(rows, labels, has_classes, np.arange(size), np.ones(size), days)
    return giveaways(training, {} if open_rows is None else as_rows(open_rows), list(rows))


def customers(size=2000, rate=-1.0, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.normal(size=size),
            "region": random.choice(list("nesw"), size).astype(object),
        }
    )
    signal = table["age"] + (table["region"] == "n") + rate
    return table, np.array(signal + random.logistic(size=size) > 0, int), random


LEAKS = {
    "a multiple": lambda y, random: 25.0 * y,
    "an amount for responders": lambda y, random: y * random.exponential(50, len(y)),
    "filled for responders": lambda y, random: np.where(y, random.normal(size=len(y)), np.nan),
    "a status": lambda y, random: np.where(y, "closed", random.choice(["a", "b"], len(y))),
    "a flag that errs": lambda y, random: y ^ (random.random(len(y)) < 0.03),
    "a blurred copy": lambda y, random: y + random.normal(0, 0.25, len(y)),
}


@pytest.mark.parametrize("rate", [-1.0, -3.0])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_goes_and_the_honest_inputs_stay(leak, rate):
    table, labels, random = customers(rate=rate)
    found = leaks(table.assign(x=LEAKS[leak](labels, random)), labels)
    assert list(found) == ["x"]
    assert found["x"].startswith("gives the outcome away: alone it reaches AUC")


def test_leaks_do_not_vouch_for_each_other_even_in_a_small_table():
    table, labels, _ = customers(size=60)
    assert set(leaks(table.assign(refund=25 * labels, tax=5 * labels), labels)) == {"refund", "tax"}


def test_a_number_and_a_level_can_leak():
    table, labels, random = customers()
    spend = np.exp(table["age"] + random.normal(size=len(table)))
    assert list(leaks(table.assign(tax=spend / 5), spend, has_classes=False)) == ["tax"]
    cells = sparse.csr_matrix(np.column_stack([random.random(len(labels)) < 0.5, labels]))
    assert list(leaks(table, labels, pages=cells)) == ["pages"]


def test_what_open_rows_lack_goes_however_little_it_tells():
    table, labels, random = customers()
    table = table.assign(
        calls=random.poisson(2, 2000), note=random.normal(size=2000), web=random.random(2000) < 0.9
    )
    table["month"] = random.integers(1, 13, 2000)
    open_rows = table.head(100).assign(calls=0, note=np.nan, web=False, month=12)
    found = leaks(table, labels, open_rows)
    assert set(found) == {"calls", "note"}
    assert "filled for 100% of the training examples, but for 0% of the 100 open" in found["note"]
    assert not leaks(table, labels, open_rows.head(2).drop(columns="note"))


def test_what_goes_by_the_cutoff_may_be_0_for_the_newest():
    table, labels, random = customers()
    days = random.integers(10, size=2000)
    table["discount"] = days % 3 * 5
    assert not leaks(table, labels, table.head(100).assign(discount=0), days=days)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_easy_problems_keep_their_inputs(name):
    table, labels = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    one_against_the_rest = [labels == value for value in labels.unique()[:3]]
    for seed in range(3):
        kept = np.random.default_rng(seed).random(len(table)) < 0.8
        for question in (labels, *one_against_the_rest):
            assert not leaks(table[kept], question[kept], table[~kept])
    assert list(leaks(table.assign(copy=labels), labels)) == ["copy"]


@pytest.mark.parametrize(
    ("folder", "label"),
    [
        ("hmeq", "BAD"),
        ("spambase", 57),
        ("letter", 0),
        ("california_housing", "median_house_value"),
        ("telco_churn", "Churn"),
        ("german_credit", 20),
    ],
)
def test_public_data_keeps_its_strong_inputs(reference_data, folder, label):
    file = max((reference_data / folder).iterdir(), key=lambda file: file.stat().st_size)
    header = None if isinstance(label, int) else 0
    table = pd.read_csv(file, header=header).sample(frac=1, random_state=0)
    labels, has_classes = table.pop(label), folder != "california_housing"
    assert not leaks(table[200:8000], labels[200:8000], table[:200], has_classes)


@pytest.mark.parametrize("open_share", [0, 0.025])
def test_what_only_responders_have_is_left_out_however_it_is_spelled(open_share):
    random = np.random.default_rng(0)
    labels = (random.random(2000) < 0.25).astype(int)

    def gifts(given):
        return pd.Categorical(np.where(given, "J", "K"))

    rows = {"gift": gifts(labels & (random.random(2000) < 0.45)), "age": random.normal(labels)}
    still_open = {"gift": gifts(np.arange(600) < 600 * open_share), "age": random.normal(size=600)}
    training = Training(rows, labels, True, np.arange(2000), np.ones(2000))
    assert list(giveaways(training, still_open, rows)) == ["gift"]
