"""Random orders of the rows, the scores under them, and what those say about the real ones."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._inputs.checks import check_same_rows
from .._inputs.containers import Table
from .._inputs.matrix import Matrix, MatrixSet
from .._measures.protocol import Prepared
from .._runtime.arrays import Floats, Indices, Mask, slices
from .._runtime.dialect import position
from .._runtime.errors import InputError
from .._runtime.memory import require_memory
from .._runtime.threads import progress

_ORDER_VALUES = 2**23
LEVEL = 0.05
CHANCE_SHUFFLES = 10
# Twice the standard error at which a chance level is known. Few shuffles could agree by luck, so
# that is believed only from this many rows, times dimensions, times shuffles.
_CHANCE_ERROR, _STEADY_SIZE = 0.005, 10_000


def read_groups(groups: Any, mats: MatrixSet) -> Indices:
    """One code for each row, from labels of any kind."""
    import pandas as pd

    row_labels = groups.index if isinstance(groups, pd.Series | pd.DataFrame) else None
    if isinstance(groups, Table):
        groups, row_labels = groups.values, groups.row_labels
    labels = np.asarray(groups.to_list() if hasattr(groups, "to_list") else groups, dtype=object)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InputError("groups must be a vector with one label for each row.")
    codes, distinct = pd.factorize(labels)
    check_same_rows([*mats, Matrix(codes[:, None], "groups", row_labels=row_labels)])
    if (codes < 0).any():
        raise InputError(
            f"In groups, row {position(int(codes.argmin()))} is missing. Give it a label, or drop "
            "that row from all of the data."
        )
    if len(distinct) == len(codes):
        raise InputError(
            "Every row is in a group of its own, so nothing can be shuffled. groups labels the "
            "rows that may swap places, such as those of one class."
        )
    return codes


def draw_orders(
    rng: np.random.Generator, count: int, n_rows: int, groups: Indices | None = None
) -> Indices:
    orders = np.array([rng.permutation(n_rows) for _ in range(count)])
    if groups is not None:
        places = np.argsort(groups, kind="stable")
        for order in orders:
            order[places] = order[np.argsort(groups[order], kind="stable")]
    return orders


def null_scores(
    prepared: Prepared,
    n_rows: int,
    groups: Indices | None,
    pairs: Indices,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """A row for each shuffle. All pairs share the shuffles, which keeps their dependence."""
    require_memory(
        8 * 4 * count * len(pairs),
        f"Keeping {count:,} shuffled scores for each of {len(pairs):,} pairs",
        "Use fewer permutations or fewer matrices.",
    )
    nulls = np.empty((count, len(pairs)))
    batches = slices(count, max(1, _ORDER_VALUES // n_rows)) if nulls.size else []
    for batch in progress(batches, len(batches), "Shuffling"):
        orders = draw_orders(rng, batch.stop - batch.start, n_rows, groups)
        nulls[batch] = prepared.shuffled_scores(pairs, orders)
    return nulls


def effective_size(matrix: Matrix) -> float:
    """Its rows times the dimensions that share its variance. A null's variance goes as 1 / this."""
    if matrix.n_rows * matrix.width < _STEADY_SIZE / 4:
        return 0
    sample = matrix.block(matrix.sample_rows)
    sample = sample - sample.mean(axis=0)
    products = sample @ sample.T
    between = np.square(products[np.triu_indices(len(sample), 1)]).mean()
    return matrix.n_rows * float(products.diagonal().mean() ** 2 / between) if between else 0


def shuffled_chance(
    shuffle: Callable[[Indices, int, np.random.Generator], Floats],
    pairs: Indices,
    sizes: Floats,
    rng: np.random.Generator,
) -> Floats:
    """The mean null score, from ten shuffles or from fewer if they agree.

    `sizes` has each matrix's `effective_size`, or 0 for scores with no fixed scale.
    """
    nulls, size = np.full((CHANCE_SHUFFLES, len(pairs)), np.nan), np.sqrt(sizes[pairs].prod(axis=1))
    if not (4 * size >= _STEADY_SIZE).any():
        return mean_null(shuffle(pairs, CHANCE_SHUFFLES, rng))

    def spread_after(start: int, stop: int, which: Mask) -> Floats:
        nulls[start:stop, which] = shuffle(pairs[which], stop - start, rng)
        return nulls[:stop].std(axis=0, ddof=1)

    def is_known(spreads: Floats, count: int) -> Mask:
        is_steady = (count * size >= _STEADY_SIZE) & ~np.isnan(nulls[0])
        return is_steady & (2 * spreads / math.sqrt(count) <= _CHANCE_ERROR)

    nulls[:1], own = shuffle(pairs, 1, rng), pairs[:, 0] == pairs[:, 1]
    # The null of two matrices varies about as much as those of each with itself, at most.
    own_spreads = np.full(len(sizes), np.inf)
    own_spreads[pairs[own, 0]] = spread_after(1, 2, own)[own]
    is_open = ~is_known(own_spreads[pairs].max(axis=1), 1)
    for start, stop in (1, 2), (2, 4), (4, CHANCE_SHUFFLES):
        is_open &= ~is_known(spread_after(start, stop, is_open & np.isnan(nulls[start])), stop)
    return mean_null(nulls)


def mean_null(nulls: Floats) -> Floats:
    """Over the shuffles that have a score."""
    counts = np.count_nonzero(~np.isnan(nulls), axis=0)
    return np.nansum(nulls, axis=0) / np.where(counts, counts, np.nan)


def rounding(values: Floats, bounded: bool) -> Floats:
    """How far a score must be from another to differ by more than rounding."""
    return np.full(values.shape, 1e-10) if bounded else 1e-12 * np.abs(values)


def significance(
    values: Floats, nulls: Floats, bounded: bool, errors: Floats | float = 0
) -> dict[str, Floats]:
    """`nulls` has a row for each shuffle and, like `values`, a column for each pair."""
    count = len(nulls)
    slack = rounding(values, bounded) + errors
    defined = ~np.isnan(values)
    # A shuffle with no score counts against the real one, which keeps the test valid.
    nulls = np.where(np.isnan(nulls), values, nulls)
    p_value = (1 + np.sum(nulls >= values - slack, axis=0)) / (count + 1)

    # The real order counts among the shuffles, as in the p-value, which keeps the test exact.
    pooled = np.vstack([values, nulls])
    centre, spread = pooled.mean(axis=0), pooled.std(axis=0)
    varies = spread > slack / math.sqrt(count + 1)
    standardised = (nulls[:, varies] - centre[varies]) / spread[varies]
    maxima = np.sort(standardised.max(axis=1, initial=-np.inf))
    observed = (values - slack - centre)[varies] / spread[varies]
    p_adjusted = np.ones(len(values))
    p_adjusted[varies] = (1 + count - np.searchsorted(maxima, observed)) / (count + 1)

    rank = min(math.ceil((1 - LEVEL) * (count + 1) - 1e-9), count)
    threshold = np.sort(nulls, axis=0)[rank - 1]
    headroom = np.where(bounded & (threshold < 1 - slack), 1 - threshold, np.nan)
    return {
        "p_value": np.where(defined, p_value, np.nan),
        "p_adjusted": np.where(defined, p_adjusted, np.nan),
        "calibrated": np.maximum(0, (values - threshold) / headroom),
    }
