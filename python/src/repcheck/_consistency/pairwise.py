"""Pairwise consistency as a scikit-learn object, on a list of embeddings."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from .._inputs.checks import read_matrices
from .._inputs.matrix import MatrixSet
from .._runtime.arrays import Floats
from .._runtime.errors import InputError, warn
from .._runtime.options import flag
from .._runtime.pickling import public
from .._runtime.threads import computation
from .alignment import fit_alignment, read_reference_selection, read_run_index
from .consensus import AlignedRuns, ConsensusEmbedding
from .indeterminacies import read_indeterminacy


@public("repcheck.metrics")
class PairwiseConsistency(BaseEstimator):
    """Learn a map from every run to every other, and score how well it predicts.

    A pair's score is the R^2 of predicting run j from run i, averaged evenly over the columns
    of run j. A constant column gets 0. The overall score is the mean over pairs of different runs.

    Parameters
    ----------
    indeterminacy : Identity, Permutation, Orthogonal, Linear, Affine, or any regressor
        The maps up to which two runs count as the same. A built-in one may be given by name.
    symmetric : bool, default False
        Score each pair once, as i < j.
    include_diagonal : bool, default True
        List each run against itself, with the score 1. It never counts in the mean.
    reference_selection : "max_score", "min_score" or int, default "max_score"
        The run to align to: the one that the others predict best, or worst, or this one.

    Attributes
    ----------
    reference_id_ : int
        The index of the reference run.

    Examples
    --------
    >>> import numpy as np
    >>> from repcheck import metrics
    >>> x = np.random.default_rng(0).normal(size=(100, 3))
    >>> runs = [x, -x[:, ::-1]]
    >>> fitted = metrics.PairwiseConsistency(metrics.Permutation()).fit(runs)
    >>> round(fitted.score(runs), 6)
    1.0
    >>> np.array_equal(fitted.transform([runs[1]], source_id=1), x)
    True
    """

    def __init__(
        self,
        indeterminacy: Any,
        symmetric: bool = False,
        include_diagonal: bool = True,
        reference_selection: str | int = "max_score",
    ) -> None:
        self.indeterminacy = indeterminacy
        self.symmetric = symmetric
        self.include_diagonal = include_diagonal
        self.reference_selection = reference_selection

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the maps from a list or dict of embeddings of the same rows."""
        with computation():
            matrices = _read_runs(X, min_rows=2)
            self.check_options(len(matrices))
            indeterminacy = clone(self.indeterminacy, safe=False)
            self.alignment_ = fit_alignment(
                matrices, indeterminacy, self.symmetric, self.reference_selection
            )
            if note := self.alignment_.fitted_scores.note:
                warn(note)
        self.reference_id_ = self.alignment_.reference
        return self

    def score(self, X: Any, y: Any = None) -> float:
        """The mean score of the fitted maps on these rows, which may be held-out ones."""
        check_is_fitted(self)
        with computation():
            return self.alignment_.score(self.alignment_.matched(_read_runs(X, min_rows=2))).mean

    def transform(self, X: Any, source_id: int | None = None) -> Floats:
        """Align to the reference.

        Parameters
        ----------
        X : list or dict of embeddings
            Of all runs, or with `source_id` a list of one.
        source_id : int, optional
            The run that the one embedding comes from.

        Returns
        -------
        ConsensusEmbedding, or with `source_id` the aligned run as a plain array
        """
        check_is_fitted(self)
        alignment = self.alignment_
        with computation():
            matrices = _read_runs(X, min_rows=1)
            if source_id is None:
                matrices = alignment.matched(matrices)
                pairs = alignment.listed_pairs(self.include_diagonal)
                runs = AlignedRuns.of(alignment, pairs, matrices)
                return ConsensusEmbedding(alignment.consensus(matrices), runs)
            if len(matrices) != 1:
                raise InputError(
                    f"With source_id, pass a list of one embedding, not of {len(matrices)}."
                )
            run = read_run_index("source_id", source_id, len(alignment.labels))
            matrix = alignment.matched_run(run, matrices[0])
            return alignment.align(run, alignment.reference, matrix)

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """`fit`, then `transform`."""
        return self.fit(X).transform(X)

    def check_options(self, count: int) -> None:
        """Refuse options that cannot work for `count` runs."""
        read_indeterminacy(self.indeterminacy)
        flag("symmetric", self.symmetric)
        flag("include_diagonal", self.include_diagonal)
        read_reference_selection(self.reference_selection, count)


def _read_runs(X: Any, min_rows: int) -> MatrixSet:
    """Also takes the (M, n, k) array that a result holds as `embeddings`."""
    stacked = isinstance(X, np.ndarray) and X.ndim == 3
    return read_matrices(list(X) if stacked else X, "X", min_rows=min_rows)
