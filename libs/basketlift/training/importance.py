"""What a model relies on: how much worse it does when an input, or a whole group, is shuffled."""

import numpy as np

from basketlift.learners.labelled import Labelled
from basketlift.metrics.outcomes import Outcomes
from basketlift.models.model import Model
from basketlift.tasks.contract import Task
from basketlift.training.results import Importance

_SHOWN, _SHUFFLED = 15, 40


def permutation_importance(model: Model, data: Labelled, task: Task, seed: int) -> Importance:
    """On examples that it was not trained on. Also the levels that its learner uses most."""
    order = np.random.default_rng(seed).permutation(len(data))

    def merit(shuffled: list[str]) -> float:
        scores = model.predict(
            data.rows | {column: data.rows[column][order] for column in shuffled}
        )
        return task.measure(Outcomes(data.labels, scores, data.weights, data.units), task.merit)

    member, whole = model.members[0], merit([])
    strengths, features = member.predictor.strengths(), member.preparer.features
    by_strength = (
        [features[at] for at in np.argsort(-strengths, kind="stable") if strengths[at] > 0]
        if strengths is not None
        else features
    )
    inputs = {each.column: each for each in data.inputs}
    likely = list(dict.fromkeys(feature.input for feature in by_strength))[:_SHUFFLED]
    groups = dict.fromkeys(each.group for each in data.inputs)
    by_input = [
        (inputs[column].title, inputs[column].group, whole - merit([column])) for column in likely
    ]
    by_group = [
        (group, whole - merit([c for c, each in inputs.items() if each.group == group]))
        for group in groups
    ]
    levels = [
        (f.title, f.group)
        for f in by_strength
        if inputs[f.input].kind == "sparse" and strengths is not None
    ]
    return Importance(
        metric=task.merit,
        inputs=sorted(by_input, key=lambda row: -row[-1])[:_SHOWN],
        groups=sorted(by_group, key=lambda row: -row[-1]),
        levels=levels[:_SHOWN],
    )
