"""The front door: scores with their chance level, significance and interval."""

from typing import Any

from .._inputs.checks import as_collection
from .._streaming.sources import read_source
from .request import Measures, Request


def similarity(
    mats: Any,
    other: Any = None,
    *,
    measure: Measures = "linear_cka",
    permutations: int = 0,
    groups: Any = None,
    clusters: Any = None,
    series: bool | None = None,
    interval: float | None = None,
    paired: bool = False,
    standardize: bool = False,
    drop_top: int = 0,
    random_state: Any = 0,
    **options: Any,
) -> Any:
    """Score pairs of representations, and test whether they are above chance.

    Parameters
    ----------
    mats : list or dict of matrices, one matrix, or an Accumulator
        The same samples in the rows of each. A dict's keys become the labels. A measure of pairs
        of rows also takes a `Dissimilarity`, or a symmetric square with a zero diagonal.
    other : list or dict of matrices, or one matrix, optional
        Compare each of `mats` with each of these, instead of with one another. So
        ``similarity(x, y)`` compares two matrices, which are labelled "x" and "y".
    measure : str, function, or a list or dict of them, default "linear_cka"
        The name of any measure, or your own ``f(x, y)`` of two float64 arrays that returns a
        number. Higher must be more alike, unless it is a distance: one that scores a copy 0.
        Several measures share their preparation, and a dict's keys label them.
    permutations : int, default 0
        How often to shuffle the rows, for `p_value`, `p_adjusted` and `calibrated`. With K
        shuffles the smallest p-value is 1 / (K + 1). `above_chance` is a test without them too.
    groups : array-like of shape (n_samples,), optional
        Rows are shuffled only within their group, so agreement that the groups alone explain
        counts as chance.
    clusters : array-like of shape (n_samples,), optional
        Rows that belong together, such as the trials of a condition or the tokens of a sentence.
        Tests and intervals take whole clusters as their units.
    series : bool, optional
        Whether chance, tests and intervals allow for likeness between neighbouring rows. By
        default they do if both matrices of some pair show it, are features, and are not merely
        sorted by class. Clusters make that needless.
    interval : float, optional
        The level of a jackknife interval, such as 0.95, for `lower` and `upper`.
    paired : bool, default False
        Score only the first of `mats` with the first of `other`, the second with the second, and
        so on. The other cells are NaN.
    standardize : bool, default False
        First give every column mean 0 and variance 1.
    drop_top : int, default 0
        Then centre each matrix, and take out that many of its leading principal components.
    random_state : int, NumPy Generator or RandomState, or None, default 0
        Seeds the shuffles and the jackknife's folds.
    **options
        Passed to the measure. Of several, each gets those that it has, and your own get none.

    Returns
    -------
    Similarity, or Similarities for a list or dict of measures

    References
    ----------
    Groger et al., arXiv 2602.14486, for the calibrated score.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 100, 20))
    >>> result = repcheck.similarity({"x": x}, {"noisy": x + noise}, permutations=99)
    >>> result.p_value
    array([[0.01]])
    """
    request = Request(
        options, measure, permutations, groups, clusters, series, interval, paired,
        standardize, drop_top, random_state,
    )  # fmt: skip
    if other is not None:
        mats, other = as_collection(mats, "x"), as_collection(other, "y")
    return request.run(lambda: read_source(mats, other, request.refusal_of_moments()))
