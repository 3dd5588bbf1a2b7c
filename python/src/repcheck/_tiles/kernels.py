"""The n x n matrices that are functions of distances. Importing this loads numba."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.arrays import Floats
from .._runtime.dialect import position
from .._runtime.errors import Undefined
from .._runtime.memory import Scratch, spare_bytes
from . import loops
from .distances import RELATIVE_ERROR, Distances, distances_of, euclidean_distances
from .loops import AS_IS, GAUSSIAN, ROOT, transform
from .medians import TileOf, median_distance, row_median_distances
from .products import UNCENTRED, centred_square
from .ranks import ranks_of, tile_of_pairs
from .walk import TILE_ROWS, PairValues, Rows, copy_tile, length, lower_tiles

# Squared distances from the median's pass are kept for the next one, up to this size in all.
_KEPT_BYTES = 2**29
_SPARE = Scratch()


class _Transformed(PairValues):
    """`source` gives a tile, and may use the buffer; `shape` and `scales` are `transform`'s."""

    is_compiled = True

    def __init__(
        self,
        source: Callable[[Rows, Rows, Floats], Floats],
        shape: int,
        scales: Floats,
        rounding: Callable[[float], float],
    ) -> None:
        self._source, self._shape, self._scales, self._rounding = source, shape, scales, rounding
        self.count, self.diagonal = len(scales), float(shape == GAUSSIAN)

    def fill(
        self, rows: Rows, columns: Rows, offsets: Floats, on_diagonal: bool, out: Floats
    ) -> tuple[Floats, Floats, float]:
        tile, scales = self._source(rows, columns, _SPARE.shaped(*out.shape)), self._scales
        along = scales[rows], scales[columns], offsets[rows], offsets[columns]
        return transform(tile, self._shape, *along, on_diagonal, out)

    def rounding(self, size: float) -> float:
        return self._rounding(size)

    def tile_products(self, left: Floats, right: Floats, symmetric: bool) -> Floats:
        out = np.zeros((len(left) + loops.BLOCK, len(right) + loops.BLOCK))
        loops.add_tile_products(left, right, symmetric, out)
        return out[: len(left), : len(right)]


class _KeptTiles:
    """Computes each of `lower_tiles` once."""

    def __init__(self, distances: Distances) -> None:
        self._distances = distances
        tiles = lower_tiles(distances.count)
        sizes = [length(rows) * length(columns) for rows, columns in tiles]
        # One allocation gets large pages, which are several times cheaper to touch.
        buffers = np.split(np.empty(sum(sizes)), np.cumsum(sizes[:-1], dtype=int))
        self._empty = {self._key(*tile): space for tile, space in zip(tiles, buffers, strict=True)}
        self._tiles: dict[object, Floats] = {}

    def __call__(self, rows: Rows, columns: Rows, out: Floats) -> Floats:
        if (key := self._key(rows, columns)) not in self._empty:
            return self._distances.squared(rows, columns, out)
        if key not in self._tiles:
            buffer = self._empty[key].reshape(out.shape)
            self._tiles[key] = self._distances.squared(rows, columns, buffer)
        return self._tiles[key]

    @staticmethod
    def _key(*sides: Rows) -> object:
        return tuple((side.start, side.stop) for side in sides if isinstance(side, slice))


def gaussian_kernels(mats: MatrixSet, kernel_type: str) -> Callable[[Matrix], PairValues]:
    size = 4 * mats.n_rows * (mats.n_rows + TILE_ROWS)
    n_kept = spare_bytes(min(_KEPT_BYTES, size * len(mats))) // size if kernel_type == "rbf" else 0
    kept = mats.matrices[:n_kept]

    def kernel(matrix: Matrix) -> PairValues:
        distances = euclidean_distances(matrix)
        source = _KeptTiles(distances) if matrix in kept else distances.squared
        widths = _bandwidths(kernel_type, distances, source, matrix.name)
        return _gaussian(source, np.full(matrix.n_rows, np.sqrt(0.5 / np.log(2)) / widths))

    return kernel


def gaussian_kernel(matrix: Matrix, distance: str, rate: float) -> PairValues:
    """exp(-rate d^2), where d is as in `distances_of`."""
    scales = np.full(matrix.n_rows, np.sqrt(rate / np.log(2)))
    return _gaussian(distances_of(matrix, distance).squared, scales)


def _gaussian(source: Callable[[Rows, Rows, Floats], Floats], scales: Floats) -> PairValues:
    return _Transformed(source, GAUSSIAN, scales, _relative_rounding)


def _bandwidths(kernel_type: str, distances: Distances, tile_of: TileOf, name: str) -> Any:
    if kernel_type == "rbf_mean":
        return np.sqrt(distances.mean_squared() / 2)
    if kernel_type == "rbf":
        medians, cause = np.array(median_distance(distances, tile_of)), "that the"
    else:
        medians = row_median_distances(distances)
        cause = f"to row {position(int(medians.argmin()))} that its"
    if not medians.all():
        raise Undefined(
            f"So many rows of {name} are identical {cause} median distance is 0, so the kernel has "
            'no bandwidth. Use kernel_type="rbf_mean", or drop the repeated rows.'
        )
    return medians


def stored_values(square: Floats) -> PairValues:
    return _Transformed(partial(copy_tile, square), AS_IS, np.ones(len(square)), _relative_rounding)


def products_of_points(matrix: Matrix) -> PairValues:
    """Less half the squared distances, which any centring turns into the linear kernel."""
    distances = euclidean_distances(matrix)

    def source(rows: Rows, columns: Rows, out: Floats) -> Floats:
        return np.multiply(distances.squared(rows, columns, out), -0.5, out=out)

    return _Transformed(source, AS_IS, np.ones(matrix.n_rows), _relative_rounding)


def _relative_rounding(size: float) -> float:
    return RELATIVE_ERROR * size


def dissimilarities(matrix: Matrix, distance: str) -> PairValues:
    """The distances themselves; those of "cosine" and "correlation" come doubled."""
    if matrix.holds_dissimilarities:
        return stored_values(matrix.values)
    distances, unscaled = distances_of(matrix, distance), np.ones(matrix.n_rows)
    if distance == "euclidean":
        return _Transformed(distances.squared, ROOT, unscaled, distances.tolerance)
    rounding = partial(rounding_of_squares, distances.resolution)
    return _Transformed(distances.squared, AS_IS, unscaled, rounding)


def rounding_of_squares(resolution: float, size: float) -> float:
    tolerance = RELATIVE_ERROR * size**0.5 + resolution
    return tolerance * (2 * size**0.5 + tolerance)


class Condensed(_Transformed):
    """It holds one of its `values` for each pair, in the order of ranks.py."""

    def __init__(
        self, values: np.ndarray, count: int, rounding: Callable[[float], float] = lambda size: 0.0
    ) -> None:
        super().__init__(partial(tile_of_pairs, values), AS_IS, _ones(count), rounding)
        self.values = values


# A searchlight makes thousands of the same size.
_ones = lru_cache(1)(np.ones)


def condensed(values: PairValues) -> np.ndarray:
    if isinstance(values, Condensed):
        return values.values
    return centred_square(values, UNCENTRED)[np.tri(values.count, k=-1, dtype=bool)]


def ranked_dissimilarities(matrix: Matrix, distance: str) -> PairValues:
    return Condensed(ranks_of(matrix, distance), matrix.n_rows)
