"""Embeddings as the moments engine sees them, and the cross-products of their pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._moments.bases import Form, span, varying
from .._moments.moments import moments_of
from .._moments.pairs import cross_of_forms, each_pair, pair_scores
from .._moments.spread import Spread, each_matrix, spread_of
from .._runtime.arrays import EPS64, Floats, Mask
from .._runtime.forks import cached_property

Result = TypeVar("Result")
Pair = tuple[int, int]

# Up to this many columns in all, the cross-products of every run with every other are small.
_ONE_PASS_COLUMNS = 512


@dataclass(frozen=True, eq=False)
class Run:
    """The centred embedding is Q @ `loadings`, where Q, the rows of `basis`, is orthonormal.

    Working in Q keeps the condition number from being squared. Q holds every direction that
    float64 resolves, as a run is also a target; the rank rule applies to `predictors`.
    """

    spread: Spread
    basis: Form
    loadings: Floats

    @classmethod
    def of(cls, spread: Spread) -> "Run":
        root = spread.root()
        projection = _orthonormalising(spread.count, spread.gram, root, EPS64)
        loadings = (root @ projection).T @ root
        return cls(replace(spread, stored_root=root), Form(spread, projection), loadings)

    @cached_property
    def mean(self) -> Floats:
        return self.spread.mean

    @cached_property
    def constant(self) -> Mask:
        return ~varying(self.spread)

    @cached_property
    def squares(self) -> Floats:
        """What R^2 divides by: each column's centred sum of squares, infinite if it is constant."""
        return np.where(self.constant, np.inf, self.spread.norms**2)

    @cached_property
    def predictors(self) -> tuple[Floats, Floats]:
        """Weights that give the independent directions, and those directions in terms of Q."""
        weights, independent = self.basis.projection, span(self.spread).projection
        assert weights is not None and independent is not None
        if independent.shape[1] >= weights.shape[1]:
            return weights, np.eye(weights.shape[1])
        directions = np.linalg.qr(self.loadings @ independent)[0]
        return weights @ directions, directions

    @property
    def rank(self) -> int:
        return self.predictors[0].shape[1]

    @cached_property
    def own_intercept(self) -> Floats | None:
        """Weights that give 1 in every row, as a constant column or shares of a whole allow."""
        spread = self.spread
        if self.rank == spread.width:
            return None
        root = np.vstack([spread.root(), np.sqrt(spread.count) * self.mean])
        uncentred = _orthonormalising(spread.count + 1, root.T @ root, root, spread.eps)
        if uncentred.shape[1] <= self.rank:
            return None
        ones = uncentred @ (self.mean @ uncentred)
        weights, directions = self.predictors
        ones -= weights @ (directions.T @ (self.loadings @ ones))
        return ones / (self.mean @ ones)

    def basis_on(self, rows: Matrix) -> Form:
        """Q for other rows with the same moments."""
        spread = self.spread
        sparse = None if spread.sparse is None else rows.sparsely_shifted(spread.shift)
        return replace(self.basis, spread=replace(spread, matrix=rows, sparse=sparse))


class Runs:
    """Runs on the same rows. If they are narrow, one pass finds all their moments together."""

    def __init__(self, matrices: MatrixSet) -> None:
        self._moments = None
        if sum(matrices.widths) > _ONE_PASS_COLUMNS:
            self.runs = each_matrix(lambda matrix: Run.of(spread_of(matrix)), matrices.matrices)
            return
        moments = moments_of(matrices)
        self.runs = [Run.of(replace(moments.spread(i), matrix=m)) for i, m in enumerate(matrices)]
        if all(run.basis.can_project_late for run in self.runs):
            self._moments = moments

    def each_reach(
        self,
        pairs: Sequence[Pair],
        use: Callable[[Pair, Run, Run, Floats], Result],
        rows: MatrixSet | None = None,
    ) -> dict[Pair, Result]:
        """`use(pair, source, target, reach)`, where `reach` is the target in the source's Q.

        Other `rows`, such as shuffled ones, must leave each run's own moments as they are.
        """
        runs, moments = self.runs, self._moments

        def use_cross(i: int, j: int, cross: Floats) -> Result:
            return use((i, j), runs[i], runs[j], cross @ runs[j].loadings)

        if rows is not None:
            return each_cross(list(map(Run.basis_on, runs, rows)), pairs, use_cross)
        bases = [run.basis for run in runs]
        if moments is None:
            return each_cross(bases, pairs, use_cross)
        return {
            (i, j): use_cross(i, j, cross_of_forms(bases[i], moments.cross(i, j), bases[j]))
            for i, j in pairs
        }


def each_cross(
    forms: Sequence[Form], pairs: Sequence[Pair], use: Callable[[int, int, Floats], Result]
) -> dict[Pair, Result]:
    """`use(i, j, cross)` for each ordered pair. Both directions share one product."""
    wanted, results = set(pairs), {}

    def use_both(i: int, j: int, cross: Floats) -> float:
        for pair, values in (((i, j), cross), ((j, i), cross.T)):
            if pair in wanted:
                results[pair] = use(*pair, values)
        return 0.0

    products = []
    for i, j in sorted({(min(pair), max(pair)) for pair in pairs}):
        if forms[i].width and forms[j].width:
            products.append((i, j))
        else:
            use_both(i, j, np.zeros((forms[i].width, forms[j].width)))
    if products:
        pair_scores(forms, np.array(products), each_pair(use_both))
    return {pair: results[pair] for pair in pairs}


def _orthonormalising(count: int, gram: Floats, root: Floats, eps: float) -> Floats:
    """The rank rule on the columns that `root` stands for, with no mean to add to their norms."""
    zeros = np.zeros(len(gram))
    projection = span(Spread(count, zeros, zeros, gram, eps, None, root)).projection
    assert projection is not None
    return projection
