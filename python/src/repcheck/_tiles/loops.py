"""The compiled passes over tiles. Every innermost loop but the rare repair vectorises."""

import math
from typing import Any

import numpy as np

from .._runtime.arrays import EPS64, Floats, Indices
from .._runtime.compiling import kernel

# |x|^2 + |y|^2 - 2 x.y has an error of eps (|x|^2 + |y|^2). Below this share of that sum, the
# squared distance is taken from the differences instead.
_CANCELLED = 2.0**-6

# The Taylor series of 2^f, good to 2e-16 for |f| <= 1/2.
_EXP2_TERMS = tuple(math.log(2) ** power / math.factorial(power) for power in range(13))
# Far below any digit of a sum, and far above where its square would be a slow subnormal number.
_LEAST_EXPONENT = -200.0

AS_IS, ROOT, GAUSSIAN = range(3)
_CHUNK = 1024
BLOCK = 3


@kernel(reorder=True, inline=True)
def _squared_distance(left: Floats, i: int, right: Floats, j: int) -> float:
    total = 0.0
    for feature in range(left.shape[1]):
        step = left[i, feature] - right[j, feature]
        total += step * step
    return total


@kernel()
def measure_rows(block: Floats, centre: bool, out: Floats) -> None:
    """Each row's mean, what rounding left of that, and the rest's length, which may underflow."""
    rest = np.empty(block.shape[1])
    for i in range(len(block)):
        n_others = 0
        for j in range(len(rest)):
            rest[j] = block[i, j]
            n_others += block[i, j] != block[i, 0]
        for step in range(2):
            mean = 0.0 if not centre else _sum(rest) / len(rest) if n_others else rest[0]
            out[i, step] = mean
            for j in range(len(rest)):
                rest[j] -= mean
        out[i, 2] = np.sqrt(_sum_of_squares(rest))


@kernel(reorder=True)
def _sum(values: Floats) -> float:
    total = 0.0
    for j in range(len(values)):
        total += values[j]
    return total


@kernel(reorder=True)
def _sum_of_squares(values: Floats) -> float:
    total = 0.0
    for j in range(len(values)):
        total += values[j] * values[j]
    return total


@kernel()
def chord_resolution(sizes: Floats, width: int) -> float:
    """Centring a row magnifies its rounding by the ratio of its mean to its spread."""
    return 2 * EPS64 * (4 + np.sqrt(width) * np.median(np.abs(sizes[:, 0]) / sizes[:, 2]))


@kernel()
def unit_rows(block: Floats, sizes: Floats) -> Floats:
    """From the `sizes` of `measure_rows`."""
    out = np.empty(block.shape)
    for i in range(len(block)):
        mean, residue, length = sizes[i, 0], sizes[i, 1], sizes[i, 2]
        for j in range(block.shape[1]):
            out[i, j] = (block[i, j] - mean - residue) / length
    return out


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
def settle_nearest(
    products: Any,
    first: int,
    norms: Floats,
    points: Floats,
    k: int,
    error: float,
    resolution: float,
    most: int,
    out: Floats,
) -> bool:
    """Exact squared distances where rough `products` leave a row among the k nearest, else inf.

    A rough value is within `error` times the two norms. Gives up on more than `most` in a row.
    """
    count, n_lanes = len(norms), max(64, 4 * k)
    least = np.empty(n_lanes)
    for i in range(len(out)):
        row, rough, own = out[i], products[i], first + i
        for j in range(count):
            row[j] = (1 + error) * (norms[own] + norms[j]) - 2 * rough[j]
        row[own], least[:] = np.inf, np.inf
        for start in range(0, count, n_lanes):
            keep_least(least, row[start : start + n_lanes])
        # At least k rows are this near. The rest allows for ties, and for underflow.
        bound = (np.sqrt(np.partition(least, k - 1)[k - 1] + 1e-30) * (1 + 1e-9) + resolution) ** 2
        bound, n_near = bound + 2 * error * norms[own], 0
        for j in range(count):
            is_near = row[j] - 2 * error * norms[j] <= bound
            n_near += is_near
            row[j] = 0 if is_near else np.inf
        if n_near > most:
            return False
        for j in range(count):
            if row[j] == 0:
                row[j] = _squared_distance(points, own, points, j)
    return True


@kernel(inline=True)
def tie_range(squared: float, relative: float, resolution: float) -> tuple[float, float]:
    """The squared distances that equal this one up to rounding."""
    distance = np.sqrt(squared)
    tolerance = relative * distance + resolution
    return max(distance - tolerance, 0) ** 2, (distance + tolerance) ** 2


@kernel(inline=True)
def keep_least(least: Floats, values: Floats) -> None:
    for j in range(len(values)):
        least[j] = values[j] if values[j] < least[j] else least[j]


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


@kernel(reorder=True)
def _add_products(
    left: Floats, right: Floats, start: int, stop: int, lower_only: bool, out: Floats
) -> None:
    """Three rows by three, in registers, since BLAS is slow on a few very long rows.

    `out` has spare rows and columns for a block's excess.
    """
    last_i, last_j = len(left) - 1, len(right) - 1
    for i in range(0, last_i + 1, BLOCK):
        a, b, c = i, min(i + 1, last_i), min(i + 2, last_i)
        for j in range(0, (i if lower_only else last_j) + 1, BLOCK):
            x, y, z = j, min(j + 1, last_j), min(j + 2, last_j)
            ax = ay = az = bx = by = bz = cx = cy = cz = 0.0
            for t in range(np.uintp(start), np.uintp(stop)):
                la, lb, lc = left[a, t], left[b, t], left[c, t]
                rx, ry, rz = right[x, t], right[y, t], right[z, t]
                ax, ay, az = ax + la * rx, ay + la * ry, az + la * rz
                bx, by, bz = bx + lb * rx, by + lb * ry, bz + lb * rz
                cx, cy, cz = cx + lc * rx, cy + lc * ry, cz + lc * rz
            for row, totals in enumerate(((ax, ay, az), (bx, by, bz), (cx, cy, cz))):
                out[i + row, j] += totals[0]
                out[i + row, j + 1] += totals[1]
                out[i + row, j + 2] += totals[2]


@kernel()
def add_tile_products(left: Floats, right: Floats, symmetric: bool, out: Floats) -> None:
    for start in range(0, left.shape[1], _CHUNK):
        _add_products(left, right, start, min(start + _CHUNK, left.shape[1]), symmetric, out)
    for i in range(len(left) if symmetric else 0):
        for j in range(i):
            out[j, i] = out[i, j]


@kernel()
def add_shuffled_products(left: Floats, right: Floats, orders: Indices, out: Floats) -> None:
    """Over the lower triangle, without the diagonal. The stacks are (row, matrix, column).

    Each right row is read at random, so it stays in cache while the orders go by.
    """
    count, n_right, _ = right.shape
    places, gathered = np.empty(orders.shape, np.intp), np.empty((n_right, count))
    for shuffle in range(len(orders)):
        for row in range(count):
            places[shuffle, orders[shuffle, row]] = row
    for source in range(count):
        for shuffle in range(len(orders)):
            row = places[shuffle, source]
            for matrix in range(n_right):
                for column in range(row):
                    gathered[matrix, column] = right[source, matrix, orders[shuffle, column]]
            _add_products(left[row], gathered, 0, row, False, out[shuffle])
