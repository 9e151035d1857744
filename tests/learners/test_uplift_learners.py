"""Uplift learners, their stored form, and the checks on an experiment, all without Spark."""

from dataclasses import replace

import numpy as np
import pytest
from experiments import assigned, mailing
from learners.made import examples, saved, settings_of

from basketlift.errors import DataRefused
from basketlift.features.guard.merits import Training
from basketlift.features.guard.other_outcomes import other_outcomes
from basketlift.learners.families import FAMILIES, style_of
from basketlift.learners.fitting import Prepared
from basketlift.learners.uplift import learners_for
from basketlift.models.forms.gains import Gains
from basketlift.models.model import Model
from basketlift.models.reasons import reasons
from basketlift.models.saved import SavedModel
from basketlift.project.training import Preparation
from basketlift.training.randomness import require_random

LEARNERS = ["single_model", "two_models", "doubly_robust"]


def experiment(people, objective="binary", blocks=None, sign=1, **more):
    inputs = {name: people[name] for name in ("age", "loyal", "noise")} | more
    data = examples(people["visit"], objective, **inputs)
    return replace(data, assignment=assigned(people["arm"], blocks, sign=sign))


def fitted(data, family, learner, **given):
    settings = settings_of(family, **given) | {"learner": learner}
    return Prepared.of(data, Preparation(), style_of(family, settings), 0).fit(family, settings)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("sign", [1, -1])
def test_those_whom_contact_puts_off_rank_last(learner, sign):
    people = mailing(6000, contacted=0.8)
    data = experiment(people if sign > 0 else people.assign(visit=1 - people["visit"]), sign=sign)
    gains = fitted(data, "boosting", learner, min_leaf=50).predict(data.rows)[:, 0]
    assert people["loyal"][gains < np.quantile(gains, 0.2)].mean() > 0.95
    assert np.corrcoef(gains, people["gain"])[0, 1] > 0.85


@pytest.mark.parametrize("learner", [*LEARNERS, "everyone"])
def test_no_learner_takes_a_campaigns_control_share_for_an_effect(learner):
    random, people = np.random.default_rng(1), mailing(3000)
    blocks = np.arange(3000) % 2
    arms = (random.random(3000) < 0.5 + 0.4 * blocks).astype(int)
    people = people.assign(arm=arms, visit=10 * blocks + 2 * arms + random.normal(size=3000))
    data = experiment(people, "number", blocks)
    assert fitted(data, "linear", learner).predict(data.rows).mean() == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_learns_several_arms_and_is_stored(family, tmp_path):
    people = mailing(300)
    data = experiment(people.assign(arm=np.arange(300) % 3), FAMILIES[family].objectives[0])
    small = {"trees": 5} if "trees" in settings_of(family) else {}
    members = [fitted(data, family, learner, **small) for learner in learners_for(family)]
    saved(data, members).write(tmp_path / "model")
    read = SavedModel.read(tmp_path / "model").model
    assert read.predict(data.rows).shape == (300, 2)
    assert np.array_equal(read.predict(data.rows), Model(members).predict(data.rows))


@pytest.mark.parametrize("learner", LEARNERS)
def test_reasons_are_those_of_the_gain(learner):
    people = mailing(4000)
    data = experiment(people)
    found = reasons(Model([fitted(data, "boosting", learner)]), data.rows, data.inputs, 1)
    won = people.query("age < 35 and not loyal").index
    assert np.mean(["age" in "".join(found[row]) for row in won]) > 0.8


def test_the_mean_of_blocks_gains_is_the_mean_of_their_predictions():
    data = [experiment(mailing(500, seed)) for seed in (0, 1)]
    forms = [fitted(each, "logistic", "single_model").predictor for each in data]
    x = np.random.default_rng(0).normal(size=(20, 3))
    assert Gains.mean_of(forms).predict(x) == pytest.approx(sum(f.predict(x) for f in forms) / 2)


def test_arms_that_follow_the_inputs_are_refused():
    people, random = mailing(4000), np.random.default_rng(1)
    assert require_random(experiment(people), None, ("no", "mail"), 0).p > 0.01
    chosen = {
        "age": people["age"] / 300,
        "the inputs taken together": 0.3 * ((people["age"] > 45) == (people["noise"] > 0)),
    }
    for cause, tilt in chosen.items():
        tilted = people.assign(arm=(random.random(4000) < 0.35 + tilt).astype(int))
        with pytest.raises(DataRefused, match=f"not drawn at random. They differ in {cause},"):
            require_random(experiment(tilted), None, ("no", "mail"), 0)


def test_outcomes_within_and_around_the_target_are_found_but_a_precondition_is_not():
    random, arms = np.random.default_rng(0), np.arange(8000) % 2
    has_account = random.random(8000) < 0.5
    opened = has_account & (random.random(8000) < 0.3 + 0.2 * arms)
    visited = opened & (random.random(8000) < 0.4)
    spend = visited * (random.random(8000) < 0.1) * random.uniform(5, 90, 8000)
    data = examples(visited, account=has_account, opened=opened, spend=spend)
    training = Training(data.rows, data.labels, True, data.units, data.weights)
    assert set(other_outcomes(training, arms, data.rows)) == {"opened", "spend"}
