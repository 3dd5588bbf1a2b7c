"""The public type of dissimilarities, and their way through the door."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from .._runtime.arrays import EPS64, Floats, Indices
from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError, InputTypeError
from .._runtime.pickling import public
from .containers import Table, unpack
from .matrix import Matrix
from .row_labels import comparable
from .squares import Square, checked_square, count_of_samples, recognised, square_of


@public()
class Dissimilarity:
    """How unlike each pair of samples or conditions is: an RDM, or a matrix of distances.

    It takes the place of a matrix in any measure that depends only on pairs of rows.
    ``numpy.asarray`` gives the square, and ``len`` the number of samples.

    Parameters
    ----------
    values : array-like of shape (n, n) or (n * (n - 1) / 2,)
        A symmetric square whose diagonal is zero or NaN, as one triangle may be too. Or the values
        above its diagonal, row by row, as ``scipy.spatial.distance.pdist`` gives them. They may be
        negative, but not missing.
    labels : sequence of length n, optional
        The samples' names, which are checked like row labels. By default a data frame's own.

    Attributes
    ----------
    condensed : ndarray of shape (n * (n - 1) / 2,)
        The values above the diagonal, row by row. Read-only.
    labels : tuple of str, or None

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> np.asarray(repcheck.Dissimilarity([1, 3, 2], labels=["cat", "dog", "car"]))
    array([[0., 1., 3.],
           [1., 0., 2.],
           [3., 2., 0.]])
    """

    holds_dissimilarities = True

    def __init__(self, values: Any, labels: Iterable[Any] | None = None) -> None:
        square = read_square(values, "values")
        self._condensed, self._eps = square.condensed(), square.eps
        if labels is None and square.row_labels is not None:
            labels = comparable([square.row_labels])[0]
        self._labels = None if labels is None else _checked_labels(labels, square.n_rows)

    @property
    def condensed(self) -> Floats:
        view = self._condensed.view()
        view.flags.writeable = False
        return view

    @property
    def labels(self) -> tuple[str, ...] | None:
        return self._labels

    def _take(self, rows: Indices) -> "Dissimilarity":
        labels = self._labels and [self._labels[row] for row in rows]
        return of_pairs(read_square(self, "values").take(rows).condensed(), labels, self._eps)

    def __len__(self) -> int:
        return count_of_samples(len(self._condensed))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("A Dissimilarity keeps one triangle, so its square is always a copy.")
        return square_of(self._condensed).astype(dtype or np.float64, copy=False)

    def __repr__(self) -> str:
        named = f" ({listing(self._labels, 5)})" if self._labels else ""
        low, high = self._condensed.min(), self._condensed.max()
        return f"Dissimilarity of {len(self)} samples{named}, from {low:.3g} to {high:.3g}"


def read_square(data: Any, name: str) -> Square:
    """What can only be dissimilarities, in any container, square or condensed."""
    if isinstance(data, Square):
        return data
    if isinstance(data, Dissimilarity):
        labels = None if data.labels is None else np.array(data.labels)
        return Square(np.asarray(data), name, data._eps, row_labels=labels)
    if isinstance(data, Table) and data.holds_dissimilarities:
        square = checked_square(unpack(data.values, name))
        if data.row_labels is not None:
            _checked_labels(data.row_labels, square.n_rows)
        return replace(square, row_labels=data.row_labels)
    return checked_square(unpack(data, name))


def unpack_either(data: Any, name: str) -> Matrix:
    """Dissimilarities, if they are declared or have that shape, and otherwise features."""
    if getattr(data, "holds_dissimilarities", False) is True:
        return read_square(data, name)
    return recognised(unpack(data, name))


def bare_square(data: Any, name: str) -> Square | None:
    """For a table that may hold anything."""
    try:
        matrix = unpack_either(data, name)
    except InputTypeError:
        return None
    return matrix if isinstance(matrix, Square) else None


def of_pairs(condensed: Floats, labels: Any, eps: float = EPS64) -> Dissimilarity:
    """From values that need no check."""
    made = object.__new__(Dissimilarity)
    made._condensed, made._eps = condensed, eps
    made._labels = None if labels is None else _checked_labels(labels, len(made))
    return made


def _checked_labels(labels: Any, count: int) -> tuple[str, ...]:
    if isinstance(labels, str | bytes | set | frozenset) or not isinstance(labels, Iterable):
        raise InputTypeError(f"labels must list the samples in order, and is {literal(labels)}.")
    if len(texts := tuple(map(str, labels))) != count:
        raise InputError(f"There are {len(texts)} labels for dissimilarities of {count} samples.")
    return texts
