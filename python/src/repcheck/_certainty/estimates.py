"""Views, which average a map's draws in bins."""

import math
from typing import Any

import numpy as np

from .._runtime.arrays import Floats, Indices
from .._runtime.errors import TooLargeError
from .._runtime.memory import require_memory
from .._runtime.threads import computation
from . import density
from .bins import Bins, bins_of
from .density import add_draws, add_residuals, find_cells
from .results import View
from .sampling import Draws

# With fewer effective draws than this, a bin's own scatter says too little about its error.
_FEW_DRAWS = 4


@computation
def view(draws: Draws, features: list[int], bins: Any) -> View:
    columns = [draws.columns[feature] for feature in features]
    axes = [bins_of(column, draws.counts, bins) for column in columns]
    shape = tuple(map(len, axes))
    _require_room(shape, len(draws.outputs))
    support = density.support(axes, draws.bandwidth, draws.counts)
    supported = np.flatnonzero(support >= density.least_support(axes, draws.bandwidth))
    slots = _slots(supported, len(support))
    cells = find_cells(axes, [draws.codes[feature] for feature in features], slots)
    counts, mean, variance, certainty = _estimates(draws, axes, cells, supported)

    def on_grid(values: np.ndarray, elsewhere: float) -> np.ndarray:
        grid = np.full((len(support), *values.shape[1:]), elsewhere, values.dtype)
        grid[supported] = values
        return grid.reshape(shape + values.shape[1:])

    return View(
        features=tuple(column.name for column in columns),
        kinds=tuple(axis.kind for axis in axes),
        centers=tuple(axis.centers.copy() for axis in axes),
        outputs=draws.outputs.copy(),
        support=support.reshape(shape),
        supported=on_grid(np.ones(len(supported), bool), False),
        draws=on_grid(counts.astype(np.int32), 0),
        mean=on_grid(mean, np.nan),
        stderr=on_grid(np.sqrt(variance), np.nan),
        certainty=on_grid(certainty, 0) if draws.is_classifier else None,
    )


def _require_room(shape: tuple[int, ...], n_outputs: int) -> None:
    job = f"A view of {' x '.join(map(str, shape))} bins"
    way_out = "View fewer features at once, or fit with a lower resolution."
    size = math.prod(shape)
    require_memory(min(size, 2**900) * (48 + 32 * n_outputs), job, way_out)
    if size >= 2**31:
        raise TooLargeError(f"{job} is too large to index. {way_out}")


def _slots(chosen: Indices, size: int) -> np.ndarray:
    slots = np.full(size, -1, np.int32)
    slots[chosen] = np.arange(len(chosen))
    return slots


def _estimates(
    draws: Draws, axes: list[Bins], cells: np.ndarray, bins: Indices
) -> tuple[Floats, Floats, Floats, Floats]:
    """The count of draws, the mean, its variance and the certainty in each of the `bins`."""
    totals, sums = add_draws(cells, draws.weights, draws.values, len(bins))
    counts, empty = totals[:, 0], totals[:, 0] == 0
    weight = np.where(empty, 1, totals[:, 1])[:, None]
    effective = weight**2 / np.where(empty, 1, totals[:, 2])[:, None]
    mean = sums / weight
    variance = add_residuals(cells, draws.weights, draws.values, mean, draws.strata) / weight**2
    # The variance of Student's t, so that 1.96 standard errors also cover with few draws.
    variance *= effective / np.maximum(effective - 3, 1)
    certainty = mean.copy()
    if draws.rejected is not None:
        kept = np.where(draws.rejected, 0, draws.weights)
        certainty = add_draws(cells, kept, draws.values, len(bins))[1] / weight

    thin = np.flatnonzero(effective[:, 0] < _FEW_DRAWS)
    if len(thin):
        near_mean, scatter, near_certainty = _from_feeding_rows(draws, axes, bins[thin])
        variance[thin] = np.maximum(variance[thin], scatter / effective[thin])
        mean[empty], certainty[empty] = near_mean[empty[thin]], near_certainty[empty[thin]]
    return counts, mean, variance, certainty


def _from_feeding_rows(
    draws: Draws, axes: list[Bins], bins: Indices
) -> tuple[Floats, Floats, Floats]:
    """The mean, scatter and certainty of all draws from the rows whose kernels reach each bin."""
    shape = list(map(len, axes))
    centre = np.average(draws.values, axis=0, weights=draws.weights)
    per_row = _row_moments(draws, centre)
    slots = _slots(bins, math.prod(shape))
    sums = density.spread(axes, draws.bandwidth, per_row * draws.counts[:, None], slots, len(bins))

    # With more rows than draws, some rows have had none, and could be like any other row.
    undrawn_share = 1 - sums[:, 1:2] / sums[:, :1]
    drawn = np.flatnonzero(per_row[:, 1])
    unknown = undrawn_share[:, 0] > 0.999
    if unknown.any():
        from scipy.spatial import KDTree

        places = np.column_stack([axis.of_rows()[drawn] for axis in axes])
        wanted = np.column_stack(np.unravel_index(bins[unknown], shape))
        sums[unknown] = per_row[drawn[KDTree(places).query(wanted)[1]]]
    mean, square, certainty = np.split(sums[:, 2:] / sums[:, 1:2], 3, axis=1)
    whole = np.split(per_row[drawn, 2:], 3, axis=1)[1].mean(axis=0)
    scatter = (1 - undrawn_share) * np.maximum(square - mean**2, 0) + undrawn_share * whole
    mean += centre
    return mean, scatter, mean if draws.rejected is None else certainty


def _row_moments(draws: Draws, centre: Floats) -> Floats:
    """For each training row: 1, whether it was drawn, two moments about `centre`, certainty."""
    n_rows, rows = len(draws.columns[0].values), draws.rows.astype(np.int32)
    counts = np.bincount(rows, minlength=n_rows)
    shares = 1 / counts[rows]
    centred = draws.values - centre
    first = add_draws(rows, shares, centred, n_rows)[1]
    second = add_draws(rows, shares, np.square(centred, out=centred), n_rows)[1]
    kept = shares if draws.rejected is None else np.where(draws.rejected, 0, shares)
    certainty = add_draws(rows, kept, draws.values, n_rows)[1]
    # A row's few draws understate its scatter, by a part of the scatter within all rows.
    drawn = counts > 0
    within = (counts[:, None] * (second - first**2)).sum(axis=0) / max(
        int((counts - drawn).sum()), 1
    )
    second[drawn] += within / counts[drawn, None]
    return np.column_stack([np.ones(n_rows), drawn, first, second, certainty])
