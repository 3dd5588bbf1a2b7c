"""Evidence that two matrices are related, from the differences between pairs of their rows."""

from collections.abc import Sequence

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.threads import parallel_map
from .matrix import Matrix
from .series import MOST_COLUMNS, sampled

_HELD_VALUES, _STRIP_ROWS = 2**22, 128
# Only signs count, so single precision does. Below this, a sum is 0 but for its rounding.
_NO_SIGN = 1e-6


def directions(matrix: Matrix, rows: Indices, most_columns: int = MOST_COLUMNS) -> Floats:
    """From the second line of `rows` to the first, at length 1 so that no outlier counts more."""
    sample = sampled(matrix, rows.ravel(), most_columns)
    apart = sample[: rows.shape[1]] - sample[rows.shape[1] :]
    lengths = np.sqrt(np.vecdot(apart, apart))
    apart /= np.where(lengths > 0, lengths, np.inf)[:, None]
    return apart


def guesses(units: Sequence[Floats], pairs: Indices) -> Floats:
    """Can the rows so far tell which of two new rows of one matrix goes with which of another's?

    `units` has each matrix's `directions`. A guess is the sign of dx' (DX' DY) dy, where D holds
    the earlier ones. If the matrices are unrelated, swapping the two rows of one is as likely and
    turns the sign, so it is a fair coin. Returns the right and the wrong ones of each pair.
    """
    (left, down), (right, across) = (np.unique(side, return_inverse=True) for side in pairs.T)
    count, singles = len(units[0]), [unit.astype(np.float32, copy=False) for unit in units]

    def tally(part: slice) -> Floats:
        kernels = np.empty((len(units), part.stop - part.start, part.stop), np.float32)
        for unit, kernel in zip(singles, kernels, strict=True):
            np.matmul(unit[part], unit[: part.stop].T, out=kernel)
        kernels[:, :, part] *= np.tri(part.stop - part.start, k=-1, dtype=np.float32)
        products = kernels[left].swapaxes(0, 1) @ kernels[right].transpose(1, 2, 0)
        signs = products[:, down, across]
        return np.sum([signs > _NO_SIGN, signs < -_NO_SIGN], axis=1, dtype=np.float64)

    held = max(len(units) * count, len(left) * len(right))
    parts = slices(count, min(_STRIP_ROWS, max(1, _HELD_VALUES // held)))
    work = count**2 * sum(unit.shape[1] for unit in units) / 128
    return np.sum(parallel_map(tally, parts[::-1], "Testing", work), axis=0)
