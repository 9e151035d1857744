import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from basketlift.features.timeline import Cohort, fold_starts
from basketlift.training.folds import forward_folds

cohorts = st.lists(
    st.tuples(st.integers(0, 30), st.integers(1, 8), st.integers(0, 12), st.integers(0, 40)),
    min_size=1,
    max_size=25,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(cohorts, st.integers(2, 6))
def test_forward_folds_never_train_on_an_outcome_that_was_still_open(drawn, folds):
    starts = fold_starts(
        [Cohort(day, day + wait, yes + no, yes) for day, wait, yes, no in drawn], folds, binary=True
    )
    rows = [
        (day, day + wait, label) for day, wait, yes, no in drawn for label in [1] * yes + [0] * no
    ]
    assert len(starts) <= folds
    if starts:
        cutoffs, untils, labels = np.array(rows).T
        for train, check in forward_folds(cutoffs, untils, starts):
            assert untils[train].max() <= cutoffs[check].min()
            assert set(labels[check]) == {0, 1}


def test_even_cohorts_give_even_blocks():
    assert fold_starts([Cohort(day, day + 1, 100, 20) for day in range(10)], 4, binary=True) == [
        2,
        4,
        6,
        8,
    ]


def test_two_cutoffs_give_one_fold_unless_the_first_is_still_open():
    for wait, starts in ((1, [1]), (2, [])):
        cohorts = [Cohort(day, day + wait, 100, 20) for day in range(2)]
        assert fold_starts(cohorts, 5, binary=True) == starts


def test_responses_that_come_late_still_give_a_forward_fold():
    cohorts = [Cohort(day, day + 2, 3000, yes) for day, yes in enumerate([0, 10, 40, 600, 1500])]
    assert fold_starts(cohorts, 5, binary=True) == [4]
