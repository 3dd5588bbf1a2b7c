"""Whether a series drifts, and the steps that then stand in for its rows."""

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.memory import require_memory
from .matrix import Matrix
from .series import CLEAR, Runs, centred_by_run, column_weights, cosine_terms, sampled

# A series drifts if this share of its neighbours' likeness is left after that share of its length.
# It does too if, at the pace of its steps, it would forget fewer times than this in all.
_LIKENESS_LEFT, _LONG_LAG, _LEAST_MEMORIES = 0.15, 1 / 10, 70
# Longer windows leave too few independent steps.
_WIDEST_WINDOW = 1 / 30
_DRIFT_ROWS, _LEAST_DRIFTING_ROWS = 512, 12
_PACE_REACH = 4
_BINS, _MOST_BIN_ROWS, _MOST_RUNS = 48, 512, 10
# The variances of a random walk's first cosines.
_SLOW = 1 / np.arange(1, 5) ** 2


def drift_window(matrix: Matrix, runs: Runs) -> int:
    """0 for a series that soon forgets. Else the rows over which drift comes to outweigh noise.

    A faint drift gets 1, since wide windows would blur all that is fast.
    """
    lags = np.maximum(2, (runs.length * _LONG_LAG).astype(np.intp))
    has_far_row = np.arange(len(lags)) + lags < runs.start + runs.length
    if not len(places := np.flatnonzero(has_far_row & (runs.length >= _LEAST_DRIFTING_ROWS))):
        return 0
    places = places[np.unique(np.linspace(0, len(places) - 1, _DRIFT_ROWS).astype(np.intp))]
    here, near, far = (sampled(matrix, runs.rows[places + lag]) for lag in (0, 1, lags[places]))
    near -= here
    far -= here
    sharing = centred_by_run(here, runs.run[places])
    squares = np.array([np.einsum("ij,ij->j", values, values) for values in (near, far, here)])
    squares[2] *= 2 / np.mean(1 - 1 / np.maximum(sharing, 2))
    weightings = column_weights(here)
    far_products = weightings @ (here * (here + far)).T
    is_clear = far_products.sum(axis=1) > CLEAR * np.linalg.norm(far_products, axis=1)
    lag, length = lags[places].mean(), runs.length[places].mean()
    # The mean squared distance to the next row, to a far one, and to any.
    window = 0
    for (to_next, to_far, to_any), remembers in zip(weightings @ squares.T, is_clear, strict=True):
        if remembers and to_any - to_far > _LIKENESS_LEFT * (to_any - to_next) > 0:
            growth = max(to_far - to_next, to_next / lag, 1e-300) / (lag - 1)
            return max(1, int(min(np.sqrt(to_next / growth), _WIDEST_WINDOW * length)))
        window |= bool(2 * to_next < to_any and length * to_next < _LEAST_MEMORIES * to_any)
    return window or int(_drifts_faintly(matrix, runs))


def _drifts_faintly(matrix: Matrix, runs: Runs) -> bool:
    """Whether the slowest cosines stand out from the next ones, though noise hides them in rows."""
    parts = np.split(runs.rows, np.unique(runs.start)[1:])[:_MOST_RUNS]
    terms = [cosine_terms(_means_of_bins(matrix, rows)) for rows in parts if len(rows) >= _BINS]
    if not terms:
        return False
    squares = np.square(terms).sum(axis=0)[1 : _BINS // 2]
    powers = column_weights(np.sqrt(squares)) @ squares.T
    slow, rest = powers[:, : len(_SLOW)], powers[:, len(_SLOW) :]
    lead = (slow - rest.mean(axis=1, keepdims=True)) @ _SLOW
    return bool((lead > CLEAR * np.linalg.norm(_SLOW) * rest.std(axis=1, ddof=1)).any())


def _means_of_bins(matrix: Matrix, rows: Indices) -> Floats:
    first, step = sampled(matrix, rows[:1]), -(-len(rows) // (_BINS * _MOST_BIN_ROWS))
    bins = np.array_split(rows[::step], _BINS)
    return np.array([(sampled(matrix, own) - first).mean(axis=0) for own in bins])


def steps(matrix: Matrix, rows: Indices, places: Indices, window: int) -> Matrix:
    """At those places among `rows`: the sum of the `window` rows from there, less those before."""
    require_memory(
        8 * len(places) * matrix.width,
        f"Taking the steps between the rows of {matrix.name}",
        "Use fewer rows, or turn series off if the rows are independent.",
    )
    out = np.empty((len(places), matrix.width))
    for columns in slices(matrix.width, max(16, 2**22 // len(rows))):
        block = matrix.block(slice(None), columns)[rows]
        sums = np.zeros((len(rows) + 1, block.shape[1]))
        np.cumsum(block - block[0], axis=0, out=sums[1:])
        out[:, columns] = sums[places + window] - 2 * sums[places] + sums[places - window]
    return Matrix(out, matrix.name)


def at_an_even_pace(matrix: Matrix, runs: Runs, window: int) -> Matrix:
    """Steps, each over the usual length of those around it.

    Unrelated series may both slow down, as models in training do, and their shifts would not.
    """
    values, places, reach = matrix.dense(), np.arange(matrix.n_rows), max(_PACE_REACH, window)
    first = np.maximum(places - reach, runs.start)
    last = np.minimum(places + reach + 1, runs.start + runs.length)
    # A running total would lose the short steps that follow long ones.
    squares = np.append(np.vecdot(values, values)[runs.rows], 0)
    usual = np.empty(len(places))
    usual[runs.rows] = np.add.reduceat(squares, np.c_[first, last].ravel())[::2] / (last - first)
    return Matrix(values / np.sqrt(np.where(usual > 0, usual, 1))[:, None], matrix.name)
