"""A contrast G measures how far a component is from Gaussian. Its derivative is FastICA's g.

An update takes a pass over the rows. The cubic one can also come from their fourth moments, for
which one pass serves every iteration.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.compiling import kernel
from .._runtime.forks import cached_property
from .._tiles.loops import exp2
from .rows import WhiteRows

# From unit directions w, in rows: mean(z g(y)) - mean(g'(y)) w, and mean(y^4), for y = w.z.
Update = Callable[[Floats], tuple[Floats, Floats]]

_LOG2_E = math.log2(math.e)
# So many factors of at most 2 stay finite.
_FACTORS = 1000
_NUDGE = 0.05
# The Taylor series of 2^f, good to 2e-7 for |f| <= 1/2.
_SINGLE_TERMS = tuple(np.float32(math.log(2) ** n / math.factorial(n)) for n in range(7))
_BAND = 4
_MOST_DIRECTIONS = 48


class Means(NamedTuple):
    """For each direction w and y = w.z, the means of z g(y), g'(y), y^4 and G(y)."""

    pull: Floats
    slope: Floats
    fourth: Floats
    value: Floats

    def update(self, directions: Floats) -> Floats:
        return self.pull - self.slope[:, None] * directions


@dataclass(frozen=True, eq=False)
class Contrast:
    """`apply(y, sums)` replaces each line of y by g(y), and writes its sums of g', y^4 and G."""

    apply: Callable[[Floats, Floats], None]

    def at(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """G, g and g'."""
        values, sums = points[:, None].copy(), np.empty((len(points), 3))
        self.apply(values, sums)
        return sums[:, 2], values[:, 0], sums[:, 0]

    def means(self, rows: WhiteRows, directions: Floats) -> Means:
        """One pass over the rows serves all the directions."""
        narrowed = directions.astype(rows.dtype, copy=False)

        def sums_of(block: Floats) -> Floats:
            projections, sums = narrowed @ block, np.empty((len(directions), 3))
            self.apply(projections, sums)
            return np.concatenate([projections @ block.T, sums], axis=1)

        means = rows.mean_of(sums_of, rows.width + len(directions))
        return Means(means[:, :-3], *means[:, -3:].T)

    def coupling(self, sample: Floats, directions: Floats) -> Floats:
        """The covariance of g'(y[i]) with y[j]^2, which is 0 only for independent sources."""
        y = directions.astype(sample.dtype) @ sample
        slopes, below, sums = y + _NUDGE, y - _NUDGE, np.empty((len(y), 3))
        self.apply(slopes, sums)
        self.apply(below, sums)
        slopes -= below
        y *= y
        y -= y.mean(axis=1, keepdims=True)
        return slopes @ y.T / (2 * _NUDGE * y.shape[1])

    def update(self, rows: WhiteRows, directions: Floats) -> tuple[Floats, Floats]:
        means = self.means(rows, directions)
        return means.update(directions), means.fourth

    def update_from(self, rows: WhiteRows) -> Update:
        """For many passes."""
        rows.keep()
        return partial(self.update, rows)

    @cached_property
    def departure_sd(self) -> float:
        """Of y g(y) - g'(y) for a Gaussian y, less the part that whitening fixes, by quadrature."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(100)
        _, first, second = self.at(nodes)
        departure, weights = nodes * first - second, weights / weights.sum()
        return math.sqrt(weights @ departure**2 - (weights @ (departure * nodes**2)) ** 2 / 2)


def _exp2(exponent: Any) -> Any:
    """For exponents up to 0, in their own precision. It exists only in compiled code."""


@overload(_exp2, inline="always")
def _exp2_for(exponent: Any) -> Any:
    chosen = _single_exp2 if exponent == numba.float32 else exp2

    def power(exponent: Any) -> Any:
        return chosen(exponent)

    return power


@kernel(reorder=True, inline=True)
def _single_exp2(exponent: Any) -> Any:
    exponent = max(exponent, np.float32(-40))
    whole = np.rint(exponent)
    f, c = exponent - whole, _SINGLE_TERMS
    series = c[0] + f * (c[1] + f * (c[2] + f * (c[3] + f * (c[4] + f * (c[5] + f * c[6])))))
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


# The kernels keep to the precision of their input: a constant of another would widen it all.


@kernel(reorder=True)
def _cube(projections: Floats, sums: Floats) -> None:
    for row in range(len(projections)):
        values = projections[row]
        squares = fourth = projections.dtype.type(0)
        for i in range(len(values)):
            square = values[i] * values[i]
            values[i] *= square
            squares += square
            fourth += square * square
        sums[row, 0], sums[row, 1], sums[row, 2] = 3 * squares, fourth, fourth / 4


@kernel(reorder=True)
def _tanh(projections: Floats, sums: Floats) -> None:
    real = projections.dtype.type
    one, rate = real(1), real(-2 * _LOG2_E)
    for row in range(len(projections)):
        sums[row] = 0
        for start in range(0, projections.shape[1], _FACTORS):
            # log(2 cosh y) is |y| + log(1 + decay), and one logarithm serves a whole product.
            values, product = projections[row, start : start + _FACTORS], 1.0
            slope = fourth = value = real(0)
            for i in range(len(values)):
                y = values[i]
                decay = _exp2(rate * abs(y))
                size = (one - decay) / (one + decay)
                values[i] = np.copysign(size, y)
                slope += one - size * size
                fourth += (y * y) * (y * y)
                value += abs(y)
                product *= one + decay
            sums[row, 0] += slope
            sums[row, 1] += fourth
            sums[row, 2] += value + math.log(product)


@kernel(reorder=True)
def _bell(projections: Floats, sums: Floats) -> None:
    real = projections.dtype.type
    one, rate = real(1), real(-_LOG2_E / 2)
    for row in range(len(projections)):
        values = projections[row]
        slope = fourth = value = real(0)
        for i in range(len(values)):
            square = values[i] * values[i]
            bell = _exp2(rate * square)
            values[i] *= bell
            slope += (one - square) * bell
            fourth += square * square
            value -= bell
        sums[row, 0], sums[row, 1], sums[row, 2] = slope, fourth, value


CONTRASTS = {"cube": Contrast(_cube), "logcosh": Contrast(_tanh), "exp": Contrast(_bell)}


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
