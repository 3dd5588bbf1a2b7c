"""The size of the difference between two matrices of distances."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices
from .._runtime.dialect import literal
from .._runtime.errors import InputError
from .._runtime.memory import can_spare
from .._streaming.sources import Source
from .._tiles.products import UNCENTRED, CentredProducts
from .._tiles.walk import TILE_ROWS, View, each_tile
from .cancelling import CancellingComparison, distance_from
from .protocol import Comparison, OnPairsOfRows

_KEPT_BYTES = 2**27


class RSMDifference(OnPairsOfRows):
    """The norm of the difference between the two n x n matrices of Euclidean distances.

    A symmetric distance, from 0 upwards, in the units of the data.

    Parameters
    ----------
    norm : "fro" or 2, default "fro"
        The root of the sum of squares, or the largest singular value.

    Examples
    --------
    >>> import repcheck
    >>> float(repcheck.rsm_difference([[0, 1, 2], [0, 1, 3]])[0, 1].round(3))
    2.0
    """

    def __init__(self, norm: str | int = "fro") -> None:
        self._is_spectral = np.isscalar(norm) and norm == 2
        if not self._is_spectral and str(norm).lower() != "fro":
            raise InputError(f'norm cannot be {literal(norm)}. The choices are "fro" and 2.')

    def prepare(self, matrix: Matrix) -> View:
        from .._tiles.kernels import dissimilarities

        return View(dissimilarities(matrix, "euclidean"), np.zeros(matrix.n_rows))

    def reordered(self, form: View, order: Indices) -> View:
        return View(form.values, form.offsets, order)

    def compare(self, a: View, b: View) -> float:
        if self._is_spectral:
            return _largest_eigenvalue(a, b)
        squares = ((1 + (rows != columns)) * np.vdot(t, t) for rows, columns, t in _gaps(a, b))
        return float(np.sqrt(sum(squares)))

    def self_score(self, form: Any) -> float:
        return 0.0

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
        return (Comparison if self._is_spectral else _Frobenius)(self, source, forms)


class _Frobenius(CancellingComparison):
    """From the products of all pairs in one walk. Where those cancel, the pair is walked alone."""

    def __init__(self, measure: RSMDifference, source: Source, forms: list[View]) -> None:
        super().__init__(measure, source, forms)
        self._sums = CentredProducts([form.values for form in forms], UNCENTRED)

    def scores(self, pairs: Indices) -> Floats:
        return self.mended(self._apart(self._sums.products(pairs), pairs), pairs, super().scores)

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        return self._apart(self._sums.shuffled_products(pairs, orders), pairs)

    def sizes(self, pairs: Indices) -> Floats:
        self._sums.centre(pairs.ravel())
        return self._sums.squares[pairs].sum(axis=1)

    def _apart(self, products: Floats, pairs: Indices) -> Floats:
        sizes = self.sizes(pairs)
        return distance_from(sizes - 2 * products, sizes)


def _gaps(a: View, b: View) -> Iterator[tuple[slice, slice, Floats]]:
    """The tiles of the difference, on and below the diagonal."""
    return each_tile([a, b], lambda _, __, both, ___: both[0] - both[1], TILE_ROWS**2)


def _largest_eigenvalue(a: View, b: View) -> float:
    """In size, by Lanczos. Tiles that do not fit are computed again for every step."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    count = len(a.offsets)
    kept = list(_gaps(a, b)) if can_spare(4 * count**2, _KEPT_BYTES) else None

    def times(vector: Floats) -> Floats:
        out = np.zeros(count)
        for rows, columns, tile in kept or _gaps(a, b):
            out[rows] += tile @ vector[columns]
            if rows != columns:
                out[columns] += vector[rows] @ tile
        return out

    # The solver's tolerance is absolute for small values, and it cannot start from 0.
    start = times(np.random.default_rng(0).normal(size=count))
    if not (size := float(np.abs(start).max())):
        return 0.0
    difference = LinearOperator((count, count), lambda vector: times(vector) / size, dtype=float)
    found = eigsh(difference, 1, v0=start / size, tol=1e-12, return_eigenvectors=False)
    return size * abs(float(found[0]))
