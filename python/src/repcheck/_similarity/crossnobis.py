"""Cross-validated Mahalanobis distances between conditions (Walther et al., 2016)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._inputs.checks import read_matrix
from .._inputs.matrix import Matrix
from .._moments.bases import above_rounding
from .._runtime.arrays import Floats, Indices, Mask
from .._runtime.dialect import literal
from .._runtime.errors import InputError
from .._runtime.memory import require_memory
from .._runtime.options import choice
from .._runtime.threads import parallel_sum

# Multiplies patterns by the precision for a fold. It is given the rows of the other runs.
Weighting = Callable[[Floats, Mask], Floats]


class Factor(NamedTuple):
    """Each row's place among the labels."""

    codes: Indices
    labels: list[str]


def sums_by(codes: Indices, count: int, rows: Floats) -> Floats:
    from scipy.sparse import csr_array

    places = codes, np.arange(len(codes))
    return csr_array((np.ones(len(codes)), places), shape=(count, len(codes))) @ rows


def means_by(codes: Indices, count: int, matrix: Matrix) -> Floats:
    """0 for a code with no rows."""
    sums = sum(sums_by(codes[r], count, matrix.block(r)) for r in matrix.row_blocks(4 * count))
    return sums / np.maximum(np.bincount(codes, minlength=count), 1)[:, None]


def crossnobis(matrix: Matrix, conditions: Factor, runs: Factor, precision: Any) -> Floats:
    """Condensed. A pair's mean is over the runs that hold both conditions."""
    count = len(conditions.labels)
    require_memory(
        32 * matrix.n_rows * matrix.width + 80 * count**2,
        "Cross-validating these distances",
        "Use fewer trials or columns.",
    )
    trials = np.zeros((len(runs.labels), count))
    np.add.at(trials, (runs.codes, conditions.codes), 1)
    usable = ((trials > 0) & (trials < trials.sum(axis=0))).astype(float)
    pairs = np.triu_indices(count, 1)
    folds = (usable.T @ usable)[pairs]
    if not folds.all():
        first, second = (literal(conditions.labels[side[folds.argmin()]]) for side in pairs)
        raise InputError(
            f"Conditions {first} and {second} cannot be cross-validated: some run must hold both, "
            "and each must occur in another run too."
        )
    shift = matrix.typical_row()
    rows = matrix.shifted(slice(None), shift)
    weigh = _weighting(precision, matrix, rows, conditions.codes, runs.codes)
    totals = sums_by(conditions.codes, count, rows)

    def fold(run: int) -> Floats:
        inside = runs.codes == run
        sums = sums_by(conditions.codes[inside], count, rows[inside])
        own = sums / np.maximum(trials[run], 1)[:, None]
        others = (totals - sums) / np.maximum(trials.sum(axis=0) - trials[run], 1)[:, None]
        products = own @ weigh(others, ~inside).T
        differences = products.diagonal()[:, None] - products
        return ((differences + differences.T) * np.outer(usable[run], usable[run]))[pairs]

    return parallel_sum(fold, range(len(trials)), "Cross-validating") / folds / matrix.width


def _weighting(
    precision: Any, matrix: Matrix, rows: Floats, conditions: Indices, runs: Indices
) -> Weighting:
    if precision is None:
        return lambda patterns, _: patterns
    if not isinstance(precision, str):
        given = _checked_precision(precision, matrix.width)
        return lambda patterns, _: patterns @ given
    choice("precision", precision, ["shrinkage"])
    sizes = _column_norms(matrix.dense())

    # With a run's own residuals, the estimate would fit its noise, and inflate every distance.
    def weigh(patterns: Floats, others: Mask) -> Floats:
        residuals, freedom = _residuals(rows[others], conditions[others], runs[others])
        norms = _column_norms(residuals)
        noisy = above_rounding(norms, sizes, matrix.eps, matrix.n_rows)
        if not noisy.any():
            raise InputError("The trials of each condition are equal, so x shows no noise.")
        units = residuals if noisy.all() else residuals[:, noisy]
        units /= norms[noisy]
        weighted, scales = np.zeros_like(patterns), np.sqrt(freedom) / norms[noisy]
        weighted[:, noisy] = scales * _by_shrunk_inverse(
            patterns[:, noisy] * scales, units, freedom
        )
        return weighted

    return weigh


def _column_norms(values: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->j", values, values))


def _checked_precision(precision: Any, width: int) -> Floats:
    given = read_matrix(precision, "precision", min_rows=1).dense()
    if given.shape != (width, width):
        raise InputError(
            f"precision must be {width} x {width}, with a row and a column for each column of x, "
            f"and it is {given.shape[0]} x {given.shape[1]}."
        )
    if np.abs(given - given.T).max() > 1e-3 * np.abs(given).max() or (given.diagonal() < 0).any():
        raise InputError(
            "precision is the inverse of a covariance, so it must be symmetric, with no negative "
            "value on its diagonal."
        )
    return given


def _residuals(rows: Floats, conditions: Indices, runs: Indices) -> tuple[Floats, int]:
    """Less the effects of conditions and of runs, and their degrees of freedom."""
    levels, conditions = np.unique(conditions, return_inverse=True)

    def within(values: Floats) -> Floats:
        means = means_by(conditions, len(levels), Matrix(values))[conditions]
        return np.subtract(values, means, out=means)

    basis, sizes, _ = np.linalg.svd(within(1.0 * (runs[:, None] == np.unique(runs))), False)
    basis = basis[:, sizes > 1e-8]
    if (freedom := len(rows) - len(levels) - basis.shape[1]) < 2:
        raise InputError(
            'precision="shrinkage" needs residuals in the other runs of each run: three runs or '
            "more, or repeated trials within the runs. Pass a precision, or none."
        )
    residuals = within(rows)
    residuals -= basis @ (basis.T @ residuals)
    return residuals, freedom


def _by_shrunk_inverse(patterns: Floats, units: Floats, freedom: int) -> Floats:
    """The unit columns' correlations shrink by Ledoit and Wolf's rule, on the smaller side."""
    count, width = units.shape
    gram = units.T @ units if width <= count else units @ units.T
    square = np.vdot(gram, gram)
    error = (count * np.square(np.vecdot(units, units)).sum() - square) / freedom
    share = max(error / (square - width), 1e-8) if error < square - width > 0 else 1.0
    gram *= 1 - share
    gram[np.diag_indices_from(gram)] += share
    # The transpose is the same matrix, in the order that LAPACK reads.
    if width <= count:
        return np.linalg.solve(gram.T, patterns.T).T
    explained = np.linalg.solve(gram.T, units @ patterns.T).T @ units
    return (patterns - (1 - share) * explained) / share
