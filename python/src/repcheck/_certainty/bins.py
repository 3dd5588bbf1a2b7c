"""A feature's bins in a view: regular ones, or ones with about as many rows each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._runtime.arrays import Floats, Indices
from .._runtime.options import choice
from .columns import Column


@dataclass(frozen=True, eq=False)
class Bins:
    """`edges` bound all bins but that of missing numbers, which comes last.

    `kind` is the column's, or "quantiles". `of_code` gives the bin of each code that a draw can
    have, and -1 beyond the edges.
    """

    column: Column
    kind: str
    edges: Floats
    centers: np.ndarray
    of_code: np.ndarray

    def __len__(self) -> int:
        return len(self.centers)

    def of_rows(self) -> Indices:
        values = self.column.values
        found = np.searchsorted(self.edges[1:-1], values, "right")
        return np.where(np.isnan(values), len(self) - 1, found)


def bins_of(column: Column, counts: Floats, bins: Any) -> Bins:
    """As the option `bins` asks."""
    bins = choice("bins", bins, ("regular", "quantile", "auto"))
    by_quantile = is_crowded(column, counts) if bins == "auto" else bins == "quantile"
    return _quantile_bins(column, counts) if by_quantile else regular_bins(column)


def regular_bins(column: Column) -> Bins:
    if not column.is_binned:
        codes = np.arange(column.n_bins, dtype=np.int32)
        return Bins(column, column.kind, np.arange(column.n_bins + 1.0), column.centers, codes)
    return _between(column, column.kind, column.regular_edges()[1:-1], column.centers)


def _quantile_bins(column: Column, counts: Floats) -> Bins:
    """Each is centred on the median of its rows. Levels keep their own bins."""
    if not column.is_binned:
        return regular_bins(column)
    distinct, cases, _ = tally(column.values, counts)
    # A released map has regular cuts only, and then its bins are unions of those.
    cuts = column.draw_cuts()[1:-1]
    places = np.unique(np.searchsorted(cuts, quantile_cuts(distinct, cases, column.resolution)))
    inner = cuts[places[places < len(cuts)]]
    starts, firsts = np.unique(np.searchsorted(distinct, inner), return_index=True)
    so_far = np.append(0, np.cumsum(cases))
    bounds = so_far[[0, *starts, -1]]
    medians = distinct[np.searchsorted(so_far[1:], (bounds[:-1] + bounds[1:]) / 2)]
    centers = np.append(medians, column.centers[column.resolution :])
    return _between(column, "quantiles", inner[firsts], centers)


def is_crowded(column: Column, counts: Floats) -> bool:
    """Whether nine rows in ten lie in a sixth of the range, where a plot could not part them."""
    if not column.is_binned:
        return False
    distinct, cases, _ = tally(column.values, counts)
    low, high = distinct[np.searchsorted(np.cumsum(cases), cases.sum() * np.array([0.05, 0.95]))]
    return bool(6 * (high - low) < column.span)


def tally(values: Floats, counts: Floats) -> tuple[Floats, Floats, Indices]:
    """The distinct numbers, the cases of each, and each row's place. Missing rows come after."""
    distinct, places = np.unique(values, return_inverse=True)
    size = len(distinct) - int(np.isnan(distinct[-1]))
    return distinct[:size], np.bincount(places, counts)[:size], places


def quantile_cuts(distinct: Floats, cases: Floats, resolution: int) -> Floats:
    """They lie between values, so a value that many rows share has a bin to itself."""
    so_far = np.cumsum(cases)
    groups = ((so_far - cases / 2) * (resolution / so_far[-1])).astype(np.intp)
    last = np.flatnonzero(np.diff(groups))
    below, above = distinct[last], distinct[last + 1]
    return np.maximum((below + above) / 2, np.nextafter(below, np.inf))


def _between(column: Column, kind: str, inner: Floats, centers: np.ndarray) -> Bins:
    cuts = column.draw_cuts()
    of_code = [*np.searchsorted(inner, cuts[:-1], "right"), -1, len(inner) + 1]
    edges = np.concatenate([cuts[:1], inner, cuts[-1:]])
    return Bins(column, kind, edges, centers, np.array(of_code, np.int32))
