"""What a model relies on: how much worse it does when an input, or a whole group, is shuffled."""

import numpy as np
from scipy import sparse

from basketlift.learners.labelled import Labelled
from basketlift.models.model import Member, Model
from basketlift.models.rows import Array, InputRows
from basketlift.tasks.contract import Task
from basketlift.training.bundles import Bundles
from basketlift.training.results import Importance

_SHOWN, _SHUFFLED = 15, 40


def permutation_importance(
    model: Model, data: Labelled, task: Task, seed: int, bundles: Bundles
) -> Importance:
    """On examples that it was not trained on. Also the levels that its learner uses most."""
    order = np.random.default_rng(seed).permutation(len(data))
    shufflers = [_Shuffler(member, data.rows, order) for member in model.members]

    def scores(shuffled: list[str]) -> Array:
        return np.asarray(sum(each.scores(shuffled) for each in shufflers) / len(shufflers))

    def merit(shuffled: list[str]) -> float:
        return task.merit_when_shuffled(data.outcomes(scores(shuffled)), unshuffled)

    unshuffled = scores([])
    member, whole = model.members[0], merit([])
    strengths, features = member.predictor.strengths(), member.preparer.features
    reach = member.predictor.reach(len(features))
    used = [at for at in np.argsort(-reach, kind="stable") if strengths is None or reach[at] > 0]
    by_strength = [features[at] for at in used]
    inputs = {each.column: each for each in data.inputs}
    likely = list(dict.fromkeys(feature.input for feature in by_strength))[:_SHUFFLED]
    groups: dict[str, list[str]] = {}
    for each in data.inputs:
        groups.setdefault(each.group, []).append(each.column)
    by_input = [
        (inputs[column].title, inputs[column].group, whole - merit([column])) for column in likely
    ]
    by_group = [(group, whole - merit(columns)) for group, columns in groups.items()]
    by_bundle = [
        (name, whole - merit([column for group in members for column in groups[group]]))
        for name, members in bundles.items()
    ]
    levels = [
        (f.title, f.group)
        for f in by_strength
        if inputs[f.input].kind == "sparse" and strengths is not None
    ]
    return Importance(
        metric=task.reliance or task.merit,
        inputs=sorted(by_input, key=lambda row: -row[-1])[:_SHOWN],
        groups=sorted(by_group, key=lambda row: -row[-1]),
        bundles=by_bundle,
        levels=levels[:_SHOWN],
    )


class _Shuffler:
    """Shuffles an input's prepared columns, as preparing a wide table costs more than scoring."""

    def __init__(self, member: Member, rows: InputRows, order: Array) -> None:
        self.member, self.order, self.x = member, order, member.preparer.transform(rows)
        self.columns = member.preparer.columns_by_input

    def scores(self, inputs: list[str]) -> Array:
        x, columns = self.x, [at for name in inputs for at in self.columns.get(name, [])]
        if sparse.issparse(x):
            is_moved = np.isin(np.arange(x.shape[1]), columns)
            staying, moved = x.copy(), x[self.order]
            staying.data[is_moved[staying.indices]] = 0
            moved.data[~is_moved[moved.indices]] = 0
            return self.member.predict_prepared(staying + moved)
        original = x[:, columns]
        x[:, columns] = original[self.order]
        scores = self.member.predict_prepared(x)
        x[:, columns] = original
        return scores
