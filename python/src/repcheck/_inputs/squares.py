"""Dissimilarities behind the door: a square whose rows and columns are both the samples."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import isqrt
from typing import Any, ClassVar

import numpy as np

from .._runtime.arrays import Floats, Indices
from .._runtime.dialect import listing, literal, position, spell
from .._runtime.errors import InputError, InputTypeError, warn
from .._runtime.forks import cached_property
from .._runtime.memory import require_memory
from .matrix import Matrix, MatrixSet

# As shares of the largest value. Files keep about six digits, and distances from dot products half.
_LEAST_ROUNDING, _MOST_ROUNDING = 1e-5, 1e-2


@dataclass(frozen=True, eq=False)
class Square(Matrix):
    """`values` are float64 in C order, exactly symmetric, and 0 on the diagonal.

    One that `was_bare` came as a plain matrix, and was known by its shape.
    """

    was_bare: bool = False
    holds_dissimilarities: ClassVar[bool] = True

    def take(self, rows: slice | Indices) -> "Square":
        kept = np.arange(self.n_rows)[rows]
        return replace(self, values=self.values[np.ix_(kept, kept)], row_labels=None)

    def condensed(self) -> Floats:
        """The pairs in SciPy's order."""
        return np.concatenate([row[i + 1 :] for i, row in enumerate(self.values)])

    @cached_property
    def least(self) -> float:
        """0 unless some are negative."""
        return float(self.values.min())

    def as_features(self) -> Matrix:
        return self._coordinates

    @cached_property
    def _coordinates(self) -> Matrix:
        require_memory(
            4 * self.values.nbytes,
            f"Placing the samples of {self.name} in space, to treat them as a series,",
            "Use fewer samples, or turn series off if they are independent.",
        )
        products = np.square(np.maximum(self.values, 0)) / -2
        products -= products.mean(axis=0)
        variances, axes = np.linalg.eigh(products - products.mean(axis=1, keepdims=True))
        # Axes no longer than the imaginary ones are noise, which a probe might weigh equally.
        kept = variances >= min(max(1e-10 * variances[-1], -variances[0]), variances[-1])
        return Matrix(axes[:, kept] * np.sqrt(np.abs(variances[kept])), self.name)


def distances_among(points: Matrix) -> Square:
    from scipy.spatial.distance import pdist

    return Square(square_of(pdist(points.dense())), points.name)


def advice_for_pairs(matrix: Matrix) -> str:
    """For a message about a vector that has the length of condensed dissimilarities."""
    size = count_of_samples(matrix.n_rows)
    if matrix.width > 1 or size < 3 or size * (size - 1) // 2 != matrix.n_rows:
        return ""
    how = spell(python="Dissimilarity(values)", r="a dist object")
    return f"If {matrix.name} lists the pairs of {size} samples, pass it as {how}."


def as_lengths(mats: MatrixSet) -> MatrixSet:
    """For a measure that squares dissimilarities, which would turn the negative ones round."""
    if not (negative := [m for m in mats if isinstance(m, Square) and m.least < 0]):
        return mats
    warn(
        f"Some dissimilarities of {listing(m.name for m in negative)} are negative. This measure "
        "takes them for lengths, so those count as 0. rsa takes them as they are, and its "
        'method "whitened_cosine" is the linear CKA of squared distances such as crossnobis.'
    )
    return mats.each(lambda m: replace(m, values=np.maximum(m.values, 0)) if m in negative else m)


def words_for_bare(matrices: Iterable[Matrix]) -> tuple[str, ...]:
    """For a heading."""
    bare = [matrix.name for matrix in matrices if isinstance(matrix, Square) and matrix.was_bare]
    return (f"{listing(bare, 4)} taken for dissimilarities",) if bare else ()


def square_of(condensed: Floats) -> Floats:
    size = count_of_samples(len(condensed))
    _require_room(size)
    square, start = np.zeros((size, size)), 0
    for i in range(size - 1):
        stop = start + size - 1 - i
        square[i, i + 1 :] = square[i + 1 :, i] = condensed[start:stop]
        start = stop
    return square


def count_of_samples(n_pairs: int) -> int:
    """The most that have no more pairs than this."""
    return (1 + isqrt(1 + 8 * n_pairs)) // 2


def checked_square(matrix: Matrix) -> Square:
    """From what is declared to be dissimilarities: a square, or the pairs in one row or column."""
    if hasattr(matrix.values, "nnz"):
        matrix = replace(matrix, values=matrix.dense())
    matrix = _tidied(matrix)
    name, shape = matrix.name, matrix.values.shape
    if min(shape) == 1:
        size = count_of_samples(count := max(shape))
        if (below := size * (size - 1) // 2) != count or size < 2:
            raise InputError(
                f"There are {count} values in {name}, which is not one for each pair: {size} "
                f"samples have {below} pairs, and {size + 1} have {below + size}. Pass the values "
                "above the diagonal, row by row, or the whole square."
            )
        square = Square(square_of(matrix.dense().ravel()), name, matrix.eps)
        _require_finite(square)
        return square
    if shape[0] != shape[1] or shape[0] < 2:
        raise InputError(
            f"Dissimilarities have a row and a column for each of two or more samples, and {name} "
            f"is {shape[0]} x {shape[1]}. From a matrix of features, dissimilarity() makes them."
        )
    _require_finite(matrix)
    labels = _labels_of_both_sides(matrix)
    if (fault := _fault(matrix)) is not None:
        raise InputError(fault)
    return _evened(matrix, labels, was_bare=False)


def recognised(matrix: Matrix) -> Matrix:
    """A `Square` if this dense matrix has the shape of dissimilarities, and otherwise itself."""
    if (square := _as_square(matrix)) is None:
        return matrix
    # With holes it is no matrix of features either, so any error should speak of pairs.
    if not np.isfinite(_largest(matrix)) and _has_mirrored_values(square.values):
        return replace(checked_square(matrix), was_bare=True)
    if not 0 < _largest(square) < np.inf or _fault(square) is not None:
        return matrix
    if _is_level(square.values) and matrix.values[0, -1] != matrix.values[-1, -square.width]:
        return matrix  # a triangle of ones is an ordinal code
    return _evened(square, _labels_of_both_sides(square), was_bare=True)


def doubt_about(matrix: Matrix) -> str | None:
    """Why features that passed `recognised` may hold a value for each pair after all."""
    if (square := _as_square(matrix)) is None or not np.isfinite(_largest(square)):
        return None
    values, n_pairs = square.values, square.n_rows * (square.n_rows - 1)
    if values.diagonal().any():
        # Beside a huge diagonal or offset, any asymmetry would pass for rounding.
        has_pairs = not _asymmetry(square) and not _asymmetry(
            replace(square, values=_hollow(values - float(values[0, 1])))
        )
    else:
        has_pairs = np.count_nonzero(values) == n_pairs
    return _fault(square) if has_pairs and not _is_level(values) else None


def warn_of_doubtful(matrices: Iterable[Matrix]) -> None:
    """Such squares can be features too, as the rows of a connectivity matrix are."""
    if doubts := {m.name: doubt for m in matrices if (doubt := doubt_about(m))}:
        warn(
            f"Taken for features, though shaped like a table of pairs: {listing(doubts, 4)}. "
            f"{next(iter(doubts.values()))} If the columns are features, add a column of zeros."
        )


def _as_square(matrix: Matrix) -> Matrix | None:
    values = matrix.values
    is_near = isinstance(values, np.ndarray) and 0 <= values.shape[1] - len(values) <= 1
    if matrix.holds_dissimilarities or not is_near:
        return None
    square = _tidied(matrix)
    return square if square.n_rows == square.width > 2 else None


def _tidied(matrix: Matrix) -> Matrix:
    """As files and toolboxes keep squares: after a column of labels, with NaN for a diagonal, or
    with one triangle left at 0 or NaN.
    """
    values = matrix.values
    if matrix.n_rows < 3:
        return matrix
    if matrix.width == matrix.n_rows + 1 and _are_labels(first := values[:, 0]):
        columns, values = matrix.columns and matrix.columns[1:], values[:, 1:]
        matrix = replace(matrix, values=values, columns=columns, row_labels=first.astype(np.int64))
    if matrix.width != matrix.n_rows:
        return matrix
    if np.isnan(values.diagonal()).all():
        values = _hollow(values)
    for side in values, values.T:
        if _is_blank(side[0, 1:]) and _is_blank(side[above := ~np.tri(len(side), dtype=bool)]):
            return replace(matrix, values=np.where(above, side.T, side))
    return matrix if values is matrix.values else replace(matrix, values=values)


def _hollow(values: np.ndarray) -> np.ndarray:
    return np.where(np.eye(len(values), dtype=bool), 0, values)


def _is_blank(cells: np.ndarray) -> bool:
    return bool((cells == 0).all() or np.isnan(cells).all())


def _is_level(values: np.ndarray) -> bool:
    """Whether all cells off the diagonal are equal."""
    return bool(((values == values[0, 1]) | np.eye(len(values), dtype=bool)).all())


def _has_mirrored_values(values: np.ndarray) -> bool:
    known = np.isfinite(values) & ~np.eye(len(values), dtype=bool)
    return bool(known.any()) and np.allclose(values, values.T, equal_nan=True)


def _largest(matrix: Matrix) -> float:
    return max(float(matrix.values.max()), -float(matrix.values.min()))


def _are_labels(column: np.ndarray) -> bool:
    is_whole = (np.abs(column.astype(float)) < 2.0**63).all() and (column == np.round(column)).all()
    return bool(is_whole) and len(np.unique(column)) == len(column)


def may_hold_pairs(values: Any, largest: Any) -> bool:
    """A quick look at the diagonal and the first row, which a GPU can take too."""
    if not values.shape[0] == values.shape[1] > 2:
        return False
    signs = values.diagonal(), values[0] - values[:, 0], values[0, 1:], values[1:, 0]
    return any(abs(sign).max() < _MOST_ROUNDING * largest for sign in signs)


def needs_features(what: str, name: str, was_bare: bool = False) -> InputTypeError:
    kind = spell(python="a Dissimilarity", r="a dist object")
    found = (
        "is a symmetric or triangular square with a zero diagonal, and so is taken for "
        "dissimilarities"
        if was_bare
        else f"holds dissimilarities ({kind})"
    )
    return InputTypeError(
        f"{what} needs a matrix of features, but {name} {found}. Pass the data that they came "
        "from, or compare them by a measure of pairs of rows, such as rsa."
        + " If its columns are features after all, add a column of zeros."
        * was_bare
    )


def require_features(matrices: Iterable[Matrix], what: str) -> None:
    for matrix in matrices:
        if isinstance(matrix, Square):
            raise needs_features(what, matrix.name, matrix.was_bare)


def _fault(matrix: Matrix) -> str | None:
    """Why a finite square does not hold dissimilarities."""
    diagonal = matrix.values.diagonal().astype(np.float64)
    if abs(diagonal[row := int(np.abs(diagonal).argmax())]) > _rounding(matrix):
        return (
            f"The diagonal of {matrix.name} is not zero: row {position(row)} has "
            f"{diagonal[row]:g}. If these are similarities, such as correlations, pass 1 minus "
            "them. If they are dissimilarities, give them a diagonal of zeros."
        )
    return _asymmetry(matrix)


def _asymmetry(matrix: Matrix) -> str | None:
    values, rounding = matrix.values, _rounding(matrix)
    for rows in matrix.row_blocks():
        gaps = np.abs(np.subtract(values[rows], values[:, rows].T, dtype=np.float64))
        if gaps.max() > rounding:
            row, column = np.add(np.unravel_index(gaps.argmax(), gaps.shape), (rows.start, 0))
            return (
                f"The values in {matrix.name} are not symmetric: row {position(row)}, column "
                f"{position(column)} is {values[row, column]:g}, and its mirror image is "
                f"{values[column, row]:g}. Pass (d + {spell(python='d.T', r='t(d)')}) / 2."
            )
    return None


def _rounding(matrix: Matrix) -> float:
    share = min(max(4 * matrix.eps**0.5, _LEAST_ROUNDING), _MOST_ROUNDING)
    return share * _largest(matrix)


def _evened(matrix: Matrix, labels: Any, was_bare: bool) -> Square:
    _require_room(matrix.n_rows)
    values = np.empty((matrix.n_rows,) * 2)
    for rows in matrix.row_blocks():
        values[rows] = (matrix.block(rows) + matrix.block(slice(None), rows).T) / 2
    np.fill_diagonal(values, 0)
    return Square(values, matrix.name, matrix.eps, row_labels=labels, was_bare=was_bare)


def _labels_of_both_sides(matrix: Matrix) -> Any:
    """Those of the rows or, where these only count, those of the columns."""
    rows = None if matrix.row_labels is None else [str(label) for label in matrix.row_labels]
    columns = None if matrix.columns is None else list(matrix.columns)
    if rows and columns and rows != columns and sorted(rows) == sorted(columns):
        place = next(i for i, label in enumerate(rows) if label != columns[i])
        raise InputError(
            f"The rows and the columns of {matrix.name} come in different orders: row "
            f"{position(place)} is {literal(rows[place])}, and that column is "
            f"{literal(columns[place])}. Put the columns in the order of the rows."
        )
    counts = [[str(first + i) for i in range(matrix.n_rows)] for first in (0, 1)]
    if rows and rows not in counts:
        return matrix.row_labels
    unnamed = [[stem + number for number in own] for own in counts for stem in ("", "V", "X")]
    return np.array(columns) if columns and columns not in unnamed else matrix.row_labels


def _require_finite(matrix: Matrix) -> None:
    for rows in matrix.row_blocks():
        if not np.isfinite(block := matrix.block(rows)).all():
            row, column = np.argwhere(~np.isfinite(block))[0]
            state = "missing" if np.isnan(block[row, column]) else "infinite"
            raise InputError(
                f"In {matrix.name}, the dissimilarity of samples {position(rows.start + row)} and "
                f"{position(column)} is {state}. Every pair needs one: drop one of those samples "
                "from all of the data, or fill it in."
            )


def _require_room(size: int) -> None:
    job = f"Holding the dissimilarities of {size:,} samples"
    require_memory(8 * size**2, job, "Use fewer samples, or pass the features that they came from.")
