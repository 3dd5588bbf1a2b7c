"""The nonlinearities g of FastICA, and its update from the rows or from their fourth moments.

Each kernel replaces the projections y by g(y), and writes each row's sums of g'(y) and y^4.
"""

import math
from collections.abc import Callable

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.compiling import kernel
from .._tiles.loops import exp2
from .rows import WhiteRows

# From unit directions w, in rows: mean(z g(y)) - mean(g'(y)) w, and mean(y^4), for y = w.z.
Update = Callable[[Floats], tuple[Floats, Floats]]

_LOG2_E = math.log2(math.e)
_BAND = 4
_MOST_DIRECTIONS = 48


@kernel(reorder=True)
def _cube(projections: Floats, sums: Floats) -> None:
    for row in range(len(projections)):
        values = projections[row]
        slope = fourth = 0.0
        for i in range(len(values)):
            square = values[i] * values[i]
            values[i] *= square
            slope += 3 * square
            fourth += square * square
        sums[row, 0], sums[row, 1] = slope, fourth


@kernel(reorder=True)
def _tanh(projections: Floats, sums: Floats) -> None:
    for row in range(len(projections)):
        values = projections[row]
        slope = fourth = 0.0
        for i in range(len(values)):
            y = values[i]
            decay = exp2(-2 * _LOG2_E * abs(y))
            size = (1 - decay) / (1 + decay)
            values[i] = np.copysign(size, y)
            slope += 1 - size * size
            fourth += (y * y) * (y * y)
        sums[row, 0], sums[row, 1] = slope, fourth


@kernel(reorder=True)
def _bell(projections: Floats, sums: Floats) -> None:
    for row in range(len(projections)):
        values = projections[row]
        slope = fourth = 0.0
        for i in range(len(values)):
            square = values[i] * values[i]
            bell = exp2(-_LOG2_E / 2 * square)
            values[i] *= bell
            slope += (1 - square) * bell
            fourth += square * square
        sums[row, 0], sums[row, 1] = slope, fourth


KERNELS = {"cube": _cube, "logcosh": _tanh, "exp": _bell}


def update_from_rows(rows: WhiteRows, contrast: str) -> Update:
    """One pass over the rows serves all the directions."""
    rows.keep()
    nonlinearity = KERNELS[contrast]

    def update(directions: Floats) -> tuple[Floats, Floats]:
        def sums_of(block: Floats) -> Floats:
            projections = directions @ block
            sums = np.empty((len(directions), 2))
            nonlinearity(projections, sums)
            return np.concatenate([projections @ block.T, sums], axis=1)

        means = rows.mean_of(sums_of, rows.width + len(directions))
        return means[:, :-2] - means[:, -2:-1] * directions, means[:, -1]

    return update


def moments_pay(rows: WhiteRows, starts: int) -> bool:
    """Whether n k^4 operations once, then k^4 an iteration, beat n k an iteration."""
    width = rows.width
    affordable = width <= _MOST_DIRECTIONS and width**2 <= 320 * max(starts, 3)
    return affordable and 8 * rows.count >= width**3


def update_from_moments(rows: WhiteRows) -> Update:
    """The cubic update, for which one pass serves every start and iteration."""
    first, second = np.triu_indices(rows.width)
    place = np.empty((rows.width, rows.width), np.intp)
    place[first, second] = place[second, first] = np.arange(len(first))
    moments = _pair_moments(rows, place) * np.where(first == second, 1.0, 2.0)[:, None]
    slope = 3 * (rows.count - 1) / rows.count

    def update(directions: Floats) -> tuple[Floats, Floats]:
        weighted = (directions[:, first] * directions[:, second]) @ moments
        cubed = (weighted[:, place] @ directions[:, :, None])[:, :, 0]
        return cubed - slope * directions, np.vecdot(cubed, directions)

    return update


def _pair_moments(rows: WhiteRows, place: Indices) -> Floats:
    """mean(z_a z_b z_c z_d) for all pairs (a, b) and (c, d), each at its `place`.

    Only a <= b <= c <= d is needed. With the pairs (a, b) in order of b and (c, d) in order of c,
    that is a staircase of matrix products, at about half the cost of a symmetric one.
    """
    width, pairs = rows.width, rows.width * (rows.width + 1) // 2
    steps, size = [], 0
    for band in slices(width, _BAND):
        height = sum(range(band.start + 1, band.stop + 1))
        area = height * (pairs - place[band.start, band.start])
        steps.append((band, height, slice(size, size + area)))
        size += area
    tallest = max(height for _, height, _ in steps)

    def staircase(block: Floats) -> Floats:
        sums = np.empty(size)
        left, right = np.empty((tallest, block.shape[1])), np.empty((pairs, block.shape[1]))
        _products_by_first(block, right)
        for band, height, step in steps:
            _products_by_second(block, band.start, band.stop, left)
            out = sums[step].reshape(height, -1)
            np.matmul(left[:height], right[pairs - out.shape[1] :].T, out=out)
        return sums

    means, moments = rows.mean_of(staircase, pairs), np.empty((pairs, pairs))
    for band, height, step in steps:
        _spread_out(means[step].reshape(height, -1), band.start, band.stop, place, moments)
    return moments


@kernel()
def _products_by_first(values: Floats, out: Floats) -> None:
    row = 0
    for c in range(len(values)):
        for d in range(c, len(values)):
            for i in range(values.shape[1]):
                out[row, i] = values[c, i] * values[d, i]
            row += 1


@kernel()
def _products_by_second(values: Floats, start: int, stop: int, out: Floats) -> None:
    row = 0
    for b in range(start, stop):
        for a in range(b + 1):
            for i in range(values.shape[1]):
                out[row, i] = values[a, i] * values[b, i]
            row += 1


@kernel()
def _spread_out(step: Floats, start: int, stop: int, place: Indices, out: Floats) -> None:
    """Copy each moment to the three ways of splitting its four indices into two pairs."""
    width, row = len(place), 0
    for b in range(start, stop):
        for a in range(b + 1):
            for c in range(b, width):
                for d in range(c, width):
                    value = step[row, place[c, d] - place[start, start]]
                    out[place[a, b], place[c, d]] = out[place[c, d], place[a, b]] = value
                    out[place[a, c], place[b, d]] = out[place[b, d], place[a, c]] = value
                    out[place[a, d], place[b, c]] = out[place[b, c], place[a, d]] = value
            row += 1
