"""Which dated examples validate, calibrate and set the threshold."""

import numpy as np
from learners.made import examples

from basketlift.project.target import Validation
from basketlift.training.folds import entity_folds, overlapping_forward_folds
from basketlift.training.recency import most_recent, recent_folds


def panel(entities, cutoffs):
    """Every fourth entity responds at every cutoff."""
    entity, cutoff = np.divmod(np.arange(entities * cutoffs), cutoffs)
    data = examples(entity % 4 == 0, x=entity)
    data.units[:] = entity
    return data, cutoff


def test_recent_is_the_fewest_latest_cutoffs_with_200_responses():
    data, cutoffs = panel(300, 10)
    assert set(cutoffs[most_recent(cutoffs, data.labels)]) == {7, 8, 9}


def test_recent_examples_are_judged_once_by_models_of_other_entities():
    data, cutoffs = panel(300, 10)
    folds = recent_folds(data, cutoffs)
    assert sorted(np.concatenate([f.check for f in folds])) == list(np.flatnonzero(cutoffs >= 7))
    for train, check in folds:
        assert not set(data.units[train]) & set(data.units[check])
        assert cutoffs[train].max() == 9


def test_cutoffs_whose_horizons_all_overlap_are_still_validated_forward():
    data, cutoffs = panel(100, 2)
    folds = overlapping_forward_folds(data, cutoffs, entity_folds(data, Validation(), 0))
    assert len(folds) == 5
    for train, check in folds:
        assert cutoffs[train].max() < cutoffs[check].min()
        assert not set(data.units[train]) & set(data.units[check])


def test_responses_that_began_late_are_still_validated_forward():
    data, cutoffs = panel(100, 9)
    data.labels[cutoffs < 6] = 0
    folds = overlapping_forward_folds(data, cutoffs, entity_folds(data, Validation(), 0))
    assert len(folds) == 5
    for train, check in folds:
        assert cutoffs[train].max() < cutoffs[check].min()
        assert data.labels[train].any()
