"""Measures of the overlap between two projections: onto the columns, or by ridge regression."""

from typing import Any

import numpy as np

from .._inputs.matrix import Matrix
from .._moments.bases import Form, span, uncentred_span
from .._moments.spread import Spread
from .._runtime.arrays import Floats, Indices
from .._runtime.options import number_from_zero
from .cancelling import ROUNDING
from .on_bases import SubspaceMeasure, WeightedBasis, defined, span_with_shares, widths


class EigenspaceOverlap(SubspaceMeasure):
    """|U'V|^2 over the larger rank, where U and V are orthonormal bases of the uncentred columns.

    Symmetric, from 0 to 1.

    References
    ----------
    May, Zhang, Dao and Re (2019), On the downstream performance of compressed word embeddings.
    NeurIPS.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(200, 4))
    >>> float(repcheck.eigenspace_overlap([x, x[:, :3]])[0, 1].round(3))
    0.75
    """

    def prepare(self, matrix: Matrix | Spread) -> Form:
        """The weights are the part of the basis that centring takes away."""
        basis = defined(uncentred_span(matrix), matrix)
        spread, projection = basis.spread, basis.projection
        return WeightedBasis(
            spread, projection, weights=spread.count**0.5 * spread.mean @ projection
        )

    def score(self, a: WeightedBasis, b: WeightedBasis, cross: Floats) -> float:
        cross = cross + np.outer(a.weights, b.weights)
        return float(np.vdot(cross, cross)) / max(cross.shape)

    def chance(self, forms: list[Any], pairs: Indices) -> Floats:
        ranks, level = widths(forms)[pairs], np.array([f.weights @ f.weights for f in forms])[pairs]
        varying = (ranks - level).prod(axis=1) / (forms[0].spread.count - 1)
        return (varying + level.prod(axis=1)) / ranks.max(axis=1)

    def room(self, count: int) -> float:
        return count


class GULP(SubspaceMeasure):
    """The squared distance between the two matrices' hat matrices in ridge regression.

    Each matrix is first centred and scaled to norm 1. With no penalty, the score is the sum of the
    two ranks less twice the sum of the squared canonical correlations.

    A symmetric distance, from 0 to the sum of the ranks.

    Parameters
    ----------
    penalty : float, default 0
        A principal component with the share v of the variance has the weight v / (v + penalty).

    References
    ----------
    Boix-Adsera, Lawrence, Stepaniants and Rigollet (2022), GULP: a prediction-based metric between
    representations. NeurIPS.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(200, 4))
    >>> float(repcheck.gulp([x, x[:, :3]])[0, 1].round(3))
    1.0
    """

    highest = np.inf

    def __init__(self, penalty: float = 0.0) -> None:
        self._penalty = number_from_zero("penalty", penalty)

    def prepare(self, matrix: Matrix | Spread) -> Form:
        """The hat matrix is the form's product with its transpose, and has these eigenvalues."""
        if not self._penalty:
            basis = defined(span(matrix), matrix)
            return WeightedBasis(basis.spread, basis.projection, weights=np.ones(basis.width))
        basis = span_with_shares(matrix)
        assert basis.projection is not None
        shares, axes = np.linalg.eigh(basis.weights)
        weights = (shares := np.maximum(shares, 0)) / (shares + self._penalty)
        return WeightedBasis(basis.spread, basis.projection @ axes * weights**0.5, weights=weights)

    def score(self, a: WeightedBasis, b: WeightedBasis, cross: Floats) -> float:
        return _apart(a, b, float(np.vdot(cross, cross)))

    def self_score(self, form: Form) -> float:
        return 0.0

    def chance(self, forms: list[Any], pairs: Indices) -> Floats:
        traces = np.array([form.weights.sum() for form in forms])
        overlaps = traces[pairs].prod(axis=1) / (forms[0].spread.count - 1)
        return np.array(
            [_apart(forms[i], forms[j], both) for (i, j), both in zip(pairs, overlaps, strict=True)]
        )

    def room(self, count: int) -> float:
        return np.inf if self._penalty else count - 1


def _apart(a: WeightedBasis, b: WeightedBasis, overlap: float) -> float:
    size = float(a.weights @ a.weights + b.weights @ b.weights)
    return rest if (rest := size - 2 * overlap) > ROUNDING * size else 0.0
