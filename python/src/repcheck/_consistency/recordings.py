"""Whether rows are a recording, and whether held-out rows come from between its fitted ones."""

from math import ceil

import numpy as np
from scipy import fft
from scipy.spatial.distance import cdist

from .._inputs.matrix import Matrix
from .._inputs.series import TINY, is_recording, sampled
from .._runtime.arrays import Floats

_MOST_ROWS, _MOST_COLUMNS = 8192, 32
_FITTED_POINTS, _HELD_OUT_POINTS, _LEAST_POINTS = 4096, 256, 8
# In squares. A row between two others is nearer to one of them than they are to each other.
_OF_A_STEP = 0.7


def is_only_sorted(matrix: Matrix) -> bool:
    """Whether leaps, as from class to class, describe the rows better than slow waves do.

    By Schwarz's criterion, in which a leap pays for its place too.
    """
    if is_recording(matrix):
        return False
    spaced = np.arange(0, matrix.n_rows, ceil(matrix.n_rows / _MOST_ROWS))
    rows = sampled(matrix, spaced, _MOST_COLUMNS)
    noise = np.diff(rows, axis=0).std(axis=0) / np.sqrt(2)
    rows = (rows - rows[0])[:, noise > TINY] / noise[noise > TINY]
    price, width = np.log(len(rows)), rows.shape[1]
    waves = np.square(fft.dct(rows, axis=0, norm="ortho")[1:]).sum(axis=1) - price * width
    return _gain_of_leaps(rows, price * (width + 2)) > waves.cumsum().max(initial=0)


def _gain_of_leaps(rows: Floats, price: float) -> float:
    """The sum of squares that they explain, less their price. Each splits a part at its best."""
    total, parts = 0.0, [rows]
    while parts:
        part = parts.pop()
        before = np.arange(1, len(part))
        sums = (part - part.mean(axis=0)).cumsum(axis=0)[:-1]
        gains = np.square(sums).sum(axis=1) * len(part) / (before * before[::-1]) - price
        if gains.max(initial=0) > 0:
            total += gains.max()
            parts += np.split(part, [gains.argmax() + 1])
    return total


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
