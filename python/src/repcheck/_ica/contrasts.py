"""A contrast G measures how far a component is from Gaussian. Its derivative is FastICA's g."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload

from .._runtime.arrays import Floats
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
