"""The distances or ranks of many small matrices, in calls long enough for threads to pay."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from .._inputs.matrix import Matrix
from .._inputs.rows import LEAST_PLAIN_LENGTH
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.compiling import kernel
from .._runtime.memory import Scratch
from .._runtime.threads import parallel_map
from .distances import RELATIVE_ERROR, read_only
from .kernels import Condensed, rounding_of_squares
from .loops import chord_resolution, finish_distances, measure_rows, unit_rows
from .ranks import assign_ranks, store_tile
from .walk import is_wide

_BATCH_VALUES = 2**17


def chord_values(matrices: Sequence[Matrix], centre: bool, ranked: bool) -> dict[Matrix, Condensed]:
    """Of those that are narrow features, and whose rows are all long enough to scale plainly."""
    chosen = [m for m in matrices if not (m.holds_dissimilarities or is_wide(m) or m.width < 3)]
    if not chosen:
        return {}
    chosen.sort(key=lambda matrix: matrix.width)
    count, scratch, spare = chosen[0].n_rows, Scratch(), Scratch()

    def measure(part: slice) -> list[tuple[Matrix, Condensed]]:
        batch = chosen[part]
        rows, shifted = scratch.shaped(2, len(batch), count, batch[-1].width)
        rows[:, :, batch[0].width :] = shifted[:, :, batch[0].width :] = 0
        for matrix, place in zip(batch, rows, strict=True):
            place[:, : matrix.width] = matrix.stored(slice(None))
        widths = np.array([matrix.width for matrix in batch])
        resolutions = _to_unit_rows(rows, widths, centre, shifted)
        shifted[resolutions == 0] = 0
        products = spare.shaped(len(batch), count, count)
        squared = _condensed(np.matmul(shifted, shifted.mT, out=products), read_only(rows))
        kept = np.flatnonzero(resolutions).tolist()
        if ranked:
            ranks = _ranks(squared, squared.argsort(), resolutions)
            return [(batch[i], Condensed(ranks[i], count)) for i in kept]
        roundings = [partial(rounding_of_squares, size) for size in resolutions.tolist()]
        return [(batch[i], Condensed(squared[i], count, roundings[i])) for i in kept]

    step = max(1, _BATCH_VALUES // (count * max(count, chosen[-1].width)))
    found = parallel_map(
        measure, slices(len(chosen), step), "Preparing", len(chosen) * count**2 * 8
    )
    return dict(item for batch in found for item in batch)


@kernel()
def _to_unit_rows(stack: Floats, widths: Indices, centre: bool, shifted: Floats) -> Floats:
    """In place, and less their mean in `shifted`. The resolutions, or 0 if a row is too short."""
    count = stack.shape[1]
    sizes, resolutions = np.empty((count, 3)), np.zeros(len(stack))
    for index in range(len(stack)):
        width = widths[index]
        block = np.ascontiguousarray(stack[index, :, :width])
        measure_rows(block, centre, sizes)
        if sizes[:, 2].min() >= LEAST_PLAIN_LENGTH:
            resolutions[index] = chord_resolution(sizes, width)
            units, total = unit_rows(block, sizes), np.zeros(width)
            for i in range(count):
                for j in range(width):
                    total[j] += units[i, j]
            total /= count
            for i in range(count):
                for j in range(width):
                    stack[index, i, j] = units[i, j]
                for j in range(width):
                    shifted[index, i, j] = units[i, j] - total[j]
    return resolutions


@kernel()
def _condensed(products: Floats, rows: Floats) -> Floats:
    count = products.shape[1]
    out = np.empty((len(products), count * (count - 1) // 2))
    for index in range(len(products)):
        norms = np.diag(products[index]).copy()
        finish_distances(products[index], norms, norms, rows[index], rows[index])
        store_tile(products[index], 0, 0, out[index])
    return out


@kernel()
def _ranks(squared: Floats, orders: Indices, resolutions: Floats) -> np.ndarray:
    ranks, ascending = np.empty(squared.shape, np.int32), np.empty(squared.shape[1])
    for index in range(len(squared)):
        for place in range(len(ascending)):
            ascending[place] = squared[index, np.uintp(orders[index, place])]
        assign_ranks(ascending, orders[index], RELATIVE_ERROR, resolutions[index], ranks[index])
    return ranks
