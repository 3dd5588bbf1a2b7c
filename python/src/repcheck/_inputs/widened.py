"""Doubles that were float32 keep its rounding, as all of R's from a network or its files do."""

from collections.abc import Iterable
from dataclasses import replace
from math import isclose

import numpy as np

from .._runtime.arrays import EPS32, Floats
from .matrix import Matrix

_SAMPLE_VALUES, _SAMPLE_COLUMNS = 1024, 128
# Exact values, such as counts, scores in halves and pixels over 256, end within so many bits: of
# the fraction, or in all.
_FRACTION_BITS, _SHORT_BITS = 4, 16
_SHORT_DIGITS, _LEAST_LONG = 7, 8
# Readers of text may miss the last digits.
_MISREAD = 1e-11


def with_own_precision(matrix: Matrix) -> Matrix:
    """With float32's epsilon if all values fit in it or are its printed forms, as computed doubles
    never are, and most of them were rounded to be so.
    """
    is_floating = matrix.device is not None or matrix.values.dtype.kind == "f"
    if matrix.eps >= EPS32 or not is_floating or 0 in matrix.values.shape:
        return matrix
    with np.errstate(over="ignore", invalid="ignore"):
        # One cell settles it for most doubles, which counts where matrices are many and small.
        if isinstance(matrix.values, np.ndarray) and not _prints_a_single(matrix.values.item(0)):
            return matrix
        sample = _sample(matrix)
        sample = sample[sample != 0]
        fits = _fit_in_single(sample)
        was_single = _look_rounded(sample) and (
            all(map(_fit_in_single, _pieces(matrix))) if fits else _were_printed(sample)
        )
    return replace(matrix, eps=EPS32) if was_single else matrix


def _prints_a_single(value: float) -> bool:
    """In full, as R writes it, or in the fewest digits that fix it, as pandas does."""
    single = np.float32(value)
    return any(isclose(value, float(shown), rel_tol=_MISREAD) for shown in (single, str(single)))


def _were_printed(values: Floats) -> bool:
    """Any short decimal prints some float32, so many of them must be long."""
    leading = values / 10 ** (np.floor(np.log10(np.abs(values))) + 1 - _SHORT_DIGITS)
    is_long = np.abs(leading - np.rint(leading)) > 1e-4
    is_telling = is_long.sum() >= max(_LEAST_LONG, len(values) / 4)
    return bool(is_telling) and all(map(_prints_a_single, values.tolist()))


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
