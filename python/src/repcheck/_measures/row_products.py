"""The linear kernel: the products of a matrix's rows with one another."""

from typing import Any

import numpy as np

from .._inputs.matrix import Matrix
from .._moments.summing import gram
from .._runtime.arrays import EPS64, Floats
from .._tiles.precision import SCORE_ERROR, errors_average_out, may_be_single, single_shift
from .._tiles.walk import (
    PairValues,
    Rows,
    copy_tile,
    is_wide,
    require_room_for_square,
    sum_over_columns,
)

_ALL = slice(None)
# By the bytes of a value. Blocks are added up in double precision.
_BLOCK_COLUMNS = {4: 2048, 8: 512}


class LinearKernel(PairValues):
    """About a typical row, which unlike the mean ignores an outlier.

    With `has_room` it keeps the shifted rows, which saves time.
    """

    def __init__(
        self, matrix: Matrix, has_room: bool = False, diagonal_counts: bool = True
    ) -> None:
        self._norm_type = np.float64 if diagonal_counts else None
        self.count, self._matrix, self._has_room = matrix.n_rows, matrix, has_room
        self._at_once = matrix.stays_sparse and is_wide(matrix)
        if not self._at_once and self._start_in_single_precision():
            self.score_error = SCORE_ERROR
        else:
            self._start(matrix.typical_row())

    def fill(
        self, rows: Rows, columns: Rows, offsets: Floats, on_diagonal: bool, out: Floats
    ) -> tuple[Floats, Floats, float]:
        if self._square is not None:
            copy_tile(self._square, rows, columns, out)
        elif self._shift.dtype == out.dtype:
            self._products(rows, rows if on_diagonal else columns, _ALL, out)
        else:
            out[:] = self._products(rows, rows if on_diagonal else columns, _ALL)
        if offsets[rows].any() or offsets[columns].any():
            out -= offsets[rows, None]
            out -= offsets[columns]
        if on_diagonal:
            np.fill_diagonal(out, 0)
        height, width = out.shape
        return out @ np.ones(width), np.ones(height) @ out, float(np.vdot(out, out))

    def rounding(self, size: float) -> float:
        # A product's error goes with the norms of its two rows, however small the product is.
        norms = np.asarray(self.diagonal)
        return float(64 * EPS64 * np.sqrt(2 * norms[1:] @ norms[:-1].cumsum()) / len(norms))

    def _start_in_single_precision(self) -> bool:
        if not may_be_single(self._matrix):
            return False
        with np.errstate(all="ignore"):  # overflow shows in the tests
            if (shift := single_shift(self._matrix)) is None:
                return False
            return errors_average_out(self._start(shift))

    def _start(self, shift: Any) -> Floats:
        """Compute in the precision of `shift`. Returns the diagonal."""
        matrix, self._shift = self._matrix, shift
        self._rows: Any = None
        self._square: Floats | None = None
        if self._at_once:
            self._square = self._summed_square()
        elif is_wide(matrix):
            self._square = sum_over_columns(matrix, self._products, _BLOCK_COLUMNS[shift.itemsize])
        elif self._has_room:
            self._rows = self._read(_ALL, _ALL)
        if self._square is None:
            blocks = (self._read(rows, _ALL) for rows in matrix.row_blocks())
            norms = np.concatenate(
                [np.vecdot(block, block, dtype=self._norm_type) for block in blocks],
                dtype=np.float64,
            )
        else:
            norms = self._square.diagonal()
        self.diagonal = norms
        return norms

    def _summed_square(self) -> Floats:
        """The cross-products of the transpose, which know of sparse rows."""
        matrix = self._matrix
        require_room_for_square(matrix)
        sparse = matrix.sparsely_shifted(self._shift).T
        return gram(
            lambda part, _: self._read(_ALL, part).T, matrix.width, self.count, sparse=sparse
        )

    def _read(self, rows: Rows, features: slice) -> Any:
        if self._rows is not None:
            return self._rows[rows]
        stored, shift = self._matrix.stored(rows, features), self._shift[features]
        block = _padded(len(stored), len(shift), shift.dtype)
        if stored.dtype != block.dtype:  # quicker than converting while subtracting
            block[:] = stored
            stored = block
        return np.subtract(stored, shift, out=block)

    def _products(self, rows: Rows, columns: Rows, features: slice, out: Any = None) -> Any:
        left = self._read(rows, features)
        right = left if rows is columns else self._read(columns, features)
        out = _padded(len(left), len(right), left.dtype) if out is None else out
        np.matmul(left, right.T, out=out)
        # Only a wide matrix's blocks of columns give the diagonal. `fill` discards a tile's.
        gives_diagonal = left is right and features is not _ALL
        if gives_diagonal and self._norm_type and left.dtype != self._norm_type:
            # Sums of squares have no signs to cancel their rounding.
            out = out.astype(np.float64)
            np.fill_diagonal(out, np.vecdot(left, left, dtype=self._norm_type))
        return out


def _padded(height: int, width: int, dtype: np.dtype) -> Any:
    """Rows that lie a power of two apart compete for the same lines of the cache."""
    return np.empty((height, width + 64 // dtype.itemsize), dtype)[:, :width]
