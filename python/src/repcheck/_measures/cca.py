"""Measures of the angles between column spaces: the CCA family and regression."""

from dataclasses import dataclass
from math import exp, lgamma, pi, sqrt
from typing import Any

import numpy as np

from .._inputs.matrix import Matrix
from .._moments.bases import Form, leading_span, loadings, span
from .._moments.moments import Moments
from .._moments.pairs import TileScore, squared_norms
from .._moments.spread import Spread
from .._runtime.arrays import EPS64, Floats, Indices
from .._runtime.errors import InputError, Undefined, warn
from .._runtime.options import choice, positive_number
from .._streaming.sources import Source
from .on_moments import MomentsComparison, MomentsMeasure

# Closer than this, rounding decides the canonical variates.
_TIED_CORRELATION = 1e-9
_STORED_ERROR = 1e-7


@dataclass(frozen=True, eq=False, kw_only=True)
class _WeightedBasis(Form):
    weights: Floats


class _SubspaceMeasure(MomentsMeasure):
    """Its forms are orthonormal bases."""

    def comparison(self, source: Source, forms: list[Any]) -> "_SubspaceComparison":
        return _SubspaceComparison(self, source, forms)


class SVCCA(_SubspaceMeasure):
    """Singular vector CCA: canonical correlations between the leading principal components.

    Symmetric, from 0 to 1.

    Parameters
    ----------
    summary_type : {"yanai", "pillai"}, default "yanai"
        The mean of the squared canonical correlations, or of the correlations.
    variance : float, default 0.99
        Each centred matrix keeps the fewest components that hold this share of its variance.

    References
    ----------
    Raghu, Gilmer, Yosinski and Sohl-Dickstein (2017), SVCCA. NeurIPS.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(200, 5))
    >>> repcheck.svcca([x, 3 * x[:, ::-1]]).round(3)
    array([[1., 1.],
           [1., 1.]])
    """

    def __init__(self, summary_type: str | None = None, variance: float = 0.99) -> None:
        self._squared = (
            choice("summary_type", summary_type, ("yanai", "pillai"), "yanai") == "yanai"
        )
        self._variance = positive_number("variance", variance, at_most=1)

    def prepare(self, matrix: Matrix | Spread) -> Form:
        return _defined(leading_span(matrix, self._variance), matrix)

    def score(self, a: Form, b: Form, cross: Floats) -> float:
        total = np.vdot(cross, cross) if self._squared else singular_value_sum(cross)
        return float(total) / min(cross.shape)

    def tile_score(self, forms: list[Form]) -> TileScore:
        if not self._squared:
            return super().tile_score(forms)
        ranks = _ranks(forms)
        return lambda tile: squared_norms(tile) / ranks[tile.pairs].min(axis=1)

    def chance(self, forms: list[Form], pairs: Indices) -> Floats | None:
        freedom = forms[0].spread.count - 1
        return _ranks(forms)[pairs].max(axis=1) / freedom if self._squared else None


class CCA(SVCCA):
    """Canonical correlation analysis of all the columns, as many as their numerical rank.

    Symmetric, from 0 to 1.

    Parameters
    ----------
    summary_type : {"yanai", "pillai"}, default "yanai"
        The mean of the squared canonical correlations, or of the correlations.

    References
    ----------
    Ramsay, ten Berge and Styan (1984), Matrix correlation. Psychometrika 49.

    Examples
    --------
    >>> import repcheck
    >>> float(repcheck.cca([[1, 2, 3, 4], [1, 3, 2, 4]], "pillai")[0, 1].round(3))
    0.8
    """

    def __init__(self, summary_type: str | None = None) -> None:
        super().__init__(summary_type, variance=1)


class PWCCA(_SubspaceMeasure):
    """Projection-weighted CCA: sum(w * rho) / sum(w), averaged over both matrices' weights.

    A canonical variate's weight w is the sum of its absolute products with the centred columns.
    Tied correlations get their mean weight over every choice of variates.

    Symmetric, from 0 to 1.

    References
    ----------
    Morcos, Raghu and Bengio (2018), Insights on representational similarity in neural networks
    with canonical correlation. NeurIPS.

    Examples
    --------
    >>> import repcheck
    >>> float(repcheck.pwcca([[1, 2, 3, 4], [1, 3, 2, 4]])[0, 1].round(3))
    0.8
    """

    def prepare(self, matrix: Matrix | Spread) -> Form:
        basis = _defined(span(matrix), matrix)
        return _WeightedBasis(basis.spread, basis.projection, weights=loadings(matrix, basis))

    def score(self, a: _WeightedBasis, b: _WeightedBasis, cross: Floats) -> float:
        if max(cross.shape) == a.spread.count - 1:  # it spans everything, so all correlations are 1
            return 1.0
        return _weighted_correlation(cross, a.weights, b.weights)


class LinReg(_SubspaceMeasure):
    """The share of variance that least squares with an intercept explains, both ways averaged.

    Symmetric, from 0 to 1.

    References
    ----------
    Kornblith, Norouzi, Lee and Hinton (2019), Similarity of neural network representations
    revisited. ICML.

    Examples
    --------
    >>> import repcheck
    >>> float(repcheck.lin_reg([[1, 2, 3, 4], [1, 3, 2, 4]])[0, 1].round(3))
    0.64
    """

    def prepare(self, matrix: Matrix | Spread) -> Form:
        basis = _defined(span(matrix), matrix)
        columns = loadings(matrix, basis)
        shares = columns @ columns.T
        return _WeightedBasis(basis.spread, basis.projection, weights=shares / np.trace(shares))

    def score(self, a: _WeightedBasis, b: _WeightedBasis, cross: Floats) -> float:
        return float(np.vdot(cross @ b.weights, cross) + np.vdot(a.weights @ cross, cross)) / 2

    def chance(self, forms: list[Form], pairs: Indices) -> Floats:
        return _ranks(forms)[pairs].mean(axis=1) / (forms[0].spread.count - 1)


def _defined(basis: Form, matrix: Matrix | Spread) -> Form:
    if basis.width == 0:
        raise Undefined(f"The values of {matrix.name} vary by no more than their rounding.")
    return basis


def _ranks(bases: list[Form]) -> Indices:
    return np.array([basis.width for basis in bases])


class _SubspaceComparison(MomentsComparison):
    def scores(self, pairs: Indices) -> Floats:
        if isinstance(self.source, Moments):
            self._require_resolved(pairs)
        self.warn_if_saturated(pairs)
        return np.minimum(super().scores(pairs), 1)

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        return np.minimum(super().shuffled_scores(pairs, orders), 1)

    def kept_ranks(self) -> Indices:
        return _ranks(self.forms)

    def _require_resolved(self, pairs: Indices) -> None:
        """Refuse pairs whose bases would magnify stored rounding into the score."""
        amplifications, names = np.array([b.amplification for b in self.forms]), self.source.names
        errors = EPS64 * amplifications[pairs].prod(axis=1)
        if errors.max() > _STORED_ERROR:
            i, j = sorted(pairs[errors.argmax()], key=lambda index: -amplifications[index])
            raise InputError(
                f"The columns of {names[i]} are too nearly dependent (condition number about "
                f"{amplifications[i]:.0e}) for stored moments to resolve its score with "
                f"{names[j]}. Pass the matrices themselves, or use svcca, which drops the "
                "weak directions."
            )

    def warn_if_saturated(self, pairs: Indices) -> None:
        count, names = self.source.n_rows, self.source.names
        ranks = _ranks(self.forms)
        forced = ranks[pairs].sum(axis=1) - (count - 1)
        if forced.max() <= 0:
            return
        i, j = pairs[forced.argmax()]
        others = np.count_nonzero(forced > 0) - 1
        warn(
            f"There are too few rows for this measure: {names[i]} and {names[j]} keep {ranks[i]} "
            f"and {ranks[j]} dimensions in {count} rows, so {forced.max()} of their canonical "
            "correlations are 1 whatever the data, and unrelated data would score about "
            f"{self._unrelated_score(i, j):.2f}. "
            + (f"The same affects {others} more pair(s). " if others else "")
            + "Use more rows, fewer dimensions, or linear_cka."
        )

    def _unrelated_score(self, i: int, j: int) -> float:
        if (chance := self.chance(np.array([[i, j]]))) is not None:
            return float(chance[0])
        left, right, count = self.forms[i].width, self.forms[j].width, self.source.n_rows
        rng = np.random.default_rng(0)
        # Large random subspaces all score alike, so one of them is enough.
        draws = (rng.normal(size=(count - 1, right)) for _ in range(max(1, 2000 // count)))
        crosses = (np.linalg.qr(draw)[0][:left] for draw in draws)
        return float(
            np.mean([self.measure.score(self.forms[i], self.forms[j], cross) for cross in crosses])
        )


def singular_value_sum(cross: Floats) -> float:
    """From the eigenvalues of the square, which is faster, unless small ones would lose digits."""
    short = cross if cross.shape[0] <= cross.shape[1] else cross.T
    squares = np.linalg.eigvalsh(short @ short.T)
    if squares[0] > 1e-10 * squares[-1]:
        return float(np.sqrt(squares).sum())
    return float(np.linalg.svd(short, compute_uv=False).sum())


def _weighted_correlation(cross: Floats, left_loadings: Floats, right_loadings: Floats) -> float:
    left, correlations, right = np.linalg.svd(cross)
    weights = [
        _weights(variates @ columns, correlations)
        for variates, columns in ((left.T, left_loadings), (right, right_loadings))
    ]
    return float(np.mean([w @ correlations / w.sum() for w in weights]))


def _weights(products: Floats, correlations: Floats) -> Floats:
    """`products` has a row for each variate, then rows for the directions with no partner."""
    count = len(correlations)
    weights = np.abs(products[:count]).sum(axis=1)
    padded = np.append(correlations, np.zeros(len(products) - count))
    edges = np.flatnonzero(np.diff(padded, prepend=np.inf, append=-np.inf) < -_TIED_CORRELATION)
    for start, stop in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
        if stop - start > 1:
            lengths = np.linalg.norm(products[start:stop], axis=0)
            weights[start:stop] = lengths.sum() * _mean_absolute_coordinate(stop - start)
    return weights


def _mean_absolute_coordinate(dimensions: int) -> float:
    """Of a random unit vector."""
    return exp(lgamma(dimensions / 2) - lgamma((dimensions + 1) / 2)) / sqrt(pi)
