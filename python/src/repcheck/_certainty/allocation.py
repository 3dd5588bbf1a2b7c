"""Decide which training rows the next pass draws from.

With M_i draws from row i, whose kernel has mass m_ib in bin b, the variance of the bin's mean is
about V_b = s_b^2 sum_i (m_ib / M_i) / (sum_i m_ib)^2. The masses are known and earlier passes give
the scatter s_b^2. The plan lowers sum_b V_b^3 over every feature's bins, which the worst dominate.
A row that stands for c_i cases has c_i^2 in the first sum and c_i in the second.
"""

from dataclasses import dataclass

import numpy as np

from .._runtime.arrays import Floats, Indices
from .bins import Bins, regular_bins
from .columns import Column
from .density import add_draws, deviations, least_support, spread_rows

_POWER = 3
_STEPS = 8
_MOST_GROUPS = 256
_MOST_DRAWS = 2**15
# A few draws that happen to agree do not show a bin to be quiet.
_PRIOR_DRAWS = 2.0


@dataclass(frozen=True, eq=False)
class _Feeds:
    """Which rows feed a feature's bins. Rows close together share a row of `masses`."""

    groups: np.ndarray
    masses: Floats | None  # None where no row is smoothed, and each group is a bin
    n_groups: int

    def to_bins(self, per_row: Floats) -> Floats:
        sums = np.bincount(self.groups, per_row, self.n_groups)
        return sums if self.masses is None else np.einsum("g,gb->b", sums, self.masses)

    def to_rows(self, per_bin: Floats) -> Floats:
        if self.masses is not None:
            per_bin = np.einsum("gb,b->g", self.masses, per_bin)
        return per_bin.take(self.groups)


def _feeds(bins: Bins, bandwidth: float) -> _Feeds:
    column, widths = bins.column, deviations(bins, bandwidth)
    if not widths.any():
        return _Feeds(bins.of_rows().astype(np.int32), None, len(bins))
    count = min(4 * column.resolution, _MOST_GROUPS)
    step = column.span / count
    places = np.append(column.low + step * (np.arange(count) + 0.5), [np.nan] * column.has_missing)
    groups = np.minimum((column.values - column.low) / step, count - 1)
    groups, size = np.nan_to_num(groups, nan=count).astype(np.int16), len(places)
    widths = np.bincount(groups, widths, size) / np.maximum(np.bincount(groups, minlength=size), 1)
    masses = np.zeros((size * len(bins), 1))
    spread_rows(
        np.column_stack([np.arange(size), places]),
        np.column_stack([np.zeros(size), widths]),
        np.concatenate([np.arange(size + 1), bins.edges]),
        np.cumsum([0, size + 1, len(bins.edges)], dtype=np.intp),
        np.array([size, len(bins)], np.intp),
        np.arange(len(masses), dtype=np.int32),
        np.ones((size, 1)),
        masses,
    )
    return _Feeds(groups, masses.reshape(size, -1), size)


class Planner:
    def __init__(self, columns: list[Column], counts: Floats, bandwidth: float) -> None:
        self._counts = counts
        self._bins = list(map(regular_bins, columns))
        self._feeds = [_feeds(bins, bandwidth) for bins in self._bins]
        self._inverse_squares = []
        for bins, feeds in zip(self._bins, self._feeds, strict=True):
            mass = feeds.to_bins(counts)
            # Grouping blurs the masses, so bins just short of support are kept too.
            kept = mass >= 0.8 * least_support([bins], bandwidth)
            self._inverse_squares.append(np.divide(1, mass**2, np.zeros(len(mass)), where=kept))

    def shares(
        self, codes: np.ndarray, rows: Indices, values: Floats, drawn: Floats, budget: int
    ) -> Floats:
        """Each row's share of `budget` more draws, given that it has had `drawn` so far."""
        thin = slice(None, None, -(-len(rows) // _MOST_DRAWS))
        weights = self._counts[rows[thin]] / drawn[rows[thin]]
        scatters = self._scatters(codes[:, thin], weights, values[thin])
        costs = [s * inverse for s, inverse in zip(scatters, self._inverse_squares, strict=True)]
        if not any(cost.any() for cost in costs):
            return np.full(len(drawn), 1 / len(drawn))
        planned = drawn + budget / len(drawn)
        for _ in range(_STEPS):
            inverse = self._counts**2 / planned
            variances = [c * f.to_bins(inverse) for c, f in zip(costs, self._feeds, strict=True)]
            worst = max(variance.max() for variance in variances)
            need = np.zeros(len(drawn))
            for feeds, cost, variance in zip(self._feeds, costs, variances, strict=True):
                need += feeds.to_rows(cost * (variance / worst) ** (_POWER - 1))
            # At the optimum, draws go as the root of the need. Part steps keep it from swinging.
            part = 2 / (_POWER + 1)
            best = self._counts * np.sqrt(need)
            planned = _fill(drawn, planned ** (1 - part) * best**part, budget)
        extra = planned - drawn
        return extra / extra.sum()

    def _scatters(self, codes: np.ndarray, weights: Floats, values: Floats) -> list[Floats]:
        """The variance of the predictions in each bin, as a share of their whole variance."""
        centred = values - np.average(values, axis=0, weights=weights)
        ranges = np.ptp(values, axis=0)
        centred = centred[:, ranges > 0] / ranges[ranges > 0]
        squares = np.einsum("do,do->d", centred, centred)
        whole = np.average(squares, weights=weights)
        terms = np.ascontiguousarray(np.column_stack([centred, squares]))
        scatters = []
        for bins, coded in zip(self._bins, codes, strict=True):
            totals, sums = add_draws(bins.of_code.take(coded), weights, terms, len(bins))
            hit = totals[:, 0] > 0
            means = sums[hit] / totals[hit, 1:2]
            within = np.maximum(means[:, -1] - (means[:, :-1] ** 2).sum(axis=1), 0)
            effective = totals[hit, 1] ** 2 / totals[hit, 2]
            scatter = np.ones(len(bins))
            if whole:
                scatter[hit] = (effective * within / whole + _PRIOR_DRAWS) / (
                    effective + _PRIOR_DRAWS
                )
            scatters.append(scatter)
        return scatters


def _fill(drawn: Floats, wanted: Floats, budget: int) -> Floats:
    """max(drawn, level * wanted), at the level that adds `budget` draws."""
    short = wanted > 0
    while True:
        level = (budget + drawn[short].sum()) / wanted[short].sum()
        still_short = short & (level * wanted > drawn)
        if still_short.sum() == short.sum():
            return np.maximum(drawn, level * wanted)
        short = still_short
