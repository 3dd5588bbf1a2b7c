"""The density estimate: its support in bins, and the compiled loops over rows and draws."""

import math
from collections.abc import Sequence

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.compiling import kernel
from .._runtime.threads import parallel_sum
from .bins import Bins

_LEAST_SHARE = 1 / 8
_BINS_PER_TASK = 2**22
# Beyond this many standard deviations lies less than 1e-17 of a normal's mass.
REACH = 8.5


def deviations(bins: Bins, bandwidth: float) -> Floats:
    """The standard deviation of each row's kernel."""
    column = bins.column
    if column.deviations is not None:
        return column.deviations
    return np.full(len(column.values), bandwidth * column.span * column.is_binned)


def least_support(axes: Sequence[Bins], bandwidth: float) -> float:
    """An eighth of the mass that a lone row at a regular bin's centre gives to that bin."""
    widths = [bandwidth * bins.column.resolution for bins in axes if bins.column.is_binned]
    return _LEAST_SHARE * math.prod(math.erf(0.5 / (width * math.sqrt(2))) for width in widths)


def spread(
    axes: Sequence[Bins], bandwidth: float, values: Floats, slots: np.ndarray, n_slots: int
) -> Floats:
    """Sums of the rows' `values`, weighted by their mass in each bin whose slot is not -1."""
    places = np.column_stack([bins.column.values for bins in axes])
    widths = np.column_stack([deviations(bins, bandwidth) for bins in axes])
    edges = np.concatenate([bins.edges for bins in axes])
    starts = np.cumsum([0, *(len(bins.edges) for bins in axes)], dtype=np.intp)
    shape = np.array([len(bins) for bins in axes], np.intp)
    binned = [bins.column.resolution for bins in axes if bins.column.is_binned]
    reached = math.prod(min(size, 2 * REACH * bandwidth * size + 1) for size in binned)

    def add(rows: slice) -> Floats:
        out = np.zeros((n_slots, values.shape[1]))
        spread_rows(places[rows], widths[rows], edges, starts, shape, slots, values[rows], out)
        return out

    if n_slots * values.shape[1] > _BINS_PER_TASK // 8:  # too large to hold one for each task
        return add(slice(None))
    tasks = slices(len(places), max(1, int(_BINS_PER_TASK / reached)))
    return parallel_sum(add, tasks, "Adding up support")


def support(axes: Sequence[Bins], bandwidth: float, counts: Floats) -> Floats:
    """The flattened grid of masses, counted in training rows."""
    size = math.prod(map(len, axes))
    slots = np.arange(size, dtype=np.int32)
    return spread(axes, bandwidth, counts.reshape(-1, 1), slots, size).ravel()


def find_cells(axes: Sequence[Bins], codes: Sequence[np.ndarray], slots: np.ndarray) -> np.ndarray:
    """Each draw's entry in `slots`, the flattened grid of `axes`, or -1 beyond it."""
    if len(axes) == 1:
        return np.append(slots, np.int32(-1))[axes[0].of_code].take(codes[0])
    cells, beyond = np.zeros(len(codes[0]), np.int32), np.zeros(len(codes[0]), bool)
    for bins, coded in zip(axes, codes, strict=True):
        found = bins.of_code.take(coded)
        cells, beyond = cells * len(bins) + found, beyond | (found < 0)
    return np.where(beyond, np.int32(-1), slots.take(cells, mode="clip"))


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
    edges: Floats,
    starts: Indices,
    shape: Indices,
    slots: np.ndarray,
    values: Floats,
    out: Floats,
) -> None:
    """Add to `out[slots[bin]]` each row's `values`, times the mass of its kernel in that bin.

    `places` and `deviations` are shaped (rows, axes). An axis has the `edges` from its entry in
    `starts` to the next.
    """
    # Room for the whole grid, of which only the pages that a kernel reaches are ever touched.
    flats, masses = np.empty(len(slots), np.intp), np.empty(len(slots))
    along = np.empty(shape.max())
    for row in range(len(places)):
        flats[0], masses[0], size = 0, 1.0, 1
        for axis in range(len(shape)):
            first, count = _masses_along(
                places[row, axis],
                deviations[row, axis],
                edges,
                starts[axis],
                starts[axis + 1],
                along,
            )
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
def interval_of(value: float, edges: Floats, first: int, last: int) -> int:
    """The last index from `first` to `last` whose edge is not above `value`, or else `first`."""
    while first < last:
        middle = (first + last + 1) >> 1
        if edges[middle] <= value:
            first = middle
        else:
            last = middle - 1
    return first


@kernel(inline=True)
def _masses_along(
    place: float, deviation: float, edges: Floats, start: int, stop: int, along: Floats
) -> tuple[int, int]:
    """Write a kernel's masses to `along`, and give the first bin that has any, and how many do."""
    along[0] = 1.0
    if np.isnan(place):
        return stop - start - 1, 1
    first = interval_of(place - REACH * deviation, edges, start, stop - 2)
    if not deviation:
        return first - start, 1
    count = interval_of(place + REACH * deviation, edges, first, stop - 2) + 1 - first
    scale = 1 / (deviation * math.sqrt(2))
    # Tail areas keep their digits on both sides of the row, where the distribution function cannot.
    before = 0.5 * math.erfc(abs(edges[first] - place) * scale)
    for step in range(count):
        left, right = edges[first + step], edges[first + step + 1]
        after = 0.5 * math.erfc(abs(right - place) * scale)
        along[step] = 1 - before - after if left < place < right else abs(after - before)
        before = after
    return first - start, count
