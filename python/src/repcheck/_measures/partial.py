"""The correlation between what confounds leave of two matrices' dissimilarities."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations_with_replacement, islice
from typing import Any

import numpy as np

from .._inputs.checks import NamedItems, named_items
from .._inputs.matrix import Matrix, MatrixSet
from .._inputs.squares import count_of_samples, square_of
from .._runtime.arrays import Floats
from .._runtime.errors import InputError, Undefined
from .._runtime.memory import require_memory
from .._tiles.products import OVERALL_MEAN, entries_of
from .._tiles.walk import PairValues
from .on_tiles import TilesMeasure

ValuesOf = Callable[[Matrix], PairValues]

# As a share of a centred vector's length: what is left below this is rounding.
_NOTHING_LEFT = 1e-9
_DEGREE, _PAIRS_PER_TERM = 4, 10
# With more rows the nearest are close enough, and trends would take much time and memory.
_AXES, _MOST_ROWS_FOR_TRENDS = 5, 500


def named_confounds(partial: Any) -> tuple[list[Any], list[str], list[str]]:
    """One matrix, which may be a nested list of numbers, or a list or dict of them."""
    is_list = isinstance(partial, list | tuple) and not (
        partial and all(np.isscalar(item) or isinstance(item, list | tuple) for item in partial)
    )
    if is_list or isinstance(partial, Mapping | NamedItems):
        return named_items(partial, "partial")
    return [partial], [""], ["partial"]


class Partial(TilesMeasure):
    """Its forms are residuals, so shuffles move those."""

    centring = OVERALL_MEAN
    why_zero = "The confounds leave nothing of the dissimilarities of {}."

    def __init__(self, values_of: ValuesOf, terms: Sequence[Floats]) -> None:
        columns = np.array(terms) - np.mean(terms, axis=1, keepdims=True)
        lengths = np.linalg.norm(columns, axis=1, keepdims=True)
        _, sizes, axes = np.linalg.svd(columns / np.where(lengths, lengths, 1), full_matrices=False)
        self._values_of, self._basis = values_of, axes[sizes > _NOTHING_LEFT]

    def prepare(self, matrix: Matrix) -> PairValues:
        from .._tiles.kernels import stored_values

        entries = entries_of(self._values_of(matrix))
        size = np.linalg.norm(entries)
        entries -= entries.mean()
        entries -= (self._basis @ entries) @ self._basis
        return stored_values(square_of(entries * (np.linalg.norm(entries) > _NOTHING_LEFT * size)))


def linear_terms(mats: MatrixSet, values_of: ValuesOf) -> list[Floats]:
    require_memory(
        8 * mats.n_rows**2 * (2 * len(mats) + 3 * (_DEGREE + 1) * len(mats.confounds)),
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
    """With powers of the confounds' ranks, and trends. And how far they set rows apart in all."""
    if in_time:
        lags = np.concatenate([np.arange(1.0, count - row) for row in range(count)])
        linear, ranks = [*linear, lags], [*ranks, -np.square(count - lags)]
    shares = [(own - own.min()) / (np.ptp(own) or 1) for own in ranks]
    degree = min(_DEGREE, len(shares[0]) // (_PAIRS_PER_TERM * len(shares)))
    powers = [(share - 0.5) ** power for share in shares for power in range(1, degree + 1)]
    apart = square_of(np.sum(shares, axis=0))
    return [*linear, *powers, *_trends(apart)], apart


def _trends(apart: Floats) -> list[Floats]:
    """Products of the rows' places on the main axes of the confounds.

    A gradient has a direction, which no function of the distance can take out.
    """
    if (count := len(apart)) > _MOST_ROWS_FOR_TRENDS:
        return []
    first, second = np.triu_indices(count, 1)
    # With a constant, k axes have (k + 1) (k + 2) / 2 products.
    most = min(_AXES, max(0, count_of_samples(len(first) // _PAIRS_PER_TERM) - 2))
    centred = apart - apart.mean(axis=0)
    sizes, axes = np.linalg.eigh(centred.mean(axis=1, keepdims=True) - centred)
    # Of axes that tie, rounding would choose which to keep.
    places = [np.ones(count), *axes.T[sizes > max(sizes[-most - 1], 0) + _NOTHING_LEFT * sizes[-1]]]
    products = combinations_with_replacement(places, 2)
    return [a[first] * b[second] + a[second] * b[first] for a, b in islice(products, 1, None)]
