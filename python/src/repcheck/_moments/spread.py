"""One matrix's own moments: its mean, its centred cross-products, and a root of those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.blas import scipy_linalg
from .._runtime.devices import device_of, empty_on, library_of, sent_to
from .._runtime.forks import cached_property
from .._runtime.memory import require_memory
from .._runtime.sharing import kept_for, shared
from .._runtime.threads import parallel_map, parallel_sum, progress
from .summing import Panel, cross_products, gram, is_worth_sharing, row_blocks

Result = TypeVar("Result")
# Cross-products square the condition number. Above this eigenvalue of the correlation matrix
# they still give about eleven digits.
SAFE_EIGENVALUE = 1e-5

# A column whose squares underflow cannot be told from a constant one.
_SMALLEST_SQUARE = 1e-290
_STRIP_VALUES, _BLOCK_VALUES, _DEVICE_BLOCK_VALUES = 2**15, 2**18, 2**24
_BLOCKS_PER_TASK = 16


@dataclass(frozen=True, eq=False)
class Spread:
    """The mean is `shift + offset`, kept apart so that a mean of 1e8 costs no digits.

    `gram` holds the centred cross-products; a constant column's are exactly 0. A spread has the
    rows themselves in `matrix` or, where they were streamed, a `stored_root`. `sparse` has the
    rows less `shift`, if they stay sparse.
    """

    count: int
    shift: Floats
    offset: Floats
    gram: Floats
    eps: float
    matrix: Matrix | None = None
    stored_root: Floats | None = None
    name: str = "the matrix"
    sparse: Any = None

    @property
    def width(self) -> int:
        return len(self.shift)

    @property
    def device(self) -> Any:
        return None if self.matrix is None else self.matrix.device

    @property
    def mean(self) -> Floats:
        return self.shift + self.offset

    @cached_property
    def norms(self) -> Floats:
        """Of the centred columns."""
        return column_norms(self.gram.diagonal())

    @property
    def uncentred_norms(self) -> Floats:
        return np.sqrt(self.norms**2 + self.count * self.mean**2)

    def centred(self, rows: slice | Indices, out: Floats | None = None) -> Floats:
        assert self.matrix is not None
        block = self.matrix.shifted(rows, self.shift, out)
        block -= sent_to(device_of(out), self.offset)
        return block

    def row_blocks(self) -> list[slice]:
        """Of rows that are read at once."""
        size = self.count * self.width if self.sparse is None else self.sparse.nnz + 1
        values = _BLOCK_VALUES if self.device is None else _DEVICE_BLOCK_VALUES
        return slices(self.count, max(1, values * self.count // size))

    def squared_row_norms(self, rows: slice) -> Floats:
        if self.device is not None:
            out = empty_on(self.device, rows.stop - rows.start, self.width)
            self.centred(rows, out)
            return out.square_().sum(dim=1).numpy(force=True)
        if self.sparse is None:
            centred = self.centred(rows)
            return np.vecdot(centred, centred)
        part, offset = self.sparse[rows], self.offset
        return part.multiply(part).sum(axis=1) - 2 * (part @ offset) + offset @ offset

    def root(self) -> Floats:
        """R with R'R = gram, whose small singular values are as good as those of the rows."""
        if self.stored_root is not None:
            return self.stored_root
        return square_root(self.gram, self._turned_gram)

    def turned(self, rows: slice, turn: Floats, out: Floats) -> None:
        """Write the centred rows times `turn`."""
        device = device_of(out)
        centred = self.centred(rows, empty_on(device, len(out), self.width))
        library_of(device).matmul(centred, sent_to(device, turn), out=out)

    def _turned_gram(self, turn: Floats) -> Floats:
        return gram(
            lambda rows, out: self.turned(rows, turn, out), self.count, self.width, self.device
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class ColumnSpread(Spread):
    """Of each column alone, with its centred sum of `squares`. Its `gram` is empty."""

    squares: Floats

    @cached_property
    def norms(self) -> Floats:
        return column_norms(self.squares)


@shared
def spread_of(matrix: Matrix) -> Spread:
    """One pass over the rows."""
    count, width = matrix.n_rows, matrix.width
    require_memory(
        8 * 6 * width**2,
        f"Working with the cross-products of the {width:,} columns of {matrix.name}",
        "Pool or drop columns first.",
    )
    shift = matrix.typical_row()
    sparse = matrix.sparsely_shifted(shift) if matrix.stays_sparse else None
    shifted = Panel(
        width, lambda rows, out: matrix.shifted(rows, shift, out), sparse, matrix.device
    )
    column = None if sparse is None else type(sparse)(np.ones((count, 1)))
    ones = Panel(1, lambda rows, out: out.__setitem__(..., 1), column, matrix.device)
    products, sums = cross_products([shifted, ones], count, [(0, 0), (1, 0)])
    offset = sums[0] / count
    subtract_outer(products, count, offset, offset)
    return Spread(count, shift, offset, products, matrix.eps, matrix, None, matrix.name, sparse)


def spread_of_columns(matrix: Matrix) -> Spread:
    """For what needs no products of a matrix's own columns. Other measures of the call may."""
    if matrix.stays_sparse or matrix.device is not None or kept_for(matrix) is not None:
        return spread_of(matrix)
    count, shift = matrix.n_rows, matrix.typical_row()

    def sums(rows: slice) -> Floats:
        block = matrix.shifted(rows, shift)
        return np.array([np.ones(len(block)) @ block, np.einsum("ij,ij->j", block, block)])

    totals, squares = parallel_sum(sums, matrix.row_blocks(), "Reading rows", _BLOCKS_PER_TASK)
    squares -= totals**2 / count
    known = count, shift, totals / count, np.empty((0, 0))
    return ColumnSpread(*known, matrix.eps, matrix, name=matrix.name, squares=squares)


def subtract_outer(products: Floats, count: int, left: Floats, right: Floats) -> None:
    """Centre cross-products in place, by strips that stay in cache."""
    for rows in slices(len(left), max(1, _STRIP_VALUES // len(right))):
        products[rows] -= count * (left[rows, None] * right)


def column_blocks(matrix: Matrix) -> list[slice]:
    return row_blocks(matrix.width, matrix.n_rows)


def centred_columns(matrix: Matrix, columns: slice) -> Floats:
    block = matrix.block(slice(None), columns)
    block = block - block[0]
    block -= block.mean(axis=0)
    block -= block.mean(axis=0)
    return block


def narrowed(matrix: Matrix, read_columns: Callable[[Matrix, slice], Floats]) -> Matrix:
    """An n x n stand-in for a wide matrix: the rows that `read_columns` gives, rotated."""
    count = matrix.n_rows
    require_memory(
        8 * 8 * count**2,
        f"Working with all pairs of the {count:,} rows of {matrix.name}",
        "Use fewer rows, or pool the columns until there are fewer of them than rows.",
    )

    def gram_after(turn: Floats) -> Floats:
        return gram(
            lambda part, out: np.matmul(read_columns(matrix, part).T, turn, out=out), *shape
        )

    shape = matrix.width, count
    products = gram(lambda part, _: read_columns(matrix, part).T, *shape)
    root = square_root(products, gram_after)
    return Matrix(np.ascontiguousarray(root.T), matrix.name, matrix.eps)


@shared
def no_wider_than_long(matrix: Matrix) -> Matrix:
    """The rows as they are, or a stand-in with the same products."""
    if matrix.width <= matrix.n_rows:
        return matrix
    return narrowed(matrix, lambda wide, columns: wide.block(slice(None), columns))


def each_matrix(prepare: Callable[[Matrix], Result], matrices: Sequence[Matrix]) -> list[Result]:
    """Spread the workers over the matrices, or over the blocks of each, whichever are more."""
    shapes = [sorted(matrix.values.shape) for matrix in matrices]
    if not any(is_worth_sharing(long, short, len(matrices)) for short, long in shapes):
        work = sum(long * short**2 for short, long in shapes) / 32
        return parallel_map(prepare, matrices, "Preparing", work)
    return [prepare(matrix) for matrix in progress(matrices, len(matrices), "Preparing")]


def column_norms(squares: Floats) -> Floats:
    """The norm of each column, and 0 for a constant one."""
    return np.sqrt(np.where(squares > _SMALLEST_SQUARE, squares, 0.0))


def _correlations(gram: Floats) -> tuple[Floats, Floats]:
    """Constant columns count as uncorrelated with the rest."""
    norms = column_norms(gram.diagonal())
    divisors = np.where(norms > 0, norms, np.inf)
    correlations = gram / divisors / divisors[:, None]
    np.fill_diagonal(correlations, 1.0)
    return correlations, norms


def safe_cholesky(gram: Floats) -> Floats | None:
    """The triangular root, or None where the cross-products have lost too many digits."""
    correlations, norms = _correlations(gram)
    try:
        np.linalg.cholesky(correlations - SAFE_EIGENVALUE * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        return None
    return np.linalg.cholesky(correlations).T * norms


def square_root(gram: Floats, gram_after: Callable[[Floats], Floats]) -> Floats:
    """R with R'R = X'X, as accurate as the R of a QR decomposition.

    `gram_after(T)` gives the cross-products of X @ T, and is called only when needed.
    Turning the rows onto their principal axes gives the weak directions columns of their own,
    whose cross-products are then exact relative to their own size.
    """
    if (root := safe_cholesky(gram)) is not None:
        return root
    correlations, norms = _correlations(gram)
    axes = np.linalg.eigh(correlations)[1]
    turned, sizes = _correlations(gram_after(axes / np.where(norms > 0, norms, np.inf)[:, None]))
    eigenvalues, eigenvectors = np.linalg.eigh(turned)
    inner = (eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))).T * sizes
    return inner @ axes.T * norms


def with_rows(root: Floats, rows: Floats) -> Floats:
    """The triangular root of both together, in time that goes with the number of `rows`."""
    if len(root) < root.shape[1] or np.tril(root, -1).any():
        return np.linalg.qr(np.vstack([root, rows]), mode="r")
    return scipy_linalg().lapack.dtpqrt(0, min(32, len(root)), root, rows)[0]
