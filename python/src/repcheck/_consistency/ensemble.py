"""Fit an estimator several times, and measure whether it learns the same thing."""

from dataclasses import replace
from typing import Any, Self

import joblib
import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, TransformerMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.arrays import Floats
from .._runtime.errors import InputError
from .._runtime.pickling import public
from .._runtime.threads import computation
from . import fitting
from .data import Data
from .engines import Engine
from .indeterminacies import is_labels
from .pairwise import PairwiseConsistency
from .report import ConsistencyReport, report_on
from .seeds import has_tags
from .stability import stability_of
from .yardsticks import Yardsticks


@public()
class ConsistencyEnsemble(MetaEstimatorMixin, TransformerMixin, BaseEstimator):
    """Fit an estimator once for each seed, align the runs, and score their agreement.

    A pair's score is the R^2 of predicting one run from another, averaged evenly over columns, or
    for clusterings the adjusted Rand index. The maps are learned in `fit`, so scoring other rows
    gives a held-out score.

    Parameters
    ----------
    estimator : scikit-learn transformer, clusterer or pipeline
        It is cloned, and gets the data in the container that it came in. One that has only
        `fit_transform` or `fit_predict`, such as t-SNE, is scored on the fitted rows alone.
    consistency_transform : PairwiseConsistency, optional
        An indeterminacy or its name, such as "permutation", stands for pairwise consistency under
        it. By default "permutation" for `ICA` and ``FastICA``, "labels" for an estimator that has
        `fit_predict`, and otherwise "linear".
    random_states : int or list of int, default 5
        The seeds, or their count for the seeds 0, 1, ...
    indeterminacy : str or regressor, optional
        As for `consistency`, in place of `consistency_transform`.
    resample : None or "bootstrap", default None
        Fit each run on rows drawn with replacement. All runs still embed the same rows.
    series : bool, optional
        Whether the bootstrap draws stretches of rows, and `chance` allows for likeness between
        neighbouring rows. By default they do, unless the rows are independent or only sorted by
        class.
    clusters : array-like of shape (n_samples,), optional
        Labels the rows that belong together, such as those of one subject. The bootstrap then
        draws whole clusters, and `chance` allows for them.
    reseed : bool, default True
        Give each run's seed to every `random_state` of the estimator, nested ones too.
    n_jobs : int, optional
        How many fits joblib runs at once. It never changes the result.
    memory : path or joblib.Memory, optional
        Where to cache each fit. Entries are pickles, so use only a folder that you trust.

    Attributes
    ----------
    estimators_ : list
        The fitted runs.
    consistency_transform_ : PairwiseConsistency
        The fitted maps.
    reference_id_ : int
        The run that the others are aligned to.
    random_states_ : list of int
        The seed of each run.
    converged_ : ndarray of bool
        Which runs converged.
    n_unconverged_ : int
        How many did not.

    References
    ----------
    Himberg, Hyvärinen and Esposito (2004), Validating the independent components of neuroimaging
    time series via clustering and visualization. NeuroImage.

    Hennig (2007), Cluster-wise assessment of cluster stability.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> from sklearn.decomposition import FastICA
    >>> rng = np.random.default_rng(0)
    >>> X = rng.laplace(size=(2000, 3)) @ rng.normal(size=(3, 3))
    >>> ensemble = repcheck.ConsistencyEnsemble(FastICA(3), "permutation").fit(X)
    >>> round(ensemble.score(X), 3)
    1.0
    >>> ensemble.transform(X).aligned_to_reference.shape
    (5, 2000, 3)
    """

    def __init__(
        self,
        estimator: Any,
        consistency_transform: Any = None,
        random_states: Any = 5,
        *,
        indeterminacy: Any = None,
        resample: str | None = None,
        series: bool | None = None,
        clusters: Any = None,
        reseed: bool = True,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.estimator = estimator
        self.consistency_transform = consistency_transform
        self.random_states = random_states
        self.indeterminacy = indeterminacy
        self.resample = resample
        self.series = series
        self.clusters = clusters
        self.reseed = reseed
        self.n_jobs = n_jobs
        self.memory = memory

    @computation
    def fit(self, X: Any, y: Any = None, *, clusters: Any = None, **params: Any) -> Self:
        """Fit every run and the maps between them. `y` and `params` go to each run's `fit`.

        Under cross-validation pass `clusters` here, where they are split with the rows.
        """
        fitting.announce_fits(self._fit(X, y, params, clusters))
        return self

    @computation
    def transform(self, X: Any) -> Floats:
        """The mean of the runs aligned to the reference, as a `metrics.ConsensusEmbedding`."""
        embeddings = self._embed(X, min_rows=1)
        return self.consistency_transform_.transform(embeddings)

    @computation
    def score(self, X: Any, y: Any = None) -> float:
        """The mean score over pairs of different runs, on these rows."""
        engine, yardsticks = self._engine(X), self._yardsticks
        alignment, n_seen = self.consistency_transform_.alignment_, None
        if alignment.overfits and yardsticks is not None:
            n_seen = yardsticks.count_seen(self._numbers(X))
        return alignment.score(engine, n_seen).mean

    @computation
    def stability(self, X: Any, components: Any = None) -> Floats:
        """The Icasso index of each component, in the order of the columns of `transform`.

        The components of all runs are pooled and clustered on 1 - |r| by average linkage. A
        cluster's index is its mean |r| inside, minus its mean |r| with the rest. It does not
        depend on the indeterminacy. Under "labels" it is each cluster's best Jaccard overlap with
        a cluster of another run, averaged over those runs, in the order of the sorted labels.

        Parameters
        ----------
        X : the rows on which to correlate the components
        components : matrix, optional
            Another model's components on these rows, such as ``model.transform(X)``. The result
            then has a value for each of those: the index of the cluster that it matches, and at
            most its own mean |r| with that cluster. Under "labels", another model's labels.
        """
        return stability_of(self._engine(X), self.reference_id_, components)

    @computation
    def report(self, X: Any) -> ConsistencyReport:
        """Scores, chance, baseline, stability and convergence on these rows, to print or plot."""
        engine, reference = self._engine(X), self.reference_id_
        alignment = self.consistency_transform_.alignment_
        report = report_on(alignment, engine, self._yardsticks, self.converged_, self._numbers(X))
        names = fitting.output_names(self.estimators_[reference], engine.matrices[reference])
        if names is None or is_labels(alignment.indeterminacy):
            return report
        return replace(report, components=tuple(names))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the reference run's outputs."""
        check_is_fitted(self)
        reference = self.estimators_[self.reference_id_]
        if is_labels(self.consistency_transform_.alignment_.indeterminacy):
            return np.array(["cluster"], dtype=object)
        if hasattr(reference, "get_feature_names_out"):
            return reference.get_feature_names_out(input_features)
        width = self.consistency_transform_.alignment_.widths[self.reference_id_]
        return np.array([f"component_{column + 1}" for column in range(width)], dtype=object)

    @property
    def n_features_in_(self) -> int:
        return self.estimators_[0].n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.estimators_[0].feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if has_tags(self.estimator):
            inner = get_tags(self.estimator)
            tags.input_tags, tags.target_tags = inner.input_tags, inner.target_tags
            tags.non_deterministic = inner.non_deterministic
        return tags

    def _fit(
        self, X: Any, y: Any, params: dict[str, Any], clusters: Any = None
    ) -> list[fitting.Fit]:
        clusters = self.clusters if clusters is None else clusters
        plan = fitting.Plan.checked(
            self.random_states, self.reseed, self.resample, self.n_jobs, self.memory, self.series,
            clusters,
        )  # fmt: skip
        transform = self._pairwise()
        transform.check_options(len(plan.seeds))
        method = fitting.embedding_method(self.estimator, transform.indeterminacy)
        fits = fitting.fit_runs(plan, self.estimator, method, X, y, params)
        estimators, own = [fit.estimator for fit in fits], fitting.own_embeddings(fits, method)
        engine = transform._fit(own or fitting.embed(estimators, method, X, min_rows=2))
        self._yardsticks: Yardsticks | None = Yardsticks.of_ensemble(
            engine, transform.alignment_.scored, Data.of(X), plan.series, clusters, self.resample
        )
        self._method, self._own_runs = method, own.matrices if own else None
        self._data_hash = joblib.hash(X) if own and self._yardsticks.seen is None else None
        self.consistency_transform_ = transform
        self.estimators_ = estimators
        self.reference_id_ = transform.reference_id_
        self.random_states_ = plan.seeds
        self.converged_ = np.array([fit.converged for fit in fits])
        self.n_unconverged_ = int(np.count_nonzero(~self.converged_))
        return fits

    def _pairwise(self) -> PairwiseConsistency:
        chosen = [c for c in (self.consistency_transform, self.indeterminacy) if c is not None]
        if len(chosen) > 1:
            raise InputError("Pass either indeterminacy or consistency_transform, not both.")
        given = chosen[0] if chosen else fitting.usual_indeterminacy(self.estimator)
        return (
            clone(given) if isinstance(given, PairwiseConsistency) else PairwiseConsistency(given)
        )

    def _embed(self, X: Any, min_rows: int = 2) -> MatrixSet:
        check_is_fitted(self)
        if self._own_runs is None:
            return fitting.embed(self.estimators_, self._method, X, min_rows)
        if not self._is_fitted_data(X):
            raise InputError(
                f"{type(self.estimator).__name__} has only {self._method}, so its runs hold the "
                "fitted rows and no others. Pass the same X as to fit."
            )
        return MatrixSet(self._own_runs, self.consistency_transform_.alignment_.labels)

    def _engine(self, X: Any) -> Engine:
        embeddings = self._embed(X)
        return self.consistency_transform_.alignment_.engine_on(embeddings)

    def _numbers(self, X: Any) -> Matrix | None:
        return None if self._yardsticks is None else self._yardsticks.numbers_of(Data.of(X))

    def _is_fitted_data(self, X: Any) -> bool:
        if self._yardsticks is None or self._yardsticks.seen is None:
            return joblib.hash(X) == self._data_hash
        return (numbers := self._numbers(X)) is not None and self._yardsticks.seen.are([numbers])
