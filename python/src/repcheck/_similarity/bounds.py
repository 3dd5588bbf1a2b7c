"""Bounds on p-values that need no shuffles, for the pairs that are clearly related."""

from contextlib import suppress

import numpy as np

from .._inputs.dependence import Dependence
from .._inputs.guesses import directions, guesses
from .._inputs.matrix import Matrix, MatrixSet
from .._measures.cka import LinearCKA
from .._measures.protocol import Prepared
from .._moments.moments import Moments
from .._runtime.arrays import Floats, Indices, Mask, slices
from .._runtime.errors import InputError, gathered_warnings
from .._runtime.threads import parallel_map

# Pairs of rows and columns to try in turn. Most real pairs of matrices need only the first.
_SAMPLES = (64, 512), (256, 2048), (1024, 2048)
_LEAST_GUESSES, _CACHED_PAIRS = 12, 64
# Streamed rows are a series from this likeness of neighbours, in standard errors.
_CLEAR_LIKENESS = 3


def holm(bounds: Floats, level: float) -> Mask:
    """The pairs that Holm's method rejects. NaN never is."""
    return holm_adjusted(np.nan_to_num(bounds, nan=1)) <= level


def holm_adjusted(p_values: Floats) -> Floats:
    """Corrected for all that are not NaN."""
    order = np.argsort(p_values)
    remaining = np.count_nonzero(~np.isnan(p_values)) - np.arange(len(p_values))
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * remaining), 1)
    return adjusted


def cantelli(scores: Floats, count: int) -> Floats:
    """For debiased CKA, whose mean over all orders is 0 and whose variance is 2 / (n (n - 3))."""
    return 1 / (1 + np.maximum(scores, 0) ** 2 * (count * (count - 3) / 2))


def streamed_bounds(
    moments: Moments, pairs: Indices, ranks: Floats, series: bool | None
) -> tuple[Floats, bool]:
    """And whether rows count as a series, for which only its steps are evidence.

    `ranks` are the effective ones.
    """
    if series is None:
        likeness = np.abs(moments.likeness_of_neighbours()) * np.sqrt(moments.n_steps * ranks / 2)
        series = bool((likeness > _CLEAR_LIKENESS)[pairs].all(axis=1).any())
    if series:
        from scipy.special import betainc

        right, wrong = moments.guesses_by_pair[:, *pairs.T]
        return np.where(right > wrong, betainc(np.maximum(right, 1), wrong + 1, 0.5), 1), True
    scores = np.zeros(len(pairs))
    # With under four rows, or a huge outlier, there is no debiased score and so no evidence.
    with gathered_warnings(discard=True), suppress(InputError):
        scores = Prepared(LinearCKA(), moments).scores(pairs)
    return cantelli(scores, moments.n_rows), False


def guessing_bounds(
    mats: MatrixSet, pairs: Indices, dependence: Dependence, rng: np.random.Generator, level: float
) -> Floats:
    """From `guesses`. Larger samples are drawn for the pairs that `level` leaves in doubt."""
    bounds, is_open = np.ones(len(pairs)), np.ones(len(pairs), bool)
    for most, columns in _SAMPLES:
        rows = dependence.swappable_rows(rng, most)
        if rows.shape[1] <= _LEAST_GUESSES or not is_open.any():
            break
        right, wrong = _guesses(mats, pairs[is_open], rows, columns)
        bounds[is_open] = np.minimum(bounds[is_open], len(_SAMPLES) * _binomial_tail(right, wrong))
        is_open = ~holm(bounds, level)
        if rows.shape[1] < most:
            break
    return bounds


def _guesses(mats: MatrixSet, pairs: Indices, rows: Indices, columns: int) -> Floats:
    """How many were right and how many wrong, for each pair."""
    mats, pairs = involved(mats, pairs)
    work = 4 * rows.shape[1] * sum(min(width, columns) for width in mats.widths)

    def units(matrix: Matrix) -> Floats:
        parts = (rows[:, part] for part in slices(rows.shape[1], _CACHED_PAIRS))
        return np.concatenate([directions(matrix, p, columns).astype(np.float32) for p in parts])

    return guesses(parallel_map(units, mats, "Testing", work), pairs)


def involved(mats: MatrixSet, pairs: Indices) -> tuple[MatrixSet, Indices]:
    """The matrices that are in some pair, and the pairs among them."""
    used, places = np.unique(pairs, return_inverse=True)
    return mats.select(used.tolist()), places.reshape(-1, 2)


def _binomial_tail(right: Floats, wrong: Floats) -> Floats:
    """Chernoff's bound on so many heads or more."""
    counts = np.maximum([right, wrong], 1e-9)
    surprise = (counts * np.log(2 * counts / counts.sum(axis=0))).sum(axis=0)
    return np.where(right > wrong, np.exp(-surprise), 1)
