import numpy as np
import pytest
from scipy.sparse import csr_array

from basketlift.baskets.offers.kernel import NO_ITEM, best_columns, entries_at, first_unowned


def sparse(random, rows, columns, least=0):
    return random.uniform(least, 1, (rows, columns)) * (random.random((rows, columns)) < 0.4)


@pytest.mark.parametrize("strongest", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_parts_of_a_product_equal_those_of_the_whole(seed, strongest):
    random = np.random.default_rng(seed)
    left, right, barred = sparse(random, 9, 7), sparse(random, 7, 12, -1), sparse(random, 9, 12)
    allowed, terms = random.random(12) < 0.8, left[:, :, None] * right
    whole = terms.max(axis=1).clip(0) if strongest else terms.sum(axis=1)
    left, right = csr_array(left), csr_array(right)

    best, values = best_columns(left, right, csr_array(barred), allowed, 4, strongest)
    again, sources = entries_at(left, right, best, strongest)

    assert again == pytest.approx(values)
    for row in range(9):
        open_columns = np.flatnonzero((whole[row] > 0) & allowed & (barred[row] == 0))
        expected = sorted(open_columns, key=lambda column: -whole[row, column])[:4]
        size = len(expected)
        assert list(best[row]) == expected + [NO_ITEM] * (4 - size)
        assert values[row, :size] == pytest.approx(whole[row, expected], abs=1e-6)
        assert list(sources[row, :size]) == list(terms[row].argmax(axis=0)[expected])


def test_the_first_columns_that_a_row_lacks():
    owned = csr_array(np.array([[0, 0, 0, 0], [0, 1, 0, 1], [1, 1, 1, 1]]))
    found = first_unowned(np.array([3, 0, 1]), owned, 2)
    assert found.tolist() == [[3, 0], [0, NO_ITEM], [NO_ITEM, NO_ITEM]]
