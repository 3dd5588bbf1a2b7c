"""SVCCA as a fitted pair of maps."""

from typing import TYPE_CHECKING, Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._runtime.arrays import Floats
from .._runtime.pickling import public
from .canonical import fit_canonical

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@public()
class SVCCA(BaseEstimator):
    """The directions in which two representations agree, and how well each pair of them does.

    Parameters
    ----------
    variance : float, default 0.99
        Each centred matrix keeps the fewest components that hold this share of its variance.
        With 1 it is plain CCA.
    summary_type : {"yanai", "pillai"}, default "yanai"
        Whether `score` is the mean of the squared correlations, or of the correlations.
    random_state : int, NumPy Generator or RandomState, or None, default 0
        Seeds the shuffles for `chance_`.

    Attributes
    ----------
    correlations_ : ndarray of shape (k,)
        The canonical correlations, largest first. k is the smaller of `kept_rank_`.
    chance_ : ndarray of shape (k,)
        Their means for unrelated matrices, as in `similarity`.
    x_directions_, y_directions_ : ndarray of shape (n_columns, k)
        ``(x - x_mean_) @ x_directions_`` are the variates, each of variance 1.
    x_mean_, y_mean_ : ndarray of shape (n_columns,)
    kept_rank_ : (int, int)

    Examples
    --------
    >>> import repcheck
    >>> fit = repcheck.SVCCA().fit([1, 2, 3, 4], [1, 3, 2, 4])
    >>> fit.correlations_.round(3)
    array([0.8])
    """

    def __init__(
        self, variance: float = 0.99, *, summary_type: str = "yanai", random_state: Any = 0
    ) -> None:
        self.variance, self.summary_type, self.random_state = variance, summary_type, random_state

    def fit(
        self,
        x: Any,
        y: Any,
        *,
        groups: Any = None,
        clusters: Any = None,
        series: bool | None = None,
    ) -> Self:
        """`groups`, `clusters` and `series` are as in `similarity`, and change only `chance_`."""
        self._fit = fit = fit_canonical(
            x, y, **self.get_params(), groups=groups, clusters=clusters, series=series
        )
        first, second = fit.sides
        self.correlations_, self.chance_ = fit.correlations, fit.chance
        self.x_directions_, self.y_directions_ = first.directions, second.directions
        self.x_mean_, self.y_mean_ = first.mean, second.mean
        self.kept_rank_ = first.rank, second.rank
        return self

    def transform(self, x: Any, y: Any) -> tuple[Floats, Floats]:
        """The canonical variates of both sides, each of shape (n_samples, k)."""
        check_is_fitted(self)
        return self._fit.transform(x, y)

    def score(self, x: Any, y: Any) -> float:
        """The summary of the variates' correlations on these rows. A negative one counts against.

        On the fitted rows it is `svcca`. On held-out rows, unrelated matrices score about 0.
        """
        check_is_fitted(self)
        return self._fit.score(x, y)

    def to_frame(self) -> "pd.DataFrame":
        """One row for each `pair` of variates, from 1, with its `correlation` and `chance`."""
        import pandas as pd

        check_is_fitted(self)
        pairs = range(1, len(self.chance_) + 1)
        return pd.DataFrame(
            {"pair": pairs, "correlation": self.correlations_, "chance": self.chance_}
        )

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the correlations against their chance level."""
        from .plots import correlations

        check_is_fitted(self)
        return correlations(self.correlations_, self.chance_, ax)
