"""Directions in the whitened space, and what a search found out about them."""

from dataclasses import dataclass

import numpy as np

from .._moments.projecting import first_largest
from .._runtime.arrays import Floats, Indices
from .contrasts import Update


@dataclass(frozen=True, eq=False)
class Directions:
    """Unit vectors in rows. `departure` is mean(y g(y) - g'(y)), which is 0 for a Gaussian y.

    `skewness` is 0 unless the search used it.
    """

    vectors: Floats
    iterations: Indices
    final_delta: Floats
    kurtosis: Floats
    departure: Floats
    skewness: Floats

    @classmethod
    def described(
        cls, update: Update, vectors: Floats, iterations: Indices | int, delta: Floats, n_rows: int
    ) -> "Directions":
        updated, fourth = update(vectors)
        kurtosis, zeros = fourth * (n_rows / (n_rows - 1)) ** 2 - 3, np.zeros(len(vectors))
        counts = iterations + zeros.astype(np.intp)
        return cls(vectors, counts, delta, kurtosis, np.vecdot(updated, vectors), zeros)

    @classmethod
    def joined(cls, parts: list["Directions"]) -> "Directions":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, rows: list[int] | Indices | slice) -> "Directions":
        return Directions(*(field[rows] for field in vars(self).values()))

    def most_kurtotic(self, count: int) -> "Directions":
        """In order of the size of their excess kurtosis."""
        left, sizes = list(range(len(self.vectors))), 1 + np.abs(self.kurtosis)
        return self.take([left.pop(first_largest(sizes[left])) for _ in range(count)])


def unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt(np.vecdot(vectors, vectors))[:, None]


def step_between(before: Floats, after: Floats) -> Floats:
    """A direction is the same as its opposite."""
    return np.copysign(1, np.vecdot(before, after))[:, None] * after - before


def change(before: Floats, after: Floats) -> Floats:
    """1 - |w.w'| for unit vectors, computed without cancellation."""
    step = step_between(before, after)
    return np.vecdot(step, step) / 2


def nearest_rotation(vectors: Floats) -> Floats:
    left, _, right = np.linalg.svd(vectors, full_matrices=False)
    return left @ right
