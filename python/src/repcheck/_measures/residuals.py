"""Distances that are what a fitted map leaves between two matrices.

Cross-products give the square as a difference of large sums. Where that cancels, as between a
matrix and its copy, the rows are read again.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from .._inputs.matrix import MatrixSet
from .._moments.bases import Form
from .._moments.pairs import each_pair, pair_scores
from .._runtime.arrays import Floats, Indices
from .._streaming.sources import Source
from .cancelling import CancellingComparison, distance_from
from .on_moments import MomentsComparison, MomentsMeasure
from .protocol import Comparison

# From the same block of both matrices' centred rows to what is left of it.
Gaps = Callable[[Floats, Floats], Floats]


class Residual(MomentsMeasure):
    @abstractmethod
    def squared(self, a: Form, b: Form, cross: Floats) -> float:
        """The sum of the squared gaps."""

    @abstractmethod
    def fitted(self, a: Form, b: Form, cross: Floats) -> Gaps: ...

    def scale(self, form: Form) -> float:
        """What the centred matrix is multiplied by."""
        return 1.0

    def size(self, form: Form) -> float:
        """Its part of the sums that `squared` is taken from."""
        return float(np.linalg.norm(self.scale(form) * form.spread.norms)) ** 2

    def finish(self, distance: float) -> float:
        return distance

    def score(self, a: Form, b: Form, cross: Floats) -> float:
        size = self.size(a) + self.size(b)
        return self.finish(float(distance_from(self.squared(a, b, cross), size)))

    def self_score(self, form: Form) -> float:
        return 0.0

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
        return _ResidualComparison(self, source, forms)


class _ResidualComparison(CancellingComparison, MomentsComparison):
    def scores(self, pairs: Indices) -> Floats:
        scores, exact = super().scores(pairs), each_pair(self._from_rows)
        if not isinstance(self.source, MatrixSet):
            return scores
        return self.mended(scores, pairs, lambda near: pair_scores(self.forms, near, exact))

    def sizes(self, pairs: Indices) -> Floats:
        return np.array(list(map(self.measure.size, self.forms)))[pairs].sum(axis=1)

    def _from_rows(self, i: int, j: int, cross: Floats) -> float:
        a, b = self.forms[i].spread, self.forms[j].spread
        gaps = self.measure.fitted(self.forms[i], self.forms[j], cross)
        assert a.matrix is not None and b.matrix is not None
        blocks = max(a.matrix.row_blocks(), b.matrix.row_blocks(), key=len)
        norms = [np.linalg.norm(gaps(a.centred(rows), b.centred(rows))) for rows in blocks]
        return self.measure.finish(float(np.linalg.norm(norms)))
