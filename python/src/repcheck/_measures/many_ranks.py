"""`rsa` by ranks for many small matrices, as in a searchlight: a matrix product, and no walk."""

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
    return is_many and count <= TILE_ROWS and can_spare(4 * len(source) * count**2)


class ManyRanks(Comparison):
    """The ranks are whole numbers, so their products are exact in any order of summing."""

    def __init__(self, measure: Any, source: Source, forms: list[Any]) -> None:
        super().__init__(measure, source, forms)
        self._ranks = np.array([form.ranks for form in forms], np.float64)
        self._squares = np.vecdot(self._ranks, self._ranks)
        if measure.why_zero and (tied := self._squares == 0).any():
            warn_of_no_score(measure.why_zero.format(names_where(source, tied)))
            self._squares[tied] = np.nan

    def scores(self, pairs: Indices) -> Floats:
        return self.shuffled_scores(pairs, np.arange(self.source.n_rows)[None])[0]

    def self_scores(self, indices: Indices) -> Floats:
        return self._scaled(self._squares[indices], np.column_stack([indices, indices]))

    def chance(self, pairs: Indices) -> Floats:
        return self._scaled(np.zeros(len(pairs)), pairs)

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        from .._tiles.ranks import reordered_ranks

        sides = [np.unique(side, return_inverse=True) for side in pairs.T]
        if len(sides[0][0]) < len(sides[1][0]):  # the fewer move, the other way round
            sides, orders = sides[::-1], np.argsort(orders, axis=1)
        (staying, down), (moving, across) = sides
        out, orders = np.empty((len(orders), len(pairs))), np.array(orders, np.intp, order="C")
        step = max(1, _GATHERED_VALUES // (len(moving) * self._ranks.shape[1]))
        for batch in slices(len(orders), step):
            moved = [reordered_ranks(self.forms[j].ranks, o) for o in orders[batch] for j in moving]
            products = self._products(staying, np.array(moved, np.float64))
            out[batch] = products.reshape(len(staying), -1, len(moving))[down, :, across].T
        return self._scaled(out, pairs)

    def _products(self, indices: Indices, others: Floats) -> Floats:
        def block(part: slice) -> Floats:
            first, last = indices[part][[0, -1]]
            is_run = last - first == len(indices[part]) - 1  # which needs no copy
            return self._ranks[slice(first, last + 1) if is_run else indices[part]] @ others.T

        parts, work = slices(len(indices), _BLOCK_MATRICES), len(indices) * others.size / 32
        return np.concatenate(parallel_map(block, parts, "Comparing", work))

    def _scaled(self, products: Floats, pairs: Indices) -> Floats:
        if self.measure.why_zero:
            return cosines(products, *self._squares[pairs.T])
        return self.measure.finish(2 * products, self.source.n_rows)
