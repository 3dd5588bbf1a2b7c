"""Groups that take turns along one series, as the conditions of a recording do."""

from collections.abc import Callable

import numpy as np

from .._runtime.arrays import Floats
from .matrix import Matrix, MatrixSet
from .series import TINY, Runs, centred_by_run, sampled

_CLEARLY_NEARER = 0.7


def less_group_means(matrix: Matrix, runs: Runs) -> Matrix:
    """In evenly spaced columns."""
    values = sampled(matrix, runs.rows)
    centred_by_run(values, runs.run)
    return Matrix(values[np.argsort(runs.rows)])


def runs_by_group(mats: MatrixSet, runs: Runs) -> bool:
    """Whether rows are clearly nearer to the next of their group than to the next one of all."""
    places = runs.inner(1)

    def ratio(values: Floats) -> float:
        in_group = np.square(values[runs.rows[places]] - values[runs.rows[places - 1]]).mean()
        return in_group / (np.square(np.diff(values, axis=0)).mean() + TINY)

    return bool(np.median([ratio(matrix.dense()) for matrix in mats]) < _CLEARLY_NEARER)


def without_conditions(mats: MatrixSet, design: Matrix) -> MatrixSet:
    """All rows but the first, less what the one before and the design explain of them.

    Remainders would all lack the design's dimensions, and so be more alike than their shifts. So
    each gets those of a shuffled copy, which fits in since neighbours are no longer alike.
    """

    def explained_by(columns: Floats) -> Callable[[Floats], Floats]:
        basis, sizes, _ = np.linalg.svd(np.c_[columns, np.ones(len(columns))], full_matrices=False)
        basis = basis[:, sizes > 1e-10 * sizes[0]]
        return lambda rows: basis @ (basis.T @ rows)

    explained = explained_by(design.dense())
    rests = (rows - explained(rows) for rows in map(Matrix.dense, mats))
    likeness = np.mean([np.vdot(r[1:], r[:-1]) / (np.vdot(r, r) + TINY) for r in rests])

    def news(matrix: Matrix) -> Floats:
        return (rows := matrix.dense())[1:] - likeness * rows[:-1]

    explained, rng = explained_by(news(design)), np.random.default_rng(0)

    def remainder(matrix: Matrix) -> Matrix:
        rest = (rows := news(matrix)) - explained(rows)
        return Matrix(rest + explained(rng.permutation(rest)), matrix.name)

    return mats.each(remainder)
