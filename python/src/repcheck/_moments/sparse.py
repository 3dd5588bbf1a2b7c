"""Products of sparse matrices whose result is dense. Importing this loads numba."""

from typing import Any

import numpy as np

from .._runtime.arrays import Floats, slices
from .._runtime.compiling import kernel
from .._runtime.threads import parallel_map

_TASK_ROWS = 64


def dense_product(left: Any, right: Any) -> Floats:
    """SciPy would count and sort the result's cells first, which takes most of its time."""
    left, right, out = left.tocsr(), right.tocsr(), np.zeros((left.shape[0], right.shape[1]))
    sides = [(side.indptr, side.indices, side.data) for side in (left, right)]

    def add(rows: slice) -> None:
        _add_rows(*sides[0], *sides[1], rows.start, out[rows])

    work = left.nnz * right.nnz / right.shape[0]
    parallel_map(add, slices(len(out), _TASK_ROWS), "Reading rows", work)
    return out


@kernel()
def _add_rows(
    starts: Any,
    places: Any,
    values: Floats,
    right_starts: Any,
    right_places: Any,
    right_values: Floats,
    first: int,
    out: Floats,
) -> None:
    for i in range(len(out)):
        row = out[i]
        for cell in range(starts[first + i], starts[first + i + 1]):
            inner, value = places[cell], values[cell]
            for other in range(np.uintp(right_starts[inner]), np.uintp(right_starts[inner + 1])):
                row[np.uintp(right_places[other])] += value * right_values[other]
