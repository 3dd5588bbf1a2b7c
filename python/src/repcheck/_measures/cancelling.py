"""Distances whose square is a difference of large sums, which cancels for near copies."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from .._runtime.arrays import EPS64, Floats, Indices
from .protocol import Comparison

# As shares of the sums: a square below the first has lost digits, and below the second all.
NEAR, ROUNDING = 1e-4, 64 * EPS64


def distance_from(squared: Any, size: Any) -> Any:
    """0 where the square is only the rounding of sums of that size."""
    return np.sqrt(np.where(squared > ROUNDING * size, squared, 0))


class CancellingComparison(Comparison, ABC):
    @abstractmethod
    def sizes(self, pairs: Indices) -> Floats:
        """The sums that each square is taken from."""

    def errors(self, pairs: Indices) -> Floats:
        return np.sqrt(ROUNDING * self.sizes(pairs))

    def mended(self, scores: Floats, pairs: Indices, redo: Callable[[Indices], Floats]) -> Floats:
        """With those that have lost digits computed again, from the differences themselves."""
        if (is_near := scores**2 < NEAR * self.sizes(pairs)).any():
            scores[is_near] = redo(pairs[is_near])
        return scores
