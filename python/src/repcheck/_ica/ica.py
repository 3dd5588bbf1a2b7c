"""Independent component analysis as a scikit-learn transformer."""

import os
from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._inputs.estimators import is_named_series, read_training_rows, remember_columns
from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats
from .._runtime.errors import InputError
from .._runtime.options import choice
from .._runtime.pickling import public
from .._runtime.threads import computation
from .layout import as_rows, in_container_of
from .model import AUTO, Model, Options
from .model_file import ARRAYS, read_model, write_model

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@public()
class ICA(TransformerMixin, BaseEstimator):
    """Deterministic FastICA or Infomax, with diagnostics for each component.

    The rows are centred and whitened to z with the leading eigenpairs of their covariance. Each
    component y = w.z is a fixed point of ``w <- mean(z g(y)) - mean(g'(y)) w``, orthogonal to the
    others. Sources have variance 1, and the largest entry of each mixing column is positive.
    The order of the rows makes no difference to the components, to the last bit.

    Parameters
    ----------
    n_components : int, None or "auto"
        How many sources to find, among as many leading principal axes. None means the numerical
        rank of the data. "auto" finds two, among all the axes that the rows determine well.
    feature_scaling : bool
        Divide each column by its population standard deviation (1 if it is constant).
    maximum_iterations : int
        The most iterations from each start.
    tolerance : float
        Stop once 1 - abs(w.w') of successive directions is at most this. It has no part in rank.
    algorithm : {"deflation", "symmetric", "infomax"}
        Deflation finds one component at a time. It tries k + 1 starts for each (8 above 32
        components), and keeps the one with the largest absolute excess kurtosis. Symmetric finds
        all at once from one start, and orders them by that size. So does extended Infomax, whose
        sources need not be uncorrelated, and which takes no `contrast`.
    contrast : {"cube", "logcosh", "exp"}
        g(y) is y^3, tanh(y) or y exp(-y^2 / 2). The last two are less swayed by outliers.
    random_state : int, NumPy Generator or RandomState, or None
        None uses the fixed starts. A seed gives one random start, to measure stability.
    precision : {"float64", "float32", "float16", "bfloat16"} or None
        The type that the data had before it was widened, whose rounding is not to count as rank.
        None goes by the dtype, and knows doubles that were float32. "float64" also says that
        whole numbers and short decimals are exact.
    drop_outliers : bool
        Leave out the few rows that belong to no source and would alone make a component.
    channel_axis : int or None
        Which axis of an array has the channels, such as 1 for (epochs, channels, times). Results
        have their components on that axis. The methods take it too, for data of another shape.

    Attributes
    ----------
    components_ : array of shape (k, p)
        The sources are ``(X - mean_) / scale_ @ components_.T``.
    mixing_ : array of shape (p, k)
        The loadings. The data is rebuilt as ``sources @ mixing_.T * scale_ + mean_``.
    mean_, scale_ : arrays of shape (p,)
    whitening_eigenvalues_ : array of shape (k,)
        The largest eigenvalues of the covariance of the scaled data.
    eigenvalues_ : array of shape (min(p, n - 1),)
        All of them. None for a model that was saved by version 0.1.0.
    explained_variance_, explained_variance_ratio_ : arrays of shape (k,)
        The variance of the scaled data that each component carries, and its share of the whole.
    outliers_ : array of int
        The positions of the rows that were left out. Epochs count as reshaped to rows.
    convergence_ : array of shape (k,)
        "tolerance" or "maximum_iterations_exhausted".
    iterations_, final_delta_ : arrays of shape (k,)
        The iterations of the start that was kept, and its last 1 - abs(w.w').
    kurtosis_ : array of shape (k,)
        The excess kurtosis of each source.
    identifiable_ : array of shape (k,)
        False for each of two or more components that cannot be told from Gaussian, and for one that
        the dropped dimensions show to be a mixture.
    n_components_, n_samples_, n_features_in_ : int
    feature_names_in_ : array of shape (p,)
        Only where the training data had column names.

    Warns
    -----
    RepcheckWarning
        Names the components that did not converge or are not identifiable, and rows left out.

    References
    ----------
    Hyvarinen and Oja (2000), Independent component analysis: algorithms and applications.

    Ablin, Cardoso and Gramfort (2018), Faster independent component analysis by preconditioning
    with Hessian approximations.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> rng = np.random.default_rng(0)
    >>> sources = np.column_stack([rng.laplace(size=5000), rng.uniform(-1, 1, 5000)])
    >>> x = sources @ [[1, 2, 1], [3, -1, 1]]
    >>> found = repcheck.ICA(2).fit_transform(x)
    >>> np.abs(np.corrcoef(sources.T, found.T)[:2, 2:]).round(1)
    array([[1., 0.],
           [0., 1.]])
    """

    def __init__(
        self,
        n_components: int | str | None = AUTO,
        *,
        feature_scaling: bool = False,
        maximum_iterations: int = 1000,
        tolerance: float = 1e-8,
        algorithm: str = "deflation",
        contrast: str = "cube",
        random_state: Any = None,
        precision: str | None = None,
        drop_outliers: bool = True,
        channel_axis: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.feature_scaling = feature_scaling
        self.maximum_iterations = maximum_iterations
        self.tolerance = tolerance
        self.algorithm = algorithm
        self.contrast = contrast
        self.random_state = random_state
        self.precision = precision
        self.drop_outliers = drop_outliers
        self.channel_axis = channel_axis

    @computation
    def fit(self, X: Any, y: Any = None, *, channel_axis: int | None = None) -> Self:
        """Learn the components of X, which has one row per sample. y is ignored."""
        from .fitting import fit_model  # loads numba, which a saved model does not need

        own = {} if channel_axis is None else {"channel_axis": channel_axis}
        options = Options.checked(self.get_params() | own)
        rows, layout = as_rows(X, options.channel_axis, "X")
        return self._adopt(fit_model(read_training_rows(rows), layout, options))

    def transform(self, X: Any, *, channel_axis: int | None = None) -> Floats:
        """The sources, with one row per sample.

        X is an array, a frame, or one sample as a dict or a Series. Named columns are matched by
        name, in any order.
        """
        return self._model().transform(X, channel_axis, "X", "ICA")

    def clean(self, X: Any, exclude: Any = None, *, channel_axis: int | None = None) -> Any:
        """X less the components in `exclude`, such as artefacts, in its own container and labels.

        They go by name ("component_1"), by position (0), or as one flag for each component.
        """
        return in_container_of(X, self._model().clean(X, exclude, channel_axis, "X", "ICA"))

    def inverse_transform(
        self, X: Any, *, exclude: Any = None, channel_axis: int | None = None
    ) -> Floats:
        """Mix the sources X, but for those in `exclude`. What whitening dropped is not rebuilt."""
        return self._model().inverse_transform(
            X, exclude, channel_axis, "X", "ICA.inverse_transform"
        )

    @property
    def explained_variance_(self) -> Floats:
        return self._model().explained_variance

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self._model().explained_variance_ratio

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """component_1, component_2 and so on."""
        model = self._model()
        if input_features is not None:
            if model.columns is not None and tuple(input_features) != model.columns:
                raise InputError("input_features is not equal to feature_names_in_.")
            if len(input_features) != len(model.mean):
                raise InputError(f"input_features should have length equal to {len(model.mean)}.")
        return np.array(model.names, dtype=object)

    def summary(self) -> "pd.DataFrame":
        """The diagnostics, with one row for each component."""
        from .._runtime.frames import WholeFrame

        model = self._model()
        shown = "kurtosis", "identifiable", "convergence", "iterations", "final_delta"
        columns = {name: getattr(model, name) for name in (*shown, "explained_variance_ratio")}
        return WholeFrame(columns, index=model.names)

    def to_frame(self) -> "pd.DataFrame":
        """The `summary`, with the components' names as its first column."""
        return self.summary().reset_index(names="component")

    def plot(
        self,
        X: Any = None,
        *,
        components: Any = None,
        kind: str = "components",
        channel_axis: int | None = None,
    ) -> "Figure":
        """Draw each component's loadings and, given rows X, its source beside them.

        `components` chooses among them as `exclude` does. The default is the first twelve.
        With ``kind="scree"``, draw the eigenvalues instead.
        """
        from .plots import plot_components, plot_scree

        model = self._model()
        if isinstance(X, str):
            X, kind = None, X
        if choice("kind", kind, ("components", "scree")) == "scree":
            return plot_scree(model)
        sources = None if X is None else model.sources_in_time(X, channel_axis, "X", "ICA")
        return plot_components(model, sources, model.shown(components))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `repcheck.load` or R's `load_model`. It holds no rows."""
        write_model(self._model(), path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _adopt(self, model: Model) -> Self:
        for name in ARRAYS:
            setattr(self, f"{name}_", getattr(model, name))
        self.n_components_, self.n_samples_ = len(model.components), model.n_samples
        self._training_options = model.options
        remember_columns(self, Matrix(model.components, columns=model.columns))
        return self

    def _model(self) -> Model:
        check_is_fitted(self)
        columns = tuple(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        arrays = {name: getattr(self, f"{name}_") for name in ARRAYS}
        return Model(self._training_options, columns, self.n_samples_, **arrays)


def _with_series_as_mapping(transform: Callable[..., Any]) -> Callable[..., Any]:
    """Goes outside the wrapper of `set_output`, which takes a Series' names for row labels."""

    @wraps(transform)
    def wrapper(self: ICA, X: Any, **options: Any) -> Any:
        is_sample = is_named_series(X) and X.index.is_unique
        return transform(self, X.to_dict() if is_sample else X, **options)

    return wrapper


ICA.transform = _with_series_as_mapping(ICA.transform)  # type: ignore[method-assign]


def load(path: str | os.PathLike[str]) -> ICA:
    """Open a model written by `ICA.save`, or by `save_model` in R.

    The file is JSON with exact numbers. Opening it runs no code.

    Parameters
    ----------
    path : str or path
        The file. A truncated, foreign or newer one raises `InputError`.

    Returns
    -------
    ICA
        Fitted, with the options that it was trained with.

    Examples
    --------
    >>> import numpy as np, repcheck, tempfile
    >>> x = np.random.default_rng(0).laplace(size=(2000, 2))
    >>> model = repcheck.ICA().fit(x)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model.json")
    ...     reopened = repcheck.load(f"{folder}/model.json")
    >>> np.array_equal(reopened.transform(x), model.transform(x))
    True
    """
    model = read_model(path)
    return ICA(**asdict(model.options))._adopt(model)
