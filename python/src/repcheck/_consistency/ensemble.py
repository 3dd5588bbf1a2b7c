"""Fit a transformer several times, and measure whether it learns the same thing."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, TransformerMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from .._inputs.checks import read_matrix
from .._inputs.matrix import MatrixSet
from .._runtime.arrays import Floats
from .._runtime.errors import InputError
from .._runtime.pickling import public
from .._runtime.threads import computation
from .consistency import ConsistencyReport, report_on
from .fitting import Fit, Plan, announce_fits, embed, fit_runs, output_names
from .indeterminacies import Linear
from .pairwise import PairwiseConsistency
from .seeds import has_tags
from .stability import icasso


@public()
class ConsistencyEnsemble(MetaEstimatorMixin, TransformerMixin, BaseEstimator):
    """Fit a transformer once for each seed, align the runs, and score their agreement.

    A pair's score is the R^2 of predicting one run from another, averaged evenly over columns.
    The maps are learned in `fit`, so scoring other rows gives a held-out score.

    Parameters
    ----------
    estimator : scikit-learn transformer or pipeline
        It is cloned, and gets the data in the container that it came in.
    consistency_transform : PairwiseConsistency, optional
        By default ``PairwiseConsistency(Linear())``. An indeterminacy or its name, such as
        "permutation", stands for pairwise consistency under it.
    random_states : int or list of int, default 5
        The seeds, or their count for the seeds 0, 1, ...
    indeterminacy : str or regressor, optional
        As for `consistency`, in place of `consistency_transform`.
    resample : None or "bootstrap", default None
        Fit each run on rows drawn with replacement. All runs still embed the same rows.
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
        reseed: bool = True,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.estimator = estimator
        self.consistency_transform = consistency_transform
        self.random_states = random_states
        self.indeterminacy = indeterminacy
        self.resample = resample
        self.reseed = reseed
        self.n_jobs = n_jobs
        self.memory = memory

    @computation
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit every run and the maps between them. `y` and `params` go to each run's `fit`."""
        announce_fits(self._fit(X, y, params))
        return self

    @computation
    def transform(self, X: Any) -> Floats:
        """The mean of the runs aligned to the reference, as a `metrics.ConsensusEmbedding`."""
        embeddings = self._embed(X, min_rows=1)
        return self.consistency_transform_.transform(embeddings)

    @computation
    def score(self, X: Any, y: Any = None) -> float:
        """The mean R^2 over pairs of different runs, on these rows."""
        embeddings = self._embed(X)
        return self.consistency_transform_.score(embeddings)

    @computation
    def stability(self, X: Any, components: Any = None) -> Floats:
        """The Icasso index of each component, in the order of the columns of `transform`.

        The components of all runs are pooled and clustered on 1 - |r| by average linkage. A
        cluster's index is its mean |r| inside, minus its mean |r| with the rest. It does not
        depend on the indeterminacy.

        Parameters
        ----------
        X : the rows on which to correlate the components
        components : matrix, optional
            Another model's components on these rows, such as ``model.transform(X)``. The result
            then has a value for each of those: the index of the cluster that it matches, and at
            most its own mean |r| with that cluster.
        """
        embeddings = self._embed(X)
        given = None if components is None else read_matrix(components, "components")
        return icasso(embeddings, self.reference_id_, given)

    @computation
    def report(self, X: Any) -> ConsistencyReport:
        """Scores, stability and convergence on these rows, to print or plot."""
        runs, reference = self._embed(X), self.reference_id_
        report = report_on(self.consistency_transform_.alignment_, runs, self.converged_)
        names = output_names(self.estimators_[reference], runs[reference])
        return report if names is None else replace(report, components=tuple(names))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the reference run's outputs."""
        check_is_fitted(self)
        reference = self.estimators_[self.reference_id_]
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

    def _fit(self, X: Any, y: Any, params: dict[str, Any]) -> list[Fit]:
        plan = Plan.checked(
            self.random_states, self.reseed, self.resample, self.n_jobs, self.memory
        )
        transform = self._pairwise()
        transform.check_options(len(plan.seeds))
        fits = fit_runs(plan, self.estimator, X, y, params)
        estimators = [fit.estimator for fit in fits]
        self.consistency_transform_ = transform.fit(embed(estimators, X, min_rows=2))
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
        given = chosen[0] if chosen else Linear()
        return (
            clone(given) if isinstance(given, PairwiseConsistency) else PairwiseConsistency(given)
        )

    def _embed(self, X: Any, min_rows: int = 2) -> MatrixSet:
        check_is_fitted(self)
        return embed(self.estimators_, X, min_rows)
