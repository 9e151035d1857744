import numpy as np
import pandas as pd
import pytest
from learners.made import examples, fitted
from sklearn.tree import DecisionTreeClassifier

from basketlift.learners.calibration import calibrate
from basketlift.learners.families.cart import pruning_sequence
from basketlift.learners.families.contract import Problem
from basketlift.learners.families.gain_ratio import pessimistic_errors
from basketlift.learners.preparation.selection import chi_squared_statistic


def holds(condition, row):
    name, sign, value = condition.split(" ", 2)
    if sign in "≤>":
        return (row[name] <= float(value)) == (sign == "≤")
    return (row[name] == value) == (sign == "=")


def test_an_unpruned_tree_fits_the_textbook_cases_and_its_rules_agree():
    cases = {
        "income": [25, 35, 33, 28, 55, 48, 65, 85],
        "debt": [35, 40, 15, 19, 30, 35, 17, 10],
        "housing": ["owns", "rents", "owns", "rents", "owns", "rents", "owns", "rents"],
    }
    data = examples([1, 1, 0, 1, 0, 1, 0, 0], **cases)
    tree = fitted(data, "tree", min_leaf=1, prune="none")
    assert (tree.predict(data.rows) == data.labels).all()
    rules = tree.explain(()).model_dump()["rules"]
    for row, label in zip(pd.DataFrame(cases).to_dict("records"), data.labels, strict=True):
        assert [
            rule["value"] for rule in rules if all(holds(c, row) for c in rule["conditions"])
        ] == [label]


def test_the_pruning_sequence_is_that_of_scikit_learn():
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 3)).astype(np.float32)
    y = (x[:, 0] + random.normal(size=600) > 0).astype(int)
    tree = DecisionTreeClassifier(min_samples_leaf=10, random_state=0).fit(x[:400], y[:400])
    steps = pruning_sequence(
        tree, Problem(x[400:], y[400:], None, np.arange(200), [], "binary", 2, 0)
    )
    path = tree.cost_complexity_pruning_path(x[:400], y[:400])
    assert [step.price for step in steps] == pytest.approx(path.ccp_alphas)
    assert [step.training_error for step in steps] == pytest.approx(path.impurities)
    assert steps[0].validation_error == pytest.approx(
        2 * np.mean((tree.predict_proba(x[400:])[:, 1] - y[400:]) ** 2)
    )


def test_pruning_leaves_the_one_true_split():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 2000))
    tree = fitted(
        examples((x > 0) ^ (random.random(2000) < 0.2), x=x, noise=noise), "tree", prune="one_se"
    )
    assert len(tree.explain(()).model_dump()["rules"]) == 2


def test_the_textbook_chi_squared_split():
    data = examples(
        [1] * 300 + [0] * 550 + [1] * 450 + [0] * 200, housing=["owns"] * 850 + ["rents"] * 650
    )
    found = fitted(data, "chaid").explain(()).model_dump()
    assert found["tree"]["logworth"] == pytest.approx(38.06, abs=0.005)
    assert chi_squared_statistic(np.array([[300, 550], [450, 200]]))[0] == pytest.approx(
        169.68, abs=0.005
    )


@pytest.mark.parametrize(
    ("examples", "errors", "limit"), [(6, 0, 0.206), (9, 0, 0.143), (1, 0, 0.750)]
)
def test_the_published_pessimistic_limits(examples, errors, limit):
    assert pessimistic_errors(examples, errors, 0.25) / examples == pytest.approx(limit, abs=0.0005)


@pytest.mark.parametrize("family", ["gain_ratio", "quest"])
def test_an_input_with_many_levels_is_not_favoured(family):
    random = np.random.default_rng(0)
    flag = random.random(1000) < 0.5
    codes = [f"c{code}" for code in random.integers(45, size=1000)]
    data = examples(random.random(1000) < np.where(flag, 0.65, 0.35), code=codes, flag=flag)
    assert (
        fitted(data, family)
        .explain(())
        .model_dump()["tree"]["children"][0]["condition"]
        .startswith("flag")
    )


def test_chaid_splits_many_ways_and_merges_levels_that_do_not_differ():
    rates = {"a": 10, "b": 10, "c": 50, "d": 90}
    data = examples(
        [at % 100 < rate for rate in rates.values() for at in range(300)],
        kind=np.repeat(list(rates), 300),
    )
    children = fitted(data, "chaid").explain(()).model_dump()["tree"]["children"]
    assert [(c["condition"], c["value"]) for c in children] == [
        ("kind is a or b", 0.1),
        ("kind is c", 0.5),
        ("kind is d", 0.9),
    ]


def test_the_published_admissions_coefficients(reference_data):
    table = pd.read_csv(next((reference_data / "ucla_admissions").glob("*.csv")))
    data = examples(
        table["admit"], gre=table["gre"], gpa=table["gpa"], rank=table["rank"].astype(str)
    )
    terms = {
        term["term"]: term
        for term in fitted(data, "logistic", penalty=0).explain(()).model_dump()["terms"]
    }
    published = {
        "(intercept)": -3.989979,
        "gre": 0.002264,
        "gpa": 0.804038,
        "rank = 2": -0.675443,
        "rank = 3": -1.340204,
        "rank = 4": -1.551464,
    }
    assert {name: term["coefficient"] for name, term in terms.items()} == pytest.approx(
        published, abs=2e-6
    )
    errors = [terms[name]["standard_error"] for name in ("(intercept)", "gpa")]
    assert errors == pytest.approx([1.139951, 0.331819], abs=2e-5)


@pytest.mark.parametrize(
    ("objective", "criterion"), [("number", "cp"), ("number", "aic"), ("binary", "bic")]
)
def test_stepwise_finds_the_true_terms(objective, criterion):
    random = np.random.default_rng(3)
    x = random.normal(size=(10, 1500))
    y = x[1] - x[4] + random.normal(size=1500)
    data = examples(
        y if objective == "number" else y > 0,
        objective,
        **{f"x{at}": values for at, values in enumerate(x)},
    )
    terms = [
        term["term"]
        for term in fitted(data, "stepwise", criterion=criterion).explain(()).model_dump()["terms"]
    ]
    assert set(terms[1:3]) == {"x1", "x4"}
    assert len(terms) <= (3 if criterion == "bic" else 6)


@pytest.mark.parametrize("balance", ["weights", "undersample"])
def test_scores_are_true_probabilities_after_balancing(balance):
    random = np.random.default_rng(0)
    x = random.normal(size=30_000)
    data = examples(random.random(30_000) < 1 / (1 + np.exp(4.35 - x)), x=x)
    assert data.labels.mean() == pytest.approx(0.02, abs=0.002)
    assert fitted(data, "logistic", {"balance": balance}).predict(
        data.rows
    ).mean() == pytest.approx(0.02, abs=0.003)


def test_calibration_undoes_a_known_distortion():
    random = np.random.default_rng(0)
    truth = random.uniform(0.02, 0.6, 50_000)
    distorted = 1 / (1 + np.exp(-2 * np.log(truth / (1 - truth)) - 1))
    line = calibrate(distorted, random.random(50_000) < truth, np.ones(50_000))
    assert line.apply(distorted) == pytest.approx(truth, abs=0.02)
