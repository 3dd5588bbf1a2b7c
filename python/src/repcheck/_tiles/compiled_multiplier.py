"""Compiled inner products of n x n matrices: BLAS is slow on a few very long rows."""

import numpy as np

from .._runtime.arrays import Floats, Indices
from .._runtime.compiling import kernel
from .multipliers import Multiplier

_CHUNK = 1024
_BLOCK = 3


class CompiledMultiplier(Multiplier):
    def tile_products(self, left: Floats, right: Floats, symmetric: bool) -> Floats:
        out = np.zeros((len(left) + _BLOCK, len(right) + _BLOCK))
        _add_tile_products(left, right, symmetric, out)
        return out[: len(left), : len(right)]

    def empty_stack(self, n_mats: int, count: int) -> Floats:
        return np.empty((count, n_mats, count)).swapaxes(0, 1)

    def shuffled_products(self, left: Floats, right: Floats, orders: Indices) -> Floats:
        out = np.zeros((len(orders), len(left) + _BLOCK, len(right) + _BLOCK))
        orders = np.array(orders, np.uintp, order="C")
        _add_shuffled_products(left.swapaxes(0, 1), right.swapaxes(0, 1), orders, out)
        return 2 * out[:, : len(left), : len(right)]


@kernel(reorder=True)
def _add_products(
    left: Floats, right: Floats, start: int, stop: int, lower_only: bool, out: Floats
) -> None:
    """Three rows by three, in registers. `out` has spare rows and columns for a block's excess."""
    last_i, last_j = len(left) - 1, len(right) - 1
    for i in range(0, last_i + 1, _BLOCK):
        a, b, c = i, min(i + 1, last_i), min(i + 2, last_i)
        for j in range(0, (i if lower_only else last_j) + 1, _BLOCK):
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
def _add_tile_products(left: Floats, right: Floats, symmetric: bool, out: Floats) -> None:
    for start in range(0, left.shape[1], _CHUNK):
        _add_products(left, right, start, min(start + _CHUNK, left.shape[1]), symmetric, out)
    for i in range(len(left) if symmetric else 0):
        for j in range(i):
            out[j, i] = out[i, j]


@kernel()
def _add_shuffled_products(left: Floats, right: Floats, orders: Indices, out: Floats) -> None:
    """Over the lower triangle and half the diagonal. The stacks are (row, matrix, column).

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
                for column in range(row + 1):
                    gathered[matrix, column] = right[source, matrix, orders[shuffle, column]]
                gathered[matrix, row] /= 2
            _add_products(left[row], gathered, 0, row + 1, False, out[shuffle])
