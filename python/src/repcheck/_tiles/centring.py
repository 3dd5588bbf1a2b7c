"""The ways to centre an n x n matrix, each of which subtracts offsets o[i] + o[j]."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._runtime.arrays import Floats


@dataclass(frozen=True)
class Centring:
    """`offsets` maps off-diagonal row sums and diagonals, a row for each matrix, to offsets.

    Inner products count the diagonal only `with_diagonal`. A centring that `reads_diagonal` makes
    whole rows sum to 0; any other makes the values off the diagonal do so.
    """

    offsets: Callable[[Floats, Floats], Floats]
    reads_diagonal: bool
    with_diagonal: bool

    def mean_product(self, left_traces: Floats, right_traces: Floats, count: int) -> Floats:
        """The mean inner product of two centred matrices over all orders of one's rows."""
        share = self.reads_diagonal / (count * (count - 1)) + self.with_diagonal / count
        return share * left_traces * right_traces if share else np.zeros(len(left_traces))


def _double(row_sums: Floats, diagonal: Floats) -> Floats:
    means = (row_sums + diagonal) / row_sums.shape[1]
    return means - means.mean(axis=1, keepdims=True) / 2


def _unbiased(row_sums: Floats, diagonal: Floats) -> Floats:
    count = row_sums.shape[1]
    return (row_sums - row_sums.sum(axis=1, keepdims=True) / (2 * (count - 1))) / (count - 2)


def _overall(row_sums: Floats, diagonal: Floats) -> Floats:
    count = row_sums.shape[1]
    return np.repeat(row_sums.mean(axis=1, keepdims=True) / (2 * (count - 1)), count, axis=1)


DOUBLE = Centring(_double, reads_diagonal=True, with_diagonal=True)
DOUBLE_OFF_DIAGONAL = Centring(_double, reads_diagonal=True, with_diagonal=False)
UNBIASED = Centring(_unbiased, reads_diagonal=False, with_diagonal=False)
OVERALL_MEAN = Centring(_overall, reads_diagonal=False, with_diagonal=False)
