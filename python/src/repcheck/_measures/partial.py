"""The correlation between what confounds leave of two matrices' dissimilarities."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from .._inputs.checks import NamedItems, named_items
from .._inputs.matrix import Matrix, MatrixSet
from .._inputs.squares import Square, count_of_samples, square_of
from .._runtime.arrays import Floats
from .._runtime.errors import InputError, Undefined
from .._runtime.memory import require_memory
from .._tiles.products import OVERALL_MEAN, entries_of
from .._tiles.walk import PairValues
from .on_tiles import TilesMeasure

ValuesOf = Callable[[Matrix], PairValues]

# As a share of a centred vector's length: what is left below this is rounding.
_NOTHING_LEFT = 1e-9
_DEGREE, _MOST_AXES, _PAIRS_PER_TERM = 4, 11, 10


def named_confounds(partial: Any) -> tuple[list[Any], list[str], list[str]]:
    """One matrix, which may be a nested list of numbers, or a list or dict of them."""
    is_list = isinstance(partial, list | tuple) and not (
        partial and all(np.isscalar(item) or isinstance(item, list | tuple) for item in partial)
    )
    if is_list or isinstance(partial, Mapping | NamedItems):
        return named_items(partial, "partial")
    return [partial], [""], ["partial"]


class Trends:
    """The products of the rows' places on the main axes of the confounds, as terms to take out.

    A gradient has a direction and a patch a place, which no function of the distance can express.
    """

    def __init__(self, apart: Floats) -> None:
        count = len(apart)
        # With a constant, k axes have (k + 1) (k + 2) / 2 products.
        n_terms = count * (count - 1) // (2 * _PAIRS_PER_TERM)
        most = min(max(0, count_of_samples(n_terms) - 2), _MOST_AXES)
        centred = apart - apart.mean(axis=0)
        sizes, axes = np.linalg.eigh(centred.mean(axis=1, keepdims=True) - centred)
        # Of axes that tie, rounding would choose which to keep.
        least = max(sizes[-most - 1], 0) + _NOTHING_LEFT * np.abs(sizes).max()
        self._axes = np.c_[np.full(count, count**-0.5), axes[:, sizes > least]]
        # The diagonal holds no pairs, so it is given the values that the fit has there.
        overlaps = np.square(self._axes @ self._axes.T)
        self._filling = np.linalg.pinv(np.eye(count) - overlaps, _NOTHING_LEFT, hermitian=True)

    def removed_from(self, entries: Floats) -> Floats:
        axes = self._axes
        weights = axes.T @ square_of(entries) @ axes
        weights += axes.T * (self._filling @ np.vecdot(axes @ weights, axes)) @ axes
        return entries - Square(axes @ weights @ axes.T).condensed()

    def followed_by(self, entries: Floats) -> list[Floats]:
        """Curves of the distance along just those axes that the centred `entries` follow.

        A matrix may follow one feature of a confound, by a curve that products cannot express.
        """
        from scipy.spatial.distance import pdist

        axes = self._axes[:, 1:]
        places = axes @ (axes.T @ square_of(entries) @ axes)
        if np.linalg.norm(places) <= _NOTHING_LEFT * np.linalg.norm(entries):
            return []
        squares = pdist(places, "sqeuclidean")
        # Smooth, unlike ranks, which would order equal distances by their rounding.
        return _powers(squares / (squares + squares.mean()), _DEGREE)


class Partial(TilesMeasure):
    """Its forms are residuals, so shuffles move those."""

    centring = OVERALL_MEAN
    why_zero = "The confounds leave nothing of the dissimilarities of {}."

    def __init__(
        self, values_of: ValuesOf, terms: Sequence[Floats], trends: Trends | None = None
    ) -> None:
        self._values_of, self._trends = values_of, trends
        self._basis = _basis_of(terms, self._detrended)

    def prepare(self, matrix: Matrix) -> PairValues:
        from .._tiles.kernels import stored_values

        entries = entries_of(self._values_of(matrix))
        size = np.linalg.norm(entries)
        entries = entries - entries.mean()
        curves = [] if self._trends is None else self._trends.followed_by(entries)
        entries = self._residual(entries)
        if curves:
            entries = _without(_basis_of(curves, self._residual), entries)
        return stored_values(square_of(entries * (np.linalg.norm(entries) > _NOTHING_LEFT * size)))

    def _detrended(self, entries: Floats) -> Floats:
        return entries if self._trends is None else self._trends.removed_from(entries)

    def _residual(self, entries: Floats) -> Floats:
        return _without(self._basis, self._detrended(entries))


def _basis_of(terms: Sequence[Floats], left_of: Callable[[Floats], Floats]) -> Floats:
    """Orthonormal rows that span what is left of the centred terms."""
    columns = np.array(terms) - np.mean(terms, axis=1, keepdims=True)
    lengths = np.linalg.norm(columns, axis=1, keepdims=True)
    units = list(map(left_of, columns / np.where(lengths, lengths, 1)))
    _, sizes, axes = np.linalg.svd(units, full_matrices=False)
    return axes[sizes > _NOTHING_LEFT]


def _without(basis: Floats, entries: Floats) -> Floats:
    return entries - (basis @ entries) @ basis


def _powers(shares: Floats, degree: int) -> list[Floats]:
    return list(accumulate([shares - 0.5] * degree, np.multiply))


def linear_terms(mats: MatrixSet, values_of: ValuesOf) -> list[Floats]:
    require_memory(
        8 * mats.n_rows**2 * (2 * len(mats) + 3 * (_DEGREE + 1) * (len(mats.confounds) + 1) + 5),
        f"Taking confounds out of all pairs of {mats.n_rows:,} rows",
        "Use fewer rows or matrices.",
    )
    try:
        terms = [entries_of(values_of(confound)) for confound in mats.confounds]
    except Undefined as reason:
        raise InputError(str(reason)) from None
    # Equal values may differ by their rounding, which would be a confound of its own.
    return [term * (term.std() > _NOTHING_LEFT * np.abs(term).max()) for term in terms]


def curved_terms(
    linear: list[Floats], ranks: list[Floats], count: int, in_time: bool
) -> tuple[list[Floats], Floats]:
    """With powers of the confounds' ranks. And how far apart rows are in all of them together."""
    if in_time:
        lags = np.concatenate([np.arange(1.0, count - row) for row in range(count)])
        linear, ranks = [*linear, lags], [*ranks, -np.square(count - lags)]
    shares = [(own - own.min()) / (np.ptp(own) or 1) for own in ranks]
    degree = min(_DEGREE, len(shares[0]) // (_PAIRS_PER_TERM * len(shares)))
    powers = [power for share in shares for power in _powers(share, degree)]
    return [*linear, *powers], square_of(np.sum(shares, axis=0))
