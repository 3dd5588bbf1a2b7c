"""Which samples two representations disagree on."""

from typing import Any

import numpy as np

from .._inputs.checks import read_named
from .._inputs.matrix import MatrixSet
from .._measures.protocol import Prepared
from .._measures.table import MEASURES
from .._moments.evening import Evening
from .._runtime.arrays import Floats
from .._runtime.dialect import listing
from .._runtime.errors import InputError
from .._runtime.threads import computation
from .request import read_measure


@computation
def sample_disagreement(
    x: Any,
    y: Any,
    measure: Any = "linear_cka",
    *,
    standardize: bool = False,
    drop_top: int = 0,
    **options: Any,
) -> Any:
    """Each row's share of 1 - score: large for the samples that x and y place differently.

    Parameters
    ----------
    x, y : matrix or Dissimilarity
        The same samples in the rows of both.
    measure : str, default "linear_cka"
        "linear_cka", "cka", "distance_correlation", "rsa", "procrustes", "aligned_cosine",
        "mutual_knn", "jaccard_knn", "rank_similarity" or "second_order_cosine".
    standardize, drop_top
        As in `similarity`.
    **options
        Passed to the measure.

    Returns
    -------
    ndarray of shape (n_samples,), or a Series for pandas input or labelled dissimilarities
        Never negative. The shares add up to 1 - score.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(100, 8))
    >>> y = x.copy()
    >>> y[42] = -y[42]
    >>> int(repcheck.sample_disagreement(x, y).argmax())
    42
    """
    row = read_measure(measure, options)
    if not row.has_shares:
        offered = listing((name for name, known in MEASURES.items() if known.has_shares), 99, "or")
        raise InputError(f"{row.name} is no sum over rows, so it has no shares. Use {offered}.")
    chosen, evening = row.with_options(**options), Evening.checked(standardize, drop_top)
    mats = read_pair(x, y, None if row.takes_dissimilarities else row.name)
    prepared = Prepared(chosen, chosen.with_confounds(evening.applied(mats)))
    score = prepared.scores(np.array([[0, 1]]))[0]
    shares: Floats | None = np.full(mats.n_rows, np.nan)
    if not np.isnan(score):
        shares = prepared.disagreement(0, 1)
        if shares is None:
            raise InputError(
                f"With these options {row.name} is no sum over rows, so it has no shares."
            )
        shares = shares * ((1 - score) / (shares.sum() or 1))
    labels = next((m.row_labels for m in mats if hasattr(m.row_labels, "to_series")), None)
    if labels is None:
        labels = next((m.row_labels for m in mats.squares if m.row_labels is not None), None)
    if labels is None:
        return shares
    import pandas as pd

    return pd.Series(shares, labels, name="disagreement")


def read_pair(x: Any, y: Any, features_for: str | None = "SVCCA") -> MatrixSet:
    return read_named([x, y], ["x", "y"], ["x", "y"], features_for=features_for)
