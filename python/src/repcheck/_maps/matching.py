"""Pair the columns of two wide matrices, dense or sparse, by their correlations."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from .._inputs.matrix import Matrix
from .._moments.bases import above_rounding
from .._moments.summing import Panel, cross_products
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.memory import require_memory
from .._runtime.threads import parallel_map

_STRIP_CELLS, _CACHED_CELLS = 2**26, 2**17
# A dense array that is filled no more than this is multiplied faster as a sparse one.
_MOST_FILLED = 0.05


@dataclass(frozen=True, eq=False)
class Features:
    """The `live` columns of a matrix, whose means are `shift + offset`, in an `order` of rows.

    `sparse` has those columns less `shift`, if they stay sparse.
    """

    matrix: Matrix
    live: Indices
    shift: Floats
    offset: Floats
    norms: Floats
    sparse: Any = None
    order: Indices | None = None

    @classmethod
    def of(cls, matrix: Matrix, is_sparse: bool) -> "Features":
        count, shift, stored = matrix.n_rows, matrix.typical_row(), None
        if is_sparse:
            stored = replace(matrix, values=_as_sparse(matrix)).sparsely_shifted(shift)
            sums, squares = stored.sum(axis=0), stored.multiply(stored).sum(axis=0)
        else:
            sums, squares = np.zeros((2, matrix.width))
            for block in (matrix.shifted(rows, shift) for rows in matrix.row_blocks()):
                sums += block.sum(axis=0)
                squares += np.einsum("ij,ij->j", block, block)
        offset = sums / count
        norms = np.sqrt(np.maximum(squares - sums * offset, 0))
        sizes = np.sqrt(norms**2 + count * (shift + offset) ** 2)
        live = np.flatnonzero(above_rounding(norms, sizes, matrix.eps, count))
        return cls(matrix, np.arange(matrix.width), shift, offset, norms, stored).only(live)

    def only(self, kept: Indices | slice) -> "Features":
        live = self.live[kept]
        if len(live) == len(self.live):
            return self
        stored = None if self.sparse is None else self.sparse[:, kept]
        own = self.shift[kept], self.offset[kept], self.norms[kept]
        return Features(self.matrix, live, *own, stored, self.order)

    def shuffled(self, order: Indices) -> "Features":
        return replace(
            self, sparse=None if self.sparse is None else self.sparse[order], order=order
        )

    def panel(self) -> Panel:
        def write(rows: slice, out: Floats) -> None:
            block = self.matrix.stored(rows if self.order is None else self.order[rows])
            is_whole = len(self.live) == self.matrix.width
            np.subtract(block if is_whole else block[:, self.live], self.shift, out=out)

        return Panel(len(self.live), write, self.sparse)


def features_of(a: Matrix, b: Matrix) -> list[Features]:
    def filled(matrix: Matrix) -> float:
        is_dense = isinstance(values := matrix.values, np.ndarray)
        return (np.count_nonzero(values) if is_dense else values.nnz) / np.prod(values.shape)

    is_sparse = a.width * b.width > _CACHED_CELLS and max(filled(a), filled(b)) <= _MOST_FILLED
    return [Features.of(matrix, is_sparse) for matrix in (a, b)]


def best_partners(a: Features, b: Features) -> tuple[Indices, Floats]:
    """For each live column of `a`, the place among those of `b` with the greatest |r|, and r."""
    places, values = np.empty(len(a.live), np.intp), np.empty(len(a.live))
    for strip in slices(len(a.live), max(1, _STRIP_CELLS // len(b.live))):
        table = _correlations(a.only(strip), b)
        best = np.concatenate([np.abs(table[rows]).argmax(axis=1) for rows in _cached(table)])
        places[strip], values[strip] = best, table[np.arange(len(best)), best]
    return places, values


def assigned_partners(a: Features, b: Features) -> tuple[Indices, Floats]:
    """As `best_partners`, one to one for the greatest sum of |r|. Leftovers get -1 and NaN."""
    require_memory(
        9 * 1.1 * len(a.live) * len(b.live),
        f"Matching {len(a.live):,} features one to one with {len(b.live):,}",
        "Turn one_to_one off, which holds only a few of their correlations at a time.",
    )
    is_wider = len(a.live) > len(b.live)
    table = _correlations(b, a) if is_wider else _correlations(a, b)
    # In place, as SciPy would copy a table that it has to maximise, or one that is taller.
    is_negative = np.signbit(table)
    rows, columns = linear_sum_assignment(np.copysign(table, -1, out=table))
    own, partners = (columns, rows) if is_wider else (rows, columns)
    places, values = np.full(len(a.live), -1), np.full(len(a.live), np.nan)
    places[own], values[own] = partners, table[rows, columns]
    values[own[~is_negative[rows, columns]]] *= -1
    return places, values


def _correlations(a: Features, b: Features) -> Floats:
    count = a.matrix.n_rows
    table = cross_products([a.panel(), b.panel()], count, [(0, 1)])[0]

    def finish(rows: slice) -> None:
        part = table[rows]
        part -= (count * a.offset[rows, None]) * b.offset
        part *= 1 / a.norms[rows, None]
        part *= inverse_norms

    inverse_norms = 1 / b.norms
    parallel_map(finish, _cached(table), "Comparing", 3 * table.size)
    return table


def _cached(table: Floats) -> list[slice]:
    return slices(len(table), max(1, _CACHED_CELLS // table.shape[1]))


def _as_sparse(matrix: Matrix) -> Any:
    """In one layout whatever it came in, since the order of the sums changes the last bits."""
    if isinstance(matrix.values, np.ndarray):
        blocks = matrix.row_blocks(min_rows=1024)
        return sparse.vstack([sparse.csr_array(matrix.block(rows)) for rows in blocks], "csr")
    values = matrix.values.astype(np.float64)
    values.sum_duplicates()
    return values
