"""The whitened rows, in blocks that fit in cache, and in an order set by their values alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.compiling import kernel
from .._runtime.memory import require_memory
from .._runtime.threads import parallel_map, parallel_sum

_BLOCK_ROWS = 1024
_TASK_VALUES = 2**19
_KEPT_SHARE_OF_INPUT = 1.5
_ALWAYS_KEPT_BYTES = 2**23
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class WhiteRows:
    """(x - mean) @ weights, with one direction in each row of a block and samples along it."""

    def __init__(self, matrix: Matrix, mean: Floats, weights: Floats) -> None:
        self.count, self.width = matrix.n_rows, weights.shape[1]
        self._matrix, self._mean, self._weights = matrix, mean, weights
        self._blocks = slices(self.count, min(_BLOCK_ROWS, max(16, _TASK_VALUES // matrix.width)))
        self._kept: dict[int, Floats] = {}

    def within(self, basis: Floats) -> "WhiteRows":
        """The same rows in the coordinates of an orthonormal basis of a subspace."""
        return WhiteRows(self._matrix, self._mean, self._weights @ basis)

    def keep(self) -> None:
        """Hold blocks for many passes. From input narrower than float64, some are made anew."""
        input_bytes = self.count * self._matrix.width * self._matrix.values.dtype.itemsize
        needed = 8 * self.count * self.width
        budget = int(_KEPT_SHARE_OF_INPUT * input_bytes) - 8 * self.count  # less the row order
        held = min(needed, max(_ALWAYS_KEPT_BYTES, budget))
        require_memory(held, "Holding the whitened rows", "Use fewer rows or components.")
        blocks = self._blocks[: len(self._blocks) * held // needed]
        # One allocation, unlike many small ones, gets large pages and is returned in full.
        store = np.empty(blocks[-1].stop * self.width if blocks else 0)

        def fill(task: slice) -> None:
            for index in range(task.start, task.stop):
                rows = blocks[index]
                out = store[rows.start * self.width : rows.stop * self.width]
                self._kept[index] = self._whiten(rows, out.reshape(self.width, -1))

        parallel_map(fill, slices(len(blocks), _blocks_per_task(self.width)), "Whitening")

    def mean_of(self, term: Callable[[Floats], Floats], values_per_row: int) -> Floats:
        """The sum of each block's fresh `term`, divided by the number of rows."""
        indices, step = range(len(self._blocks)), _blocks_per_task(values_per_row)
        return (
            parallel_sum(lambda i: term(self._block(i)), indices, "Reading rows", step) / self.count
        )

    def _block(self, index: int) -> Floats:
        kept = self._kept.get(index)
        return self._whiten(self._blocks[index]) if kept is None else kept

    def _whiten(self, rows: slice, out: Floats | None = None) -> Floats:
        return np.matmul(self._weights.T, self._matrix.shifted(rows, self._mean).T, out=out)


def _blocks_per_task(values_per_row: int) -> int:
    return max(4, _TASK_VALUES // (_BLOCK_ROWS * values_per_row))


@dataclass(frozen=True, eq=False)
class _Reordered:
    """Stands in for `values[order]`, with no copy."""

    values: Any
    order: Indices

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    def __getitem__(self, key: tuple[slice | Indices, slice]) -> Any:
        return self.values[self.order[key[0]], key[1]]


def in_own_order(matrix: Matrix) -> Matrix:
    """Sorted by a hash of each row.

    The order of a sum changes its last bits, and an iteration that wanders before it converges,
    or never does, turns those into other components.
    """
    hashes = np.empty(matrix.n_rows, np.uint64)
    parallel_map(
        lambda rows: _hash_rows(matrix.block(rows).view(np.uint64), hashes[rows]),
        matrix.row_blocks(),
        "Reading rows",
    )
    return replace(matrix, values=_Reordered(matrix.values, np.argsort(hashes)), row_labels=None)


@kernel()
def _hash_rows(bits: NDArray[np.uint64], out: NDArray[np.uint64]) -> None:
    for row in range(len(bits)):
        state = _ODD
        for column in range(bits.shape[1]):
            # Whole numbers differ only in their high bits, which a product alone would lose.
            value = bits[row, column]
            state = (state ^ value ^ (value >> _HALF)) * _ODD
            state ^= state >> _HALF
        out[row] = state
