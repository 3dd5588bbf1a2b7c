"""Evidence that two matrices are related, from the differences between pairs of their rows."""

from collections.abc import Sequence

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .matrix import Matrix
from .series import MOST_COLUMNS, sampled

_HELD_VALUES = 2**24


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
    count, tally = len(units[0]), np.zeros((2, len(pairs)))
    (left, down), (right, across) = (np.unique(side, return_inverse=True) for side in pairs.T)
    held = max(len(units) * count, len(left) * len(right))
    for part in slices(count, max(1, _HELD_VALUES // held)):
        earlier = np.tri(part.stop - part.start, part.stop, part.start - 1)
        kernels = np.stack([unit[part] @ unit[: part.stop].T * earlier for unit in units], axis=1)
        signs = (kernels[:, left] @ kernels[:, right].swapaxes(1, 2))[:, down, across]
        tally += np.sum([signs > 1e-12, signs < -1e-12], axis=1)
    return tally
