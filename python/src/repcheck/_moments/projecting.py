"""Fitted directions: the rule for their signs, and rows projected on them."""

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, slices
from .._runtime.memory import require_memory
from .._runtime.threads import parallel_map

_NEAR_TIE = 1e-9
_BLOCKS_PER_TASK = 4


def first_largest(sizes: Floats) -> int:
    """Near-ties go to the earliest, so that rounding does not decide."""
    return int(np.argmax(sizes >= sizes.max() * (1 - _NEAR_TIE)))


def signs_of_largest(directions: Floats) -> Floats:
    """For each column, the sign that makes its largest entry positive."""
    return np.sign([column[first_largest(np.abs(column))] for column in directions.T])


def projected(matrix: Matrix, mean: Floats, weights: Floats, shift: Floats | None = None) -> Floats:
    """(rows - mean) @ weights + shift."""
    shape = matrix.n_rows, weights.shape[1]
    require_memory(8 * shape[0] * shape[1], "Holding the result", "Pass fewer rows at a time.")
    result, weights = np.empty(shape), np.ascontiguousarray(weights)

    def fill(blocks: list[slice]) -> None:
        for rows in blocks:
            np.matmul(matrix.shifted(rows, mean), weights, out=result[rows])
            if shift is not None:
                result[rows] += shift

    blocks = matrix.row_blocks(min_rows=16)
    parallel_map(fill, [blocks[p] for p in slices(len(blocks), _BLOCKS_PER_TASK)], "Transforming")
    return result
