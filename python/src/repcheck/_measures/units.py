"""Measures that match single columns: one to one, each to its best, or by optimal transport."""

from typing import NamedTuple

import numpy as np

from .._inputs.matrix import Matrix
from .._moments.bases import Form
from .._moments.spread import Spread, spread_of_columns
from .._runtime.arrays import Floats, Indices
from .._runtime.optional import optional_module
from .on_moments import MomentsMeasure
from .residuals import Gaps, Residual


class _Plan(NamedTuple):
    """Pairs of columns, with weights that add up to 1."""

    left: Indices
    right: Indices
    weights: Floats

    def mean(self, values: Floats) -> float:
        return float(self.weights @ values[self.left, self.right])


class _OfSingleColumns(MomentsMeasure):
    def prepare(self, matrix: Matrix | Spread) -> Form:
        return Form(matrix if isinstance(matrix, Spread) else spread_of_columns(matrix))


def _one_to_one(costs: Floats) -> _Plan:
    from scipy.optimize import linear_sum_assignment

    # Where every column gets a partner, this changes no choice, and halves the search.
    is_square = costs.shape[0] == costs.shape[1]
    left, right = linear_sum_assignment(costs - costs.min(axis=0) if is_square else costs)
    return _Plan(left, right, np.full(len(left), 1 / len(left)))


def _transport(costs: Floats) -> _Plan:
    """Spread equal weights on the rows over equal weights on the columns, at the least cost."""
    height, width = costs.shape
    if height == width:  # then some matching is a best plan
        return _one_to_one(costs)
    ot = optional_module("ot", "POT", "Soft matching of unequal widths")
    # Whole numbers keep the plan exact, and the solver's tolerance expects costs near 1.
    masses = np.full(height, float(width)), np.full(width, float(height))
    plan = ot.emd(*masses, (costs - costs.min()) / (np.ptp(costs) or 1), numItermax=2**31 - 1)
    left, right = plan.nonzero()
    return _Plan(left, right, plan[left, right] / costs.size)


class _ByCorrelations(_OfSingleColumns):
    def score(self, a: Form, b: Form, cross: Floats) -> float:
        left, right = a.spread.norms, b.spread.norms
        if not (left.all() and right.all()):
            cross, left, right = (
                cross[np.ix_(left > 0, right > 0)],
                left[left > 0],
                right[right > 0],
            )
        correlations = cross / left[:, None]
        correlations /= right
        return min(self.summary(correlations), 1.0)

    def summary(self, correlations: Floats) -> float:
        return _one_to_one(-correlations).mean(correlations)


class MatchedCorrelation(_ByCorrelations):
    """The mean absolute correlation of columns under their best one-to-one matching.

    Constant columns are left out, and so are the wider matrix's columns that find no partner.

    Symmetric, from 0 to 1.

    References
    ----------
    Li, Yosinski, Clune, Lipson and Hopcroft (2016), Convergent learning. ICLR.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(200, 5))
    >>> float(repcheck.matched_correlation([x, -x[:, ::-1]])[0, 1].round(3))
    1.0
    """

    def summary(self, correlations: Floats) -> float:
        return super().summary(np.abs(correlations))


class HardCorrelation(_ByCorrelations):
    """`matched_correlation` with signs: a column and its negative do not match.

    Symmetric, from -1 to 1.

    Examples
    --------
    >>> import repcheck
    >>> float(repcheck.hard_correlation([[1, 2, 3], [3, 2, 1]])[0, 1].round(3))
    -1.0
    """


class SoftCorrelation(_ByCorrelations):
    """Each column's highest signed correlation with any of the other matrix's columns.

    It is averaged over each matrix's columns that vary, and then over the two matrices.

    Symmetric, from -1 to 1.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(200, 5))
    >>> float(repcheck.soft_correlation([x, np.c_[x, x[:, :2]]])[0, 1].round(3))
    1.0
    """

    def summary(self, correlations: Floats) -> float:
        return float(correlations.max(axis=0).mean() + correlations.max(axis=1).mean()) / 2


class SoftMatching(_ByCorrelations):
    """The mean signed correlation of columns under their best transport plan.

    Every column that varies has the same weight in its matrix, and may split it among several
    partners. With as many of those columns on both sides, this is `hard_correlation`.

    Symmetric, from -1 to 1.

    References
    ----------
    Khosla and Williams (2023), Soft matching distance: a metric on neural representations that
    captures single-neuron tuning. arXiv 2311.09466.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(200, 5))
    >>> float(repcheck.soft_matching([x, np.c_[x, 2 * x]])[0, 1].round(3))
    1.0
    """

    def summary(self, correlations: Floats) -> float:
        return _transport(-correlations).mean(correlations)


class SoftMatchingDistance(_OfSingleColumns, Residual):
    """The 2-Wasserstein distance between the two sets of centred columns.

    A symmetric distance, from 0 upwards, in the units of the data.

    References
    ----------
    Khosla and Williams (2023), Soft matching distance: a metric on neural representations that
    captures single-neuron tuning. arXiv 2311.09466.

    Examples
    --------
    >>> import repcheck
    >>> float(repcheck.soft_matching_distance([[1, 1, 3, 3], [4, 4, 0, 0]])[0, 1].round(3))
    6.0
    """

    def scale(self, form: Form) -> float:
        return form.width**-0.5

    def squared(self, a: Form, b: Form, cross: Floats) -> float:
        return _transport(costs := _squared_distances(a, b, cross)).mean(costs)

    def fitted(self, a: Form, b: Form, cross: Floats) -> Gaps:
        left, right, weights = _transport(_squared_distances(a, b, cross))
        return lambda x, y: (x[:, left] - y[:, right]) * np.sqrt(weights)


class PermutationProcrustes(_OfSingleColumns, Residual):
    """What is left between two uncentred matrices after the best order of one's columns.

    The narrower matrix is padded with zeros.

    A symmetric distance, from 0 upwards, in the units of the data.

    Examples
    --------
    >>> import repcheck
    >>> x, y = [[1, 5], [2, 7]], [[5, 1], [7, 4]]
    >>> float(repcheck.permutation_procrustes([x, y])[0, 1].round(3))
    2.0
    """

    def squared(self, a: Form, b: Form, cross: Floats) -> float:
        costs = self._costs(a, b, cross)[0]
        return _one_to_one(costs).mean(costs) * len(costs)

    def fitted(self, a: Form, b: Form, cross: Floats) -> Gaps:
        costs, apart = self._costs(a, b, cross)
        left, right, _ = _one_to_one(costs)
        size = len(costs)
        return lambda x, y: _padded(x, size) - _padded(y, size)[:, right] + apart[left, right]

    @staticmethod
    def _costs(a: Form, b: Form, cross: Floats) -> tuple[Floats, Floats]:
        """Between padded columns: the squared distances, and the differences of the means."""
        size = max(cross.shape)
        norms, shifts, offsets = (
            [_padded(getattr(form.spread, name), size) for form in (a, b)]
            for name in ("norms", "shift", "offset")
        )
        apart = np.subtract.outer(*shifts) + np.subtract.outer(*offsets)
        costs = np.add.outer(*np.square(norms)) + a.spread.count * apart**2
        costs[: a.width, : b.width] -= 2 * cross
        return costs, apart


def _squared_distances(a: Form, b: Form, cross: Floats) -> Floats:
    """Between centred columns."""
    return np.add.outer(a.spread.norms**2, b.spread.norms**2) - 2 * cross


def _padded(values: Floats, width: int) -> Floats:
    return np.concatenate([values, np.zeros((*values.shape[:-1], width - values.shape[-1]))], -1)
