"""The rounding of saved values, to whole counts or a few digits, and the axes that hold only that.

The rank rule knows the rounding of a type. This is coarser, and values that show it may also be
exact, so an axis is put down to it only if it could have made every row's value along that axis,
and the rows do not show themselves to be exact mixtures of whole numbers.
"""

from dataclasses import dataclass
from math import gcd

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import EPS32, EPS64, Floats, Indices, Mask, slices

_GRID_ROWS, _DIGIT_ROWS, _BLOCK_VALUES = 1024, 64, 2**15
# With fewer values than this, a column holds flags, codes or small counts, which are exact.
_LEAST_VALUES = 32
_LEAST_NEIGHBOURS, _MOST_DIGITS = 8, 12
# In epsilons of a column's largest value, what arithmetic in single precision leaves.
_SINGLE_STEP = 2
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


def holds_only_rounding(matrix: Matrix, mean: Floats, weights: Floats) -> Mask:
    """For each column of `weights`, which gives the centred rows a variance of 1.

    A value may be a whole step out, as when it is truncated, or derived from rounded ones.
    """
    sample = matrix.block(_spaced(matrix, _DIGIT_ROWS))
    rounding = _Rounding.of(matrix, sample)
    steps = np.sqrt(np.square(rounding.at(sample)).mean(axis=0))
    # Principal axes gather the columns' own errors. Those of a row's mean are shared, and add up.
    own = np.square(steps) @ np.square(weights) * (1 + np.sqrt(matrix.width / matrix.n_rows)) ** 2
    is_rounding = (own + np.square(steps @ weights)) / 3 >= 1
    if not is_rounding.any():
        return is_rounding
    # Before rounding, all rows would have had one value along the axis, between these.
    chosen = weights[:, is_rounding]
    low, high = np.outer([-np.inf, np.inf], np.ones(chosen.shape[1]))
    for rows in slices(matrix.n_rows, max(16, _BLOCK_VALUES // matrix.width)):
        block = matrix.block(rows)
        along, error = (block - mean) @ chosen, rounding.at(block) @ np.abs(chosen)
        low = np.maximum(low, (along - error).max(axis=0))
        high = np.minimum(high, (along + error).min(axis=0))
    is_rounding[is_rounding] = low <= high
    if is_rounding.any() and rounding.digits == np.inf:
        many = matrix.block(_spaced(matrix, _BLOCK_VALUES // matrix.width + 2))
        is_rounding[is_rounding] = ~_holds_counts(many, rounding.steps, weights[:, is_rounding])
    return is_rounding


def _holds_counts(rows: Floats, steps: Floats, weights: Floats) -> Mask:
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


@dataclass(frozen=True, eq=False)
class _Rounding:
    """To each column's `steps`, which are 0 if it is exact, and to so many significant `digits`."""

    steps: Floats
    digits: float

    @classmethod
    def of(cls, matrix: Matrix, sample: Floats) -> "_Rounding":
        steps, digits, is_relative = np.zeros(matrix.width), 0, False
        rows = _spaced(matrix, _GRID_ROWS)
        for part in slices(matrix.width, _BLOCK_VALUES // len(rows)):
            few, many = sample[:, part], matrix.block(rows, part)
            lengths = _digits(few, matrix.eps)
            places = np.where(few == 0, np.inf, _decades(few) - lengths + 1)
            is_short = (lengths <= _MOST_DIGITS).all(axis=0) & few.any(axis=0)
            finest = np.where(is_short, places.min(axis=0), -np.inf)
            single = _single_steps(few, places) if matrix.eps < EPS32 else 0
            steps[part] = _steps(many, 10.0**finest, single, matrix.eps)
            digits = max(digits, lengths.max())
            # With a fixed number of decimals, nine values in ten need the last of them.
            coarser = (places > finest).sum(axis=0, where=few != 0) > (places == finest).sum(0)
            is_relative |= (coarser & is_short).any()
        return cls(steps, digits if is_relative and digits <= _MOST_DIGITS else np.inf)

    def at(self, block: Floats) -> Floats:
        """The step of each value."""
        if self.digits == np.inf:
            return self.steps[None]
        relative = np.where(block == 0, 0, 10.0 ** (_decades(block) + 1 - self.digits))
        return np.maximum(self.steps, relative * (self.steps > 0))


def _spaced(matrix: Matrix, most: int) -> Indices:
    return np.linspace(0, matrix.n_rows - 1, min(most, matrix.n_rows)).astype(np.intp)


def _decades(values: Floats) -> Floats:
    return np.floor(np.log10(np.maximum(np.abs(values), 1e-200)))


def _digits(values: Floats, eps: float) -> np.ndarray:
    """The significant digits of each. Over `_MOST_DIGITS` if it needs about all that `eps` has."""
    error = max(eps, 4 * EPS64)  # some readers of text miss the last bits
    leading = np.abs(values) / 10.0 ** _decades(values)
    lengths = np.full(values.shape, _MOST_DIGITS + 1)
    for count in range(min(_MOST_DIGITS, int(-np.log10(8 * error))), 0, -1):
        scaled = leading * 10.0 ** (count - 1)
        if not (is_whole := np.abs(scaled - np.rint(scaled)) <= error * scaled).any():
            break
        lengths[is_whole] = count
    return lengths


def _single_steps(values: Floats, places: Floats) -> Floats:
    """For the columns that may have been float32 before they were written as text."""
    sizes = np.abs(values)
    misses = np.abs(np.minimum(sizes, 1e38).astype(np.float32) - sizes)
    is_single = (misses <= 10.0**places / 2 + 1e-12 * sizes).all(axis=0) & (places < 0).any(axis=0)
    return is_single * _SINGLE_STEP * EPS32 * sizes.max(axis=0)


def _steps(sample: Floats, last_place: Floats, single: Floats | float, eps: float) -> Floats:
    """That of the last decimal, or a wider one, as of counts times an amplifier's gain."""
    ordered = np.sort(np.ascontiguousarray(sample.T), axis=1)
    gaps = np.diff(ordered, axis=1)
    error = last_place[:, None] + 2 * min(eps, EPS32) * np.abs(ordered[:, [0, -1]]).max(1)[:, None]
    least = np.where(gaps > 0, gaps, np.inf).min(axis=1, keepdims=True)
    least[np.isinf(least)] = 1
    is_even = (least > 4 * error)[:, 0]
    is_even &= np.count_nonzero((gaps > 0) & (gaps <= least + 2 * error), 1) >= _LEAST_NEIGHBOURS
    if is_even.any():
        multiples = np.rint(gaps / least)
        is_even &= (np.abs(gaps - multiples * least) <= (multiples + 1) * error).all(axis=1)
    steps = np.maximum(np.where(is_even, least[:, 0], last_place), single)
    return np.where(np.count_nonzero(gaps > 0, axis=1) + 1 >= _LEAST_VALUES, steps, 0)
