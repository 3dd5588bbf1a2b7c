"""Copies, dead and dependent columns, wide and streamed matrices, and what cannot be scored."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import ortho_group

import definitions
import repcheck
from repcheck import InputError, RepcheckWarning
from repcheck._measures import rsm
from streaming_measures import accumulated

X, Y = definitions.workload(2, 120, 12)
RESIDUALS = [
    *("procrustes_size_and_shape", "orthogonal_procrustes", "angular_shape"),
    *("permutation_procrustes", "soft_matching_distance"),
]
OF_UNITS = ["hard_correlation", "soft_correlation", "soft_matching"]
OF_SUBSPACES = ["eigenspace_overlap", "gulp", "linear_regression"]
STREAMING = [*RESIDUALS, *OF_UNITS, *OF_SUBSPACES, "magnitude_difference"]
OF_ROWS = ["aligned_cosine", "feature_corrected_cka", "ridge_predictivity", "rsm_difference"]
seeds = st.integers(0, 2**16)


def assert_defined(name, mats, given=None, tolerance=1e-9, **options):
    scores = getattr(repcheck, name)(mats if given is None else given, **options)
    expected = getattr(definitions, name)(mats, **options)
    np.testing.assert_allclose(scores, expected, tolerance, tolerance)


@pytest.mark.parametrize("name", [*RESIDUALS, "rsm_difference"])
@settings(max_examples=10)
@given(seed=seeds, power=st.integers(-10, -1), units=st.sampled_from([1e-9, 1, 1e9]))
def test_a_near_copy_keeps_the_digits_of_its_distance(name, seed, power, units):
    noise = np.random.default_rng(seed).normal(size=X.shape)
    mats = [units * X, units * (X + 10.0**power * noise)[:, ::-1]]
    expected = getattr(definitions, name)(mats)[0, 1]
    assert getattr(repcheck, name)(mats)[0, 1] == pytest.approx(expected, 10.0 ** (-13 - power), 0)


@pytest.mark.parametrize("name", [*RESIDUALS, "gulp"])
def test_a_streamed_copy_is_at_distance_0(name):
    assert not getattr(repcheck, name)(accumulated([X, X[:, ::-1]], 50)).any()


@pytest.mark.parametrize("name", ["angular_shape", "rsm_difference", "soft_matching_distance"])
@settings(max_examples=10)
@given(seeds)
def test_a_metric_obeys_the_triangle_inequality(name, seed):
    rng = np.random.default_rng(seed)
    d = getattr(repcheck, name)([rng.lognormal(size=(9, width)) for width in (2, 3, 3, 5)])
    assert (d[:, None] <= d[:, :, None] + d + 1e-12).all()


def test_dead_and_dependent_columns_leave_a_copy_a_copy():
    x = np.c_[X, np.zeros((120, 5)), X[:, :3] @ np.ones((3, 2))]
    for name in [*OF_UNITS, "eigenspace_overlap", "linear_regression", "aligned_cosine"]:
        np.testing.assert_allclose(getattr(repcheck, name)([x, x.copy()]), 1, 1e-12, err_msg=name)
    for dtype in float, np.float32:
        assert repcheck.gulp([x.astype(dtype), X])[0, 1] < 1e-9


@pytest.mark.filterwarnings("ignore:There are too few rows")
@pytest.mark.parametrize("name", STREAMING + OF_ROWS)
@settings(max_examples=6)
@given(seed=seeds, rows=st.sampled_from([20, 70]), widths=st.permutations([2, 9, 31]))
def test_any_shape_with_constant_and_dependent_columns(name, seed, rows, widths):
    rng = np.random.default_rng(seed)
    x, y, z = (rng.normal(size=(rows, w)) + 3 * rng.normal(size=(rows, 1)) + 1 for w in widths)
    mats = [np.c_[x, np.full(rows, 2)], np.c_[y, np.zeros(rows)], z[:, :2] @ rng.random((2, 25))]
    assert_defined(name, mats, tolerance=1e-8)
    assert_defined(name, mats, list(map(sparse.csr_array, mats)), tolerance=1e-8)
    if name in STREAMING:
        assert_defined(name, mats, accumulated(mats, 15), tolerance=1e-7)


def test_the_spectral_norm_of_tiles_that_are_not_kept(monkeypatch):
    monkeypatch.setattr(rsm, "_KEPT_BYTES", 0)
    mats = [1e-20 * x for x in definitions.workload(2, 300, 5)]
    expected = definitions.rsm_difference(mats, 2)
    np.testing.assert_allclose(repcheck.rsm_difference(mats, 2), expected, 1e-10)
    assert repcheck.rsm_difference([[0, 1], [0, 4]], 2)[0, 1] == pytest.approx(3)
    assert repcheck.rsm_difference([X, X], 2)[0, 1] == 0


def test_euclidean_neighbours_know_a_map_wherever_it_lies():
    points = np.random.default_rng(0).normal(size=(200, 2))
    maps = [points, points @ ortho_group.rvs(2, random_state=0) + 7]
    for name in "mutual_knn", "jaccard_knn", "rank_similarity", "second_order_cosine", "cknna":
        function = getattr(repcheck, name)
        assert function(maps, distance="euclidean")[0, 1] == pytest.approx(1), name
        assert function(maps)[0, 1] < 0.6, name


def test_second_order_similarities_of_unrelated_rows_are_near_0():
    mats = list(np.random.default_rng(0).normal(size=(2, 500, 30)))
    assert abs(repcheck.second_order_cosine(mats, similarities=True)[0, 1]) < 0.1
    assert repcheck.second_order_cosine(mats)[0, 1] > 0.8


def test_one_sided_pwcca_averages_to_the_symmetric_one():
    scores = repcheck.pwcca([X, Y], True)
    assert abs(scores[0, 1] - scores[1, 0]) > 1e-4
    np.testing.assert_allclose((scores + scores.T) / 2, definitions.pwcca([X, Y]))


ONE_ROW = np.eye(120)[:, :1]


@pytest.mark.parametrize(
    ("name", "matrix", "options", "cause"),
    [
        ("aligned_cosine", X * (1 - ONE_ROW), {}, "row 0 is all zeros"),
        ("concentricity_difference", X * (1 - ONE_ROW), {}, "row 0 is all zeros"),
        ("concentricity_difference", X - X.mean(axis=0), {}, "mean row of matrix 1 is 0"),
        ("concentricity_difference", np.float32(X) - np.float32(X.mean(axis=0)), {}, "mean row"),
        ("uniformity_difference", X * (1 - ONE_ROW), {"sphere": True}, "row 0 is all zeros"),
        ("feature_corrected_cka", X[:, :1], {}, "matrix 1 show no correlation"),
        ("rtd", ONE_ROW, {}, "rows of matrix 1 are identical"),
        ("cknna", np.eye(120), {}, "matrix 1 among neighbours"),
        ("second_order_cosine", np.eye(120), {"similarities": True}, "matrix 1, row 0 is at right"),
        ("second_order_cosine", 0 * X + ONE_ROW, {"distance": "euclidean"}, "row 1 equals all"),
        ("ridge_predictivity", ONE_ROW, {}, "no column of matrix 1 varies"),
    ],
)
def test_what_has_no_score_is_named(name, matrix, options, cause):
    with pytest.warns(RepcheckWarning) as caught:
        scores = getattr(repcheck, name)([X, matrix, Y], **options)
    assert any(cause in str(warning.message) for warning in caught)
    assert np.isnan(scores[0, 1]) and not np.isnan(scores[0, 2])


def test_scores_that_any_data_would_get_come_with_a_warning():
    with pytest.warns(RepcheckWarning, match="so far apart.*sphere=True"):
        repcheck.uniformity_difference([100 * X, 100 * Y])
    wide = list(np.random.default_rng(0).normal(size=(2, 20, 30)))
    for name in OF_SUBSPACES:
        with pytest.warns(RepcheckWarning, match="too few rows"):
            assert not repcheck.similarity(wide, measure=name).above_chance.any()
    assert_defined("gulp", wide, penalty=0.1)
    with pytest.warns(RepcheckWarning, match="hardly more correlated than independent"):
        noise = list(np.random.default_rng(17).normal(size=(2, 200, 30)))
        assert_defined("feature_corrected_cka", noise)


@pytest.mark.parametrize("units", [1e6, 1e29])
def test_ridge_on_wide_large_values_is_least_squares(units):
    x, y = np.random.default_rng(0).normal(size=(2, 40, 60))
    expected = definitions.ridge_predictivity([x, y], [1e-9])
    found = repcheck.ridge_predictivity([units * x, y * units], [1e-3, 1e5])
    np.testing.assert_allclose(found, expected, 1e-6)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("gulp", {"penalty": -1}, "penalty must be at least 0"),
        ("ridge_predictivity", {"penalties": []}, "penalties is empty"),
        ("ridge_predictivity", {"penalties": [1, 0]}, "Each of penalties must be above 0"),
        ("ridge_predictivity", {"penalties": [[1], [1, 2]]}, "must be one number"),
        ("ridge_predictivity", {"folds": 50}, "folds=50 needs at least 150 rows"),
        ("rsm_difference", {"norm": 1}, 'The choices are "fro" and 2'),
        ("mutual_knn", {"distance": "manhattan"}, 'The choices are "cosine" and "euclidean"'),
        ("second_order_cosine", {"distance": "euclidean", "similarities": True}, "are cosines"),
    ],
)
def test_wrong_options_are_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        getattr(repcheck, name)([X, Y], **options)


def test_homology_refuses_many_rows():
    with pytest.raises(repcheck.TooLargeError, match="at most 4,000 rows, and there are 30,000"):
        repcheck.rtd([np.arange(30_000), np.arange(30_000) ** 2])


@pytest.mark.parametrize(
    ("name", "module", "package"), [("rtd", "ripser", "ripser"), ("soft_matching", "ot", "POT")]
)
def test_a_missing_package_is_named(monkeypatch, name, module, package):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"pip install {package}"):
        getattr(repcheck, name)([X, Y[:, :5]])
