"""One booster that stands in for the mean of many."""

import numpy as np
import pytest
from learners.made import settings_of
from scipy.special import expit, softmax

from basketlift.learners.families.boosting import imitate
from basketlift.learners.families.contract import Problem


@pytest.mark.parametrize("objective", ["binary", "classes", "number"])
def test_it_gives_new_rows_the_scores_of_what_it_imitates(objective):
    x = np.random.default_rng(0).normal(size=(6000, 4))
    margin = x[:, 0] * (x[:, 1] > 0) - 1
    by_class = softmax(np.column_stack([margin, x[:, 2], 0 * margin]), axis=1)
    scores = {"binary": expit(margin), "classes": by_class, "number": margin}[objective]
    problem = Problem(x[:5000], np.zeros(5000), None, np.arange(5000), [], objective, 3, 0)
    student = imitate(problem, scores[:5000], settings_of("boosting", trees=100))
    assert np.abs(student.predict(x[5000:]) - scores[5000:]).mean() < 0.03 * scores.std()
