import numpy as np
import pytest
from learners.made import examples
from scipy import stats
from sklearn.metrics import mutual_info_score, roc_auc_score

from basketlift.learners.preparation import binning, selection
from basketlift.learners.preparation.preparer import prepare
from basketlift.learners.preparation.sampling import choose_rows
from basketlift.learners.preparation.style import Style
from basketlift.models.rows import dense, take
from basketlift.project.training import Preparation

INCOMES = np.array([25, 25, 50, 51, 54, 75, 75, 100, 100.0])
GOOD = np.array([0, 0, 1, 0, 1, 1, 1, 1, 1])


def prepared(data, **settings):
    preparer, matrix = prepare(data, Preparation(**settings), Style(), 0)
    return [feature.title for feature in preparer.features], dense(matrix), preparer


def test_bins_of_equal_width_and_frequency():
    assert list(binning.bin_of(INCOMES, binning.equal_width(INCOMES, 10, width=25))) == [
        0,
        0,
        1,
        1,
        1,
        2,
        2,
        2,
        2,
    ]
    for bins in range(2, 10):
        found = binning.bin_of(INCOMES, binning.equal_frequency(INCOMES, bins))
        assert len(set(zip(INCOMES, found, strict=True))) == len(set(INCOMES))
    assert (
        list(
            np.bincount(binning.bin_of(np.arange(100), binning.equal_frequency(np.arange(100), 4)))
        )
        == [25] * 4
    )


def test_entropy_bins():
    tables = np.array(
        [
            [np.bincount(GOOD[side], minlength=2) for side in (edge >= INCOMES, edge < INCOMES)]
            for edge in (25, 50, 51, 54, 75)
        ]
    )
    assert 0.9183 - selection.information_gain(tables) == pytest.approx(
        [0.4602, 0.7394, 0.3606, 0.5394, 0.7663], abs=1e-4
    )
    (cut,) = binning.by_entropy(INCOMES, GOOD, "binary", 2)
    assert 51 < cut < 54


@pytest.mark.parametrize(
    ("method", "value"), [("mean", 53.57), ("median", 50), ("mode", 25), ("constant", 0)]
)
def test_imputation(method, value):
    titles, matrix, _ = prepared(
        examples([0, 1] * 4, x=[75, 50, 25, 100, 25, 25, 75, None]), impute=method
    )
    assert titles == ["x", "x is missing"]
    assert matrix[-1] == pytest.approx([value, 1], abs=0.005)


@pytest.mark.parametrize("values", [[2, 2, 1, 1, None], [1, 1, 2, 2, None]])
def test_tied_modes_are_settled_alike_in_any_order(values):
    assert prepared(examples([0, 1, 0, 1, 0], x=values), impute="mode")[1][-1, 0] == 1


def test_draws_follow_the_distribution_and_a_model_follows_the_other_inputs():
    random = np.random.default_rng(0)
    other, gaps = random.normal(size=3000), random.random(3000) < 0.4
    data = examples(other > 0, x=np.where(gaps, np.nan, 2 * other), other=other)
    _, drawn, preparer = prepared(data, impute="draw")
    assert stats.ks_2samp(drawn[gaps, 0], drawn[~gaps, 0]).pvalue > 0.01
    assert preparer.transform(take(data.rows, np.flatnonzero(gaps)[5:6]))[0, 0] == drawn[gaps, 0][5]
    assert np.corrcoef(prepared(data, impute="model")[1][gaps, 0], other[gaps])[0, 1] > 0.98


def test_scaling_capping_and_exceptions():
    data = examples([0, 1] * 10, x=[*range(19), 1000], y=range(20))
    matrix = prepared(data, scale="z_score", columns={"y": {"scale": "min_max"}})[1]
    assert matrix[:, 0] == pytest.approx(stats.zscore(data.rows["x"]), abs=1e-6)
    assert matrix[:, 1] == pytest.approx(np.linspace(0, 1, 20))
    limit = data.rows["x"].mean() + 2 * data.rows["x"].std()
    assert prepared(data, outliers="cap", deviations=2)[1][-1, 0] == pytest.approx(limit)
    assert len(choose_rows(data, Preparation(outliers="remove", deviations=2)).data) == 19


def test_stratified_samples_and_undersampling_take_exact_counts():
    data = examples([1] * 40 + [0] * 960, x=range(1000))
    assert list(
        np.bincount(choose_rows(data, Preparation(sample={"share": 0.25})).data.labels)
    ) == [240, 10]
    assert list(np.bincount(choose_rows(data, Preparation(balance="undersample")).data.labels)) == [
        40,
        40,
    ]


def test_target_encoding_does_not_give_a_row_its_own_label():
    random = np.random.default_rng(0)
    data = examples(
        random.integers(2, size=4000),
        code=[f"c{code}" for code in random.integers(2000, size=4000)],
    )
    assert roc_auc_score(data.labels, prepared(data)[1][:, 0]) == pytest.approx(0.5, abs=0.04)


def test_constant_and_duplicate_columns_go():
    assert prepared(examples([0, 1, 0], a=[1, 2, 3], same=[7, 7, 7], copy=[1, 2, 3]))[0] == ["a"]


def test_rare_levels_are_pooled():
    items = np.zeros((20, 4))
    items[:10, 1], items[0, 2], items[15, 3] = 1, 2, 3
    titles, matrix, _ = prepared(examples([0, 1] * 10, items=items))
    assert titles == ["(other): count", "item 1: count"]
    assert matrix[:, 0].sum() == 5


@pytest.mark.parametrize(("only_a", "columns"), [(1, 1), (10, 2)])
def test_levels_merge_only_if_each_implies_the_other(only_a, columns):
    items = np.zeros((40, 3))
    items[: 10 + only_a, 1], items[:10, 2] = 1, 1
    assert len(prepared(examples([0, 1] * 20, reduction={"merge": 0.8}, items=items))[0]) == columns


@pytest.mark.parametrize("method", ["chi2", "information_gain", "l1"])
@pytest.mark.parametrize("objective", ["binary", "number"])
def test_selection_finds_the_planted_columns(method, objective):
    random = np.random.default_rng(0)
    items, x = random.random((2000, 200)) < 0.2, random.normal(size=2000)
    signal = 2.0 * items[:, 7] + x + random.normal(size=2000)
    data = examples(
        signal > 1 if objective == "binary" else signal,
        objective,
        noise=random.normal(size=2000),
        x=x,
        items=items,
    )
    assert prepared(data, select={"method": method, "keep": 2})[0] == ["x", "item 7: count"]


def test_selection_scores_agree_with_scipy_and_scikit_learn():
    table = np.array([[30, 5, 9], [11, 20, 14]])
    assert selection.chi_squared(table) == pytest.approx(
        -np.log10(stats.chi2_contingency(table).pvalue)
    )
    assert selection.information_gain(table) == pytest.approx(
        mutual_info_score(None, None, contingency=table) / np.log(2)
    )


def test_svd_keeps_a_low_rank_matrix_whole():
    patterns = np.random.default_rng(0).random((3, 30)) < 0.5
    items = patterns[np.arange(90) % 3]
    titles, matrix, _ = prepared(examples([0, 1] * 45, reduction={"svd": 3}, items=items))
    assert titles == ["items factor 1", "items factor 2", "items factor 3"]
    assert len(np.unique(matrix.round(4), axis=0)) == 3
