"""The scores under random orders of the rows, and what those say about the real ones."""

import math
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from .._inputs.matrix import Matrix
from .._measures.protocol import Prepared
from .._runtime.arrays import Floats, Indices, Mask, slices
from .._runtime.memory import require_memory
from .._runtime.threads import progress

_ORDER_VALUES = 2**23
LEVEL = 0.05
CHANCE_SHUFFLES = 10
# Twice the standard error at which a chance level is known. Few shuffles could agree by luck, so
# that is believed only from this many rows, times dimensions, times shuffles.
_CHANCE_ERROR, _STEADY_SIZE = 0.005, 10_000


def null_scores(
    prepared: Prepared, orders: Iterator[Indices], pairs: Indices, count: int
) -> Floats:
    """A row for each shuffle. All pairs share the shuffles, which keeps their dependence."""
    require_memory(
        8 * 4 * count * len(pairs),
        f"Keeping {count:,} shuffled scores for each of {len(pairs):,} pairs",
        "Use fewer permutations or fewer matrices.",
    )
    nulls = np.empty((count, len(pairs)))
    batches = slices(count, max(1, _ORDER_VALUES // prepared.n_rows)) if nulls.size else []
    for batch in progress(batches, len(batches), "Shuffling"):
        drawn = np.array(list(islice(orders, batch.stop - batch.start)))
        nulls[batch] = prepared.shuffled_scores(pairs, drawn)
    return nulls


def effective_size(matrix: Matrix) -> float:
    """Its rows times the dimensions that share its variance. A null's variance goes as 1 / this."""
    if matrix.holds_dissimilarities or matrix.n_rows * matrix.width < _STEADY_SIZE / 4:
        return 0
    sample = matrix.block(matrix.sample_rows)
    sample = sample - sample.mean(axis=0)
    products = sample @ sample.T
    between = np.square(products[np.triu_indices(len(sample), 1)]).mean()
    return matrix.n_rows * float(products.diagonal().mean() ** 2 / between) if between else 0


def shuffled_chance(
    shuffle: Callable[[Indices, int], Floats], pairs: Indices, sizes: Floats, relative: bool = False
) -> Floats:
    """The mean null score, from ten shuffles or from fewer if they agree.

    `sizes` has each matrix's `effective_size`, or 0 for scores with no fixed scale. A distance's
    error is `relative` to its chance level.
    """
    nulls, size = np.full((CHANCE_SHUFFLES, len(pairs)), np.nan), np.sqrt(sizes[pairs].prod(axis=1))
    if not (4 * size >= _STEADY_SIZE).any():
        return mean_null(shuffle(pairs, CHANCE_SHUFFLES))

    def spread_after(start: int, stop: int, which: Mask) -> Floats:
        nulls[start:stop, which] = shuffle(pairs[which], stop - start)
        level = np.maximum(nulls[:stop].mean(axis=0), 1e-300) if relative else 1
        return nulls[:stop].std(axis=0, ddof=1) / level

    def is_known(spreads: Floats, count: int) -> Mask:
        is_steady = (count * size >= _STEADY_SIZE) & ~np.isnan(nulls[0])
        return is_steady & (2 * spreads / math.sqrt(count) <= _CHANCE_ERROR)

    # The null of two matrices varies about as much as those of each with itself, at most.
    own, own_spreads = pairs[:, 0] == pairs[:, 1], np.full(len(sizes), np.inf)
    for which in own, ~own:  # in two different orders
        nulls[:1, which] = shuffle(pairs[which], 1)
    own_spreads[pairs[own, 0]] = _spreads_among_pairs(nulls[0], pairs, relative)[own]
    unsure = own & ~is_known(own_spreads[pairs[:, 0]], 1)
    own_spreads[pairs[unsure, 0]] = spread_after(1, 2, unsure)[unsure]
    is_open = ~is_known(own_spreads[pairs].max(axis=1), 1)
    for start, stop in (1, 2), (2, 4), (4, CHANCE_SHUFFLES):
        is_open &= ~is_known(spread_after(start, stop, is_open & np.isnan(nulls[start])), stop)
    return mean_null(nulls)


def _spreads_among_pairs(nulls: Floats, pairs: Indices, relative: bool) -> Floats:
    """For each pair's first matrix, a spread that costs no second shuffle. NaN for a lone one.

    Like matrices have like chance levels, so the null of two is as a second draw of their own.
    Unlike ones only seem to vary more than they do.
    """
    own, (levels, widest) = pairs[:, 0] == pairs[:, 1], np.full((2, pairs.max() + 1), np.nan)
    levels[pairs[own, 0]] = nulls[own]
    gaps = np.abs(nulls - levels[pairs].mean(axis=1)) / math.sqrt(2)
    if relative:
        gaps /= np.maximum(nulls, 1e-300)
    np.fmax.at(widest, pairs[~own], gaps[~own, None])
    return widest[pairs[:, 0]]


def mean_null(nulls: Floats) -> Floats:
    """Over the shuffles that have a score."""
    counts = np.count_nonzero(~np.isnan(nulls), axis=0)
    return np.nansum(nulls, axis=0) / np.where(counts, counts, np.nan)


def rounding(values: Floats, bounded: bool) -> Floats:
    """How far a score must be from another to differ by more than rounding."""
    return np.full(values.shape, 1e-10) if bounded else 1e-12 * np.abs(values)


def p_values(values: Floats, nulls: Floats, slack: Floats) -> tuple[Floats, Floats]:
    """Plain, and adjusted by Westfall and Young's step-down. Scores within `slack` are tied.

    `nulls` has a row for each shuffle and, like `values`, a column for each pair.
    """
    count, defined = len(nulls), ~np.isnan(values)
    # A shuffle with no score counts against the real one, which keeps the test valid.
    nulls = np.where(np.isnan(nulls), values, nulls)
    p_value = (1 + np.sum(nulls >= values - slack, axis=0)) / (count + 1)

    # The real order counts among the shuffles, as in the p-value, which keeps the test exact.
    pooled = np.vstack([values - slack, nulls])
    centre, spread = pooled.mean(axis=0), pooled.std(axis=0)
    varies = np.flatnonzero(spread > 2 * slack / math.sqrt(count + 1))
    standardised = (pooled[:, varies] - centre[varies]) / spread[varies]
    weakest_first = np.argsort(standardised[0], kind="stable")
    ranked = standardised[:, weakest_first]
    # Each pair faces the largest shuffled score of itself and the pairs that are weaker.
    beaten = np.sum(np.maximum.accumulate(ranked, axis=1) >= ranked[0], axis=0) / (count + 1)
    p_adjusted = np.ones(len(values))
    p_adjusted[varies[weakest_first]] = np.maximum.accumulate(beaten[::-1])[::-1]
    return np.where(defined, p_value, np.nan), np.where(defined, p_adjusted, np.nan)


def calibrated(
    values: Floats, nulls: Floats, slack: Floats, p_value: Floats, best: float = 1
) -> Floats:
    """Each score's share of the way from the null's 95% point up to the `best` one."""
    rank = min(math.ceil((1 - LEVEL) * (len(nulls) + 1) - 1e-9), len(nulls))
    threshold = np.sort(np.where(np.isnan(nulls), values, nulls), axis=0)[rank - 1]
    headroom = np.where(threshold < best - slack, best - threshold, np.nan)
    return np.maximum(0, (values - threshold) / headroom) * (p_value <= LEVEL)
