"""Whiten with the leading eigenpairs of the covariance, in any units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._inputs.matrix import Matrix
from .._moments.bases import jacobi_svd, loadings, rank_threshold, span
from .._moments.rounding import holds_only_rounding
from .._moments.spread import centred_columns, spread_of
from .._moments.summing import gram
from .._runtime.arrays import EPS64, Floats, Indices, slices
from .._runtime.blas import scipy_linalg
from .._runtime.dialect import literal
from .._runtime.errors import InputError, TooLargeError
from .._runtime.memory import require_memory
from .model import Options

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
# An axis whose weights magnify the columns this much is likely to be their rounding.
_ROUNDING_AXIS = 1e4


@dataclass(frozen=True, eq=False)
class Whitening:
    """(x - mean) / scale @ whitener is white, and white rows @ colourer undo that.

    `eigenvalues` are all of them, and `axes` has the places among them of those that were kept.
    `n_rounding` of those hold only the rounding of the values, and make up a count that was named.
    """

    mean: Floats
    scale: Floats
    eigenvalues: Floats
    whitener: Floats
    colourer: Floats
    axes: Indices
    n_rounding: int = 0

    def only(self, kept: Indices) -> "Whitening":
        whitener = self.whitener.take(kept, axis=1)
        return replace(self, whitener=whitener, colourer=self.colourer[kept], axes=self.axes[kept])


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


def whiten(matrix: Matrix, most: int, options: Options) -> Whitening:
    """With the wanted components, then well-determined ones up to `most`. For None, the rank."""
    wanted, scaling, white = options.wanted, options.feature_scaling, None
    if wanted and wanted < matrix.width and matrix.n_rows < _TALL * matrix.width:
        most = max(wanted, min(most, matrix.width - 1))
        white = _from_leading_axes(matrix, wanted, most, scaling)
    white = white or _from_all_axes(matrix, wanted, most, scaling)
    if options.precision == "float64":
        return white
    kept = _above_rounding(matrix, white)
    if wanted and len(kept) < wanted:  # a faint source may lie beyond the rounding of loud ones
        white = _from_all_axes(matrix, None, most, scaling)
        kept = _above_rounding(matrix, white)
    if (lacking := (wanted or 1) - len(kept)) > 0:  # exact counts can look just like rounding
        filled = np.union1d(kept, np.setdiff1d(white.axes, kept)[:lacking])
        return replace(white.only(filled), n_rounding=lacking)
    return white.only(kept[: wanted and max(wanted, most)])


def _above_rounding(matrix: Matrix, white: Whitening) -> Indices:
    weights = white.whitener / white.scale[:, None]
    return np.flatnonzero(~holds_only_rounding(matrix, white.mean, weights))


def _well_determined(weights: Floats, norms: Floats, least: int) -> int:
    """How many leading axes to keep, of those whose `weights` give vectors of length 1."""
    is_rounding = np.linalg.norm(weights[:, least:] * norms[:, None], axis=0) > _ROUNDING_AXIS
    return least + int(np.append(is_rounding, True).argmax())


def _from_leading_axes(
    matrix: Matrix, least: int, most: int, feature_scaling: bool
) -> Whitening | None:
    mean, norms = _means_and_norms(matrix)
    scale = _scale(matrix, norms, feature_scaling)
    if (leading := _leading_coordinates(matrix, mean, scale, least, most)) is None:
        return None
    coordinates, squares = leading
    scores, singular_values, axes = _principal_axes(coordinates, len(coordinates))
    axes[norms == 0] = 0
    sizes = np.hypot(norms, np.sqrt(matrix.n_rows) * mean)
    rounding = rank_threshold(matrix.eps, matrix.n_rows, matrix.width, np.sqrt(matrix.width))
    magnified = axes * np.outer(sizes / scale, rounding / singular_values)
    counts = range(_well_determined(axes / singular_values, norms / scale, least), least - 1, -1)
    # Other weights would magnify the columns' rounding to a component: the rank rule decides.
    if not (count := next((k for k in counts if np.linalg.norm(magnified[:, :k], 2) < 1), 0)):
        return None
    root, squares[: len(singular_values)] = np.sqrt(matrix.n_rows - 1), singular_values**2
    whitener = axes[:, :count] / (singular_values[:count] / root)
    colourer = scores[:, :count].T / root @ coordinates
    eigenvalues = _all_eigenvalues(matrix, squares)
    return Whitening(mean, scale, eigenvalues, whitener, colourer, np.arange(count))


def _all_eigenvalues(matrix: Matrix, squares: Floats) -> Floats:
    """As many as centred data of this shape has."""
    count = min(matrix.width, matrix.n_rows - 1)
    return np.append(np.maximum(squares, 0), np.zeros(count))[:count] / (matrix.n_rows - 1)


def _from_all_axes(
    matrix: Matrix, requested: int | None, most: int, feature_scaling: bool
) -> Whitening:
    columns = _wide_columns(matrix) if matrix.width > matrix.n_rows else _tall_columns(matrix)
    least = _count_within_rank(matrix, requested, rank := len(columns.coordinates))
    scale = _scale(matrix, columns.norms, feature_scaling)
    coordinates, count = columns.coordinates / scale, max(least, min(most, rank))
    scores, singular_values, axes = _principal_axes(coordinates, count)

    weights = axes / singular_values[:count] / scale[:, None]
    if np.abs(columns.gram_after(weights) - np.eye(count)).max() > _WHITE:
        # Rounding in large columns outweighs small ones, and the eigenvectors would pick it up.
        weights = columns.weights_for(scores)
    weights[columns.norms == 0] = 0
    count, degrees = _well_determined(weights, columns.norms, least), matrix.n_rows - 1
    return Whitening(
        columns.mean,
        scale,
        _all_eigenvalues(matrix, singular_values**2),
        weights[:, :count] * scale[:, None] * np.sqrt(degrees),
        scores[:, :count].T @ coordinates / np.sqrt(degrees),
        np.arange(count),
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
    """The first `count` left and right vectors, with fixed signs, about all singular values."""
    axes, singular_values, transposed = np.linalg.svd(coordinates.T, full_matrices=False)
    scores = transposed.T
    if singular_values[count - 1] < _PLAIN_SVD_RANGE * singular_values[0]:
        axes, singular_values, scores = jacobi_svd(coordinates.T)
    breaks = 1 + np.flatnonzero(singular_values[1:] < (1 - _TIED) * singular_values[:-1])
    for tied in np.split(np.arange(len(singular_values)), breaks):
        if tied[0] < count:
            turn = _towards_first_columns(axes[:, tied])
            axes[:, tied], scores[:, tied] = axes[:, tied] @ turn, scores[:, tied] @ turn
    return scores[:, :count], singular_values, axes[:, :count]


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


def _leading_coordinates(
    matrix: Matrix, mean: Floats, scale: Floats, least: int, most: int
) -> tuple[Floats, Floats] | None:
    """The centred, scaled columns in an orthonormal basis of their first components, and all
    squared singular values.

    Finding all components of wide or near-square data would take several matrices as large as
    the input. None where each from `least` to `most` is tied with the next.
    """
    (size, length), wide = sorted(matrix.values.shape), matrix.width > matrix.n_rows
    parts = _small_parts(length)

    def block(part: slice) -> Floats:
        if wide:
            return (centred_columns(matrix, part) / scale[part]).T
        return matrix.shifted(part, mean) / scale

    products = gram(lambda part, _: block(part), length, size, None, parts[0].stop)
    # Unlike NumPy's, this routine works in place. It spoils one triangle and the diagonal.
    eigh, diagonal = (
        partial(scipy_linalg().eigh, overwrite_a=True, check_finite=False),
        products.diagonal().copy(),
    )
    squares = eigh(products.T, lower=False, eigvals_only=True)[::-1].copy()
    is_apart = squares[least - 1 : most] - squares[least : most + 1] > _CLEAR_GAP * squares[0]
    if not is_apart.any():
        return None
    count = least + int(np.flatnonzero(is_apart)[-1])
    np.fill_diagonal(products, diagonal)
    vectors = eigh(products.T, subset_by_index=(size - count, size - 1))[1]
    del products

    # Only the space is taken from the products. The rows restore the digits that squaring lost.
    basis = vectors[:, ::-1].copy()
    if not wide:
        basis = np.linalg.qr(np.vstack([block(part) @ basis for part in parts])).Q
    columns = _small_parts(matrix.width)
    return np.hstack([basis.T @ centred_columns(matrix, part) for part in columns]) / scale, squares
