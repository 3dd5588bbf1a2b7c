"""Squared Euclidean distances between rows, each with nearly all its digits, a tile at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from .._inputs.matrix import Matrix
from .._inputs.rows import settle_lengths
from .._inputs.squares import Square, advice_for_pairs
from .._runtime.arrays import EPS32, EPS64, Floats, Indices
from .._runtime.errors import Undefined
from .._runtime.memory import can_spare, require_memory
from .._runtime.sharing import shared
from .loops import (
    chord_resolution,
    distances_between,
    finish_distances,
    measure_rows,
    settle_nearest,
    unit_rows,
)
from .walk import Rows, copy_tile, fill_symmetric, is_wide, sum_over_columns

# Bounds the error of computing a distance, as a share of it.
RELATIVE_ERROR = 2.0**-41

# An exact distance costs about as much as this many from a matrix product.
_ROWS_PER_CANDIDATE = 16
_LEAST_SCREENED_WIDTH = 64
_LARGEST_SINGLE = 1e30
_KEPT_BYTES = 2**28

Screen = Callable[[slice, Floats], Floats]
_Read = Callable[[slice, slice], Floats]


class Distances(ABC):
    """Distances d and e are equal up to rounding if |d - e| <= RELATIVE_ERROR d + resolution.

    `resolution` is how far the rounding of the rows' own values can move a distance.
    """

    count: int
    resolution: float

    @abstractmethod
    def squared(self, rows: Rows, columns: Rows, out: Floats) -> Floats:
        """Fill `out` and return it."""

    @abstractmethod
    def squared_between(self, first: Indices, second: Indices) -> Floats:
        """For pairs of single rows."""

    @abstractmethod
    def mean_squared(self) -> float:
        """Over all pairs of different rows."""

    def screen(self, k: int) -> Screen:
        """Like `squared` against all rows, but those clearly beyond the k nearest may be inf."""
        return lambda rows, out: self.squared(rows, slice(0, self.count), out)

    def tolerance(self, distance: float) -> float:
        return RELATIVE_ERROR * distance + self.resolution


def distances_of(matrix: Matrix, distance: str) -> Distances:
    """Euclidean distances that are in the same order as the named ones."""
    if distance == "euclidean":
        return euclidean_distances(matrix)
    if isinstance(matrix, Square):
        return _Given(matrix, are_lengths=False)
    return _chord_distances(matrix, distance == "correlation")


@shared
def euclidean_distances(matrix: Matrix) -> Distances:
    if isinstance(matrix, Square):
        return _Given(matrix, are_lengths=True)
    shift = matrix.typical_row()
    sample = matrix.block(matrix.sample_rows)
    # A constant column is the same in every row, and so is its rounding.
    level = shift != 0
    level[level] = (sample != shift).any(axis=0)[level]
    resolution = 2 * EPS64 * float(np.median(np.linalg.norm(sample[:, level], axis=1)))
    return _distances(matrix, matrix.block, shift, resolution)


@shared
def _chord_distances(matrix: Matrix, centre: bool) -> Distances:
    """Between rows scaled to length 1, so that half the square is 1 - cosine (or correlation).

    Unlike 1 - x.y, this keeps its digits for rows that nearly coincide.
    """
    if centre and matrix.width < 3:
        fault = "one column, rows have no" if matrix.width == 1 else "two columns, 1 or -1 is every"
        raise Undefined(
            f"In {matrix.name}, which has {fault} correlation. For features, use "
            f'distance="euclidean". {advice_for_pairs(matrix)}'.rstrip()
        )
    sizes = np.empty((matrix.n_rows, 3))
    for rows in matrix.row_blocks():
        measure_rows(read_only(matrix.block(rows)), centre, sizes[rows])

    def centred(rows: Indices) -> Floats:
        return matrix.block(rows) - sizes[rows, :1] - sizes[rows, 1:2]

    settle_lengths(matrix, sizes[:, 2], centred, centre)

    def read(rows: slice, features: slice) -> Floats:
        return unit_rows(read_only(matrix.block(rows, features)), sizes[rows].copy())

    shift = Matrix(read(matrix.sample_rows, slice(None))).typical_row()
    return _distances(matrix, read, shift, chord_resolution(sizes, matrix.width))


def _distances(matrix: Matrix, read: _Read, shift: Floats, resolution: float) -> Distances:
    if not is_wide(matrix):
        require_memory(
            3 * 8 * matrix.n_rows * matrix.width,
            f"Holding {matrix.name} in double precision",
            "Use fewer rows or columns.",
        )
        return _Points(read(slice(None), slice(None)), shift, resolution)

    def share(rows: slice, columns: slice, features: slice) -> Floats:
        left = _Points(read(rows, features), shift[features])
        right = left if rows == columns else _Points(read(columns, features), shift[features])
        everything = slice(None)
        return left.against(everything, right, everything, np.empty((left.count, right.count)))

    return _Stored(sum_over_columns(matrix, share), resolution)


def read_only(values: Floats) -> Floats:
    """Whatever came in, so that numba compiles each loop once."""
    view = values.view()
    view.flags.writeable = False
    return view


class _Points(Distances):
    def __init__(self, rows: Floats, shift: Floats, resolution: float = 0) -> None:
        self.count, self.resolution = len(rows), resolution
        self._rows = read_only(rows)
        self._shifted = rows - shift
        self._norms = np.vecdot(self._shifted, self._shifted)

    def squared(self, rows: Rows, columns: Rows, out: Floats) -> Floats:
        return self.against(rows, self, columns, out)

    def screen(self, k: int) -> Screen:
        """Single precision rules most rows out. The rest get their exact distances."""
        width, most = self._rows.shape[1], self.count // _ROWS_PER_CANDIDATE
        plain = super().screen(k)
        if width < _LEAST_SCREENED_WIDTH or most < 4 * k or self._norms.max() > _LARGEST_SINGLE:
            return plain
        rough = _rough_products(self._shifted.astype(np.float32))
        # Twice the worst case of rounding the values and adding their products, in any order.
        error: float = (width + 4) * EPS32
        settings = self._norms, self._rows, k, error, self.resolution, most

        def screened(rows: slice, out: Floats) -> Floats:
            is_done = settle_nearest(rough(rows), rows.start, *settings, out)
            return out if is_done else plain(rows, out)

        return screened

    def against(self, rows: Rows, other: "_Points", columns: Rows, out: Floats) -> Floats:
        np.matmul(self._shifted[rows], other._shifted[columns].T, out=out)
        left, right = self._rows[rows], other._rows[columns]
        left.flags.writeable = right.flags.writeable = False
        finish_distances(out, self._norms[rows], other._norms[columns], left, right)
        return out

    def squared_between(self, first: Indices, second: Indices) -> Floats:
        return distances_between(self._rows, first, second)

    def mean_squared(self) -> float:
        centred = self._shifted - self._shifted.mean(axis=0)
        return 2 * float(np.vecdot(centred, centred).sum()) / (self.count - 1)


def _rough_products(points: Any) -> Callable[[slice], Any]:
    """Of some rows with all. Where they fit, all are kept, since symmetry then saves half."""
    count = len(points)
    if not can_spare(4 * count**2, _KEPT_BYTES):
        return lambda rows: points[rows] @ points.T
    square = np.empty((count, count), points.dtype)
    fill_symmetric(
        square, lambda rows, columns: points[rows] @ points[columns].T, "Finding neighbours"
    )
    return square.__getitem__


class _Given(Distances):
    """Dissimilarities as lengths or, like 1 - cosine, as half their squares.

    If some are negative all are raised, which keeps their order.
    """

    def __init__(self, square: Square, are_lengths: bool) -> None:
        self.count, self.resolution = square.n_rows, 0.0
        self._square, self._are_lengths = square, are_lengths

    def squared(self, rows: Rows, columns: Rows, out: Floats) -> Floats:
        return self._squared(copy_tile(self._square.values, rows, columns, out))

    def squared_between(self, first: Indices, second: Indices) -> Floats:
        return self._squared(self._square.values[first, second])

    def mean_squared(self) -> float:
        blocks = (self._square.values[rows].copy() for rows in self._square.row_blocks())
        return sum(float(self._squared(b).sum()) for b in blocks) / (self.count * (self.count - 1))

    def _squared(self, values: Floats) -> Floats:
        values -= self._square.least
        return np.multiply(values, values if self._are_lengths else 2, out=values)


class _Stored(Distances):
    def __init__(self, square: Floats, resolution: float) -> None:
        self.count, self.resolution, self._square = len(square), resolution, square

    def squared(self, rows: Rows, columns: Rows, out: Floats) -> Floats:
        return copy_tile(self._square, rows, columns, out)

    def squared_between(self, first: Indices, second: Indices) -> Floats:
        return self._square[first, second]

    def mean_squared(self) -> float:
        return float(self._square.sum()) / (self.count * (self.count - 1))
