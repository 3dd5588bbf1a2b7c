"""Measures that compare centred kernel or distance matrices."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._moments.moments import Moments
from .._runtime.dialect import literal
from .._runtime.options import choice, flag
from .._tiles.products import DOUBLE
from .._tiles.walk import PairValues
from .estimators import ESTIMATORS
from .linear_kernel import FeatureSide, linear_kernels, sample_side_is_cheaper
from .on_device import on_device
from .on_tiles import TilesMeasure
from .protocol import Job, Measure, require_rows

_KERNELS = ("linear", "rbf", "rbf_mean", "rbf_dualmed")


class HSIC(TilesMeasure):
    """The Hilbert-Schmidt independence criterion: the inner product of two centred kernels.

    Symmetric and not normalised; `cka` is the normalised form.

    Parameters
    ----------
    kernel_type : {"rbf", "linear", "rbf_mean", "rbf_dualmed"}, default "rbf"
        With d the distance between rows i and j: "rbf" is exp(-d^2 / (2 m^2)), where m is the
        exact median of all distances; "rbf_mean" is exp(-d^2 / mean(d^2)); "rbf_dualmed" is
        exp(-d^2 / (2 m_i m_j)), where m_i is the median distance from row i; "linear" is the
        product of the rows.
    estimator : {"gretton", "song", "lange"}, default "gretton"
        "gretton" is tr(HKHL) / (n - 1)^2, with H the centring matrix. "song" is unbiased.
        "lange" leaves out the diagonals of the centred kernels and divides by n (n - 3). The
        last two need 4 rows.

    References
    ----------
    Gretton, Bousquet, Smola and Schoelkopf (2005), Measuring statistical dependence with
    Hilbert-Schmidt norms. ALT.

    Song, Smola, Gretton, Bedo and Borgwardt (2012), Feature selection via dependence
    maximization. JMLR.

    Examples
    --------
    >>> import repcheck
    >>> repcheck.hsic([[1, 2, 3], [2, 4, 6]], kernel_type="linear").round(3)
    array([[ 1.,  4.],
           [ 4., 16.]])
    """

    _kernel: Callable[[Matrix], PairValues]
    needs_lengths = True

    def __init__(self, kernel_type: str | None = None, estimator: str | None = None) -> None:
        self._kernel_type = choice("kernel_type", kernel_type, _KERNELS, "rbf")
        self.is_linear = self._kernel_type == "linear"
        name = choice("estimator", estimator, ESTIMATORS, "gretton")
        self.estimator, self.centring = ESTIMATORS[name], ESTIMATORS[name].centring
        self.is_debiased = name == "song" and self.why_zero is not None
        self._needs_rows = f"the estimator {literal(name)}", 'Use more rows, or "gretton".'

    def prepare(self, matrix: Matrix) -> PairValues:
        return self._kernel(matrix)

    def finish(self, scores: Any, count: int) -> Any:
        return scores if self.why_zero else scores / self.estimator.divisor(count)

    def for_device(self, mats: MatrixSet, job: Job) -> Measure | None:
        can_stay = self._kernel_type == "linear" and mats.n_rows >= self.estimator.min_rows
        return on_device(self, self.estimator, mats, job) if can_stay else None

    def for_job(self, source: Any, job: Job) -> Measure:
        require_rows(source, self.estimator.min_rows, *self._needs_rows)
        if self._kernel_type == "linear":
            if not isinstance(source, Moments):
                self._kernel = linear_kernels(source, self.centring)
            by_samples = sample_side_is_cheaper(source, job)
            return self if by_samples else FeatureSide(self, self.estimator)
        from .._tiles.kernels import gaussian_kernels

        self._kernel = gaussian_kernels(source, self._kernel_type)
        return self


class CKA(HSIC):
    """Centred kernel alignment: HSIC(X, Y) / sqrt(HSIC(X, X) HSIC(Y, Y)).

    All three terms use the same kernel and estimator, so a copy scores 1.

    Symmetric and at most 1. With "song" or "lange", scores can be negative.

    Parameters
    ----------
    kernel_type : {"rbf", "linear", "rbf_mean", "rbf_dualmed"}, default "rbf"
        As in `hsic`.
    estimator : {"gretton", "song", "lange"}, default "gretton"
        As in `hsic`.

    References
    ----------
    Kornblith, Norouzi, Lee and Hinton (2019), Similarity of neural network representations
    revisited. ICML.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(30, 5))
    >>> float(repcheck.cka([x, 1e-6 * x + 3], estimator="song")[0, 1].round(3))
    1.0
    """

    why_zero = (
        "The HSIC of {} with itself is 0, so there is nothing to normalise by. An estimator that "
        "leaves out the kernel's diagonal finds no structure where all rows but one are the same, "
        "or all are equally far apart; the biased estimator still has a value."
    )


class LinearCKA(CKA):
    """Centred kernel alignment with the linear kernel.

    For centred X and Y the biased form is |X'Y|^2 / (|X'X| |Y'Y|), which nears 1 for unrelated
    matrices with many columns. The debiased form is 0 on average for those, at any width. It
    works from the columns' or the rows' cross-products, whichever are cheaper.

    Symmetric and at most 1. Debiased scores can be negative.

    Parameters
    ----------
    debiased : bool, default True
        Use the "song" estimator of `hsic`, which needs 4 rows, in place of "gretton".

    References
    ----------
    Kornblith, Norouzi, Lee and Hinton (2019), Similarity of neural network representations
    revisited. ICML.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> rng = np.random.RandomState(1337)
    >>> x = rng.randn(100, 10)
    >>> y = rng.randn(100, 10) + x
    >>> float(repcheck.linear_cka([x, y])[0, 1].round(5))
    0.51346
    >>> float(repcheck.linear_cka([x, y], debiased=False)[0, 1].round(5))
    0.55761
    """

    def __init__(self, debiased: bool = True) -> None:
        super().__init__("linear", "song" if flag("debiased", debiased) else "gretton")
        self._needs_rows = "the debiased estimator", f"Use more rows, or debiased={literal(False)}."


class DistanceCorrelation(TilesMeasure):
    """The square root of the cosine between two double-centred matrices of Euclidean distances.

    Symmetric, from 0 to 1. Unrelated matrices with many columns score near 1.

    References
    ----------
    Szekely, Rizzo and Bakirov (2007), Measuring and testing dependence by correlation of
    distances. Annals of Statistics.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.linspace(-1, 1, 101)
    >>> float(repcheck.distance_correlation([x, x**2])[0, 1].round(2))
    0.49
    """

    centring, finishes_linearly = DOUBLE, False
    why_zero = "The rows of {} differ by no more than their rounding."

    def prepare(self, matrix: Matrix) -> PairValues:
        from .._tiles.kernels import dissimilarities

        return dissimilarities(matrix, "euclidean")

    def finish(self, scores: Any, count: int) -> Any:
        return np.sqrt(np.maximum(scores, 0))


def repsim_kernels() -> list[str]:
    """The choices of `kernel_type` in `cka` and `hsic`.

    Examples
    --------
    >>> import repcheck
    >>> repcheck.repsim_kernels()
    ['linear', 'rbf', 'rbf_mean', 'rbf_dualmed']
    """
    return list(_KERNELS)


def repsim_hsic() -> list[str]:
    """The choices of `estimator` in `cka` and `hsic`.

    Examples
    --------
    >>> import repcheck
    >>> repcheck.repsim_hsic()
    ['gretton', 'song', 'lange']
    """
    return list(ESTIMATORS)
