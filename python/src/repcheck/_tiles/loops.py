"""The compiled passes over one tile. Every innermost loop but the rare repair vectorises."""

import math

import numpy as np

from .._runtime.arrays import Floats, Indices
from .._runtime.compiling import kernel

# |x|^2 + |y|^2 - 2 x.y has an error of eps (|x|^2 + |y|^2). Below this share of that sum, the
# squared distance is taken from the differences instead.
_CANCELLED = 2.0**-6

# The Taylor series of 2^f, good to 2e-16 for |f| <= 1/2.
_EXP2_TERMS = tuple(math.log(2) ** power / math.factorial(power) for power in range(13))
# Far below any digit of a sum, and far above where its square would be a slow subnormal number.
_LEAST_EXPONENT = -200.0

AS_IS, ROOT, GAUSSIAN = range(3)


@kernel(reorder=True, inline=True)
def _squared_distance(left: Floats, i: int, right: Floats, j: int) -> float:
    total = 0.0
    for feature in range(left.shape[1]):
        step = left[i, feature] - right[j, feature]
        total += step * step
    return total


@kernel(reorder=True)
def finish_distances(
    tile: Floats, left_norms: Floats, right_norms: Floats, left: Floats, right: Floats
) -> None:
    """Turn products of shifted rows into squared distances. `left` and `right` are unshifted."""
    for i in range(tile.shape[0]):
        row, norm, cancelled = tile[i], left_norms[i], 0
        for j in range(len(row)):
            size = norm + right_norms[j]
            row[j] = value = size - 2 * row[j]
            cancelled += value < _CANCELLED * size
        j = 0
        while cancelled and j < len(row):
            if row[j] < _CANCELLED * (norm + right_norms[j]):
                row[j] = _squared_distance(left, i, right, j)
                cancelled -= 1
            j += 1


@kernel(reorder=True)
def distances_between(points: Floats, first: Indices, second: Indices) -> Floats:
    out = np.empty(len(first))
    for pair in range(len(first)):
        out[pair] = _squared_distance(points, first[pair], points, second[pair])
    return out


@kernel(reorder=True, inline=True)
def exp2(exponent: float) -> float:
    """For exponents up to 0. A call to the C library's exp would stop the loop vectorising."""
    exponent = max(exponent, _LEAST_EXPONENT)
    whole = np.rint(exponent)
    f, c = exponent - whole, _EXP2_TERMS
    # Even and odd powers apart make two short chains of dependent steps.
    g = f * f
    even = c[0] + g * (c[2] + g * (c[4] + g * (c[6] + g * (c[8] + g * (c[10] + g * c[12])))))
    odd = c[1] + g * (c[3] + g * (c[5] + g * (c[7] + g * (c[9] + g * c[11]))))
    return (even + f * odd) * np.int64((np.int32(whole) + 1023) << 52).view(np.float64)


@kernel(reorder=True)
def transform(
    source: Floats,
    shape: int,
    row_scales: Floats,
    column_scales: Floats,
    row_offsets: Floats,
    column_offsets: Floats,
    on_diagonal: bool,
    out: Floats,
) -> tuple[Floats, Floats, float]:
    """`PairValues.fill` from a tile v: v itself, its root, or 2^(-v times both scales)."""
    height, width = out.shape
    row_sums, column_sums, squares = np.empty(height), np.zeros(width), 0.0
    for i in range(height):
        values, row, scale, offset = source[i], out[i], -row_scales[i], row_offsets[i]
        if shape == GAUSSIAN:
            for j in range(width):
                row[j] = exp2(values[j] * column_scales[j] * scale) - offset - column_offsets[j]
        elif shape == ROOT:
            for j in range(width):
                row[j] = np.sqrt(values[j]) - offset - column_offsets[j]
        else:
            for j in range(width):
                row[j] = values[j] - offset - column_offsets[j]
        if on_diagonal:
            row[i] = 0
        row_sum = row_squares = 0.0
        for j in range(width):
            value = row[j]
            row_sum += value
            row_squares += value * value
            column_sums[j] += value
        row_sums[i] = row_sum
        squares += row_squares
    return row_sums, column_sums, squares


@kernel()
def sift(tile: Floats, on_diagonal: bool, edges: Floats, inside: Floats) -> Indices:
    """Count the values under each of four edges, and copy out those between the middle two."""
    counts = np.zeros(4, np.intp)
    first, low, high, last = edges[0], edges[1], edges[2], edges[3]
    found = np.uintp(0)
    for i in range(tile.shape[0]):
        row = tile[i, : i if on_diagonal else tile.shape[1]]
        under_first = under_low = under_last = 0
        for j in range(len(row)):
            under_first += row[j] < first
            under_low += row[j] < low
            under_last += row[j] < last
        counts[0] += under_first
        counts[1] += under_low
        counts[3] += under_last
        for j in range(len(row)):
            inside[found] = value = row[j]
            found += np.uintp((value >= low) & (value < high))
    counts[2] = counts[1] + np.intp(found)
    return counts
