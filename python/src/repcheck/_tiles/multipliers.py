"""Inner products of n x n matrices in plain NumPy, for measures that must not load numba."""

import numpy as np

from .._runtime.arrays import Floats, Indices, slices

_STRIP_ROWS = 24
_GATHERED_VALUES = 2**16


class Multiplier:
    """`compiled_multiplier` has a subclass with the same results."""

    def tile_products(self, left: Floats, right: Floats, symmetric: bool) -> Floats:
        """Between flattened tiles, a row for each."""
        return left @ right.T

    def empty_stack(self, n_mats: int, count: int) -> Floats:
        """An (n_mats, count, count) array, laid out as `shuffled_products` reads it fastest."""
        return np.empty((count, count, n_mats)).transpose(2, 0, 1)

    def shuffled_products(self, left: Floats, right: Floats, orders: Indices) -> Floats:
        """For each order, between two stacks of symmetric matrices, the right ones reordered."""
        n_right, count, _ = right.shape
        # One look-up fetches a cell of all the right matrices.
        cells = right.transpose(1, 2, 0).reshape(-1, n_right)
        out = np.zeros((len(orders), len(left), n_right))
        for rows in slices(count, max(1, min(_STRIP_ROWS, _GATHERED_VALUES // cells[:count].size))):
            weights = left[:, rows, : rows.stop].copy()
            weights[:, :, : rows.start] *= 2
            weights = weights.reshape(len(left), -1)
            step = max(1, _GATHERED_VALUES // (weights.shape[1] * n_right))
            for batch in slices(len(orders), step):
                places = orders[batch, rows, None] * count + orders[batch, None, : rows.stop]
                out[batch] += weights @ cells.take(places.reshape(len(places), -1), axis=0)
        return out
