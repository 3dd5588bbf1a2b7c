"""How few directions, and how few rows, hold a matrix's variance.

Both follow from three sums of the centred matrix X, with a its squared row norms: sum(a), |X'X|^2
and a.a. The first, squared, over the second is the effective rank, and over the third the
effective number of rows.
"""

from typing import Any

import numpy as np

from .._inputs.matrix import Matrix
from .._inputs.squares import Square
from .._runtime.arrays import slices
from .._runtime.sharing import shared
from .spread import Spread

Sums = tuple[float, float, float]
# From this effective rank on, no few rows can hold most of the variance.
SPREAD_OUT = 20
MANY_COLUMNS = 16
_BLOCK_LENGTH = 2048


def sums_of_spread(spread: Spread) -> Sums:
    """With NaN for a.a where it would take a pass over the rows that can show nothing."""
    trace, square = float(np.trace(spread.gram)), float(np.vdot(spread.gram, spread.gram))
    if spread.matrix is None or spread.width < MANY_COLUMNS or trace**2 >= SPREAD_OUT * square:
        return trace, square, np.nan
    norms = map(spread.squared_row_norms, spread.row_blocks())
    return trace, square, sum(float(part @ part) for part in norms)


@shared
def sums_of_rows(matrix: Matrix) -> Sums:
    """Single precision is plenty for a ratio, where the data has no more and its range allows."""
    if isinstance(matrix, Square):
        return _sums_of_square(matrix)
    if matrix.values.dtype == np.float32:
        with np.errstate(all="ignore"):
            sums = _sums(matrix, np.float32)
        if 1e-20 < sums[0] < 1e30:
            return sums
    return _sums(matrix, np.float64)


def _sums_of_square(square: Square) -> Sums:
    """Those of points that are this far apart."""
    count, means, total = square.n_rows, np.empty(square.n_rows), 0.0
    for rows in square.row_blocks():
        halves = np.square(np.maximum(square.values[rows], 0)) / 2
        means[rows] = halves.mean(axis=1)
        total += float(np.vdot(halves, halves))
    norms = 2 * means - means.mean()
    centred = total - 2 * count * (means @ means) + means.sum() ** 2
    return float(norms.sum()), float(centred), float(norms @ norms)


def _sums(matrix: Matrix, dtype: Any) -> Sums:
    count, width = matrix.values.shape
    shift, products = matrix.typical_row().astype(dtype), np.zeros((min(count, width),) * 2)
    if width > count:
        for columns in slices(width, _BLOCK_LENGTH):
            block = np.subtract(
                matrix.stored(slice(None), columns), shift[columns], dtype=dtype, order="C"
            )
            block -= block.mean(axis=0)
            products += block @ block.T
        norms = products.diagonal()
    else:
        # The rows' norms are about the typical row, which saves a pass and shows the same few.
        norms, total = np.empty(count), np.zeros(width)
        for rows in slices(count, _BLOCK_LENGTH):
            block = np.subtract(matrix.stored(rows), shift, dtype=dtype, order="C")
            norms[rows] = np.vecdot(block, block)
            total += np.ones(len(block), dtype) @ block
            products += block.T @ block
        products -= np.outer(total, total / count)
        norms *= np.trace(products) / norms.sum()
    return float(np.trace(products)), float(np.vdot(products, products)), float(norms @ norms)
