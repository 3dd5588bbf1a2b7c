"""`rsa` for many small matrices, as in a searchlight: a matrix product, and no walk."""

from typing import Any

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.memory import can_spare
from .._runtime.threads import parallel_map
from .._streaming.sources import Source
from .._tiles.walk import TILE_ROWS
from .on_tiles import cosines
from .protocol import Comparison, names_where, warn_of_no_score

_LEAST_MATRICES = 32
_BLOCK_MATRICES, _GATHERED_VALUES = 256, 2**21


def are_many_and_small(source: Source) -> bool:
    count = source.n_rows
    is_many = len(source) >= _LEAST_MATRICES
    return is_many and count <= TILE_ROWS and can_spare(8 * len(source) * count**2)


class Searchlight(Comparison):
    """Each method's inner product is that of the pairs' values less their mean, plus a multiple of
    the means' product. Whitening takes off 1 / n of the product of the rows' sums.

    Ranks are whole numbers with a mean of 0, so their products are exact in any order of summing.
    """

    def __init__(
        self, measure: Any, source: Source, forms: list[Any], keeps_mean: bool, whitens: bool
    ) -> None:
        from .._tiles.kernels import condensed

        super().__init__(measure, source, forms)
        count, self._whitens = source.n_rows, whitens
        self._values = np.array([condensed(form) for form in forms], np.float64)
        means, n_pairs = self._values.mean(axis=1), self._values.shape[1]
        self._values -= means[:, None]
        self._levels = keeps_mean * means * np.sqrt((count - 1) / 2 if whitens else n_pairs)
        self._sums = self._row_sums(self._values)
        spreads = np.vecdot(self._values, self._values)
        self._squares = spreads - np.vecdot(self._sums, self._sums) + self._levels**2
        sizes = np.sqrt(spreads / n_pairs + means**2).tolist()
        errors = np.array([form.rounding(size) for form, size in zip(forms, sizes, strict=True)])
        if measure.why_zero and (tied := self._squares <= n_pairs * errors**2).any():
            warn_of_no_score(measure.why_zero.format(names_where(source, tied)))
            self._squares[tied] = np.nan

    def scores(self, pairs: Indices) -> Floats:
        return self.shuffled_scores(pairs, np.arange(self.source.n_rows)[None])[0]

    def self_scores(self, indices: Indices) -> Floats:
        return self._scaled(self._squares[indices], np.column_stack([indices, indices]))

    def chance(self, pairs: Indices) -> Floats:
        return self._scaled(self._levels[pairs].prod(axis=1), pairs)

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        from .._tiles.ranks import reordered_pairs

        sides = [np.unique(side, return_inverse=True) for side in pairs.T]
        if len(sides[0][0]) < len(sides[1][0]):  # the fewer move, the other way round
            sides, orders = sides[::-1], np.argsort(orders, axis=1)
        (staying, down), (moving, across) = sides
        out, orders = np.empty((len(orders), len(pairs))), np.array(orders, np.intp, order="C")
        step = max(1, _GATHERED_VALUES // (len(moving) * self._values.shape[1]))
        for batch in slices(len(orders), step):
            moved = [reordered_pairs(self._values[j], o) for o in orders[batch] for j in moving]
            products = self._products(staying, np.array(moved))
            out[batch] = products.reshape(len(staying), -1, len(moving))[down, :, across].T
        return self._scaled(out + self._levels[pairs].prod(axis=1), pairs)

    def _products(self, indices: Indices, others: Floats) -> Floats:
        sums = self._row_sums(others)

        def block(part: slice) -> Floats:
            first, last = indices[part][[0, -1]]
            is_run = last - first == len(indices[part]) - 1  # which needs no copy
            own = slice(first, last + 1) if is_run else indices[part]
            products = self._values[own] @ others.T
            return products - self._sums[own] @ sums.T if self._whitens else products

        parts, work = slices(len(indices), _BLOCK_MATRICES), len(indices) * others.size / 32
        return np.concatenate(parallel_map(block, parts, "Comparing", work))

    def _row_sums(self, values: Floats) -> Floats:
        """Over the root of n. There are none without whitening."""
        from .._tiles.ranks import row_sums

        count = self.source.n_rows
        return row_sums(values, count) / np.sqrt(count) if self._whitens else values[:, :0]

    def _scaled(self, products: Floats, pairs: Indices) -> Floats:
        if self.measure.why_zero:
            return cosines(products, *self._squares[pairs.T])
        return self.measure.finish(2 * products, self.source.n_rows)
