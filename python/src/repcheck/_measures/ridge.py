"""How well ridge regression predicts held-out rows of one matrix from another."""

from typing import Any, NamedTuple

import numpy as np

from .._inputs.matrix import Matrix
from .._moments.spread import no_wider_than_long
from .._runtime.arrays import EPS64, Floats, Indices, Mask
from .._runtime.dialect import literal
from .._runtime.errors import InputError, warn
from .._runtime.memory import require_memory
from .._runtime.options import positive_number, whole_number
from .._runtime.threads import worker_count
from .._streaming.sources import Source
from .protocol import Comparison, Job, Measure, names_where, require_rows, warn_of_no_score

_PENALTIES = 10.0 ** np.arange(-3, 6)
_LEAST_HELD_OUT = 3
_ROUNDING = 1e-12
# The default penalties do not suit data of whose variance the least of them takes this share.
_MOST_LOST = 0.01


class _Fold:
    """One matrix as the predictor, with some rows held out."""

    def __init__(self, x: Floats, held_out: Mask, penalties: Floats) -> None:
        x = x - x[np.argmin(held_out)]  # so that a constant column is exactly 0
        x -= x[~held_out].mean(axis=0)
        basis, sizes, axes = np.linalg.svd(x[~held_out], full_matrices=False)
        rank = np.count_nonzero(sizes > max(x.shape) * EPS64 * sizes[0])
        basis, sizes = basis[:, :rank], sizes[:rank]
        self.held_out, self._basis, self._new = held_out, basis, x[held_out] @ axes[:rank].T
        self._gains = sizes / (sizes**2 + penalties[:, None])
        # For each penalty: the share of each component that stays in the residual, and the weight
        # that makes a row's squared residual its squared error when it is left out.
        self._left = penalties[:, None] / (sizes**2 + penalties[:, None])
        outside = 1 - 1 / len(basis) - np.vecdot(basis, basis)
        self._inside = outside < _ROUNDING  # as are all rows of a wide matrix
        self._weights = (np.where(self._inside, 0, outside) + self._left @ (basis**2).T) ** -2
        self.least_lost = float(np.min(self._left @ sizes**2) / (sizes @ sizes or 1))
        self._grams = np.stack(
            [(part := basis * w[:, None] ** 0.5).T @ part for w in self._weights]
        )
        self._grams *= self._left[:, :, None] * self._left[:, None]

    def correlation(self, y: Floats) -> float:
        """The median over the columns that vary, as do their predictions."""
        known, truth = _centred(y[~self.held_out]), _centred(y[self.held_out])
        loadings = self._basis.T @ known
        known -= self._basis @ loadings
        known[self._inside] = 0
        # The residual is what lies outside the basis, plus what the penalty leaves inside it.
        mixed = np.vecdot(self._weights @ (self._basis * (known @ loadings.T)), self._left)
        inside = np.tensordot(self._grams, loadings @ loadings.T)
        errors = self._weights @ np.vecdot(known, known) + 2 * mixed + inside
        guess = _centred(self._new * self._gains[errors.argmin()] @ loadings)
        sizes = np.linalg.norm(guess, axis=0) * np.linalg.norm(truth, axis=0)
        correlations = (guess * truth).sum(axis=0)[sizes > 0] / sizes[sizes > 0]
        return float(np.median(correlations)) if len(correlations) else np.nan


def _centred(rows: Floats) -> Floats:
    """In place."""
    rows -= rows[0].copy()
    rows -= rows.mean(axis=0)
    return rows


class _Form(NamedTuple):
    rows: Floats
    folds: list[_Fold]


class RidgePredictivity(Measure):
    """The correlation of held-out values with their prediction by ridge regression.

    It is the median over the predicted columns that vary, and the mean over folds. Each fold has
    an intercept, and the one penalty with the least leave-one-out error on its training rows.

    Directed, from -1 to 1: the score at [i, j] predicts matrix j from matrix i.

    Parameters
    ----------
    penalties : sequence of float, optional
        In the squared units of the data. By default, the powers of 10 from 0.001 to 100,000.
    folds : int, default 5
        Each holds out every so many rows, and needs three of them.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(200, 5))
    >>> float(repcheck.ridge_predictivity([x, x[:, :2]])[0, 1].round(3))
    1.0
    """

    def __init__(self, penalties: Any = None, folds: int = 5) -> None:
        given = np.array(_PENALTIES if penalties is None else penalties, object).ravel().tolist()
        if not given:
            raise InputError("penalties is empty. Give at least one.")
        self._penalties = np.array([positive_number("Each of penalties", each) for each in given])
        self._is_default = penalties is None
        self._n_folds = whole_number("folds", folds, minimum=2)

    def for_job(self, source: Source, job: Job) -> Measure:
        count, folds = source.n_rows, self._n_folds
        require_rows(source, _LEAST_HELD_OUT * folds, f"folds={folds}", "Use fewer folds.")
        ranks = np.minimum(source.widths, count).astype(float)
        kept = folds * ranks @ (count + len(self._penalties) * ranks)
        require_memory(
            8 * (kept + count * (sum(source.widths) + 4 * worker_count() * max(source.widths))),
            f"Keeping {folds} regressions on each of {len(source)} matrices",
            "Use fewer rows, folds or matrices at a time.",
        )
        return self

    def prepare(self, matrix: Matrix) -> _Form:
        x, fold_of = no_wider_than_long(matrix).dense(), np.arange(matrix.n_rows) % self._n_folds
        folds = [_Fold(x, fold_of == fold, self._penalties) for fold in range(self._n_folds)]
        return _Form(matrix.dense(), folds)

    def reordered(self, form: _Form, order: Indices) -> _Form:
        return _Form(form.rows[order], [])

    def compare(self, a: _Form, b: _Form) -> float:
        return float(np.clip(np.mean([fold.correlation(b.rows) for fold in a.folds]), -1, 1))

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
        is_faint = [self._is_default and form.folds[0].least_lost > _MOST_LOST for form in forms]
        if any(is_faint):
            warn(
                f"The values of {names_where(source, is_faint)} are so small that "
                "even the least penalty holds the predictions back. Use "
                f"standardize={literal(True)} in similarity(), or smaller penalties."
            )
        return _RidgeComparison(self, source, forms)


class _RidgeComparison(Comparison):
    def scores(self, pairs: Indices) -> Floats:
        scores = super().scores(pairs)
        if len(failed := pairs[np.isnan(scores)]):
            first, second = (self.source.names[index] for index in failed[0])
            warn_of_no_score(
                f"In some fold, no column of {second} varies both in the held-out rows and as "
                f"{first} predicts them. Use fewer folds, or more rows."
            )
        return scores
