"""Uplift models beside EconML's: uplift.py [agreement] [simulated] [coverage] [public]"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from deltalake import DeltaTable
from econml.dr import DRLearner
from econml.metalearners import SLearner, TLearner, XLearner
from lightgbm import LGBMRegressor
from scipy.stats import rankdata
from simulated_uplift import DESIGNS, TASK, default_model, simulate
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from timing import print_table, reference_data

import basketlift
from basketlift.learners.fitting import Prepared
from basketlift.learners.preparation.style import Style
from basketlift.metrics.uplift_evidence import UpliftEvidence
from basketlift.models.rows import Array
from basketlift.project.training import Preparation

THEIRS = ["Response model", "EconML S", "T", "X", "DR"]
ROWS = 20_000


def booster() -> Any:
    return LGBMRegressor(
        n_estimators=100,
        learning_rate=0.05,
        num_leaves=15,
        min_child_samples=50,
        n_jobs=1,
        verbosity=-1,
    )


def their_gains(x: Array, arms: Array, labels: Array, later: Array) -> Iterator[Array]:
    yield booster().fit(x[arms == 1], labels[arms == 1]).predict(later)
    shares = DummyClassifier()
    for learner in (
        SLearner(overall_model=booster()),
        TLearner(models=booster()),
        XLearner(models=booster(), propensity_model=shares),
        DRLearner(
            model_propensity=shares,
            model_regression=booster(),
            model_final=booster(),
            random_state=0,
        ),
    ):
        yield learner.fit(labels, arms, X=x).effect(later)


def agreement() -> None:
    """With the same ridge regression inside, on the same columns."""
    people = simulate("linear in two inputs", ROWS, 0)
    data = people.labelled("number")
    prepared, ridge = Prepared.of(data, Preparation(), Style(), 0), Ridge(1.0)
    x = prepared.problem.x.astype(float)
    pairs = {
        "single_model": SLearner(overall_model=ridge),
        "two_models": TLearner(models=ridge),
        "doubly_robust": DRLearner(
            model_propensity=DummyClassifier(),
            model_regression=booster(),
            model_final=ridge,
            random_state=0,
        ),
    }
    rows = []
    for learner, other in pairs.items():
        ours = prepared.fit("linear", {"penalty": 1.0, "learner": learner}).predict(data.rows)
        theirs = other.fit(people.labels, people.arms, X=x).effect(x)
        rows.append((learner, f"{theirs.mean():.4f}", f"{np.abs(ours[:, 0] - theirs).mean():.1e}"))
    print_table(["Learner", "Mean gain", "Mean absolute difference"], rows)


def simulated(seeds: int = 2) -> None:
    """The share of the best possible Qini, by the true gains of new people."""

    def row(design: str) -> list[object]:
        later, shares = simulate(design, ROWS, 1000), []
        for seed in range(seeds):
            people = simulate(design, ROWS, seed)
            ours = default_model(people.labelled())[1].predict(later.labelled().rows)[:, 0]
            found = [later.gains, *their_gains(*people[:3], later.x), ours]
            best, *others = (np.cov(rankdata(each), later.gains)[0, 1] for each in found)
            shares.append(np.divide(others, best))
        return [design, *np.mean(shares, 0).tolist()]

    print_table(["Effect", *THEIRS, "basketlift"], map(row, DESIGNS))


def coverage(campaigns: int = 400) -> None:
    """How often the test's 95% intervals hold the truth, for scores that know half of it."""
    hits = []
    for seed in range(campaigns):
        people = simulate(list(DESIGNS)[seed % len(DESIGNS)], 3000, seed)
        scores = people.gains + people.gains.std() * np.random.default_rng([seed, 1]).normal(
            size=3000
        )
        found: Any = TASK.evidence(people.labelled().outcomes(scores[:, None]), 0, None, seed)
        assert isinstance(found, UpliftEvidence)
        gains = people.gains[np.argsort(-scores)]
        truths = {
            "uplift": gains.mean(),
            "uplift_top30": gains[:900].mean(),
            "qini": 1000 * np.mean(np.cumsum(gains - gains.mean())) / len(gains),
        }
        bounds: list[Any] = [found.intervals[name] for name in truths]
        bounds += [(band.uplift.low, band.uplift.high) for band in found.deciles]
        true = [*truths.values(), *gains.reshape(10, -1).mean(1)]
        hits.append([low <= t <= high for (low, high), t in zip(bounds, true, strict=True)])
    rates = np.mean(hits, 0)
    shown = [f"{rate:.1%}" for rate in (*rates[:3], rates[3:].mean())]
    print_table(["Uplift of all", "Top 30%", "Qini", "Deciles"], [shown])


def qini(scores: Array, arms: Array, labels: Array) -> float:
    """Row by row. Tied rows come in 20 random orders."""
    found = []
    for seed in range(20):
        order = np.lexsort((np.random.default_rng(seed).random(len(scores)), -scores))
        arm, label = arms[order], labels[order]
        control_rate = np.cumsum(label * (1 - arm)) / np.maximum(np.cumsum(1 - arm), 1)
        curve = 1000 * (np.cumsum(label * arm) - control_rate * np.cumsum(arm)) / arm.sum()
        found.append(np.mean(curve - curve[-1] * np.arange(1, len(arm) + 1) / len(arm)))
    return float(np.mean(found))


def experiments(folder: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each has its inputs, `arm`, `outcome` and `test`."""
    mails = pd.read_csv(folder / "hillstrom/hillstrom.csv").rename(columns={"visit": "outcome"})
    mails["test"] = mails.index % 10 >= 7
    for mail in ("Womens E-Mail", "Mens E-Mail"):
        rows = mails[mails["segment"].isin([mail, "No E-Mail"])]
        yield f"Hillstrom, {mail}", rows.assign(arm=rows["segment"] == mail).drop(columns="segment")
    files = {False: "training.csv", True: "test.csv"}
    rows = pd.concat(pd.read_csv(folder / "starbucks" / f).assign(test=t) for t, f in files.items())
    rows = rows.assign(arm=rows.pop("Promotion") == "Yes", outcome=rows.pop("purchase"))
    levels = {f"V{at}": "level " + rows[f"V{at}"].astype(str) for at in (1, 4, 5, 6, 7)}
    yield "Starbucks", rows.assign(**levels).drop(columns="ID")


def our_gains(rows: pd.DataFrame, is_priced: bool) -> tuple[Array, float]:
    """The test's scores from a whole run, and the threshold that validation chose."""
    folder = Path(tempfile.mkdtemp(prefix="basketlift-bench-"))
    rows.reset_index(drop=True).rename_axis("id").reset_index().to_parquet(folder / "rows.parquet")
    (folder / "project.yaml").write_text(
        "name: uplift\ntables: {rows: {source: rows.parquet, key: id}}\n"
        "target: {table: rows, column: outcome, exclude: test,\n"
        "  uplift: {column: arm, control: false}}\n"
        "validation: {test: {where: test}}\n"
        + "profit: {contact_cost: 0.15, response_value: 10}\n"
        * is_priced
    )
    entries = basketlift.run(folder / "project.yaml", ["mart", "features", "train"])
    tested = DeltaTable(folder / "workspace/results/predictions").to_pyarrow_dataset().to_table()
    threshold = entries["train"].facts["test"]["targeting"]["threshold"]
    return np.array(tested.sort_by("id")["score"]), threshold


def public() -> None:
    def row(name: str, rows: pd.DataFrame) -> list[object]:
        others = ["arm", "outcome", "test", "conversion", "spend"]
        x = pd.get_dummies(rows.drop(columns=others, errors="ignore")).to_numpy(float)
        arms, labels, is_test = (rows[column].to_numpy(int) for column in others[:3])
        train, test = is_test == 0, is_test == 1
        ours, threshold = our_gains(rows, is_priced=name == "Starbucks")
        found = [*their_gains(x[train], arms[train], labels[train], x[test]), ours]
        revenue = np.where(arms, 10 * labels - 0.15, -10 * labels)[test][ours >= threshold].sum()
        shown = [qini(each, arms[test], labels[test]) for each in found]
        return [name, *shown, f"{revenue:.2f}" if name == "Starbucks" else ""]

    if folder := reference_data():
        found = (row(*each) for each in experiments(folder))
        print_table(["Qini", *THEIRS, "basketlift", "Net revenue"], found)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (agreement, simulated, coverage, public)}
    for wanted in sys.argv[1:] or parts:
        parts[wanted]()
