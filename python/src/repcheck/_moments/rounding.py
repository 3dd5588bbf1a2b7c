"""The rounding of saved values, to whole counts or a few digits, and the axes that hold only that.

The rank rule knows the rounding of a type. This is coarser, and values that show it may also be
exact, so an axis is put down to it only if it could have made every row's value along that axis,
and the rows do not show themselves to be exact mixtures of whole numbers.
"""

from dataclasses import dataclass

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import EPS32, EPS64, Floats, Indices, Mask, slices
from .counts import holds_counts

_GRID_ROWS, _DIGIT_ROWS, _BLOCK_VALUES = 1024, 64, 2**15
# With fewer values than this, a column holds flags, codes or small counts, which are exact.
_LEAST_VALUES = 32
_LEAST_NEIGHBOURS, _MOST_DIGITS = 8, 12
# In epsilons of a column's largest value, what arithmetic in single precision leaves.
_SINGLE_STEP = 2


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
        is_rounding[is_rounding] = ~holds_counts(many, rounding.steps, weights[:, is_rounding])
    return is_rounding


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
