"""The ranks of all pairs' distances. Pair (i, j) with j < i has the place i (i - 1) / 2 + j."""

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices
from .._runtime.compiling import kernel
from .._runtime.memory import Scratch
from .._runtime.sharing import shared
from .._runtime.threads import parallel_map
from .distances import RELATIVE_ERROR, distances_of
from .walk import Rows, length, lower_tiles

# The distances and their order, beside the ranks.
WORKING_BYTES_PER_PAIR = 16


def rank_dtype(n_pairs: int) -> np.dtype:
    return np.dtype(np.int32 if n_pairs < 2**31 else np.int64)


@shared
def ranks_of(matrix: Matrix, distance: str) -> np.ndarray:
    """Twice the average ranks less their mean, which makes them whole numbers."""
    distances = distances_of(matrix, distance)
    count, scratch = distances.count, Scratch()
    squared = np.empty(count * (count - 1) // 2)

    def store(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        values = distances.squared(rows, columns, scratch.shaped(length(rows), length(columns)))
        store_tile(values, rows.start, columns.start, squared)

    parallel_map(store, lower_tiles(count), "Measuring distances", count**2)
    ranks = np.empty(len(squared), rank_dtype(len(squared)))
    order = squared.argsort()
    squared.sort()  # sorting again costs less than reading at random
    assign_ranks(squared, order, RELATIVE_ERROR, distances.resolution, ranks)
    return ranks


def tile_of_pairs(values: np.ndarray, rows: Rows, columns: Rows, out: Floats) -> Floats:
    """Fill `out` with a tile of their symmetric matrix, and return it."""
    _gather_tile(values, np.r_[rows], np.r_[columns], out)
    return out


@kernel()
def store_tile(tile: Floats, first_row: int, first_column: int, out: Floats) -> None:
    for i in range(tile.shape[0]):
        row = first_row + i
        values, target = tile[i], out[row * (row - 1) // 2 + first_column :]
        for j in range(min(len(values), row - first_column)):
            target[j] = values[j]


@kernel(inline=True)
def _place(i: int, j: int) -> np.uintp:
    high, low = max(i, j), min(i, j)
    return np.uintp((high * (high - 1) >> 1) + low)


@kernel()
def _gather_tile(values: np.ndarray, rows: Indices, columns: Indices, out: Floats) -> None:
    for i in range(len(rows)):
        for j in range(len(columns)):
            out[i, j] = values[_place(rows[i], columns[j])] if rows[i] != columns[j] else 0


@kernel()
def assign_ranks(
    ascending: Floats, order: Indices, relative: float, resolution: float, ranks: np.ndarray
) -> None:
    """A tie reaches one tolerance from its smallest distance, so close ones cannot chain."""
    start, total = 0, len(order)
    while start < total:
        limit = (np.sqrt(ascending[start]) * (1 + relative) + resolution) ** 2
        stop = start + 1
        while stop < total and ascending[stop] <= limit:
            stop += 1
        for place in range(start, stop):
            ranks[order[place]] = start + stop - total
        start = stop


@kernel()
def reordered_pairs(values: np.ndarray, order: Indices) -> np.ndarray:
    """Those of the same rows in `order`."""
    out, place = np.empty_like(values), 0
    for i in range(len(order)):
        for j in range(i):
            out[place] = values[_place(order[i], order[j])]
            place += 1
    return out


@kernel(reorder=True)
def row_sums(stack: Floats, count: int) -> Floats:
    """Of the symmetric matrix that each row of pairs stands for."""
    out = np.zeros((len(stack), count))
    for index in range(len(stack)):
        for i in range(1, count):
            values, sums, total = stack[index, _place(i, 0) :], out[index], 0.0
            for j in range(i):
                total += values[j]
                sums[j] += values[j]
            sums[i] = total
    return out
