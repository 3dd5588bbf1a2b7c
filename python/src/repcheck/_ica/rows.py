"""The whitened rows, in blocks that fit in cache, and in an order set by their values alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.compiling import kernel
from .._runtime.forks import cached_property
from .._runtime.memory import require_memory
from .._runtime.threads import parallel_map, parallel_sum

# Of one direction's values in a block.
_BLOCK_BYTES = 8192
_SAMPLE_ROWS = 8192
_TASK_VALUES = 2**19
_KEPT_SHARE_OF_INPUT = 1.5
_ALWAYS_KEPT_BYTES = 2**23
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class WhiteRows:
    """(x - mean) @ weights, with one direction in each row of a block and samples along it."""

    def __init__(
        self, matrix: Matrix, mean: Floats, weights: Floats, dtype: Any = np.float64
    ) -> None:
        self.dtype = np.dtype(dtype)
        self.count, self.width = matrix.n_rows, weights.shape[1]
        self._matrix, self._mean, self._weights = matrix, mean, weights
        self._block_rows = _BLOCK_BYTES // self.dtype.itemsize
        self._blocks = slices(
            self.count, min(self._block_rows, max(16, _TASK_VALUES // matrix.width))
        )
        self._kept: dict[int, Floats] = {}

    def within(self, basis: Floats) -> "WhiteRows":
        """The same rows along the columns of `basis`."""
        if np.array_equal(basis, np.eye(self.width)):
            return self
        return WhiteRows(self._matrix, self._mean, self._weights @ basis)

    @cached_property
    def single(self) -> "WhiteRows":
        """Whitened in double precision, then rounded, and kept for many passes."""
        rows = WhiteRows(self._matrix, self._mean, self._weights, np.float32)
        rows.keep()
        return rows

    def keep(self) -> None:
        """Hold blocks for many passes. From input narrower than float64, some are made anew."""
        if self._kept:
            return
        input_bytes = self.count * self._matrix.width * self._matrix.values.dtype.itemsize
        needed = self.dtype.itemsize * self.count * self.width
        budget = int(_KEPT_SHARE_OF_INPUT * input_bytes) - 8 * self.count  # less the row order
        held = min(needed, max(_ALWAYS_KEPT_BYTES, budget))
        require_memory(held, "Holding the whitened rows", "Use fewer rows or components.")
        blocks = self._blocks[: len(self._blocks) * held // needed]
        # One allocation, unlike many small ones, gets large pages and is returned in full.
        store = np.empty(blocks[-1].stop * self.width if blocks else 0, self.dtype)

        def fill(task: slice) -> None:
            for index in range(task.start, task.stop):
                rows = blocks[index]
                out = store[rows.start * self.width : rows.stop * self.width]
                self._kept[index] = self.of(self._matrix, rows, out.reshape(self.width, -1))

        parallel_map(fill, slices(len(blocks), self._blocks_per_task(self.width)), "Whitening")

    def release(self) -> None:
        self._kept = {}
        vars(self).pop("single", None)

    def at(self, rows: slice | Indices) -> Floats:
        return self.of(self._matrix, rows)

    def of(self, matrix: Matrix, rows: slice | Indices, out: Floats | None = None) -> Floats:
        """Rows of any matrix with these columns."""
        white = np.matmul(self._weights.T, matrix.shifted(rows, self._mean).T, out=out)
        return white.astype(self.dtype, copy=False)

    def sample(self, most: int = _SAMPLE_ROWS) -> Floats:
        """The first rows, which in their `own_order` are as good as random."""
        blocks = [index for index, rows in enumerate(self._blocks) if rows.start < most]
        work = 0 if self._kept else most * self.width
        return np.hstack(parallel_map(self._block, blocks, "Reading rows", work))

    def each(self, term: Callable[[Floats], Floats]) -> list[Floats]:
        """Of each block, in order."""

        def terms(task: slice) -> list[Floats]:
            return [term(self._block(index)) for index in range(task.start, task.stop)]

        tasks = slices(len(self._blocks), self._blocks_per_task(self.width))
        return [part for parts in parallel_map(terms, tasks, "Reading rows") for part in parts]

    def mean_of(self, term: Callable[[Floats], Floats], values_per_row: int) -> Floats:
        """The sum of each block's fresh `term`, divided by the number of rows."""
        indices, step = range(len(self._blocks)), self._blocks_per_task(values_per_row)
        return (
            parallel_sum(lambda i: term(self._block(i)), indices, "Reading rows", step) / self.count
        )

    def _block(self, index: int) -> Floats:
        kept = self._kept.get(index)
        return self.at(self._blocks[index]) if kept is None else kept

    def _blocks_per_task(self, values_per_row: int) -> int:
        return max(4, _TASK_VALUES // (self._block_rows * values_per_row))


@dataclass(frozen=True, eq=False)
class _Reordered:
    """Stands in for `values[order]`, with no copy."""

    values: Any
    order: Indices

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.order), self.values.shape[1]

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    def __getitem__(self, key: tuple[slice | Indices, slice]) -> Any:
        return self.values[self.order[key[0]], key[1]]


def in_order(matrix: Matrix, order: Indices) -> Matrix:
    return replace(matrix, values=_Reordered(matrix.values, order), row_labels=None)


def own_order(matrix: Matrix) -> Indices:
    """By a hash of each row.

    The order of a sum changes its last bits, and an iteration that wanders before it converges,
    or never does, turns those into other components.
    """
    hashes = np.empty(matrix.n_rows, np.uint64)
    parallel_map(
        lambda rows: _hash_rows(matrix.block(rows).view(np.uint64), hashes[rows]),
        matrix.row_blocks(),
        "Reading rows",
    )
    return np.argsort(hashes)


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
