"""Every tile measure against its definition: as given, shuffled, by rectangles and at chance."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

import definitions
import repcheck
from measure_paths import fast
from repcheck._measures.protocol import all_pairs
from repcheck._tiles import kernels, shuffles

KERNELS, ESTIMATORS = ["linear", "rbf", "rbf_mean", "rbf_dualmed"], ["gretton", "song", "lange"]
CALLS = [
    *itertools.product(["cka", "hsic"], KERNELS, ESTIMATORS),
    *itertools.product(["rsa"], ["correlation", "cosine", "euclidean"], ["spearman", "pearson"]),
    ("linear_cka", True),
    ("linear_cka", False),
    ("distance_correlation",),
    *itertools.product(["mutual_knn", "jaccard_knn", "second_order_cosine"], [2]),
]


def each(calls):
    return pytest.mark.parametrize("call", calls, ids=lambda call: "-".join(map(str, call)))


def related(count, widths, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(count, 3))
    return [
        np.tanh(signal @ rng.normal(size=(3, width))) + rng.normal(size=(count, width)) + 0.3
        for width in widths
    ]


def ours(call, mats):
    return getattr(repcheck, call[0])(mats, *call[1:])


def defined(call, mats):
    return getattr(definitions, call[0])(mats, *call[1:])


def prepared(call, mats):
    return fast(call[0], mats, *call[1:])


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-11, equal_nan=False)


@each(CALLS)
@pytest.mark.parametrize(
    ("count", "widths"),
    [(9, [3, 5, 4]), (150, [4, 9]), (270, [6, 3, 8, 5]), (40, [1100, 7])],
    ids=["tiny", "one tile", "several tiles", "wide"],
)
def test_matches_the_definition(call, count, widths):
    mats = related(count, widths)
    assert_close(ours(call, mats), defined(call, mats))


@each([("cka",), ("cka", "rbf_dualmed"), ("linear_cka",), ("rsa",), ("second_order_cosine",)])
def test_wide_matrices_with_many_rows(call):
    mats = related(530, [600, 540])
    assert_close(ours(call, mats), defined(call, mats))


@given(
    st.sampled_from(CALLS),
    st.integers(5, 140),
    st.lists(st.integers(3, 12), min_size=1, max_size=8),
    st.integers(0, 2**16),
)
def test_any_shape_matches_the_definition(call, count, widths, seed):
    mats = related(count, widths, seed)
    assert_close(ours(call, mats), defined(call, mats))


@pytest.mark.parametrize("kept_bytes", [0, 2**20])
def test_distances_that_do_not_fit_are_computed_again(monkeypatch, kept_bytes):
    monkeypatch.setattr(kernels, "_KEPT_BYTES", kept_bytes)
    mats = related(300, [4, 5, 6])
    assert_close(repcheck.cka(mats), definitions.cka(mats))


def assert_shuffles_match(call, mats, pairs):
    rng = np.random.default_rng(1)
    orders = np.array([rng.permutation(len(mats[0])) for _ in range(2)])
    expected = [
        [defined(call, [mats[i], mats[j][order]])[0, 1] for i, j in pairs] for order in orders
    ]
    assert_close(prepared(call, mats).shuffled_scores(np.array(pairs), orders), expected)


@each(CALLS)
@pytest.mark.parametrize("kept", [True, False])
def test_shuffled_scores_are_those_of_shuffled_rows(monkeypatch, call, kept):
    if not kept:
        monkeypatch.setattr(shuffles, "_KEPT_BYTES", 0)
    assert_shuffles_match(call, related(30, [4, 600, 5]), [(0, 0), (0, 1), (1, 2)])
    assert_shuffles_match(call, related(70, [3] * 5), [(0, 2), (1, 3), (0, 4)])


@each([("cka",), ("cka", "linear", "lange"), ("rsa",), ("distance_correlation",), ("mutual_knn",)])
@pytest.mark.parametrize("kept", [True, False])
def test_shuffles_across_tiles(monkeypatch, call, kept):
    if not kept:
        monkeypatch.setattr(shuffles, "_KEPT_BYTES", 0)
    assert_shuffles_match(call, related(260, [600, 5]), [(0, 1), (1, 1)])


@each(CALLS)
def test_rectangles_in_any_sequence(call):
    mats = related(80, [3, 4, 5, 6, 7])
    comparison, expected = prepared(call, mats), defined(call, mats)
    for pairs in map(np.array, [[(0, 3), (1, 3), (0, 4)], [(2, 2), (1, 2)], all_pairs(5)]):
        assert_close(comparison.scores(pairs), expected[*pairs.T])


NO_CLOSED_FORM = ("distance_correlation", "second_order_cosine")


@each([call for call in CALLS if call[0] not in NO_CLOSED_FORM])
def test_chance_is_the_mean_over_all_orders(call):
    x, y = related(5, [3, 4])
    orders = itertools.permutations(range(5))
    scores = [defined(call, [x, x[list(order)], y[list(order)]])[0, 1:] for order in orders]
    chance = prepared(call, [x, y]).chance(np.array([[0, 0], [0, 1]]))
    assert_close(chance, np.mean(scores, axis=0))


@each([("mutual_knn", 4), ("jaccard_knn", 4), ("jaccard_knn", 5)])
def test_chance_where_neighbours_must_overlap(call):
    x, y = related(6, [3, 4])
    scores = [
        defined(call, [x, y[list(order)]])[0, 1] for order in itertools.permutations(range(6))
    ]
    assert_close(prepared(call, [x, y]).chance(np.array([[0, 1]])), [np.mean(scores)])


@each([call for call in CALLS if "linear" in call])
def test_feature_side_chance_is_the_sample_side_s(monkeypatch, call):
    mats, pairs = related(20, [3, 4]), all_pairs(2)
    expected = prepared(call, mats).chance(pairs)
    monkeypatch.setattr("repcheck._measures.cka.sample_side_is_cheaper", lambda *_: False)
    assert_close(prepared(call, mats).chance(pairs), expected)


@each([(name,) for name in NO_CLOSED_FORM])
def test_no_chance_without_a_closed_form(call):
    assert prepared(call, related(20, [3, 4])).chance(all_pairs(2)) is None


def test_published_linear_cka():
    rng = np.random.RandomState(1337)
    x = rng.randn(100, 10)
    y = rng.randn(100, 10) + x
    assert repcheck.linear_cka([x, y], debiased=False)[0, 1] == pytest.approx(0.55761, abs=5e-6)
    assert repcheck.linear_cka([x, y])[0, 1] == pytest.approx(0.51346, abs=5e-6)


@each([("cka",), ("linear_cka",), ("distance_correlation",), ("rsa",), ("second_order_cosine",)])
@pytest.mark.parametrize("widths", [[9, 12], [700, 12]])
def test_same_bits_whatever_the_container_and_core_count(call, widths):
    mats = [x.astype(np.float32).astype(float) for x in related(400, widths)]
    for x in mats:
        x.flags.writeable = False
    expected = ours(call, mats)
    for convert in (np.asfortranarray, scipy.sparse.csr_array):
        np.testing.assert_array_equal(ours(call, list(map(convert, mats))), expected)
    singles = ours(call, [x.astype(np.float32) for x in mats])
    np.testing.assert_allclose(singles, expected, 0, 1e-7 * (call == ("linear_cka",)))
    with threadpool_limits(1):
        np.testing.assert_array_equal(ours(call, mats), expected)


def test_linear_cka_needs_no_numba_on_either_side():
    script = """
import sys, numpy as np, repcheck
repcheck.rsa, repcheck.mutual_knn
for rows, columns in (500, 4), (20, 900):
    mats = list(np.random.default_rng(0).normal(size=(2, rows, columns)))
    repcheck.similarity(mats, permutations=1)
sys.exit("numba" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
