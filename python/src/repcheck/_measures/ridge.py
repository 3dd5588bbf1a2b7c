"""How well ridge regression predicts held-out rows of one matrix from another."""

from typing import Any, NamedTuple

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._inputs.series import Runs, is_serial
from .._inputs.sorting import are_sorted_alike
from .._moments.spread import no_wider_than_long
from .._runtime.arrays import EPS64, Floats, Indices, Mask
from .._runtime.errors import InputError
from .._runtime.memory import require_memory
from .._runtime.options import flag, positive_number, whole_number
from .._runtime.threads import worker_count
from .._streaming.sources import Source
from .protocol import Comparison, Job, Measure, require_rows, warn_of_no_score

# The default penalties, over the largest squared singular value. They end with the first that
# takes less than this share from every component.
_PENALTIES, _IDLE_SHARE = np.logspace(1, -14, 16), 1e-3
_LEAST_HELD_OUT, _ROWS_PER_MARGIN_ROW = 3, 4
_ROUNDING = 1e-12


class _Split(NamedTuple):
    """The training rows are `known`, and each of their `parts` has an intercept of its own."""

    held_out: Indices
    known: Indices
    parts: list[slice]

    @classmethod
    def of(cls, is_held_out: Mask) -> "_Split":
        known = np.flatnonzero(~is_held_out)
        return cls(np.flatnonzero(is_held_out), known, [slice(0, len(known))])

    @classmethod
    def of_stretch(cls, is_held_out: Mask) -> "_Split":
        """One intercept for both sides would learn how far a series moves between them."""
        held_out = np.flatnonzero(is_held_out)
        margin = len(held_out) // _ROWS_PER_MARGIN_ROW
        before = np.arange(held_out[0] - margin)
        known = np.r_[before, np.arange(held_out[-1] + 1 + margin, len(is_held_out))]
        edges = sorted({0, len(before), len(known)})
        return cls(held_out, known, list(map(slice, edges, edges[1:])))

    def apart(self, rows: Floats) -> tuple[Floats, Floats]:
        """Centred copies of the training rows and of the held-out ones."""
        known = rows[self.known]
        for part in self.parts:
            _centred(known[part])
        return known, _centred(rows[self.held_out])


def _whole_units(labels: Indices, most: int) -> Indices:
    """A fold for each row. The largest unit that is left joins the smallest fold."""
    sizes = np.bincount(labels)
    for count in range(most, 1, -1):
        totals, fold_of = [0] * count, np.empty_like(sizes)
        for unit in np.argsort(-sizes, kind="stable"):
            fold_of[unit] = fold = totals.index(min(totals))
            totals[fold] += sizes[unit]
        if min(totals) >= _LEAST_HELD_OUT:
            return fold_of[labels]
    raise InputError(
        f"ridge_predictivity holds out whole groups or clusters, and only {min(totals)} row(s) are "
        "outside the largest. Give smaller ones as clusters."
    )


def _are_only_sorted(mats: MatrixSet) -> bool:
    """Then a stretch would hold out a whole class, and be scored on what varies within it."""
    runs = Runs.of(mats.n_rows, None)
    serial = [matrix for matrix in mats if is_serial(matrix, runs, len(mats))]
    return len(serial) > 1 and are_sorted_alike(serial)


class _Fold:
    """One matrix as the predictor, with some rows held out."""

    def __init__(self, x: Floats, split: _Split, given: Floats | None) -> None:
        known, new = split.apart(x)
        basis, sizes, axes = np.linalg.svd(known, full_matrices=False)
        # Not the rank rule: the penalty deals with weak directions, and only zeros must go.
        rank = np.count_nonzero(sizes > max(x.shape) * EPS64 * sizes[0])
        penalties = _spanning(sizes[:rank] ** 2) if given is None else given
        basis, sizes = basis[:, :rank], sizes[:rank]
        self._split, self._basis, self._new = split, basis, new @ axes[:rank].T
        self._gains = sizes / (sizes**2 + penalties[:, None])
        # For each penalty: the share of each component that stays in the residual, and the weight
        # that makes a row's squared residual its squared error when it is left out.
        self._left = penalties[:, None] / (sizes**2 + penalties[:, None])
        outside = 1 - np.vecdot(basis, basis)
        for part in split.parts:
            outside[part] -= 1 / (part.stop - part.start)
        self._inside = outside < _ROUNDING  # as are all rows of a wide matrix
        self._weights = (np.where(self._inside, 0, outside) + self._left @ (basis**2).T) ** -2
        self._grams = np.stack(
            [(scaled := basis * w[:, None] ** 0.5).T @ scaled for w in self._weights]
        )
        self._grams *= self._left[:, :, None] * self._left[:, None]

    def correlation(self, y: Floats) -> float:
        """The median over the columns that vary, as do their predictions."""
        known, truth = self._split.apart(y)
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


def _spanning(squares: Floats) -> Floats:
    """The default penalties for these squared singular values."""
    penalties = float(squares.max(initial=0) or 1) * _PENALTIES
    return penalties[: 1 + np.count_nonzero(penalties > _IDLE_SHARE * squares.min(initial=np.inf))]


def _centred(rows: Floats) -> Floats:
    """In place. A constant column becomes exactly 0."""
    rows -= rows[0].copy()
    rows -= rows.mean(axis=0)
    return rows


class _Form(NamedTuple):
    rows: Floats
    folds: list[_Fold]


class RidgePredictivity(Measure):
    """The correlation of held-out values with their prediction by ridge regression.

    It is the median over the predicted columns that vary, and the mean over folds. Each fold takes
    the one penalty with the least leave-one-out error on its training rows.

    So that like neighbours do not give the answer away, a fold holds out one stretch of the rows,
    skips a quarter as many on either side, and gives the rows before and after an intercept each.
    `similarity` holds out whole `clusters`, or else whole `groups`, where it has them.

    Directed, from -1 to 1: the score at [i, j] predicts matrix j from matrix i.

    Parameters
    ----------
    penalties : sequence of float, optional
        In the squared units of the data. By default they follow its scale: powers of 10 times the
        largest squared singular value, from 10 down to where they have no effect, or to 1e-14.
    folds : int, default 5
        Each needs three rows. A few large clusters or groups make fewer folds.
    series : bool, optional
        Whether neighbouring rows may be alike. If not, a fold holds out every so many rows and has
        one intercept. By default they may be, unless the rows are only sorted by class.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(200, 5))
    >>> float(repcheck.ridge_predictivity([x, x[:, :2]])[0, 1].round(3))
    1.0
    """

    _splits: list[_Split]

    def __init__(self, penalties: Any = None, folds: int = 5, series: bool | None = None) -> None:
        self._penalties: Floats | None = None
        if penalties is not None:
            if not (given := np.array(penalties, object).ravel().tolist()):
                raise InputError("penalties is empty. Give at least one.")
            self._penalties = np.array([positive_number("Each of penalties", one) for one in given])
        self._n_folds = whole_number("folds", folds, minimum=2)
        self._series = None if series is None else flag("series", series)

    def for_job(self, source: Source, job: Job) -> Measure:
        count, folds = source.n_rows, self._n_folds
        require_rows(source, _LEAST_HELD_OUT * folds, f"folds={folds}", "Use fewer folds.")
        ranks = np.minimum(source.widths, count).astype(float)
        n_penalties = len(_PENALTIES if self._penalties is None else self._penalties)
        kept = folds * ranks @ (count + n_penalties * ranks)
        require_memory(
            8 * (kept + count * (sum(source.widths) + 4 * worker_count() * max(source.widths))),
            f"Keeping {folds} regressions on each of {len(source)} matrices",
            "Use fewer rows, folds or matrices at a time.",
        )
        self._splits = self._splits_of(source, job)
        return self

    def _splits_of(self, source: Source, job: Job) -> list[_Split]:
        assert isinstance(source, MatrixSet)
        rows, units = np.arange(source.n_rows), job.dependence and job.dependence.units
        series = job.series if self._series is None else self._series
        if units and units.clusters is not None:
            fold_of, split = _whole_units(units.clusters, self._n_folds), _Split.of
        elif series or (series is None and not _are_only_sorted(source)):
            fold_of, split = rows * self._n_folds // len(rows), _Split.of_stretch
        else:
            fold_of, split = rows % self._n_folds, _Split.of
        return [split(fold_of == fold) for fold in range(fold_of.max() + 1)]

    def prepare(self, matrix: Matrix) -> _Form:
        x = no_wider_than_long(matrix).dense()
        folds = [_Fold(x, split, self._penalties) for split in self._splits]
        return _Form(matrix.dense(), folds)

    def reordered(self, form: _Form, order: Indices) -> _Form:
        return _Form(form.rows[order], [])

    def compare(self, a: _Form, b: _Form) -> float:
        return float(np.clip(np.mean([fold.correlation(b.rows) for fold in a.folds]), -1, 1))

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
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
