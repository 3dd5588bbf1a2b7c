"""`consistency()`, for runs that were made elsewhere."""

from typing import Any

from .._runtime.threads import computation
from .alignment import fit_alignment, read_runs
from .engines import engine_for
from .indeterminacies import indeterminacy_for, is_labels
from .report import ConsistencyReport, report_on
from .yardsticks import Yardsticks


@computation
def consistency(
    embeddings: Any,
    indeterminacy: Any = None,
    *,
    held_out: Any = None,
    series: bool | None = None,
    clusters: Any = None,
) -> ConsistencyReport:
    """How well runs of a model agree, up to a class of maps.

    A pair's score is ``mean over columns c of 1 - |y_c - f(x)_c|^2 / |y_c - mean(y_c)|^2``, where
    f is the best map from run x to run y. Constant columns are left out. For cluster labels it is
    the adjusted Rand index. The overall score is the mean over ordered pairs of different runs.

    Parameters
    ----------
    embeddings : list or dict of M matrices, or of M vectors of labels
        One for each run, with the same samples in their rows.
    indeterminacy : str or regressor, optional
        "identity", "permutation" (order and sign), "scaled_permutation" (and scale), "orthogonal",
        "linear" (no intercept), "affine" or "labels"; one of the classes in `repcheck.metrics`; or
        a scikit-learn regressor. By default "linear", or "labels" for vectors of repeated
        text or whole numbers. Beside labels from 0, the label -1 is noise and no cluster.
    held_out : list or dict of M matrices, optional
        The same runs on other samples. The maps are fitted on `embeddings`, and the scores and
        the consensus are of these.
    series : bool, optional
        Whether `chance` allows for likeness between neighbouring rows. By default it does if both
        runs of some pair show it, unless it comes of a few leaps, as between sorted classes.
    clusters : array-like of shape (n_samples,), optional
        Labels the rows of `embeddings` that belong together, such as those of one subject, for
        `chance`.

    Returns
    -------
    ConsistencyReport
        With `score`, `chance`, `scores`, `component_scores`, `stability`, `consensus` and `plot()`.

    References
    ----------
    The score is that of the iTuna package, with self-pairs left out of the mean.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(200, 2))
    >>> round(repcheck.consistency({"a": x, "b": -x[:, ::-1]}, "permutation").score, 6)
    1.0
    >>> repcheck.consistency([[0, 0, 1, 1, 2, 2], ["u", "u", "t", "t", "s", "s"]]).score
    1.0
    """
    matrices = read_runs(embeddings, "embeddings", text=True)
    chosen = indeterminacy_for(matrices.matrices, indeterminacy)
    others = None if held_out is None else read_runs(held_out, "held_out", text=is_labels(chosen))
    engine = engine_for(chosen, matrices)
    alignment = fit_alignment(engine)
    yardsticks = Yardsticks.of_runs(engine, alignment.scored, series, clusters)
    return report_on(
        alignment, engine if others is None else alignment.engine_on(others), yardsticks
    )
