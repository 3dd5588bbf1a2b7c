"""When the products of rows may be computed in single precision, with CKA still within 1e-7.

Each product is then off by a few 1e-7. A score averages over all pairs of rows, so that is harmless
if the errors are many, unrelated and small beside what centring leaves. Each test guards one of
those conditions.
"""

import numpy as np
from numpy.typing import NDArray

from .._inputs.matrix import Matrix
from .._runtime.arrays import EPS32, Floats

_LEAST_ROWS, _LEAST_WORK = 128, 2**26
_SAMPLE_ROWS = 32
# BLAS adds about this many products in one running sum.
_RUN = 512
_MOST_ABSORBED = 1e-8
_LEAST_DISTINCT_ROWS = 64


def may_be_single(matrix: Matrix) -> bool:
    """Whether it came in that precision or less, and is large enough for that to pay."""
    count = matrix.n_rows
    return matrix.eps >= EPS32 and count >= _LEAST_ROWS and count**2 * matrix.width >= _LEAST_WORK


def single_shift(matrix: Matrix) -> NDArray[np.float32] | None:
    """A row near the mean, or None if a sample of the rows calls for double precision."""
    rows = (_scattered(_SAMPLE_ROWS) * matrix.n_rows).astype(np.intp)
    sample = np.array(matrix.stored(rows), np.float32, order="C")
    sample -= (first := sample[0].copy())
    sample -= (step := np.full(_SAMPLE_ROWS, 1 / _SAMPLE_ROWS, np.float32) @ sample)
    kernel = (sample @ sample.T).astype(np.float64)
    size = float(kernel.diagonal().mean())
    if not 1e-20 < size < 1e20:
        return None
    # Unrelated rows have products of size / sqrt(width), and so has the rounding, times eps.
    np.fill_diagonal(kernel, 0)
    pulls = (kernel.sum(axis=1) - kernel.sum() / (2 * _SAMPLE_ROWS - 2)) / (_SAMPLE_ROWS - 2)
    centred = (kernel - pulls - pulls[:, None])[np.triu_indices(_SAMPLE_ROWS, 1)]
    stands_out = centred.std() >= size / np.sqrt(matrix.width) / 2
    variances = np.einsum("ij,ij->j", sample, sample).astype(np.float64)
    if not (stands_out and _absorbed(variances) <= _MOST_ABSORBED):
        return None
    # Binary data has few distinct products, which would all round alike. This makes them differ.
    dither = (_scattered(matrix.width) - 0.5) * np.sqrt(size / matrix.width) / 8
    return (first + (step + dither)).astype(np.float32)


def errors_average_out(squared_norms: Floats) -> bool:
    """Not if a few rows outweigh the rest. Rows of one length may be copies, so count as one."""
    if not squared_norms.max() < 1e30:
        return False
    digits, exponents = np.frexp(squared_norms)
    lengths, counts = np.unique(np.ldexp(np.round(digits, 5), exponents), return_counts=True)
    weights = lengths**2 * counts
    return bool(weights.sum() ** 2 >= _LEAST_DISTINCT_ROWS * (weights @ weights))


def _scattered(count: int) -> Floats:
    """From 0 to 1 in steps of the golden ratio, which meet no period of the data."""
    steps = np.arange(count) * 0.6180339887
    return steps - np.floor(steps)


def _absorbed(variances: Floats) -> float:
    """The share of variance that is rounded away, always alike, beside far larger columns."""
    starts = np.arange(0, len(variances), _RUN)
    steps = np.repeat(EPS32 / 2 * np.add.reduceat(variances, starts), _RUN)[: len(variances)]
    lost = np.minimum(variances, steps**2 / np.where(variances > 0, variances, np.inf))
    return float(lost.sum() / variances.sum())
