"""The cubic update from the rows' fourth moments, for which one pass serves every iteration."""

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.compiling import kernel
from .rows import WhiteRows

_BAND = 4
_MOST_DIRECTIONS = 48


def moments_pay(rows: WhiteRows, starts: int) -> bool:
    """Whether n k^4 operations once, then k^4 an iteration, beat n k an iteration."""
    width = rows.width
    affordable = width <= _MOST_DIRECTIONS and width**2 <= 320 * max(starts, 3)
    return affordable and 8 * rows.count >= width**3


class FourthMoments:
    """mean(z_a z_b z_c z_d) for all pairs a <= b and c <= d. A call is the cubic `Update`."""

    def __init__(self, moments: Floats, n_rows: int) -> None:
        self._moments, self._n_rows = moments, n_rows

    @classmethod
    def of(cls, rows: WhiteRows) -> "FourthMoments":
        first, second = np.triu_indices(rows.width)
        place = np.empty((rows.width, rows.width), np.intp)
        place[first, second] = place[second, first] = np.arange(len(first))
        return cls(_pair_moments(rows, place), rows.count)

    def within(self, basis: Floats) -> "FourthMoments":
        """Of the same rows along the columns of `basis`."""
        (a, b), (c, d) = map(np.triu_indices, basis.shape)
        turn = basis[a][:, c] * basis[b][:, d] + basis[b][:, c] * basis[a][:, d]
        turn[a == b] /= 2
        return FourthMoments(turn.T @ self._moments @ turn, self._n_rows)

    def __call__(self, directions: Floats) -> tuple[Floats, Floats]:
        cubed = _applied(_pair_weights(directions) @ self._moments, directions)
        slope = 3 * (self._n_rows - 1) / self._n_rows
        return cubed - slope * directions, np.vecdot(cubed, directions)


@kernel()
def _pair_weights(directions: Floats) -> Floats:
    """Those that make (w.z)^2 of the products z_a z_b."""
    count, width = directions.shape
    out = np.empty((count, width * (width + 1) // 2))
    for row in range(count):
        pair = 0
        for a in range(width):
            for b in range(a, width):
                out[row, pair] = (1 + (a != b)) * directions[row, a] * directions[row, b]
                pair += 1
    return out


@kernel()
def _applied(triangles: Floats, directions: Floats) -> Floats:
    """Each direction times its own symmetric matrix."""
    out = np.zeros(directions.shape)
    for row in range(len(directions)):
        pair = 0
        for a in range(directions.shape[1]):
            total = triangles[row, pair] * directions[row, a]
            for b in range(a + 1, directions.shape[1]):
                pair += 1
                total += triangles[row, pair] * directions[row, b]
                out[row, b] += triangles[row, pair] * directions[row, a]
            out[row, a] += total
            pair += 1
    return out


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
