"""Exact mixtures of whole numbers, whose narrow axes could pass for rounding."""

from math import gcd

import numpy as np

from .._runtime.arrays import EPS64, Floats, Mask

# Exact determinants grow costly with the columns. Each has about even odds of showing a full grid.
_MOST_LATTICE_COLUMNS, _DETERMINANTS = 48, 24
# A row with so many copies fills a gap in a recording, and has no errors.
_GAP_SHARE = 0.1
# The excess kurtosis of one error that is spread evenly, and the most that errors of halves have.
_EVEN, _FLAT = -1.2, -0.6
# Rounding all the columns leaves at least this share of the variance that it should.
_FULL_SIZE = 0.8
# Jarque and Bera's statistic, which 1 Gaussian sample in 1,000 reaches.
_CLEAR_MISFIT = 14


def holds_counts(rows: Floats, steps: Floats, weights: Floats) -> Mask:
    """For axes as narrow as rounding: whether they lack its size and shape, or its full grid."""
    _, kinds, copies = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    rows = rows[copies[kinds.ravel()] < _GAP_SHARE * len(rows)]
    # Columns of few values have no steps, and count if they are whole.
    points = (rows - rows[:1]) / np.where(steps > 0, steps, 1)
    whole = np.rint(points.clip(-(2**52), 2**52))
    if len(rows) < 4 * len(steps) or np.abs(points - whole).max() > 0.1:
        return np.zeros(weights.shape[1], bool)
    along = (rows - rows.mean(axis=0)) @ weights
    along /= np.maximum(along.std(axis=0), EPS64)
    skew, kurtosis = (along**3).mean(axis=0), (along**4).mean(axis=0) - 3
    # One axis of errors has no skew. With several, those of derived leads depend on each other.
    errors = steps[:, None] * weights
    is_small = _FULL_SIZE * np.vecdot(errors.T, errors.T) / 12 > 1
    # Less than the full size is left if only some columns were rounded, and then in light tails.
    heavy = is_small * np.maximum(kurtosis - _EVEN / len(steps), 0)
    misfit = (is_small | (len(skew) == 1)) * skew**2 / 6 + heavy**2 / 24
    # An average reference gives its columns one error, so they too may skip points of the grid.
    shares = errors / errors[np.abs(errors).argmax(axis=0), np.arange(len(skew))]
    is_full, is_none = np.abs([shares - 1, shares]) < 0.01
    is_reference = (is_full | is_none).all(axis=0) & (is_full.sum(axis=0) > 1)
    is_open = ~is_reference & (kurtosis > _FLAT)
    return is_open & (
        (len(rows) * misfit > _CLEAR_MISFIT) | (is_open.any() and _skips_points(whole))
    )


def _skips_points(points: Floats) -> bool:
    """Whether whole rows lie on a coarser lattice than their columns do, which rounding would fill.

    The determinants of their differences then have a common divisor.
    """
    if (width := points.shape[1]) > _MOST_LATTICE_COLUMNS:
        return False
    rng, divisor, whole = np.random.default_rng(0), 0, points.astype(np.int64)
    whole //= np.maximum(np.gcd.reduce(whole), 1)
    for _ in range(_DETERMINANTS):
        first, second = whole[rng.integers(len(whole), size=(2, width + 8))]
        if (divisor := gcd(divisor, *_minors((first - second).astype(object)))) <= 1:
            return False
    return True


def _minors(rows: np.ndarray) -> list[int]:
    """Of some square sets of the rows, exactly, by Bareiss's elimination."""
    last = 1
    while rows.shape[1] > 1:
        if not (pivot := rows[place := np.abs(rows[:, 0]).argmax()])[0]:
            return [0]
        rows = np.delete(rows, place, axis=0)
        rows, last = (rows[:, 1:] * pivot[0] - rows[:, :1] * pivot[1:]) // last, pivot[0]
    return list(rows[:, 0])
