"""Linear CKA for columns that are a sample of a larger population."""

from typing import Any

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._moments.spread import centred_columns, column_blocks, each_matrix
from .._runtime.arrays import Floats, Indices
from .._runtime.errors import warn
from .._streaming.sources import Source
from .cka import HSIC
from .estimators import ESTIMATORS
from .protocol import Comparison, Job, Measure, Prepared, names_where, warn_of_no_score

# Less than this share of a matrix's HSIC with itself may be rounding.
_LEAST_SHARE = 1e-9
_CLEAR = 5


class FeatureCorrectedCKA(Measure):
    """Debiased linear CKA, corrected for having only a sample of the units.

    Each matrix's HSIC with itself leaves out the pairing of a column with itself. It assumes that
    no two matrices share a unit: a copy scores over 1, though the diagonal is 1.

    Symmetric, and unbounded. A matrix whose columns show little correlation with one another has
    a warning, and with none it has NaN.

    References
    ----------
    Chun, Canatar, Chung and Lee (2025), Estimating neural representation alignment from sparsely
    sampled inputs and features. arXiv 2502.15104.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> rng = np.random.default_rng(0)
    >>> units = rng.normal(size=(500, 20)) @ rng.normal(size=(20, 80))
    >>> halves = [units[:, :40], units[:, 40:]]
    >>> bool(repcheck.linear_cka(halves)[0, 1] < 0.8 < repcheck.feature_corrected_cka(halves)[0, 1])
    True
    """

    is_linear, job = True, Job()

    def prepare(self, matrix: Matrix) -> Matrix:
        return matrix

    def compare(self, a: Matrix, b: Matrix) -> float:
        pair = self.comparison(MatrixSet((a, b), ("", "")), [a, b])
        return 1.0 if a is b else float(pair.scores(np.array([[0, 1]]))[0])

    def for_job(self, source: Source, job: Job) -> Measure:
        self.job = job
        return self

    def comparison(self, source: Any, forms: list[Any]) -> Comparison:
        return _Rescaled(self, source, forms)


class _Rescaled(Comparison):
    """Unbiased linear HSIC, on whichever side it is cheaper, over the corrected norms."""

    def __init__(self, measure: FeatureCorrectedCKA, mats: MatrixSet, forms: list[Matrix]) -> None:
        super().__init__(measure, mats, forms)
        self._hsic, widths = Prepared(HSIC("linear", "song"), mats, measure.job), mats.widths
        whole = self._hsic.scores(np.column_stack([np.arange(len(mats))] * 2))
        between = whole - (single := np.array(each_matrix(_hsic_of_single_columns, forms)))
        if (vanishes := between <= _LEAST_SHARE * np.abs(whole)).any():
            names = names_where(mats, vanishes)
            warn_of_no_score(
                f"The columns of {names} show no correlation with one another, so they give no "
                "estimate of the population's size to normalise by. Use linear_cka."
            )
        # Of independent columns, `between` has the mean 0 and at most this standard error.
        if (is_faint := ~vanishes & (between < _CLEAR * 2 * single / mats.n_rows)).any():
            warn(
                f"The columns of {names_where(mats, is_faint)} are hardly more "
                "correlated than independent ones, so the corrected scores may be far off. Use "
                "more rows, or linear_cka."
            )
        self._norms = np.sqrt(np.where(vanishes, np.nan, between) * widths / np.subtract(widths, 1))

    def scores(self, pairs: Indices) -> Floats:
        return self._scaled(self._hsic.scores(pairs), pairs)

    def self_scores(self, indices: Indices) -> Floats:
        return self._norms[indices] / self._norms[indices]

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        return self._scaled(self._hsic.shuffled_scores(pairs, orders), pairs)

    def chance(self, pairs: Indices) -> Floats:
        return np.zeros(len(pairs))

    def errors(self, pairs: Indices) -> Floats:
        return self._scaled(self._hsic.errors(pairs), pairs)

    def variance_sums(self) -> Floats:
        return self._hsic.variance_sums()

    def _scaled(self, products: Floats, pairs: Indices) -> Floats:
        return products / self._norms[pairs[:, 0]] / self._norms[pairs[:, 1]]


def _hsic_of_single_columns(matrix: Matrix) -> float:
    """The sum of each column's with itself."""
    song, total = ESTIMATORS["song"], 0.0
    norm_weight, trace_weight = song.corrections(matrix.n_rows)
    for columns in column_blocks(matrix):
        squares = np.square(block := centred_columns(matrix, columns), out=block)
        sums = squares.sum(axis=0)
        total += (1 + trace_weight) * (sums @ sums) - norm_weight * np.vdot(squares, squares)
    return total / song.divisor(matrix.n_rows)
