"""Input on which kernel and distance measures commonly go wrong."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from threadpoolctl import threadpool_limits

import definitions
import repcheck
from repcheck import InputError, RepcheckWarning, TooLargeError
from repcheck._runtime import memory
from repcheck._tiles import kernels, shuffles

every_kernel = pytest.mark.parametrize("kernel", ["linear", "rbf", "rbf_mean", "rbf_dualmed"])
every_estimator = pytest.mark.parametrize("estimator", ["gretton", "song", "lange"])
NEIGHBOUR_MEASURES = ["mutual_knn", "jaccard_knn", "second_order_cosine"]
MEASURES = ["cka", "hsic", "linear_cka", "distance_correlation", "rsa", *NEIGHBOUR_MEASURES]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def assert_close(actual, expected, tolerance=1e-10):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


def assert_only_second_is_nan(function, oracle, bad, message, **options):
    x, y = normal(2, len(bad), 4, seed=5)
    with pytest.warns(RepcheckWarning, match=message) as caught:
        scores = function([x, bad, y], **options)
    assert len(caught) == 1
    assert np.isnan(scores[1]).all() and np.isnan(scores[:, 1]).all()
    assert_close(scores[::2, ::2], oracle([x, y], **options))


@every_kernel
@every_estimator
@pytest.mark.parametrize("count", [30, 300])
def test_a_copy_scores_one_in_any_units_and_at_any_offset(kernel, estimator, count):
    x = normal(count, 5)
    copies = [x, x.copy(), x * 1e-6, x * 1e-13, x * 1e13, x + 1e8]
    assert_close(repcheck.cka(copies, kernel, estimator), 1)


@pytest.mark.parametrize("name", MEASURES)
def test_narrow_floats_give_the_float64_value(name):
    x, y = normal(2, 32, 16)
    mats = [(x + 100).astype(np.float32), (100 * (x + y)).astype(np.float16)]
    expected = getattr(definitions, name)([m.astype(float) for m in mats])
    assert_close(getattr(repcheck, name)(mats), expected)


def test_independent_wide_matrices_score_near_zero():
    mats = list(normal(2, 20, 1000))
    assert repcheck.linear_cka(mats, debiased=False)[0, 1] > 0.97
    assert abs(repcheck.linear_cka(mats)[0, 1]) < 0.15


@pytest.mark.parametrize(
    "bad",
    [
        np.eye(8)[:, 3],
        np.eye(8)[:, 0] * 0.3 + 0.1,
        np.eye(300)[:, 7] * 1e-9,
        np.linalg.qr(normal(12, 12))[0],
    ],
    ids=["one entry", "with an offset", "feature side", "equally far apart"],
)
def test_nothing_is_left_after_debiasing(bad):
    message = "HSIC of matrix 1 with itself is 0.*all rows but one"
    assert_only_second_is_nan(repcheck.linear_cka, definitions.linear_cka, bad, message)
    options = {"kernel_type": "rbf_mean", "estimator": "song"}
    assert_only_second_is_nan(repcheck.cka, definitions.cka, bad, message, **options)
    assert repcheck.hsic([bad], **options)[0, 0] == pytest.approx(0, abs=1e-25)


@pytest.mark.parametrize("method", ["spearman", "pearson"])
@pytest.mark.parametrize(
    ("distance", "value", "kind"), [("correlation", 0.1, "constant"), ("cosine", 0, "all zeros")]
)
def test_rsa_names_a_row_with_no_direction(distance, value, kind, method):
    bad = normal(20, 7)
    bad[13] = value
    message = f"matrix 1, row 13 is {kind}"
    options = {"distance": distance, "method": method}
    assert_only_second_is_nan(repcheck.rsa, definitions.rsa, bad, message, **options)


@pytest.mark.parametrize("name", NEIGHBOUR_MEASURES)
def test_neighbour_measures_name_zero_rows(name):
    bad = normal(20, 7)
    bad[[4, 13]] = 0
    message = "matrix 1, rows 4 and 13 are all zeros"
    assert_only_second_is_nan(getattr(repcheck, name), getattr(definitions, name), bad, message)


def test_one_column_has_no_correlation_distance():
    message = 'one column.*"euclidean"'
    assert_only_second_is_nan(repcheck.rsa, definitions.rsa, normal(9), message)


@pytest.mark.parametrize("method", ["spearman", "pearson"])
@pytest.mark.parametrize(
    ("distance", "bad"),
    [
        ("euclidean", np.linalg.qr(normal(9, 9))[0]),
        ("correlation", 0.3 * np.eye(9)),
        ("cosine", np.outer(np.arange(1, 10) / 7, normal(5))),
    ],
)
def test_rsa_of_equal_distances(distance, bad, method):
    options = {"distance": distance, "method": method}
    assert_only_second_is_nan(repcheck.rsa, definitions.rsa, bad, "equally far apart", **options)


@pytest.mark.parametrize("kernel", ["rbf", "rbf_dualmed"])
@pytest.mark.parametrize("shape", [(20, 3), (300, 3), (20, 600)])
def test_a_median_distance_of_zero(kernel, shape):
    bad = normal(*shape) + 1e3
    bad[shape[0] // 5 :] = bad[-1]
    message = 'matrix 1 are identical.*median distance is 0.*"rbf_mean"'
    assert_only_second_is_nan(repcheck.cka, definitions.cka, bad, message, kernel_type=kernel)
    assert_close(repcheck.cka([bad, bad], "rbf_mean"), 1)


def test_second_order_cosine_of_a_row_with_only_copies_near_it():
    x, y = normal(2, 30, 4)
    x[5:9] = x[5] * np.array([[1], [0.3], [7], [1.1]])
    with pytest.warns(RepcheckWarning, match="matrix 0, row 5 points the same way.*larger k"):
        scores = repcheck.second_order_cosine([x, x, y], k=3)
    assert np.isnan(scores[0, 1]) and np.isfinite(scores[2]).all()


def test_every_matrix_undefined():
    with pytest.warns(RepcheckWarning, match="all zeros"):
        assert np.isnan(repcheck.rsa([np.eye(4, 3)], "cosine")).all()


def clusters(count, width, gap, spread):
    x = spread * normal(count, width)
    x[::3] += gap * normal(width, seed=1)
    return x


@pytest.mark.parametrize("width", [4, 600])
@pytest.mark.parametrize(("gap", "spread"), [(1, 1e-9), (1e8, 1), (1, 0)])
@pytest.mark.parametrize(
    "call", [("distance_correlation",), ("cka", "rbf"), ("cka", "rbf_dualmed", "song")]
)
def test_near_duplicates_keep_their_digits(monkeypatch, call, gap, spread, width):
    monkeypatch.setattr(definitions, "_squared_distances", lambda x: squareform(pdist(x)) ** 2)
    x = clusters(270, width, gap, spread) if spread else np.tile(normal(9, width), (30, 1))
    mats = [x, normal(270, 3) + 1e8]
    expected = getattr(definitions, call[0])(mats, *call[1:])
    assert_close(getattr(repcheck, call[0])(mats, *call[1:]), expected, 1e-12)


def test_neighbours_of_rows_that_nearly_point_the_same_way():
    # In a plane at a distance of 1e8, angles are in the order of the distances within the plane.
    flat = [normal(60, 3, seed=seed) for seed in (0, 1)]
    mats = [np.column_stack([x, np.full(60, 1e8)]) for x in (flat[0], sum(flat))]
    first, second = (squareform(pdist(x)).argsort(axis=1)[:, 1:6] for x in mats)
    expected = np.mean([len({*a} & {*b}) / 5 for a, b in zip(first, second, strict=True)])
    assert_close(repcheck.mutual_knn(mats, k=5)[0, 1], expected)


@pytest.mark.parametrize("name", ["rsa", *NEIGHBOUR_MEASURES])
def test_rows_of_very_different_lengths(name):
    x, y = normal(2, 30, 5)
    lengths = np.logspace(-200, 20, 30)[:, None]
    assert_close(getattr(repcheck, name)([x * lengths, y]), getattr(definitions, name)([x, y]))


def exact_debiased_cka(x, y):
    def centred(values):
        rows = np.vectorize(Fraction, otypes=[object])(values)
        kernel, count = rows @ rows.T, len(rows)
        np.fill_diagonal(kernel, Fraction(0))
        sums = kernel.sum(axis=0) / (count - 2)
        kernel = kernel - sums - sums[:, None] + sums.sum() / (count - 1)
        np.fill_diagonal(kernel, 0)
        return kernel.astype(float).ravel()

    a, b = centred(x), centred(y)
    return a @ b / np.sqrt((a @ a) * (b @ b))


@pytest.mark.parametrize("outlier", [1e2, 1e4, 1e8, 1e12])
def test_one_dominant_row(outlier):
    x, y = normal(2, 70, 2)
    y += x
    x[17] *= outlier
    assert_close(repcheck.linear_cka([x, y])[0, 1], exact_debiased_cka(x, y), 1e-9)


def streamed(mats):
    first, second = (repcheck.Accumulator() for _ in range(2))
    return first.update([x[:25] for x in mats]).merge(second.update([x[25:] for x in mats]))


@pytest.mark.parametrize("debiased", [True, False])
def test_linear_cka_from_moments(debiased):
    mats = [x + 1e3 for x in definitions.workload(3, 70, 6)]
    scores = repcheck.linear_cka(streamed(mats), debiased)
    assert_close(scores, definitions.linear_cka(mats, debiased))


def test_moments_refuse_a_dominant_row():
    x, y = normal(2, 70, 2)
    y[17] *= 1e8
    with pytest.raises(InputError, match="rows of matrix 1 are so far from the rest"):
        repcheck.linear_cka(streamed([x, y]))


@pytest.mark.parametrize(
    ("name", "count", "options", "message"),
    [
        ("cka", 3, {"estimator": "Song"}, '"song" needs at least 4 rows'),
        ("hsic", 3, {"estimator": "lange"}, '"lange" needs at least 4 rows'),
        ("linear_cka", 3, {}, "at least 4 rows.*debiased=False"),
        ("linear_cka", 9, {"debiased": "no"}, "True or False"),
        ("cka", 9, {"kernel_type": "poly"}, '"linear", "rbf", "rbf_mean" and "rbf_dualmed"'),
        ("rsa", 2, {}, "at least 3 rows"),
        ("rsa", 9, {"method": "tau"}, '"spearman", "pearson", "kendall"'),
        ("mutual_knn", 10, {}, "k=10 needs at least 11 rows.*smaller k"),
        ("jaccard_knn", 10, {"k": 0}, "at least 1"),
        ("second_order_cosine", 10, {"k": 2.5}, "whole number"),
    ],
)
def test_refusals(name, count, options, message):
    with pytest.raises(InputError, match=message):
        getattr(repcheck, name)(list(normal(2, count, 3)), **options)


@every_kernel
def test_two_rows_are_enough_for_gretton(kernel):
    mats = list(normal(2, 2, 3))
    assert_close(repcheck.hsic(mats, kernel), definitions.hsic(mats, kernel))


def peak_bytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_spearman_refuses_before_allocating(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**30)
    mats = list(normal(2, 20_000, 3))

    def run():
        with pytest.raises(TooLargeError, match='199,990,000 pairs.*GiB.*method="pearson"'):
            repcheck.rsa(mats)

    repcheck.rsa([mats[0][:9]])
    assert peak_bytes(run) < 2**22


@pytest.mark.parametrize(
    "call",
    [
        ("cka",),
        ("cka", "rbf_dualmed"),
        ("distance_correlation",),
        ("rsa", "cosine", "pearson"),
        ("second_order_cosine",),
    ],
)
def test_no_square_matrix_is_held(monkeypatch, call):
    monkeypatch.setattr(kernels, "_KEPT_BYTES", 0)
    monkeypatch.setattr(shuffles, "_KEPT_BYTES", 0)
    function, x = getattr(repcheck, call[0]), normal(3000, 4)
    function([x[:200]] * 2, *call[1:])
    with threadpool_limits(1):
        assert peak_bytes(lambda: function([x, x], *call[1:])) < 8 * len(x) ** 2 / 5


@pytest.mark.parametrize("name", ["linear_cka", "cka", "rsa"])
def test_wide_float32_is_not_copied(name):
    x = np.random.default_rng(0).standard_normal((200, 60_000), np.float32)
    function = getattr(repcheck, name)
    function([x[:, :600]])
    assert peak_bytes(lambda: function([x])) < x.nbytes
