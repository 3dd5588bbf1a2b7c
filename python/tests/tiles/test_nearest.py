from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from repcheck._inputs.matrix import Matrix
from repcheck._tiles.distances import euclidean_distances
from repcheck._tiles.nearest import Neighbours


@given(
    seed=st.integers(0, 99),
    count=st.sampled_from([2, 11, 63, 64, 65, 128, 300]),
    k=st.sampled_from([1, 10, 16, 17, 299]),
    levels=st.sampled_from([2, 5, 1000]),
    period=st.sampled_from([64, 300]),
)
def test_neighbours_are_those_of_a_stable_sort(seed, count, k, levels, period):
    """Whole numbers tie exactly, and copies 64 rows apart fall into one lane."""
    points = np.random.default_rng(seed).integers(levels, size=(period, 3)).astype(float)
    points, k = points[np.arange(count) % period], min(k, count - 1)
    squared = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(squared, np.inf)
    found = Neighbours(euclidean_distances(Matrix(points)), k)
    np.testing.assert_array_equal(found.table, np.sort(squared.argsort(kind="stable")[:, :k]))
    ascending = np.sort(squared)
    np.testing.assert_array_equal(found.tied, ascending[:, k - 1] == ascending[:, k])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 99),
    k=st.sampled_from([1, 10]),
    gap=st.sampled_from([0, 1e-9, 1e-4, 1]),
    period=st.sampled_from([5, 40, 700]),
    kept_bytes=st.sampled_from([0, 2**28]),
)
def test_screening_settles_calls_too_close_for_single_precision(seed, k, gap, period, kept_bytes):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(period, 64))[np.arange(700) % period]
    points += gap * rng.normal(size=points.shape)
    squared = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(squared, np.inf)
    with mock.patch("repcheck._tiles.distances._KEPT_BYTES", kept_bytes):
        found = Neighbours(euclidean_distances(Matrix(points)), k)
    chosen = np.sort(np.take_along_axis(squared, found.table, axis=1))
    np.testing.assert_allclose(np.sqrt(chosen), np.sqrt(np.sort(squared)[:, :k]), 1e-12, 1e-14)
    if not gap:
        np.testing.assert_array_equal(found.table, np.sort(squared.argsort(kind="stable")[:, :k]))


def test_rows_too_large_for_single_precision_are_not_screened():
    points = np.random.default_rng(0).normal(size=(200, 64))
    squared = cdist(points, points) + np.diag(np.full(200, np.inf))
    found = Neighbours(euclidean_distances(Matrix(points * 1e25)), 1)
    np.testing.assert_array_equal(found.table[:, 0], squared.argmin(axis=1))
