"""The exact mass that the kernel density estimate puts in bins."""

import math
from collections.abc import Sequence

import numpy as np

from .._runtime.arrays import Floats, slices
from .._runtime.threads import parallel_sum
from .columns import Column
from .kernels import REACH, spread_rows

_LEAST_SHARE = 1 / 8
_BINS_PER_TASK = 2**22


def deviation(column: Column, bandwidth: float) -> float:
    """The kernel's standard deviation, counted in bins."""
    return bandwidth * column.n_bins if column.is_smoothed else 0.0


def least_support(columns: Sequence[Column], bandwidth: float) -> float:
    """An eighth of the mass that a row at a bin's centre gives to that bin."""
    deviations = [deviation(column, bandwidth) for column in columns if column.is_smoothed]
    return _LEAST_SHARE * math.prod(math.erf(0.5 / (d * math.sqrt(2))) for d in deviations)


def spread(
    columns: Sequence[Column], bandwidth: float, values: Floats, slots: np.ndarray, n_slots: int
) -> Floats:
    """Sums of the rows' `values`, weighted by their mass in each bin whose slot is not -1."""
    places = np.column_stack([column.places() for column in columns])
    deviations = np.array([deviation(column, bandwidth) for column in columns])
    shape = np.array([column.n_bins for column in columns], np.intp)
    reached = np.minimum(shape, 2 * REACH * deviations + 1).prod()

    def add(rows: slice) -> Floats:
        out = np.zeros((n_slots, values.shape[1]))
        spread_rows(places[rows], deviations, shape, slots, values[rows], out)
        return out

    if n_slots * values.shape[1] > _BINS_PER_TASK // 8:  # too large to hold one for each task
        return add(slice(None))
    tasks = slices(len(places), max(1, int(_BINS_PER_TASK / reached)))
    return parallel_sum(add, tasks, "Adding up support")


def support(columns: Sequence[Column], bandwidth: float, counts: Floats) -> Floats:
    """The flattened grid of masses, counted in training rows."""
    size = math.prod(column.n_bins for column in columns)
    slots = np.arange(size, dtype=np.int32)
    return spread(columns, bandwidth, counts.reshape(-1, 1), slots, size).ravel()
