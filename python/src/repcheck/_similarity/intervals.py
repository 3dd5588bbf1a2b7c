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


def _jackknife(values: Floats, left_out: Floats) -> tuple[Floats, Floats, Floats]:
    """The lesser and the greater of the score and its bias-corrected form, and their error."""
    freedom = len(left_out) - 1
    corrected = values + freedom * (values - left_out.mean(axis=0))
    error = np.sqrt(freedom * left_out.var(axis=0))
    return np.minimum(values, corrected), np.maximum(values, corrected), error


def jackknife_interval(values: Floats, left_out: Floats, level: float) -> tuple[Floats, Floats]:
    """From the scores of all rows, and their `left_out_scores`. It always holds the score."""
    from scipy.special import stdtrit

    low, high, error = _jackknife(values, left_out)
    if lost := np.count_nonzero(np.isnan(error) & ~np.isnan(values)):
        warn(
            f"The interval of {lost} pair(s) is NaN: their score rests on so few rows that it is "
            "undefined once a part of the rows is left out."
        )
    margin = stdtrit(len(left_out) - 1, (1 + level) / 2) * error
    return low - margin, high + margin


def p_value_of_zero(values: Floats, left_out: Floats, slack: float) -> Floats:
    """One less the level at which `jackknife_interval` would just reach to within `slack` of 0."""
    from scipy.special import stdtr

    low, high, error = _jackknife(values, left_out)
    gap = np.maximum(np.maximum(low, -high) - slack, 0)
    return 2 * stdtr(len(left_out) - 1, -gap / np.maximum(error, 1e-300))
