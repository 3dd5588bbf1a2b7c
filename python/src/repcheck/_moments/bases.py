"""Prepared forms of one matrix, and the rule for its numerical rank."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import EPS32, EPS64, Floats, Mask
from .._runtime.blas import scipy_linalg
from .._runtime.sharing import shared
from .spread import (
    SAFE_EIGENVALUE,
    Spread,
    centred_columns,
    column_blocks,
    column_norms,
    narrowed,
    safe_cholesky,
    spread_of,
)

# Shares of the total variance that differ by less than this differ by rounding.
_TIED_SHARE = 1e-13
_LATE_PROJECTION_AMPLIFICATION = 300.0
_LEAST_HALF = 32


@dataclass(frozen=True, eq=False)
class Form:
    """The centred rows of `spread`, times `projection` where there is one."""

    spread: Spread
    projection: Floats | None = None

    @property
    def width(self) -> int:
        return self.spread.width if self.projection is None else self.projection.shape[1]

    @property
    def amplification(self) -> float:
        """How much an orthonormal form magnifies the rounding in raw cross-products."""
        if self.projection is None:
            return 1.0
        return float(np.linalg.norm(self.projection * self.spread.norms[:, None]))

    @property
    def can_project_late(self) -> bool:
        """Whether projecting the raw cross-products, not the rows, keeps enough digits."""
        return self.amplification < _LATE_PROJECTION_AMPLIFICATION

    def rows(self) -> Floats:
        self.write_rows(slice(None), out := np.empty((self.spread.count, self.width)))
        return out

    def write_rows(self, rows: slice, out: Floats) -> None:
        if self.projection is None:
            self.spread.centred(rows, out)
        else:
            self.spread.turned(rows, self.projection, out)


@shared
def plain_spread(source: Matrix | Spread) -> Spread:
    """The spread of the rows up to a rotation: with more columns than rows, a narrow stand-in's."""
    if isinstance(source, Spread):
        return source
    return spread_of(narrowed(source, centred_columns) if source.width > source.n_rows else source)


@shared
def span(source: Matrix | Spread) -> Form:
    """An orthonormal basis of the centred columns, as many as their numerical rank."""
    if isinstance(source, Matrix) and source.width > source.n_rows:
        return _wide_span(source)
    spread = plain_spread(source)
    if (whole := _full_span(spread, spread.gram)) is not None:
        return whole
    return _independent_span(spread, spread.root(), spread.norms > 0, spread.count - 1)


def uncentred_span(source: Matrix | Spread) -> Form:
    """Its projection turns the columns as they are, not centred, into an orthonormal basis."""
    if isinstance(source, Matrix) and source.width > source.n_rows:
        left, rank = _wide_directions(source, _unit_columns)
        return Form(spread_of(Matrix(left, source.name)), np.eye(len(left))[:, :rank])
    spread = plain_spread(source)
    level = np.sqrt(spread.count) * spread.mean
    if (whole := _full_span(spread, spread.gram + np.outer(level, level))) is not None:
        return whole
    root = np.vstack([spread.root(), level])
    return _independent_span(spread, root, spread.uncentred_norms > 0, spread.count)


def leading_span(source: Matrix | Spread, variance: float) -> Form:
    """An orthonormal basis of the fewest principal components that hold a share of the variance."""
    if variance == 1:
        return span(source)
    spread = plain_spread(source)
    eigenvalues, axes = np.linalg.eigh(spread.gram)
    eigenvalues, axes = eigenvalues[::-1], axes[:, ::-1]
    if not spread.norms.any():
        return Form(spread, axes[:, :0])
    kept = _components_holding(eigenvalues, variance)
    if eigenvalues[kept - 1] < SAFE_EIGENVALUE / 100 * eigenvalues[0]:
        _, singular_values, transposed = np.linalg.svd(spread.root(), full_matrices=False)
        eigenvalues, axes = singular_values**2, transposed.T
        kept = _components_holding(eigenvalues, variance)
    return Form(spread, axes[:, :kept] / np.sqrt(eigenvalues[:kept]))


def loadings(source: Matrix | Spread, basis: Form) -> Floats:
    """The centred columns of `source` in the coordinates of its `span`."""
    assert basis.projection is not None
    if isinstance(source, Spread) or basis.spread.matrix is source:
        return basis.projection.T @ basis.spread.gram
    rows = basis.rows()
    return np.hstack([rows.T @ centred_columns(source, part) for part in column_blocks(source)])


def _components_holding(eigenvalues: Floats, variance: float) -> int:
    """Equal eigenvalues have no order, so a cut among them keeps them all."""
    shares = eigenvalues / eigenvalues.sum()
    last = min(int(np.searchsorted(np.cumsum(shares), variance - _TIED_SHARE)), len(shares) - 1)
    return int(np.count_nonzero(shares >= shares[last] - min(_TIED_SHARE, shares[last] / 1e6)))


def rank_threshold(eps: float, count: int, width: int, largest: float) -> float:
    """The rank rule: a singular value of the centred columns, each divided by its uncentred norm,
    counts if it is above this. `largest` is the largest of them.

    Storing a value rounds it alone. Arithmetic leaves errors that the columns of a row share, as
    from their mean, and those add up with the root of the width. Narrower types are computed in
    single precision. The part that goes with `largest` spares weak sources on a large offset.
    """
    computed = min(eps, EPS32) * np.sqrt(width) * (1 / 3 + 3 * largest)
    return float(max(eps, computed, max(count, width) * EPS64 * largest))


def _full_span(spread: Spread, gram: Floats) -> Form | None:
    """Of the columns with these cross-products, if a safe Cholesky root shows that all count.

    That root bounds their scaled singular values, with no SVD.
    """
    live = (norms := column_norms(gram.diagonal())) > 0
    ratios = norms[live] / spread.uncentred_norms[live]
    threshold = rank_threshold(spread.eps, spread.count, len(ratios), float(np.linalg.norm(ratios)))
    is_clear = np.sqrt(SAFE_EIGENVALUE) * ratios.min(initial=1) > threshold
    if not is_clear or (root := safe_cholesky(gram)) is None:
        return None
    projection = np.zeros((spread.width, live.sum()))
    projection[live] = _upper_inverse(root[live][:, live] / norms[live]) / norms[live, None]
    return Form(spread, projection)


def _upper_inverse(triangle: Floats) -> Floats:
    """By halves, which skips the zeros without loading SciPy."""
    if (half := len(triangle) // 2) < _LEAST_HALF:
        return np.linalg.inv(triangle)
    out, top, bottom = np.zeros(triangle.shape), slice(half), slice(half, None)
    for part in top, bottom:
        out[part, part] = _upper_inverse(triangle[part, part])
    out[top, bottom] = -(out[top, top] @ triangle[top, bottom]) @ out[bottom, bottom]
    return out


def _independent_span(spread: Spread, root: Floats, live: Mask, most: int) -> Form:
    scales = spread.uncentred_norms[live]
    _, singular_values, transposed = np.linalg.svd(root[:, live] / scales, full_matrices=False)
    largest = singular_values.max(initial=0)
    kept = singular_values > rank_threshold(spread.eps, spread.count, len(scales), largest)
    kept[most:] = False
    directions = np.zeros((spread.width, kept.sum()))
    directions[live] = transposed[kept].T / singular_values[kept] / scales[:, None]
    # Scaled by uncentred norms, the directions are orthonormal to few digits. This restores them.
    triangle = np.linalg.qr(root @ directions, mode="r")
    return Form(spread, directions @ np.linalg.inv(triangle))


def _divisors(block: Floats) -> Floats:
    norms = np.linalg.norm(block, axis=0)
    return np.where(norms > 0, norms, np.inf)


def _scaled_columns(matrix: Matrix, columns: slice) -> Floats:
    return centred_columns(matrix, columns) / _divisors(matrix.block(slice(None), columns))


def _unit_columns(matrix: Matrix, columns: slice) -> Floats:
    return (block := matrix.block(slice(None), columns)) / _divisors(block)


def _wide_directions(matrix: Matrix, read: Callable[[Matrix, slice], Floats]) -> tuple[Floats, int]:
    """All left singular vectors, and how many of them count."""
    left, singular_values, _ = np.linalg.svd(narrowed(matrix, read).values)
    threshold = rank_threshold(matrix.eps, matrix.n_rows, matrix.width, singular_values[0])
    return left, int(np.count_nonzero(singular_values > threshold))


def _wide_span(matrix: Matrix) -> Form:
    left, rank = _wide_directions(matrix, _scaled_columns)
    kept = np.arange(len(left)) < min(rank, len(left) - 1)
    spread = spread_of(Matrix(left, matrix.name))
    # Weak directions pick up a trace of the mean, so orthonormalise them as centred.
    chosen = np.eye(len(left))[:, kept]
    triangle = np.linalg.qr(spread.centred(slice(None))[:, kept], mode="r")
    return Form(spread, chosen @ np.linalg.inv(triangle))


def varying(spread: Spread) -> Mask:
    """The columns that the rank rule would keep, each taken alone."""
    return above_rounding(spread.norms, spread.uncentred_norms, spread.eps, spread.count)


def above_rounding(norms: Floats, uncentred_norms: Floats, eps: float, count: int) -> Mask:
    """`varying`, for columns of which only the norms are known."""
    return norms > rank_threshold(eps, count, 1, 0) * uncentred_norms


def jacobi_svd(tall: Floats) -> tuple[Floats, Floats, Floats]:
    """Accurate relative to each singular value, however the rows and columns are scaled."""
    # joba=2 asks for full pivoting; jobr=0 and jobp=0 forbid dropping or perturbing tiny values.
    values, left, right, work, _, status = scipy_linalg().lapack.dgejsv(
        tall, joba=2, jobr=0, jobt=0, jobp=0
    )
    if status:
        raise np.linalg.LinAlgError("The Jacobi SVD did not converge.")
    return left, values * (work[0] / work[1]), right
