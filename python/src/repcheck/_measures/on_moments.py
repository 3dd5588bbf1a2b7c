"""Measures that depend only on centred cross-products, with that engine's fast paths."""

from abc import abstractmethod
from typing import Any

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._moments.bases import Form
from .._moments.concentration import Sums, sums_of_rows, sums_of_spread
from .._moments.moments import Moments
from .._moments.pairs import (
    TileScore,
    each_pair,
    pair_scores,
    raw_score,
    shared_crosses,
    shuffled_pair_scores,
)
from .._moments.spread import ColumnSpread, Spread, spread_of
from .._runtime.arrays import Floats, Indices
from .._runtime.threads import parallel_map
from .._streaming.sources import Source
from .protocol import Comparison, Job, Measure

# Up to this size, laying the forms out in panels takes longer than comparing them plainly.
_FEW_PAIRS, _FEW_VALUES = 3, 2**12


class MomentsMeasure(Measure):
    """`prepare` gives a `Form`, and `score` takes the place of `compare`."""

    @abstractmethod
    def score(self, a: Any, b: Any, cross: Floats) -> float:
        """From the two forms' cross-products."""

    def compare(self, a: Form, b: Form) -> float:
        return self.score(a, b, a.rows().T @ b.rows())

    def self_score(self, form: Any) -> float:
        return 1.0

    def tile_score(self, forms: list[Any]) -> TileScore:
        """`score`, for all pairs in a tile."""
        return each_pair(lambda i, j, cross: self.score(forms[i], forms[j], cross))

    def chance(self, forms: list[Any], pairs: Indices) -> Floats | None:
        return None

    def disagreement(self, a: Any, b: Any) -> Floats | None:
        return None

    def for_device(self, mats: MatrixSet, job: Job) -> Measure | None:
        return self if max(mats.widths) <= mats.n_rows else None

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
        return MomentsComparison(self, source, forms)


class MomentsComparison(Comparison):
    def scores(self, pairs: Indices) -> Floats:
        source, forms = self.source, self.forms
        if (
            isinstance(source, MatrixSet)
            and len(pairs) <= _FEW_PAIRS
            and source.n_rows * sum(source.widths) <= _FEW_VALUES
        ):
            return np.array([self.measure.compare(forms[i], forms[j]) for i, j in pairs.tolist()])
        score = self.measure.tile_score(forms)
        cross = source.cross if isinstance(source, Moments) else shared_crosses(forms, pairs)
        if cross is None:
            return pair_scores(forms, pairs, score)

        def score_stored(pair: list[int]) -> float:
            i, j = pair
            return raw_score(forms, score, i, j, cross(i, j))

        sizes = np.array(source.widths)[pairs].prod(axis=1)
        return np.array(parallel_map(score_stored, pairs.tolist(), "Comparing", 8 * sizes.sum()))

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        return shuffled_pair_scores(self.forms, pairs, self.measure.tile_score(self.forms), orders)

    def chance(self, pairs: Indices) -> Floats | None:
        return self.measure.chance(self.forms, pairs)

    def variance_sums(self) -> Floats:
        source, spreads = self.source, [form.spread for form in self.forms]
        if isinstance(source, Moments):
            return super().variance_sums()

        def sums(index: int) -> Sums:  # a wide matrix's form may be of a stand-in
            matrix, spread = source[index], spreads[index]
            has_products = spread.matrix is matrix and not isinstance(spread, ColumnSpread)
            return sums_of_spread(spread) if has_products else sums_of_rows(matrix)

        cells = source.n_rows * sum(source.widths)
        return np.array(parallel_map(sums, range(len(source)), "Reading rows", cells))

    def disagreement(self, i: int, j: int) -> Floats | None:
        return self.measure.disagreement(self.forms[i], self.forms[j])


def column_form(source: Matrix | Spread) -> Form:
    """The centred columns as they are, however many."""
    return Form(source if isinstance(source, Spread) else spread_of(source))
