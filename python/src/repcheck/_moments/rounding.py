"""The rounding of saved values, to whole counts or a few digits, and the axes that hold only that.

The rank rule knows the rounding of a type. This is coarser, and values that show it may also be
exact, so an axis is put down to it only if it could have made every row's value along that axis.
"""

from dataclasses import dataclass

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import EPS32, EPS64, Floats, Mask, slices

_GRID_ROWS, _DIGIT_ROWS, _COLUMNS_AT_ONCE, _BLOCK_VALUES = 1024, 64, 32, 2**15
# With fewer values than this, a column holds flags, codes or small counts, which are exact.
_LEAST_VALUES = 32
_LEAST_NEIGHBOURS, _MOST_DIGITS = 8, 12
# In epsilons of a column's largest value, what arithmetic in single precision leaves.
_SINGLE_STEP = 2


def holds_only_rounding(matrix: Matrix, mean: Floats, weights: Floats) -> Mask:
    """For each column of `weights`, which gives the centred rows a variance of 1.

    A value may be a whole step out, as when it is truncated, or derived from rounded ones.
    """
    rounding = _Rounding.of(matrix)
    steps = np.sqrt(np.square(rounding.at(matrix.block(slice(_DIGIT_ROWS)))).mean(axis=0))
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
    return is_rounding


@dataclass(frozen=True, eq=False)
class _Rounding:
    """To each column's `steps`, which are 0 if it is exact, and to so many significant `digits`."""

    steps: Floats
    digits: float

    @classmethod
    def of(cls, matrix: Matrix) -> "_Rounding":
        steps, digits, is_relative = np.zeros(matrix.width), 0, False
        for part in slices(matrix.width, _COLUMNS_AT_ONCE):
            sample = matrix.block(slice(_GRID_ROWS), part)
            first = sample[:_DIGIT_ROWS]
            lengths = _digits(first, matrix.eps)
            places = np.where(first == 0, np.inf, _decades(first) - lengths + 1)
            is_short = (lengths <= _MOST_DIGITS).all(axis=0) & first.any(axis=0)
            finest = np.where(is_short, places.min(axis=0), -np.inf)
            single = _single_steps(first, places) if matrix.eps < EPS32 else 0
            steps[part] = _steps(sample, 10.0**finest, single, matrix.eps)
            digits = max(digits, lengths.max())
            # With a fixed number of decimals, nine values in ten need the last of them.
            coarser = (places > finest).sum(axis=0, where=first != 0) > (places == finest).sum(0)
            is_relative |= (coarser & is_short).any()
        return cls(steps, digits if is_relative and digits <= _MOST_DIGITS else np.inf)

    def at(self, block: Floats) -> Floats:
        """The step of each value."""
        if self.digits == np.inf:
            return self.steps[None]
        relative = np.where(block == 0, 0, 10.0 ** (_decades(block) + 1 - self.digits))
        return np.maximum(self.steps, relative * (self.steps > 0))


def _decades(values: Floats) -> Floats:
    return np.floor(np.log10(np.maximum(np.abs(values), 1e-200)))


def _digits(values: Floats, eps: float) -> np.ndarray:
    """The significant digits of each. Over `_MOST_DIGITS` if it needs about all that `eps` has."""
    error = max(eps, 4 * EPS64)  # some readers of text miss the last bits
    counts = np.arange(1, min(_MOST_DIGITS, int(-np.log10(8 * error))) + 1)
    scaled = np.multiply.outer(np.abs(values) / 10.0 ** _decades(values), 10.0 ** (counts - 1))
    is_whole = np.abs(scaled - np.rint(scaled)) <= error * scaled
    lengths = np.where(is_whole, counts, _MOST_DIGITS + 1)
    return lengths.min(axis=-1, initial=_MOST_DIGITS + 1)


def _single_steps(values: Floats, places: Floats) -> Floats:
    """For the columns that may have been float32 before they were written as text."""
    sizes = np.abs(values)
    misses = np.abs(np.minimum(sizes, 1e38).astype(np.float32) - sizes)
    is_single = (misses <= 10.0**places / 2 + 1e-12 * sizes).all(axis=0) & (places < 0).any(axis=0)
    return is_single * _SINGLE_STEP * EPS32 * sizes.max(axis=0)


def _steps(sample: Floats, last_place: Floats, single: Floats | float, eps: float) -> Floats:
    """That of the last decimal, or a wider one, as of counts times an amplifier's gain."""
    ordered = np.sort(sample.T, axis=1)
    gaps = np.diff(ordered, axis=1)
    error = last_place[:, None] + 2 * min(eps, EPS32) * np.abs(ordered[:, [0, -1]]).max(1)[:, None]
    least = np.where(gaps > 0, gaps, np.inf).min(axis=1, keepdims=True)
    least[np.isinf(least)] = 1
    multiples = np.rint(gaps / least)
    is_even = (np.abs(gaps - multiples * least) <= (multiples + 1) * error).all(axis=1)
    is_even &= (np.abs(gaps - least) <= 2 * error).sum(axis=1) >= _LEAST_NEIGHBOURS
    is_even &= (least > 4 * error)[:, 0]
    steps = np.maximum(np.where(is_even, least[:, 0], last_place), single)
    return np.where(np.count_nonzero(gaps, axis=1) + 1 >= _LEAST_VALUES, steps, 0)
