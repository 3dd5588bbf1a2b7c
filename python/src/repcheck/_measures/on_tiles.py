"""Measures that are an inner product of centred n x n matrices, with that engine's fast paths."""

from typing import Any

import numpy as np

from .._runtime.arrays import Floats, Indices
from .._streaming.sources import Source
from .._tiles.products import CentredProducts, Centring, centred_square
from .._tiles.walk import PairValues
from .protocol import Comparison, OnPairsOfRows, all_pairs, names_where, warn_of_no_score


class TilesMeasure(OnPairsOfRows):
    """`prepare` gives `PairValues`. With `why_zero` the score is their cosine, and that says why a
    norm is 0, with {} for the names.
    """

    centring: Centring
    why_zero: str | None = None
    finishes_linearly = True

    def finish(self, scores: Any, count: int) -> Any:
        """From inner products or cosines to scores."""
        return scores

    def compare(self, a: PairValues, b: PairValues) -> float:
        left, right = centred_square(a, self.centring), centred_square(b, self.centring)
        norms = np.linalg.norm(left) * np.linalg.norm(right) if self.why_zero else 1
        return float(self.finish(np.vdot(left, right) / norms, a.count))

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
        return TilesComparison(self, source, forms)


class TilesComparison(Comparison):
    def __init__(self, measure: TilesMeasure, source: Source, forms: list[PairValues]) -> None:
        super().__init__(measure, source, forms)
        self._sums = CentredProducts(forms, measure.centring)

    def scores(self, pairs: Indices) -> Floats:
        return self._scaled(self._sums.products(pairs), pairs)

    def self_scores(self, indices: Indices) -> Floats:
        # The pairs among them are asked for next, and cost little more in the same walk.
        self._sums.products(indices[all_pairs(len(indices))])
        return self._scaled(self._sums.squares[indices], np.column_stack([indices, indices]))

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        return self._scaled(self._sums.shuffled_products(pairs, orders), pairs)

    def left_out_scores(self, pairs: Indices, folds: Indices) -> Floats | None:
        if not self.measure.is_linear or (sums := self._sums.left_out(pairs, folds)) is None:
            return None
        products = cosines(*sums) if self.measure.why_zero else sums[0]
        return self.measure.finish(products, len(folds) - np.bincount(folds)[:, None])

    def chance(self, pairs: Indices) -> Floats | None:
        if not self.measure.finishes_linearly:
            return None
        self._sums.centre(pairs.ravel())
        left, right = self._sums.traces[pairs.T]
        mean = self.measure.centring.mean_product(left, right, self.source.n_rows)
        return self._scaled(mean, pairs)

    def errors(self, pairs: Indices) -> Floats:
        shares = np.array([form.score_error for form in self.forms])[pairs].max(axis=1)
        norms = np.sqrt(self._sums.squares)[pairs].prod(axis=1)
        return self.measure.finish(
            shares * (1 if self.measure.why_zero else norms), self.source.n_rows
        )

    def variance_sums(self) -> Floats:
        if not self.measure.is_linear:
            return super().variance_sums()
        return self._sums.double_centred_sums()

    def disagreement(self, i: int, j: int) -> Floats | None:
        return self._sums.row_differences(i, j)

    def _scaled(self, products: Floats, pairs: Indices) -> Floats:
        if why_zero := self.measure.why_zero:
            vanishes = self._sums.vanishes
            if vanishes.any():
                warn_of_no_score(why_zero.format(names_where(self.source, vanishes)))
            products = cosines(products, *np.where(vanishes, np.nan, self._sums.squares)[pairs.T])
        return self.measure.finish(products, self.source.n_rows)


def cosines(products: Floats, left_squares: Floats, right_squares: Floats) -> Floats:
    norms = np.sqrt(left_squares) * np.sqrt(right_squares)
    return np.clip(products / np.where(left_squares == right_squares, left_squares, norms), -1, 1)
