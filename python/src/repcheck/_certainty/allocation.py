"""Decide which training rows the next pass draws from.

With M_i draws from row i, whose kernel has mass m_ib in bin b, the variance of the bin's mean is
about V_b = s_b^2 sum_i (m_ib / M_i) / (sum_i m_ib)^2. The masses are known and earlier passes give
the scatter s_b^2. The plan lowers sum_b V_b^3 over every feature's bins, which the worst dominate.
A row that stands for c_i cases has c_i^2 in the first sum and c_i in the second.
"""

from dataclasses import dataclass

import numpy as np

from .._runtime.arrays import Floats, Indices
from .columns import Column
from .density import add_draws, deviation, find_cells, least_support, spread_rows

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
    masses: Floats | None  # None for levels, where each group is a bin
    n_groups: int

    def to_bins(self, per_row: Floats) -> Floats:
        sums = np.bincount(self.groups, per_row, self.n_groups)
        return sums if self.masses is None else np.einsum("g,gb->b", sums, self.masses)

    def to_rows(self, per_bin: Floats) -> Floats:
        if self.masses is not None:
            per_bin = np.einsum("gb,b->g", self.masses, per_bin)
        return per_bin.take(self.groups)


def _feeds(column: Column, bandwidth: float) -> _Feeds:
    if not column.is_smoothed:
        return _Feeds(column.row_bins().astype(np.int32), None, column.n_bins)
    n_groups = min(4 * column.n_bins, _MOST_GROUPS)
    width = column.n_bins / n_groups
    groups = np.minimum(column.places() / width, n_groups - 1).astype(np.uint8)
    masses = np.zeros((n_groups * column.n_bins, 1))
    group = np.arange(n_groups, dtype=np.float64)
    spread_rows(
        np.column_stack([group, (group + 0.5) * width]),
        np.array([0, deviation(column, bandwidth)]),
        np.array([n_groups, column.n_bins], np.intp),
        np.arange(len(masses), dtype=np.int32),
        np.ones((n_groups, 1)),
        masses,
    )
    return _Feeds(groups, masses.reshape(n_groups, -1), n_groups)


class Planner:
    def __init__(self, columns: list[Column], counts: Floats, bandwidth: float) -> None:
        self._counts = counts
        self._feeds = [_feeds(column, bandwidth) for column in columns]
        self._inverse_squares = []
        for column, feeds in zip(columns, self._feeds, strict=True):
            mass = feeds.to_bins(counts)
            # Grouping blurs the masses, so bins just short of support are kept too.
            kept = mass >= 0.8 * least_support([column], bandwidth)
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
        codes = np.ascontiguousarray(codes)
        scatters = []
        for index, n_bins in enumerate(map(len, self._inverse_squares)):
            slots = np.arange(n_bins, dtype=np.int32)
            cells = find_cells(codes, np.array([index]), np.array([n_bins]), slots)
            totals, sums = add_draws(cells, weights, terms, n_bins)
            hit = totals[:, 0] > 0
            means = sums[hit] / totals[hit, 1:2]
            within = np.maximum(means[:, -1] - (means[:, :-1] ** 2).sum(axis=1), 0)
            effective = totals[hit, 1] ** 2 / totals[hit, 2]
            scatter = np.ones(n_bins)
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
