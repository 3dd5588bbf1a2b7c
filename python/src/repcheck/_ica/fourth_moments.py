"""The cubic update from the rows' fourth moments, for which one pass serves every iteration."""

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.compiling import kernel
from .contrasts import Update
from .rows import WhiteRows

_BAND = 4
_MOST_DIRECTIONS = 48


def moments_pay(rows: WhiteRows, starts: int) -> bool:
    """Whether n k^4 operations once, then k^4 an iteration, beat n k an iteration."""
    width = rows.width
    affordable = width <= _MOST_DIRECTIONS and width**2 <= 320 * max(starts, 3)
    return affordable and 8 * rows.count >= width**3


def update_from_moments(rows: WhiteRows) -> Update:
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
