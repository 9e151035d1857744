"""Which rows a booster's trees learn from."""

from dataclasses import replace

import numpy as np
import pytest
from learners.made import examples, fitted


@pytest.mark.parametrize(("examples_an_entity", "is_drawn"), [(1, False), (4, True)])
def test_trees_get_a_draw_of_the_rows_only_where_entities_repeat(examples_an_entity, is_drawn):
    random = np.random.default_rng(0)
    x = random.normal(size=800)
    data = examples(x + random.normal(size=800) > 0, x=x)
    data = replace(data, units=np.arange(800) // examples_an_entity)
    by_nothing_else = {"feature_share": 1.0, "early_stopping": False, "trees": 20}

    one, other = (
        fitted(data, "boosting", seed=seed, **by_nothing_else).predict(data.rows) for seed in (1, 2)
    )

    assert np.allclose(one, other) != is_drawn
