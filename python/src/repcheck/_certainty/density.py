"""The density estimate: its support in bins, and the compiled loops over rows and draws."""

import math
from collections.abc import Sequence

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.compiling import kernel
from .._runtime.threads import parallel_sum
from .columns import Column

_LEAST_SHARE = 1 / 8
_BINS_PER_TASK = 2**22
# Beyond this many standard deviations lies less than 1e-17 of a normal's mass.
REACH = 8.5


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


@kernel()
def smooth(
    noise: Floats,
    codes: np.ndarray,
    rows: Indices,
    values: Floats,
    low: float,
    span: float,
    bandwidth: float,
    n_bins: int,
    floor: float,
    ceiling: float,
) -> None:
    """Turn standard normal `noise` into the model's input, and bin the unclipped draws.

    A draw outside the range gets the code `n_bins`.
    """
    deviation, bins_per_unit = bandwidth * span, n_bins / span
    for draw in range(len(noise)):
        value, step = values[rows[draw]], deviation * noise[draw]
        place = (value - low + step) * bins_per_unit
        codes[draw] = int(place) if 0 <= place < n_bins else n_bins
        noise[draw] = min(max(value + step, floor), ceiling)


@kernel()
def find_cells(codes: np.ndarray, axes: Indices, shape: Indices, slots: np.ndarray) -> np.ndarray:
    """Each draw's entry in `slots`, the flattened grid of the features `axes`."""
    cells = np.empty(codes.shape[1], np.int32)
    for draw in range(len(cells)):
        flat, inside = 0, True
        for axis in range(len(axes)):
            code = codes[axes[axis], draw]
            inside &= code < shape[axis]
            flat = flat * shape[axis] + code
        cells[draw] = slots[flat] if inside else -1
    return cells


@kernel()
def add_draws(
    cells: np.ndarray, weights: Floats, values: Floats, n_cells: int
) -> tuple[Floats, Floats]:
    """Each cell's count, sum of weights and sum of squared weights, and its weighted sums."""
    totals, sums = np.zeros((n_cells, 3)), np.zeros((n_cells, values.shape[1]))
    for draw in range(len(cells)):
        cell, weight = cells[draw], weights[draw]
        if cell >= 0:
            totals[cell, 0] += 1
            totals[cell, 1] += weight
            totals[cell, 2] += weight * weight
            for output in range(values.shape[1]):
                sums[cell, output] += weight * values[draw, output]
    return totals, sums


@kernel()
def add_residuals(
    cells: np.ndarray, weights: Floats, values: Floats, means: Floats, strata: Indices
) -> Floats:
    """The variance of each cell's weighted sum of residuals.

    Draws `strata[i]:strata[i + 1]` are one sample of fixed size, so only the scatter within it
    counts. A stratum that holds every draw is a plain random sample.
    """
    width = values.shape[1]
    variances, sums = np.zeros(means.shape), np.zeros(means.shape)
    last_seen = np.full(len(means), -1)
    seen = np.empty(len(means), np.intp)
    for stratum in range(len(strata) - 1):
        size = strata[stratum + 1] - strata[stratum]
        correction, n_seen = size / (size - 1), 0
        for draw in range(strata[stratum], strata[stratum + 1]):
            cell = cells[draw]
            if cell < 0:
                continue
            if last_seen[cell] != stratum:
                last_seen[cell], seen[n_seen] = stratum, cell
                n_seen += 1
            for output in range(width):
                residual = weights[draw] * (values[draw, output] - means[cell, output])
                sums[cell, output] += residual
                variances[cell, output] += correction * residual * residual
        for cell in seen[:n_seen]:
            for output in range(width):
                variances[cell, output] -= correction * sums[cell, output] ** 2 / size
                sums[cell, output] = 0
    return np.maximum(variances, 0)


@kernel()
def spread_rows(
    places: Floats,
    deviations: Floats,
    shape: Indices,
    slots: np.ndarray,
    values: Floats,
    out: Floats,
) -> None:
    """Add to `out[slots[bin]]` each row's `values`, times the mass of its kernel in that bin.

    `places` (rows, axes) and `deviations` count in bins; a deviation of 0 marks levels.
    """
    capacity = 1
    for axis in range(len(shape)):
        capacity *= (
            min(shape[axis], int(2 * REACH * deviations[axis]) + 2) if deviations[axis] else 1
        )
    flats, masses = np.empty(capacity, np.intp), np.empty(capacity)
    along = np.empty(shape.max())
    for row in range(len(places)):
        flats[0], masses[0], size = 0, 1.0, 1
        for axis in range(len(shape)):
            first, count = _masses_along(places[row, axis], deviations[axis], shape[axis], along)
            for old in range(size - 1, -1, -1):  # backwards, so that it can grow in place
                flat, mass = flats[old] * shape[axis] + first, masses[old]
                for step in range(count):
                    flats[old * count + step] = flat + step
                    masses[old * count + step] = mass * along[step]
            size *= count
        for index in range(size):
            slot = slots[flats[index]]
            if slot >= 0:
                for column in range(values.shape[1]):
                    out[slot, column] += masses[index] * values[row, column]


@kernel(inline=True)
def _masses_along(place: float, deviation: float, n_bins: int, along: Floats) -> tuple[int, int]:
    if not deviation:
        along[0] = 1.0
        return int(place), 1
    first = int(min(max(place - REACH * deviation, 0), n_bins - 1))
    count = int(min(place + REACH * deviation, n_bins - 1)) + 1 - first
    scale = 1 / (deviation * math.sqrt(2))
    # Tail areas keep their digits on both sides of the row, where the distribution function cannot.
    before = 0.5 * math.erfc(abs(first - place) * scale)
    for step in range(count):
        edge = first + step + 1
        after = 0.5 * math.erfc(abs(edge - place) * scale)
        along[step] = 1 - before - after if edge - 1 < place < edge else abs(after - before)
        before = after
    return first, count
