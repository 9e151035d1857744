from datetime import date

import numpy as np
import pandas as pd
import pytest

from basketlift.exploring.fields import first_ranked_cutoff, ranked_fields
from basketlift.learners.labelled import Labelled
from basketlift.models.inputs import Input
from basketlift.tasks import TASKS
from basketlift.training.results import Single

ROWS = 6000


def ranking(table, labels, task):
    is_text = {name: not pd.api.types.is_numeric_dtype(table[name]) for name in table}
    inputs = [
        Input(column=name, title=name, group="g", kind="category" if is_text[name] else "number")
        for name in table
    ]
    rows = {n: pd.Categorical(v) if is_text[n] else v.to_numpy(float) for n, v in table.items()}
    classes = len(task.classes) or 2
    data = Labelled(tuple(inputs), rows, labels, np.arange(ROWS), task.objective, classes)
    singles = [Single(title=n, column=n, group="g", merit=0.6, suspect=False) for n in table]
    return {each.column: each for each in ranked_fields(data, singles, task, "AUC")}


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.random(ROWS) for name in ("up", "down", "mid", "noise")})
    table["blank"] = np.where(random.random(ROWS) < 0.2, np.nan, random.random(ROWS))
    table["school"] = random.choice(["none", "some", "degree"], ROWS)
    table["up_in_cents"] = np.exp(5 * table["up"] + random.normal(0, 0.1, ROWS))
    table["escuela"] = table["school"].map({"none": "nada", "some": "algo", "degree": "título"})
    chance = 0.15 + 0.2 * (table["up"] - table["down"] * 0.7) + 0.2 * table["mid"].between(0.3, 0.7)
    chance += 0.2 * table["blank"].isna() + 0.2 * (table["school"] == "degree")
    return table, (random.random(ROWS) < chance).to_numpy(int)


def test_directions_and_copies(people):
    table, labels = people
    found = ranking(table, labels, TASKS["binary"]())
    assert {name: each.relation.direction for name, each in found.items() if each.relation} == {
        "up": "rises with it",
        "down": "falls as it rises",
        "mid": "highest in the middle",
        "blank": "higher where it is missing",
        "school": "differs by level",
    }
    copies = {name: each.copy_of for name, each in found.items() if each.copy_of}
    assert copies == {"up_in_cents": "up", "escuela": "school"}
    highest = found["school"].relation.highest
    assert highest.words == "degree"
    assert highest.mean == pytest.approx(labels[table["school"] == "degree"].mean())


def test_of_many_classes_the_one_that_a_field_tells_of_is_named(people):
    table, labels = people
    classes = np.where(table["up"] > 0.8, 2, labels)
    found = ranking(table, classes, TASKS["classes"](classes=("a", "b", "c")))["up"].relation
    assert (found.outcome, found.direction) == ("c", "rises with it")


@pytest.mark.parametrize(
    ("examples", "responses", "month"), [(900, 300, 4), (900, 20, 2), (150, 100, 3), (10, 1, 1)]
)
def test_only_so_many_of_the_last_cutoffs_are_ranked_as_are_needed(examples, responses, month):
    counts = [(date(2024, each, 1), examples, responses) for each in (2, 4, 1, 3)]
    assert first_ranked_cutoff(counts) == date(2024, month, 1)
