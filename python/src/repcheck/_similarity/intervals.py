"""Jackknife intervals. A bootstrap would repeat rows, which inflates most measures."""

from collections.abc import Callable

import numpy as np

from .._inputs.matrix import MatrixSet
from .._measures.protocol import Prepared
from .._runtime.arrays import Floats, Indices
from .._runtime.errors import InputError, gathered_warnings, warn
from .._runtime.threads import progress

MIN_ROWS = 40


def left_out_scores(
    prepare: Callable[[MatrixSet], Prepared],
    prepared: Prepared,
    mats: MatrixSet,
    pairs: Indices,
    folds: Indices,
) -> Floats:
    """Leave out each fold of the rows in turn. `prepared` has all of `mats`."""
    if mats.n_rows < MIN_ROWS:
        raise InputError(
            f"An interval needs at least {MIN_ROWS} rows to hold its level, and there are "
            f"{mats.n_rows}. Use more rows, or permutations for a test."
        )
    if (rest := mats.n_rows - np.bincount(folds).max()) < MIN_ROWS / 2:
        raise InputError(
            f"An interval leaves out whole groups or clusters, and only {rest} rows are outside "
            "the largest. Give smaller ones as clusters."
        )
    count = int(folds.max()) + 1
    if (scores := prepared.left_out_scores(pairs, folds)) is not None:
        return scores
    with gathered_warnings(discard=True):
        return np.array(
            [
                prepare(mats.take(np.flatnonzero(folds != fold))).scores(pairs)
                for fold in progress(range(count), count, "Leaving rows out")
            ]
        )


def beyond_dependence(values: Floats, left_out: Floats, owed: Floats, bounded: bool) -> Floats:
    """The scores, then those without each fold, on a scale where what is `owed` is 0."""
    return (np.vstack([values, left_out]) - owed) / (np.maximum(1 - owed, 1e-10) if bounded else 1)


def _estimates(values: Floats, left_out: Floats, beyond: Floats | None) -> tuple[Floats, Floats]:
    """The score, and the score less each estimate of its bias, with their standard errors."""
    freedom = len(left_out) - 1
    centres = [values, values + freedom * (values - left_out.mean(axis=0))]
    variances = [left_out.var(axis=0)] * 2
    if beyond is not None:
        centres, variances = [*centres, beyond[0]], [*variances, beyond[1:].var(axis=0)]
    return np.array(centres), np.sqrt(freedom * np.array(variances))


def jackknife_interval(
    values: Floats, left_out: Floats, level: float, beyond: Floats | None = None
) -> tuple[Floats, Floats]:
    """From the scores of all rows, and their `left_out_scores`. It holds those of all estimates."""
    from scipy.special import stdtrit

    centres, errors = _estimates(values, left_out, beyond)
    if lost := np.count_nonzero(np.isnan(errors).any(axis=0) & ~np.isnan(values)):
        warn(
            f"The interval of {lost} pair(s) is NaN: their score rests on so few rows that it is "
            "undefined once a part of the rows is left out."
        )
    margins = stdtrit(len(left_out) - 1, (1 + level) / 2) * errors
    return (centres - margins).min(axis=0), (centres + margins).max(axis=0)


def p_value_of_zero(
    values: Floats, left_out: Floats, beyond: Floats | None, slack: float
) -> Floats:
    """One less the level at which `jackknife_interval` would just reach to within `slack` of 0."""
    from scipy.special import stdtr

    centres, errors = _estimates(values, left_out, beyond)
    gaps = np.maximum(centres * np.sign(values) - slack, 0)
    return 2 * stdtr(len(left_out) - 1, -(gaps / np.maximum(errors, 1e-300)).min(axis=0))
