"""The estimators of HSIC, and how they follow from the biased one for the linear kernel."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._runtime.arrays import Floats, Indices
from .._streaming.sources import Source
from .._tiles.products import DOUBLE, DOUBLE_OFF_DIAGONAL, UNBIASED, Centring
from .on_tiles import cosines
from .protocol import Comparison

# Where the corrections leave less than this share of |X'X|^2, under ten digits are right.
_LEAST_SHARE = 1e-6


@dataclass(frozen=True)
class Estimator:
    """HSIC is the inner product of two kernels after `centring`, over `divisor(n)`.

    With centred features and a the squared row norms, that inner product for the linear kernel is
    |X'Y|^2 - u a.a' + v sum(a) sum(a'), where `corrections(n)` gives u and v.
    """

    centring: Centring
    min_rows: int
    divisor: Callable[[int], float]
    corrections: Callable[[int], tuple[float, float]]


ESTIMATORS = {
    "gretton": Estimator(DOUBLE, 2, lambda n: (n - 1) ** 2, lambda n: (0, 0)),
    "song": Estimator(
        UNBIASED, 4, lambda n: n * (n - 3), lambda n: (n / (n - 2), 1 / ((n - 1) * (n - 2)))
    ),
    "lange": Estimator(DOUBLE_OFF_DIAGONAL, 4, lambda n: n * (n - 3), lambda n: (1, 0)),
}


class Corrected(Comparison, ABC):
    """Linear HSIC or CKA from two sums for each pair: |X'Y|^2 and a.a', as in `Estimator`.

    The measure has the `estimator`, and the `kernel` measure that it stands for. `own` has a row
    for each matrix: sum(a), and its two sums with itself.
    """

    def __init__(self, measure: Any, source: Source, forms: list[Any], own: Floats) -> None:
        super().__init__(measure, source, forms)
        self.own, self._count, self._estimator = own, source.n_rows, measure.estimator
        self._traces, biased, norm_products = own.T
        pairs = np.column_stack([np.arange(len(source))] * 2)
        self._squares = self._corrected(biased, norm_products, pairs)
        self.unresolved = np.flatnonzero(self._squares <= _LEAST_SHARE * biased)

    @abstractmethod
    def sums(self, pairs: Indices) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def shuffled_sums(self, pairs: Indices, orders: Indices) -> tuple[Floats, Floats]: ...

    def scores(self, pairs: Indices) -> Floats:
        return self._scaled(self._corrected(*self.sums(pairs), pairs), pairs)

    def self_scores(self, indices: Indices) -> Floats:
        return self._scaled(self._squares[indices], np.column_stack([indices, indices]))

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        return self._scaled(self._corrected(*self.shuffled_sums(pairs, orders), pairs), pairs)

    def chance(self, pairs: Indices) -> Floats:
        left, right = self._traces[pairs.T]
        return self._scaled(self._estimator.centring.mean_product(left, right, self._count), pairs)

    def variance_sums(self) -> Floats:
        return self.own

    def _corrected(self, biased: Floats, norm_products: Floats, pairs: Indices) -> Floats:
        left, right = self._traces[pairs.T]
        norm_weight, trace_weight = self._estimator.corrections(self._count)
        return biased - norm_weight * norm_products + trace_weight * left * right

    def _scaled(self, products: Floats, pairs: Indices) -> Floats:
        if self.measure.kernel.why_zero:
            return cosines(products, *self._squares[pairs.T])
        return products / self._estimator.divisor(self._count)
