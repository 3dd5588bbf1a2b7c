"""Whiten with the leading eigenpairs of the covariance, in any units."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._inputs.matrix import Matrix
from .._moments.bases import jacobi_svd, loadings, rank_threshold, span
from .._moments.spread import centred_columns, spread_of
from .._moments.summing import gram
from .._runtime.arrays import EPS64, Floats, slices
from .._runtime.blas import scipy_linalg
from .._runtime.dialect import literal
from .._runtime.errors import InputError, TooLargeError
from .._runtime.memory import require_memory

# A plain SVD errs by eps times the largest singular value, which leaves smaller ones few digits.
_PLAIN_SVD_RANGE = 1e-5
_TIED = 1e-11
_CLEARLY_NON_ZERO = 1e-8
_WHITE = 1e-10
# With this many rows to a column, finding all the axes takes little memory beside the input.
_TALL = 16
# Beyond this, one eigendecomposition takes hours, and cannot be interrupted.
_MOST_AXES = 20_000
_PARTS, _SHORTEST_PART, _LONGEST_PART = 32, 16, 1024
# As a share of the largest eigenvalue. The space errs by about eps over this gap.
_CLEAR_GAP = 1e-10


@dataclass(frozen=True, eq=False)
class Whitening:
    """(x - mean) / scale @ whitener is white, and white rows @ colourer undo that."""

    mean: Floats
    scale: Floats
    eigenvalues: Floats
    whitener: Floats
    colourer: Floats


@dataclass(frozen=True, eq=False)
class _Columns:
    """The centred columns as `coordinates` in an orthonormal basis of their numerical span.

    `gram_after(T)` is the cross-products of the centred rows times T. `weights_for(C)` combines
    the columns into the vectors with the coordinates C, in a way that ignores their units.
    """

    mean: Floats
    norms: Floats
    coordinates: Floats
    gram_after: Callable[[Floats], Floats]
    weights_for: Callable[[Floats], Floats]


def whiten(matrix: Matrix, requested: int | None, feature_scaling: bool) -> Whitening:
    """With `requested` components, or as many as the numerical rank."""
    white = None
    if requested and requested < matrix.width and matrix.n_rows < _TALL * matrix.width:
        white = _from_leading_axes(matrix, requested, feature_scaling)
    return white or _from_all_axes(matrix, requested, feature_scaling)


def _from_leading_axes(matrix: Matrix, count: int, feature_scaling: bool) -> Whitening | None:
    mean, norms = _means_and_norms(matrix)
    scale = _scale(matrix, norms, feature_scaling)
    if (coordinates := _leading_coordinates(matrix, mean, scale, count)) is None:
        return None
    scores, singular_values, axes = _principal_axes(coordinates, count)
    axes[norms == 0] = 0
    sizes = np.hypot(norms, np.sqrt(matrix.n_rows) * mean)
    rounding = rank_threshold(matrix.eps, matrix.n_rows, matrix.width, np.sqrt(matrix.width))
    if np.linalg.norm(axes * np.outer(sizes / scale, rounding / singular_values), 2) >= 1:
        # These weights would magnify the columns' rounding to a component: the rank rule decides.
        return None
    root = np.sqrt(matrix.n_rows - 1)
    deviations = singular_values / root
    return Whitening(mean, scale, deviations**2, axes / deviations, scores.T / root @ coordinates)


def _from_all_axes(matrix: Matrix, requested: int | None, feature_scaling: bool) -> Whitening:
    columns = _wide_columns(matrix) if matrix.width > matrix.n_rows else _tall_columns(matrix)
    count = _count_within_rank(matrix, requested, len(columns.coordinates))
    scale = _scale(matrix, columns.norms, feature_scaling)
    coordinates = columns.coordinates / scale
    scores, singular_values, axes = _principal_axes(coordinates, count)

    weights = axes / singular_values / scale[:, None]
    if np.abs(columns.gram_after(weights) - np.eye(count)).max() > _WHITE:
        # Rounding in large columns outweighs small ones, and the eigenvectors would pick it up.
        weights = columns.weights_for(scores)
    weights[columns.norms == 0] = 0
    degrees = matrix.n_rows - 1
    return Whitening(
        columns.mean,
        scale,
        singular_values**2 / degrees,
        weights * scale[:, None] * np.sqrt(degrees),
        scores.T @ coordinates / np.sqrt(degrees),
    )


def _scale(matrix: Matrix, norms: Floats, feature_scaling: bool) -> Floats:
    return np.where(feature_scaling & (norms > 0), norms / np.sqrt(matrix.n_rows), 1.0)


def check_shape_allows(matrix: Matrix, requested: int | None) -> None:
    size, length = sorted(matrix.values.shape)
    if size > _MOST_AXES:
        raise TooLargeError(
            f"{matrix.name} has {matrix.n_rows:,} rows and {matrix.width:,} columns, and whitening "
            f"needs at most {_MOST_AXES:,} of one or the other. Reduce the columns first, as with "
            "a truncated SVD."
        )
    needed = 8 * size**2 + 24 * size * _small_parts(length)[0].stop
    require_memory(needed, f"Whitening {matrix.name}", "Use fewer rows or columns.")
    maximum = min(matrix.width, matrix.n_rows - 1)
    if requested is not None and requested > maximum:
        raise InputError(
            f"Too many components: requested {requested}, maximum {maximum}, since {matrix.name} "
            f"has {matrix.width} feature(s) and {matrix.n_rows} rows, of which centring uses one. "
            f"Ask for fewer, or for the numerical rank with n_components={literal(None)}."
        )


def _count_within_rank(matrix: Matrix, requested: int | None, rank: int) -> int:
    if rank == 0:
        raise InputError(
            f"There is nothing to separate: requested {requested or 'all'}, maximum 0, since "
            f"every column of {matrix.name} is constant to within its precision."
        )
    if requested is not None and requested > rank:
        raise InputError(
            f"Too many components: requested {requested}, maximum {rank}, the numerical rank of "
            f"{matrix.name}. Some columns are constant, or combinations of others. Ask for fewer, "
            f"or for the numerical rank with n_components={literal(None)}."
        )
    return requested or rank


def _gram(rows: Floats) -> Floats:
    return rows.T @ rows


def _tall_columns(matrix: Matrix) -> _Columns:
    spread = spread_of(matrix)
    root = spread.root()
    projection = span(replace(spread, stored_root=root)).projection
    assert projection is not None
    return _Columns(
        spread.mean,
        spread.norms,
        (root @ projection).T @ root,
        lambda weights: _gram(root @ weights),
        lambda scores: projection @ scores,
    )


def _wide_columns(matrix: Matrix) -> _Columns:
    require_memory(
        8 * 5 * matrix.n_rows * matrix.width,
        f"Whitening the {matrix.width:,} columns of {matrix.name}",
        "Pool or drop columns first.",
    )
    parts, (mean, norms) = _small_parts(matrix.width), _means_and_norms(matrix)
    coordinates = loadings(matrix, span(matrix))

    def gram_after(weights: Floats) -> Floats:
        terms = (centred_columns(matrix, part) @ weights[part] for part in parts)
        return _gram(sum(terms, np.zeros((matrix.n_rows, weights.shape[1]))))

    def weights_for(scores: Floats) -> Floats:
        sizes = np.where(norms > 0, np.hypot(norms, np.sqrt(matrix.n_rows) * mean), np.inf)
        return np.linalg.lstsq(coordinates / sizes, scores, rcond=EPS64)[0] / sizes[:, None]

    return _Columns(mean, norms, coordinates, gram_after, weights_for)


def _principal_axes(coordinates: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """The first `count` left vectors, singular values and right vectors, with fixed signs."""
    axes, singular_values, transposed = np.linalg.svd(coordinates.T, full_matrices=False)
    scores = transposed.T
    if singular_values[count - 1] < _PLAIN_SVD_RANGE * singular_values[0]:
        axes, singular_values, scores = jacobi_svd(coordinates.T)
    breaks = 1 + np.flatnonzero(singular_values[1:] < (1 - _TIED) * singular_values[:-1])
    for tied in np.split(np.arange(len(singular_values)), breaks):
        if tied[0] < count:
            turn = _towards_first_columns(axes[:, tied])
            axes[:, tied], scores[:, tied] = axes[:, tied] @ turn, scores[:, tied] @ turn
    return scores[:, :count], singular_values[:count], axes[:, :count]


def _towards_first_columns(axes: Floats) -> Floats:
    """A rotation that fixes the basis of one eigenspace, which rounding would otherwise choose.

    It orthonormalises the data's first columns as seen in that space. For a single eigenvector,
    this makes the first clearly non-zero entry positive.
    """
    size = axes.shape[1]
    turn = np.empty((size, 0))
    for row in axes:
        for _ in range(2):
            row = row - turn @ (row @ turn)
        if (length := np.linalg.norm(row)) > _CLEARLY_NON_ZERO:
            turn = np.column_stack([turn, row / length])
            if turn.shape[1] == size:
                break
    return turn


def _small_parts(length: int) -> list[slice]:
    """Of the rows or the columns, so that a few copies of one are small beside the input."""
    return slices(length, min(max(length // _PARTS, _SHORTEST_PART), _LONGEST_PART))


def _means_and_norms(matrix: Matrix) -> tuple[Floats, Floats]:
    """Of each column. The norms are of the centred columns, and exactly 0 for a constant one."""
    first, parts = matrix.block(slice(1))[0], _small_parts(matrix.width)
    offsets = [(matrix.block(slice(None), part) - first[part]).mean(axis=0) for part in parts]
    norms = [np.linalg.norm(centred_columns(matrix, part), axis=0) for part in parts]
    return first + np.concatenate(offsets), np.concatenate(norms)


def _leading_coordinates(matrix: Matrix, mean: Floats, scale: Floats, count: int) -> Floats | None:
    """The centred, scaled columns in an orthonormal basis of their first `count` components.

    Finding all components of wide or near-square data would take several matrices as large as
    the input. None where the last of these is tied with the next.
    """
    (size, length), wide = sorted(matrix.values.shape), matrix.width > matrix.n_rows
    parts = _small_parts(length)

    def block(part: slice) -> Floats:
        if wide:
            return (centred_columns(matrix, part) / scale[part]).T
        return matrix.shifted(part, mean) / scale

    products = gram(lambda part, _: block(part), length, size, None, parts[0].stop)
    wanted = size - count - 1, size - 1
    # Unlike NumPy's, this routine works in place.
    rising, vectors = scipy_linalg().eigh(
        products.T, overwrite_a=True, check_finite=False, subset_by_index=wanted
    )
    del products
    if rising[1] - rising[0] <= _CLEAR_GAP * rising[-1]:
        return None

    # Only the space is taken from the products. The rows restore the digits that squaring lost.
    basis = vectors[:, :0:-1].copy()
    if not wide:
        basis = np.linalg.qr(np.vstack([block(part) @ basis for part in parts])).Q
    columns = _small_parts(matrix.width)
    return np.hstack([basis.T @ centred_columns(matrix, part) for part in columns]) / scale
