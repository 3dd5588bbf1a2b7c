"""The n x n matrices that are functions of distances. Importing this loads numba."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.arrays import Floats
from .._runtime.dialect import listing, position
from .._runtime.errors import Undefined
from .._runtime.memory import Scratch, available_bytes
from .compiled_multiplier import CompiledMultiplier
from .distances import RELATIVE_ERROR, Distances, NoDirection, chord_distances, euclidean_distances
from .loops import AS_IS, GAUSSIAN, ROOT, transform
from .medians import TileOf, median_distance, row_median_distances
from .ranks import centred_ranks, rank_tile
from .walk import TILE_ROWS, PairValues, Rows, length, lower_tiles

# Squared distances from the median's pass are kept for the next one, up to this size in all.
_KEPT_BYTES = 2**29
_SPARE = Scratch()
_USE_MEAN = 'so the kernel has no bandwidth. Use kernel_type="rbf_mean", or drop the repeated rows.'


class _Transformed(PairValues):
    """`source` gives a tile, and may use the buffer; `shape` and `scales` are `transform`'s."""

    multiplier = CompiledMultiplier()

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
    room = min(_KEPT_BYTES, available_bytes() // 4) if mats.n_rows > TILE_ROWS else _KEPT_BYTES
    n_kept = room // (4 * mats.n_rows * (mats.n_rows + TILE_ROWS)) if kernel_type == "rbf" else 0
    kept = mats.matrices[:n_kept]

    def kernel(matrix: Matrix) -> PairValues:
        distances = euclidean_distances(matrix)
        source = _KeptTiles(distances) if matrix in kept else distances.squared
        widths = _BANDWIDTHS[kernel_type](distances, source, matrix.name)
        scales = np.full(matrix.n_rows, np.sqrt(0.5 / np.log(2)) / widths)
        return _Transformed(source, GAUSSIAN, scales, lambda size: RELATIVE_ERROR * size)

    return kernel


def _median_bandwidth(distances: Distances, tile_of: TileOf, name: str) -> float:
    median = median_distance(distances, tile_of)
    if median == 0:
        raise Undefined(
            f"So many rows of {name} are identical that the median distance is 0, {_USE_MEAN}"
        )
    return median


def _mean_bandwidth(distances: Distances, tile_of: TileOf, name: str) -> float:
    return float(np.sqrt(distances.mean_squared() / 2))


def _row_bandwidths(distances: Distances, tile_of: TileOf, name: str) -> Floats:
    medians = row_median_distances(distances)
    if not medians.all():
        raise Undefined(
            f"So many rows of {name} are identical to row {position(int(medians.argmin()))} that "
            f"its median distance is 0, {_USE_MEAN}"
        )
    return medians


_BANDWIDTHS: dict[str, Callable[[Distances, TileOf, str], float | Floats]] = {
    "rbf": _median_bandwidth,
    "rbf_mean": _mean_bandwidth,
    "rbf_dualmed": _row_bandwidths,
}


def dissimilarities(matrix: Matrix, distance: str) -> PairValues:
    """The distances themselves; those of "cosine" and "correlation" come doubled."""
    distances, unscaled = distances_of(matrix, distance), np.ones(matrix.n_rows)
    if distance == "euclidean":
        return _Transformed(distances.squared, ROOT, unscaled, distances.tolerance)

    def rounding(size: float) -> float:
        tolerance = distances.tolerance(np.sqrt(size))
        return tolerance * (2 * np.sqrt(size) + tolerance)

    return _Transformed(distances.squared, AS_IS, unscaled, rounding)


def ranked_dissimilarities(matrix: Matrix, distance: str) -> PairValues:
    ranks = centred_ranks(distances_of(matrix, distance))
    source = partial(rank_tile, ranks)
    return _Transformed(source, AS_IS, np.ones(matrix.n_rows), lambda size: 0.0)


def distances_of(matrix: Matrix, distance: str) -> Distances:
    """Euclidean distances that are in the same order as the named ones."""
    if distance == "euclidean":
        return euclidean_distances(matrix)
    centre = distance == "correlation"
    try:
        return chord_distances(matrix, centre)
    except NoDirection as failure:
        several = len(failure.rows) > 1
        rows = listing(str(position(row)) for row in failure.rows)
        subject = f"rows {rows} are" if several else f"row {rows} is"
        remedy = f"Drop {'those rows' if several else 'that row'} from all of the matrices"
        if len(failure.rows) == matrix.n_rows:
            subject, remedy = "every row is", 'Use distance="euclidean"'
        raise Undefined(
            f"In {matrix.name}, {subject} {'constant' if centre else 'all zeros'}, and such a row "
            f"has no {distance} with any other. {remedy}."
        ) from None
