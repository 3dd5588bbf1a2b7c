"""When the products of rows may be computed in single precision, with CKA still within 1e-7.

Each product is then off by a few 1e-7. A score averages over all pairs of rows, so that is harmless
if the errors are many, unrelated and small beside what centring leaves. Where they are not, the
matrix is multiplied in double precision.
"""

import numpy as np
from numpy.typing import NDArray

from .._inputs.matrix import Matrix
from .._runtime.arrays import EPS32, Floats
from .products import UNBIASED

SCORE_ERROR = 1e-7
_LEAST_ROWS, _LEAST_WORK = 128, 2**26
_SAMPLE_ROWS = 32
_LEAST_ROWS_IN_EFFECT = 64, 20
_MOST_IN_ONE_VALUE = 1 / 8


def may_be_single(matrix: Matrix) -> bool:
    """Whether it is held in that precision or less, and is large enough for that to pay."""
    count, is_narrow = matrix.n_rows, matrix.eps >= EPS32 and matrix.values.dtype.itemsize <= 4
    return is_narrow and count >= _LEAST_ROWS and count**2 * matrix.width >= _LEAST_WORK


def single_shift(matrix: Matrix) -> NDArray[np.float32] | None:
    """A row near the mean. None if the products would overflow, or cancel as when whitened."""
    rows = (_scattered(_SAMPLE_ROWS) * matrix.n_rows).astype(np.intp)
    sample = np.ascontiguousarray(matrix.stored(rows), np.float32)  # chosen rows are a copy
    sample -= (first := sample[0].copy())
    sample -= (step := np.full(_SAMPLE_ROWS, 1 / _SAMPLE_ROWS, np.float32) @ sample)
    kernel = (sample @ sample.T).astype(np.float64)
    size = float(kernel.diagonal().mean())
    if not 1e-20 < size < 1e20:
        return None
    # After one huge term, a running sum rounds all the small ones alike.
    if np.square(sample, out=sample).max(axis=1).mean() > _MOST_IN_ONE_VALUE * size:
        return None
    # Unrelated rows have products of size / sqrt(width), and so has the rounding, times eps.
    np.fill_diagonal(kernel, 0)
    offsets = UNBIASED.offsets(kernel.sum(axis=1)[None], kernel.diagonal()[None])
    centred = (kernel - offsets - offsets.T)[np.triu_indices(_SAMPLE_ROWS, 1)]
    if centred.std() < size / np.sqrt(matrix.width) / 2:
        return None
    # Dither makes errors unrelated. Without it the few distinct products of binary data would round
    # alike, and those of faint units would always be rounded away.
    dither = (_scattered(matrix.width) - 0.5) * np.sqrt(size / matrix.width) / 8
    return (first + (step + dither)).astype(np.float32)


def errors_average_out(squared_norms: Floats) -> bool:
    """Not if a few rows outweigh the rest. Rows of one length may be copies, so count as one."""
    if not squared_norms.max() < 1e30:
        return False
    digits, exponents = np.frexp(squared_norms)
    lengths, counts = np.unique(np.ldexp(np.round(digits, 5), exponents), return_counts=True)
    # A row's share of the kernel goes with its squared norm or, if long rows are alike, its square.
    weights = lengths ** np.array([[1], [2]]) * counts
    return bool(
        (weights.sum(axis=1) ** 2 / np.vecdot(weights, weights) >= _LEAST_ROWS_IN_EFFECT).all()
    )


def _scattered(count: int) -> Floats:
    """From 0 to 1 in steps of the golden ratio, which meet no period of the data."""
    steps = np.arange(count, dtype=np.float64) * 0.6180339887
    return steps - np.floor(steps)
