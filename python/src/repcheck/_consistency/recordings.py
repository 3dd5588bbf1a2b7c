"""Whether held-out rows come from between the fitted ones of a recording."""

from math import ceil

import numpy as np
from scipy.spatial.distance import cdist

from .._runtime.arrays import Floats

_FITTED_POINTS, _HELD_OUT_POINTS, _LEAST_POINTS = 4096, 256, 8
# In squares. A row between two others is nearer to one of them than they are to each other.
_OF_A_STEP = 0.7


def are_interleaved(fitted: Floats, others: Floats) -> bool:
    """Whether the other rows retrace the path of the fitted ones, to well within a step.

    Any rows lie near some path that fills its space, but then as near in reverse.
    """
    if len(others) < _LEAST_POINTS:
        return False
    fitted = fitted[:: ceil(len(fitted) / _FITTED_POINTS)]
    distances = cdist(others[:: ceil(len(others) / _HELD_OUT_POINTS)], fitted, "sqeuclidean")
    forward, step = _least_in_order(distances), np.square(np.diff(fitted, axis=0)).sum(axis=1)
    return bool(forward < min(_OF_A_STEP * step.mean(), _least_in_order(distances[::-1]) / 2))


def _least_in_order(distances: Floats) -> float:
    """The least mean, where each row takes a column, and none before that of the last row."""
    totals = np.zeros(distances.shape[1])
    for row in distances:
        totals = np.minimum.accumulate(totals + row)
    return float(totals[-1] / len(distances))
