"""Bounds on p-values that need no shuffles, for the pairs that are clearly related."""

from contextlib import suppress

import numpy as np

from .._inputs.dependence import Dependence
from .._inputs.matrix import MatrixSet
from .._inputs.series import directions
from .._measures.cka import LinearCKA
from .._measures.protocol import Prepared
from .._moments.moments import Moments
from .._runtime.arrays import Floats, Indices, Mask, slices
from .._runtime.errors import InputError, gathered_warnings
from .._runtime.threads import parallel_map

# Pairs of rows and columns to try in turn. Most real pairs of matrices need only the first.
_SAMPLES = (64, 512), (256, 2048), (1024, 2048)
_LEAST_GUESSES, _HELD_VALUES = 12, 2**24
# Streamed rows are called a series from this product of two matrices' likeness of neighbours.
_NOTABLE_LIKENESS = 0.04


def holm(bounds: Floats, level: float) -> Mask:
    """The pairs that Holm's method rejects. NaN never is."""
    order, out = np.argsort(bounds), np.zeros(len(bounds), bool)
    out[order] = np.logical_and.accumulate(bounds[order] * np.arange(len(bounds), 0, -1) <= level)
    return out


def cantelli(scores: Floats, count: int) -> Floats:
    """For debiased CKA, whose mean over all orders is 0 and whose variance is 2 / (n (n - 3))."""
    return 1 / (1 + np.maximum(scores, 0) ** 2 * (count * (count - 3) / 2))


def streamed_bounds(
    moments: Moments, pairs: Indices, ranks: Floats, series: bool | None
) -> tuple[Floats, bool]:
    """And whether rows count as a series. `ranks` are the effective ones.

    Likeness of neighbours in both matrices moves the null as it would for AR(1) rows.
    """
    scores = np.zeros(len(pairs))
    # With under four rows, or a huge outlier, there is no debiased score and so no evidence.
    with gathered_warnings(discard=True), suppress(InputError):
        scores = Prepared(LinearCKA(), moments).scores(pairs)
    likeness = moments.likeness_of_neighbours().clip(-1, 1)[pairs].prod(axis=1).clip(0, 1 - 1e-9)
    series = bool((likeness > _NOTABLE_LIKENESS).any()) if series is None else series
    inflation = (1 + likeness) / (1 - likeness) if series else 1
    mean = (inflation - 1) * np.sqrt(ranks[pairs].prod(axis=1)) / moments.n_rows
    return cantelli((scores - mean) / inflation, moments.n_rows), series


def guessing_bounds(
    mats: MatrixSet, pairs: Indices, dependence: Dependence, rng: np.random.Generator, level: float
) -> Floats:
    """Can the rows so far tell which of two new rows of one matrix goes with which of the other?

    The guess is the sign of dx' (DX' DY) dy, where d is the difference of two rows and D holds the
    earlier ones. If the matrices are unrelated, swapping the two rows of one is as likely and turns
    the sign, so right guesses are exactly binomial. Larger samples are drawn for the pairs that
    `level` leaves in doubt.
    """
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
    used, places = np.unique(pairs, return_inverse=True)
    places, count = places.reshape(-1, 2), rows.shape[1]

    work = count * sum(min(mats[index].width, columns) for index in used)
    units = parallel_map(
        lambda index: directions(mats[index], rows, columns), used, "Testing", 4 * work
    )
    tally = np.zeros((2, len(pairs)))
    for part in slices(count, max(1, _HELD_VALUES // (len(used) * max(count, len(used))))):
        earlier = np.tri(part.stop - part.start, part.stop, part.start - 1)
        kernels = np.stack([unit[part] @ unit[: part.stop].T * earlier for unit in units], axis=1)
        guesses = (kernels @ kernels.swapaxes(1, 2))[:, *places.T]
        tally += np.sum([guesses > 1e-12, guesses < -1e-12], axis=1)
    return tally


def _binomial_tail(right: Floats, wrong: Floats) -> Floats:
    """Chernoff's bound on so many heads or more."""
    counts = np.maximum([right, wrong], 1e-9)
    surprise = (counts * np.log(2 * counts / counts.sum(axis=0))).sum(axis=0)
    return np.where(right > wrong, np.exp(-surprise), 1)
