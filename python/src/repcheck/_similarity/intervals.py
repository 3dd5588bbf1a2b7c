"""Jackknife intervals. A bootstrap would repeat rows, which inflates most measures."""

from collections.abc import Callable

import numpy as np

from .._inputs.matrix import MatrixSet
from .._measures.protocol import Prepared
from .._runtime.arrays import Floats, Indices
from .._runtime.errors import InputError, gathered_warnings, warn
from .._runtime.threads import progress

_FOLDS = 20
MIN_ROWS = 2 * _FOLDS


def left_out_scores(
    prepare: Callable[[MatrixSet], Prepared],
    prepared: Prepared,
    mats: MatrixSet,
    pairs: Indices,
    rng: np.random.Generator,
) -> Floats:
    """Leave out each twentieth of the rows in turn. `prepared` has all of `mats`."""
    if mats.n_rows < MIN_ROWS:
        raise InputError(
            f"An interval needs at least {MIN_ROWS} rows to hold its level, and there are "
            f"{mats.n_rows}. Use more rows, or permutations for a test."
        )
    folds = rng.permutation(mats.n_rows) % _FOLDS
    if (scores := prepared.left_out_scores(pairs, folds)) is not None:
        return scores
    with gathered_warnings(discard=True):
        return np.array(
            [
                prepare(mats.take(np.flatnonzero(folds != fold))).scores(pairs)
                for fold in progress(range(_FOLDS), _FOLDS, "Leaving rows out")
            ]
        )


def jackknife_interval(values: Floats, partial: Floats, level: float) -> tuple[Floats, Floats]:
    """From the scores of all rows, and their `left_out_scores`."""
    from scipy.special import stdtrit

    error = np.sqrt((_FOLDS - 1) * partial.var(axis=0))
    if lost := np.count_nonzero(np.isnan(error) & ~np.isnan(values)):
        warn(
            f"The interval of {lost} pair(s) is NaN: their score rests on so few rows that it is "
            "undefined once a twentieth of the rows is left out."
        )
    # Reach as far as the bias-corrected score needs, and always hold the score itself.
    corrected = values + (_FOLDS - 1) * (values - partial.mean(axis=0))
    margin = stdtrit(_FOLDS - 1, (1 + level) / 2) * error
    return np.minimum(values, corrected) - margin, np.maximum(values, corrected) + margin
