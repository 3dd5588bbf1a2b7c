"""Whether neighbouring rows resemble each other, and what that leaves of their number."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._runtime.arrays import Floats, Indices
from .._runtime.devices import device_of, library_of
from .matrix import Matrix

_STRETCH_ROWS, _LEAST_STRETCHES, _SAMPLE_VALUES, _SAMPLED_SHARE = 32, 8, 2**14, 1 / 32
MOST_COLUMNS, _MOST_STRETCHES, TINY = 1024, 256, 1e-280
# In standard errors.
CLEAR = 2.5
_MOST_TIME_POINTS = 2**13
# Sorted classes of m rows each give a lead of 1 / m.
_TRIPLES, _LEAST_LEAD = 2048, 1 / 8


class Runs(NamedTuple):
    """The `rows`, group after group. For each place there: its `run`, and that one's extent."""

    rows: Indices
    run: Indices
    start: Indices
    length: Indices

    @classmethod
    def of(cls, count: int, groups: Indices | None) -> "Runs":
        if groups is None:
            zeros = np.broadcast_to(0, count)
            return cls(np.arange(count), zeros, zeros, np.broadcast_to(count, count))
        rows, lengths = np.argsort(groups, kind="stable"), np.bincount(groups)
        run = groups[rows]
        return cls(rows, run, (lengths.cumsum() - lengths)[run], lengths[run])

    def order(self, places: Indices) -> Indices:
        """Of the rows, if each place gets the row of the one given."""
        order = np.empty_like(self.rows)
        order[self.rows] = self.rows[places]
        return order

    def inner(self, window: int) -> Indices:
        """The places with that many rows of their run before them, and as many from them on."""
        before = np.arange(len(self.rows)) - self.start
        return np.flatnonzero((before >= window) & (self.length - before >= window))


def sampled(matrix: Matrix, rows: Indices, most_columns: int = MOST_COLUMNS) -> Floats:
    """A copy of those rows, in evenly spaced columns."""
    features = matrix.as_features()
    return features.block(rows, _spaced_columns(features, most_columns))


def _spaced_columns(matrix: Matrix, most: int) -> slice:
    """An odd step meets every pixel of a flattened image."""
    return slice(None, None, -(-matrix.width // most) | 1)


def centred_by_run(values: Floats, run: Indices) -> Indices:
    """In place, for a sorted `run`. Returns how many rows share each row's mean."""
    starts = np.flatnonzero(np.diff(run, prepend=-1))
    counts = np.diff(starts, append=len(run))
    if len(starts) == 1:
        values -= values[[0]]
        values -= values.mean(0)
    else:
        values -= np.repeat(values[starts], counts, axis=0)
        values -= np.repeat(np.add.reduceat(values, starts) / counts[:, None], counts, axis=0)
    return np.repeat(counts, counts)


def column_weights(values: Any) -> Any:
    """Of the columns' squares: as they are, and all equal, since measures do either."""
    library = library_of(device_of(values))
    squares = library.einsum("ij,ij->j", values, values)
    equal = (squares > TINY) / (squares + TINY)
    return library.stack([library.ones_like(squares) / (squares.sum() + TINY), equal])


def _products_in_stretches(matrix: Matrix, runs: Runs, places: Indices) -> tuple[Floats, Indices]:
    """Of the centred rows in each line of `places`, under each weighting. And their runs' sizes."""
    rows, run = runs.rows[places.ravel()], runs.run[places.ravel()]
    if stays := matrix.device is not None and run[0] == run[-1]:
        values = matrix.values[:, _spaced_columns(matrix, MOST_COLUMNS)][rows].double()
    else:
        values = sampled(matrix, rows)
    sharing, stack = centred_by_run(values, run), values.reshape(*places.shape, -1)
    (even, equal), plain = column_weights(values), stack @ stack.swapaxes(1, 2)
    stack *= equal**0.5
    products = library_of(device_of(stack)).stack([plain * even[0], stack @ stack.swapaxes(1, 2)])
    return products.numpy(force=True) if stays else products, sharing.reshape(places.shape)


def is_serial(matrix: Matrix, runs: Runs, n_matrices: int) -> bool:
    """Whether rows are like, or unlike, the next one or the next few, beyond their group.

    Of `n_matrices` with independent rows, one seems so in under 1% of calls.
    """
    count, side = len(runs.rows), min(_STRETCH_ROWS, len(runs.rows))
    wanted = max(_SAMPLE_VALUES // matrix.width, int(count * _SAMPLED_SHARE)) // side
    stretches = min(count // side, _MOST_STRETCHES, max(_LEAST_STRETCHES, wanted))
    side = (
        count // stretches
        if count < 2 * side * stretches and stretches < _LEAST_STRETCHES
        else side
    )
    places = np.arange(stretches)[:, None] * (count // stretches) + np.arange(side)
    weighted, sharing = _products_in_stretches(matrix, runs, places)
    run, others = runs.run[places], np.maximum(sharing - 1, 1)
    later = np.triu(run[:, :, None] == run[:, None], 1)
    n_pairs, n_neighbours = later.sum(), later.diagonal(1, 1, 2).sum()
    threshold = 2 * math.log(60 * n_matrices)
    for products in weighted:
        # Centring makes unrelated rows a little unlike each other.
        bias = products.diagonal(0, 1, 2) / others / 2
        noise = 1e-20 * np.vdot(bias, bias)
        products = (products + bias[:, :, None] + bias[:, None]) * later
        near, few = products.diagonal(1, 1, 2).sum(), products.sum(axis=1)
        if near**2 * n_pairs > threshold * n_neighbours * np.vdot(products, products) + noise:
            return True
        if few.sum() > 0 and few.sum() ** 2 > threshold * np.vdot(few, few) + noise:
            return True
    return False


def is_recording(matrix: Matrix) -> bool:
    """Whether a step of one row is clearly shorter than a step of two, as it is not within a class.

    Only which is shorter counts, or the few leaps between sorted classes would decide.
    """
    count = min(matrix.n_rows - 2, _TRIPLES)
    if count < 1:
        return False
    if matrix.holds_dissimilarities:
        single = matrix.values.diagonal(1)
        return _is_clearly_longer(matrix.values.diagonal(2), [single[:-1], single[1:]])
    starts = np.arange(count) * (matrix.n_rows - 2) // count
    first, middle, last = (sampled(matrix, starts + lag) for lag in range(3))
    weights = column_weights(first - first[0] - (first - first[0]).mean(axis=0))[1]
    across, *single = (
        np.square(a - b) @ weights for a, b in ((first, last), (first, middle), (middle, last))
    )
    return _is_clearly_longer(across, single)


def _is_clearly_longer(across: Floats, single: list[Floats]) -> bool:
    lead, count = np.sign(across - single).mean(), len(across)
    # Among rows in no order, the mean sign of a triple is -1, 0 or 1, each as often.
    return bool(lead > max(_LEAST_LEAD, CLEAR * math.sqrt(2 / 3 / count)))


def cosine_terms(rows: Floats) -> Floats:
    """They are independent for a random walk, and nearly so for a stationary series."""
    from scipy import fft

    return fft.dct(rows, axis=0, norm="ortho")


def rows_in_time(matrix: Matrix, order: Indices) -> Indices | None:
    """If the rows in that order are a series, enough evenly spaced ones to show its memory."""
    if not is_serial(matrix, Runs.of(len(order), None)._replace(rows=order), 1):
        return None
    return order[:: -(-len(order) // _MOST_TIME_POINTS)]


def effective_rows(series: Floats, power: int) -> Floats:
    """For each centred line, how many independent rows would estimate a cumulant as well.

    That of an even order `power` has a variance that grows with autocorrelations to that power.
    """
    from scipy import fft

    count = series.shape[1]
    size = fft.next_fast_len(count + count // 4, real=True)
    spectra = fft.rfft(series.astype(np.float32, copy=False), size)
    lagged = fft.irfft(spectra.real**2 + spectra.imag**2, size)[:, : count // 4 + 1]
    correlations = lagged[:, 1:] / (lagged[:, :1] + np.finfo(np.float32).tiny)
    return count / (
        1 + 2 * np.sum(np.square(correlations) ** (power // 2), axis=1, dtype=np.float64)
    )
