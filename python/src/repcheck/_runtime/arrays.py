"""Array types and constants shared by every module."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

EPS64, EPS32 = 2.0**-52, 2.0**-23


def slices(length: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` items, as even in size as possible."""
    count = max(1, -(-length // step))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
