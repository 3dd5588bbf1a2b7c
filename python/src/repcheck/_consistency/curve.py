"""Consistency as one parameter of the estimator varies."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._runtime.arrays import Floats, Indices
from .._runtime.dialect import listing, literal, position
from .._runtime.errors import InputError, InputTypeError
from .._runtime.pickling import public
from .._runtime.threads import computation, progress
from .ensemble import ConsistencyEnsemble
from .fitting import Fit, announce_fits, require_estimator
from .report import as_text


@public()
@dataclass(frozen=True, eq=False, repr=False)
class ConsistencyCurve:
    """One entry for each value of the parameter. It prints as a table.

    Attributes
    ----------
    param_name : str
    param_range : list
    scores : ndarray
        The mean score over pairs of runs.
    pair_scores : list of ndarray
        The scores of those pairs.
    stability : list of ndarray
        The Icasso index of each component, or the Jaccard stability of each cluster.
    n_unconverged : ndarray of int
        How many runs did not converge.
    """

    param_name: str
    param_range: list[Any]
    scores: Floats
    pair_scores: list[Floats]
    stability: list[Floats]
    n_unconverged: Indices

    def plot(self, ax: Any = None) -> Any:
        """Draw the score, and each component's stability. Returns the axes."""
        from .plots import plot_curve

        return plot_curve(self.to_frame(), self.pair_scores, self.stability, ax)

    def to_frame(self) -> pd.DataFrame:
        """One row for each value, with its score, its lowest pair and its lowest stability."""
        table = pd.DataFrame({"score": self.scores})
        table["lowest_pair"] = list(map(np.min, self.pair_scores))
        table["lowest_stability"] = list(map(np.min, self.stability))
        table["unconverged"] = self.n_unconverged
        values = pd.Series(self.param_range, dtype=object).infer_objects()
        table.insert(0, self.param_name, values, allow_duplicates=True)
        return table

    def __repr__(self) -> str:
        return as_text(self.to_frame())


@computation
def consistency_curve(
    estimator: Any,
    X: Any,
    param_name: str,
    param_range: Iterable[Any],
    *,
    y: Any = None,
    indeterminacy: Any = None,
    held_out: Any = None,
    **options: Any,
) -> ConsistencyCurve:
    """Fit an ensemble for each value of a parameter, such as the number of components.

    Parameters
    ----------
    estimator : scikit-learn transformer, clusterer or pipeline
    X : the data, in any container that the estimator takes
    param_name : str
        As for `set_params`, so "ica__n_components" reaches into a pipeline.
    param_range : iterable
        The values to try.
    y : optional
        Labels for the estimator's `fit`.
    indeterminacy : str or regressor, optional
        As for `ConsistencyEnsemble`.
    held_out : optional
        Other rows to score on, in place of `X`.
    **options
        For `ConsistencyEnsemble`: `random_states`, `resample`, `series`, `clusters`, `reseed`,
        `n_jobs`, `memory`, or a `consistency_transform` in place of `indeterminacy`.

    Returns
    -------
    ConsistencyCurve
        With `scores`, `pair_scores`, `stability`, `n_unconverged` and `plot()`.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> from sklearn.decomposition import PCA
    >>> X = np.random.default_rng(0).normal(size=(500, 6)) * [9, 4, 1, 1, 1, 1]
    >>> curve = repcheck.consistency_curve(PCA(), X, "n_components", [2, 3], resample="bootstrap")
    >>> (curve.scores > 0.99).tolist()
    [True, False]
    """
    require_estimator(estimator)
    values = read_range(param_range)
    require_parameter(estimator, param_name, "param_name")
    refuse_varied_seed(param_name, options.get("reseed", True))
    scores, pair_scores, stability, unconverged, names = [], [], [], [], []
    outcomes: list[Fit] = []
    for value in progress(values, len(values), f"Varying {param_name}"):
        ensemble = ConsistencyEnsemble(
            clone(estimator).set_params(**{param_name: value}),
            indeterminacy=indeterminacy,
            **options,
        )
        for run, fit in enumerate(ensemble._fit(X, y, {})):
            outcomes.append(Fit(None, fit.converged, fit.notices))
            names.append(f"run {position(run)} at {value}")
        report = ensemble.report(X if held_out is None else held_out)
        assert report.stability is not None
        scores.append(report.score)
        pair_scores.append(report.pair_scores)
        stability.append(report.stability)
        unconverged.append(report.n_unconverged)
    announce_fits(outcomes, names)
    return ConsistencyCurve(
        param_name, values, np.array(scores), pair_scores, stability, np.array(unconverged)
    )


def read_range(param_range: Any) -> list[Any]:
    if isinstance(param_range, str) or not isinstance(param_range, Iterable):
        raise InputTypeError(
            f"param_range must list the values to try, not {literal(param_range)}."
        )
    values = param_range.tolist() if isinstance(param_range, np.ndarray) else list(param_range)
    if not values:
        raise InputError("param_range is empty. List the values to try.")
    return values


def require_parameter(estimator: Any, name: Any, argument: str) -> None:
    known = estimator.get_params()
    if not isinstance(name, str) or name not in known:
        raise InputError(
            f"{argument} cannot be {literal(name)}. The parameters of "
            f"{type(estimator).__name__} are {listing(map(literal, known), most=30)}."
        )


def refuse_varied_seed(name: str, reseed: Any) -> None:
    if reseed and name.rpartition("__")[2] == "random_state":
        raise InputError(
            f"Each run sets its own {name}, so giving it a value would change nothing. "
            "Choose the seeds with random_states."
        )
