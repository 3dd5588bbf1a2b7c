"""The certainty map as a scikit-learn estimator."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._runtime.arrays import Floats
from .._runtime.dialect import listing
from .._runtime.errors import InputTypeError
from .._runtime.options import generator
from .._runtime.pickling import public
from . import estimates
from .effects import effects, most_important, ranked
from .grid import output_index
from .models import read_detector, read_model, what_it_shows
from .probing import confined, defined_by_trial, require_missing_accepted
from .results import Effect, Importance, View, stacked
from .sampling import map_model, read_settings
from .tables import locate, read_table


@public()
class CertaintyMap(BaseEstimator):
    r"""Where a model is sure, and where it has no data.

    The rows are smoothed into a Gaussian kernel density estimate :math:`p`.
    The model :math:`f` predicts on draws from it, and a view estimates, for each bin :math:`B`,

    .. math:: \text{mean}(B) = E_p[f(x) \mid x \in B], \qquad \text{support}(B) = n\,p(B).

    Parameters
    ----------
    model : estimator or function
        A fitted classifier or regressor, or a function that returns one number (a regression) or
        one row of class probabilities for each row. It is called in batches, in the units and
        container of `X`. Of an unfitted estimator, a copy is trained on the scaled `X` and `y`.
    n_samples : int
        The number of draws.
    resolution : int
        The number of bins of a feature, and of steps of its effect.
    bandwidth : "auto" or float
        With "auto", a row's kernel has as its standard deviation the lesser of 2% of the range
        and half the distance to its nearest 2% of rows, and the model gets integers and repeated
        values as they are. A number is a fixed standard deviation, as a share of each range.
    categorical : names or positions of columns of `X`, optional
        Columns whose values are codes, which get a bin each.
    adaptive : bool
        Whether later passes move draws to the rows that feed the noisiest bins.
    outlier_detector : estimator or function, optional
        Draws for which it gives -1 or True have a certainty of 0. Of an unfitted estimator, a
        copy is trained on the scaled `X`.
    random_state : int, NumPy Generator or RandomState, or None

    Attributes
    ----------
    model_ : estimator or function
        `model`, or its trained copy, which takes scaled data.
    outputs_ : array
        The class labels, or the names of a regression's outputs.
    classes_ : array
        The class labels. Only for a classifier.
    feature_names_in_ : array of str
        The names of the columns; "x0", "x1" and so on for an array.
    n_features_in_ : int

    References
    ----------
    The recipe is Latent Dimensionality Reduction (LDR), from the manual of the ldr package. The
    sampling is in the manner of Lepage (1978), A new algorithm for adaptive multidimensional
    integration, Journal of Computational Physics 27.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from repcheck import CertaintyMap
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> tree = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X, y)
    >>> view = CertaintyMap(tree).fit(X).view("petal length (cm)")
    >>> view.certainty[0].round(2)  # the shortest petals
    array([1., 0., 0.])
    >>> view.certainty[12]  # no flower has petals of 2.5 cm
    array([0., 0., 0.])
    """

    def __init__(
        self,
        model: Any,
        *,
        n_samples: int = 50_000,
        resolution: int = 50,
        bandwidth: float | str = "auto",
        categorical: Any = None,
        adaptive: bool = True,
        outlier_detector: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.n_samples = n_samples
        self.resolution = resolution
        self.bandwidth = bandwidth
        self.categorical = categorical
        self.adaptive = adaptive
        self.outlier_detector = outlier_detector
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw around the rows of `X` and predict. `y` is used only to train an unfitted model.

        From a data frame, a model that knows its `feature_names_in_` is given only those columns.
        """
        settings = read_settings(self.n_samples, self.resolution, self.bandwidth, self.adaptive)
        rng = generator(self.random_state)
        seed = int(rng.spawn(1)[0].integers(2**31))
        wanted = getattr(self.model, "feature_names_in_", None)
        wanted = None if wanted is None else list(wanted)
        table = read_table(X, settings.resolution, wanted, self.categorical)
        model, predictor = read_model(self.model, table, y, seed)
        require_missing_accepted(predictor, "X")
        # Only a fixed kernel leaves the data's range, and a function can clip its own input.
        bandwidth = settings.bandwidth if isinstance(model, BaseEstimator) else None
        if bandwidth and (is_defined := defined_by_trial(predictor, bandwidth)):
            predictor = confined(predictor, range(len(table.columns)), is_defined, bandwidth)
        detector = self.outlier_detector
        reject = None if detector is None else read_detector(detector, table, seed)
        self._draws = map_model(predictor, reject, np.ones(table.n_rows), settings, rng)
        self._effect_sizes: Floats | None = None
        self._predictor = predictor.detached()
        self.model_ = model
        self.outputs_ = self._draws.outputs.copy()
        self.feature_names_in_ = np.array(self._draws.names, dtype=object)
        self.n_features_in_ = len(table.columns)
        return self

    @property
    def classes_(self) -> np.ndarray:
        check_is_fitted(self)
        if not self._draws.is_classifier:
            raise AttributeError("The map of a regression has no classes_. See outputs_.")
        return self.outputs_

    def view(self, *features: str | int, bins: str = "regular") -> View:
        """The mean prediction in the bins of the features, given by name or position.

        It calls the model no further. The other features vary as they do in the data, so a
        feature that the model ignores shows a trend if it is correlated with one that the model
        uses: compare `effect`. `bins="quantile"` gives bins with about as many rows each, which
        suits a skewed feature, and `"auto"` gives those to the features that are very skewed.
        """
        axes = self._locate(features)
        return estimates.view(self._draws, axes, bins)

    def to_frame(self, *, bins: str = "regular") -> pd.DataFrame:
        """Every view of one feature, in one table with a row for each feature, bin and output.

        A bin is the `value` of a number or the `level` of a category, and a bin of missing values
        has neither. The other columns are those of `View.to_frame`.
        """
        check_is_fitted(self)
        return stacked([self.view(axis, bins=bins) for axis in range(self.n_features_in_)])

    def effect(self, feature: str | int) -> Effect:
        r"""The accumulated local effect of a feature, which is flat if the model ignores it.

        From each quantile :math:`q_k` to the next it rises by the mean of
        :math:`f(q_{k+1}, x_\text{rest}) - f(q_k, x_\text{rest})` over the training rows between
        them. The model predicts on up to 15,000 more rows. The map keeps its own copy of an
        estimator for this, and refuses any other model whose predictions have changed since `fit`.

        References
        ----------
        Apley and Zhu (2020), Visualizing the effects of predictor variables in black box
        supervised learning models, Journal of the Royal Statistical Society B 82.
        """
        axis, *others = self._locate((feature,))
        if others:
            raise InputTypeError("An effect is of one feature. Ask for each in turn.")
        self._predictor.check_unchanged()
        return effects(self._predictor, [axis], self._draws.counts)[0][0]

    def importance(self, *, output: Any = None) -> Importance:
        """The standard deviation of each feature's effect over the rows, the largest first.

        It is in the units of the predictions, and 0 for a feature that the model ignores. Of
        several outputs it is the mean, unless `output` picks one. The first call works out every
        effect. Returns a data frame of `feature` and `importance`, whose `plot()` draws bars.
        """
        check_is_fitted(self)
        index = None if output is None else output_index(self.outputs_.tolist(), output)
        order, importance = ranked(self._sizes(), index)
        return Importance({"feature": self.feature_names_in_[order], "importance": importance})

    def plot(self, *features: str | int, output: Any = None, bins: str = "auto") -> Any:
        """A matrix with each feature's curves, and below them a heatmap for each pair.

        Without features it shows the three most important. `output` picks the class of the
        heatmaps, as in `View.plot`, and `bins` is as in `view`. Returns the matplotlib Figure.
        """
        from .plots import plot_matrix

        check_is_fitted(self)
        axes = self._locate(features) if features else most_important(self._sizes())
        return plot_matrix(partial(self.view, bins=bins), axes, output)

    def __str__(self) -> str:
        if not hasattr(self, "_draws"):
            return repr(self)
        draws = self._draws
        return (
            f"{self!r}\nShows {what_it_shows(self._predictor)} "
            f"({listing(map(str, draws.outputs))}), from {len(draws.rows):,} draws around "
            f"{len(draws.counts):,} rows"
        )

    def _sizes(self) -> Floats:
        if self._effect_sizes is None:
            self._predictor.check_unchanged()
            found = effects(self._predictor, range(self.n_features_in_), self._draws.counts)
            self._effect_sizes = np.array([size for _, size in found])
        return self._effect_sizes

    def _locate(self, features: tuple[Any, ...]) -> list[int]:
        check_is_fitted(self)
        return locate(self._draws.names, features)
