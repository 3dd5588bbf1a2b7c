"""Doubles that were float32 keep its rounding, as all of R's from a network or a binary file do."""

from collections.abc import Iterable
from dataclasses import replace
from math import frexp

import numpy as np

from .._runtime.arrays import EPS32, Floats
from .matrix import Matrix

_SAMPLE_VALUES, _SAMPLE_COLUMNS = 1024, 128
# Exact values, such as counts, scores in halves and pixels over 256, end within so many bits: of
# the fraction, or in all.
_FRACTION_BITS, _SHORT_BITS = 4, 16


def with_own_precision(matrix: Matrix) -> Matrix:
    """With float32's epsilon if all values fit in it, as computed doubles never do, and most of
    them were rounded to do so.
    """
    is_floating = matrix.device is not None or matrix.values.dtype.kind == "f"
    if matrix.eps >= EPS32 or not is_floating or 0 in matrix.values.shape:
        return matrix
    # One cell settles it for most doubles, which counts where matrices are many and small.
    if isinstance(matrix.values, np.ndarray) and frexp(matrix.values.item(0))[0] * 2**24 % 1:
        return matrix
    with np.errstate(over="ignore", invalid="ignore"):
        sample = _sample(matrix)
        was_single = (
            _fit_in_single(sample)
            and _look_rounded(sample[sample != 0])
            and all(map(_fit_in_single, _pieces(matrix)))
        )
    return replace(matrix, eps=EPS32) if was_single else matrix


def _sample(matrix: Matrix) -> Floats:
    """Of the same cells whatever the memory order."""
    values = matrix.values
    if hasattr(values, "nnz"):
        return values.data[:: values.nnz // _SAMPLE_VALUES | 1]
    return matrix.stored(matrix.sample_rows, slice(None, None, matrix.width // _SAMPLE_COLUMNS | 1))


def _pieces(matrix: Matrix) -> Iterable[Floats]:
    is_sparse = hasattr(matrix.values, "nnz")
    return [matrix.values.data] if is_sparse else map(matrix.stored, matrix.row_blocks())


def _fit_in_single(values: Floats) -> bool:
    return bool((values.astype(np.float32) == values).all())


def _look_rounded(values: Floats) -> bool:
    is_exact = (values * 2**_FRACTION_BITS % 1 == 0) & (np.abs(values) <= 2**24)
    is_exact |= np.frexp(values)[0] * 2**_SHORT_BITS % 1 == 0
    return bool(2 * is_exact.sum() < len(values))
