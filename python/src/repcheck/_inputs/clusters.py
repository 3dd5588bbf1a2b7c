"""How clusters of any sizes swap places."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._runtime.arrays import Indices
from .matrix import Matrix
from .series import TINY, Runs

# Clusters swap within sets of at least six, which have 720 orders, or of five beside tiny ones.
_LEAST_SWAPPING = 6


def shuffled_within(rng: np.random.Generator, count: int, strata: Indices | None) -> Indices:
    order = rng.permutation(count)
    if strata is not None:
        order[np.argsort(strata, kind="stable")] = order[np.argsort(strata[order], kind="stable")]
    return order


class ClusterSwaps:
    """Clusters of about one size, and with rows in the same groups, make a stratum and swap.

    Those of a stratum have as many `kept` rows in each group, their first ones, which move exactly
    into one another's places. The other rows stay.
    """

    def __init__(self, clusters: Indices, groups: Indices) -> None:
        self._count = len(clusters)
        n_groups, sizes = groups.max() + 1, np.bincount(clusters)
        cells, cell_of = np.unique(clusters * n_groups + groups, return_inverse=True)
        owners, members = np.divmod(cells, n_groups)
        alike: dict[bytes, list[int]] = {}
        spans = np.split(members, np.flatnonzero(np.diff(owners)) + 1)
        for cluster in np.argsort(sizes, kind="stable").tolist():
            alike.setdefault(spans[cluster].tobytes(), []).append(cluster)
        self.strata = np.empty(len(sizes), np.intp)
        for code, stratum in enumerate(s for some in alike.values() for s in _by_size(some, sizes)):
            self.strata[stratum] = code
        kinds = np.unique(self.strata[owners] * n_groups + members, return_inverse=True)[1]
        least = np.full(kinds.max() + 1, len(clusters))
        np.minimum.at(least, kinds, np.bincount(cell_of))
        rows, cell, start, _ = Runs.of(len(clusters), cell_of)
        is_kept = np.arange(len(rows)) - start < least[kinds[cell]]
        self._by_cluster = rows[is_kept]
        self.kept, self._owners = np.sort(self._by_cluster), clusters[self._by_cluster]
        ends = np.bincount(self._owners).cumsum()
        self._ends, self.last_kept = ends, self._by_cluster[ends - 1]

    def order(self, rng: np.random.Generator) -> Indices:
        moved = shuffled_within(rng, len(self.strata), self.strata)
        order, kept = np.arange(self._count), self._by_cluster
        order[kept] = kept[np.arange(len(kept)) + (self._ends[moved] - self._ends)[self._owners]]
        return order


def with_swapped_means(
    matrix: Matrix, labels: Indices, rng: np.random.Generator
) -> Iterator[Matrix]:
    """Endless matrices like this one and unrelated to it, for a chance level.

    Clusters trade means and keep their ends, which unrelated matrices of these rows share too.
    The mean of a small cluster holds more of its rows' noise, so each is scaled to its new place.
    """
    clusters, sizes = Runs.of(len(labels), labels), np.bincount(labels)[:, None]
    rest = matrix.dense()
    rest = rest - (level := rest.mean(axis=0))
    means = np.add.reduceat(rest[clusters.rows], np.unique(clusters.start)) / sizes
    rest -= means[labels]
    noise = np.square(rest).sum(axis=0) / max(len(labels) - len(sizes), 1) / sizes
    between = np.average(means**2 - noise, axis=0, weights=sizes[:, 0]).clip(0)
    spreads = np.sqrt(between + noise + TINY)
    while True:
        moved = (rng.permutation(means / spreads) * spreads)[labels]
        moved += level - moved.mean(axis=0) + rest[_rolled(clusters, rng)]
        yield replace(matrix, values=moved)


def with_borrowed_rows(
    matrix: Matrix, labels: Indices, rng: np.random.Generator
) -> Iterator[Matrix]:
    """As `with_swapped_means`, but a sparse matrix stays so: each cluster gets another's rows.

    It goes round them in a circle. Where sizes differ some come twice, so chance errs upwards.
    """
    clusters, sizes = Runs.of(len(labels), labels), np.bincount(labels)
    starts, places = sizes.cumsum() - sizes, np.arange(len(labels))
    while True:
        lenders = rng.permutation(len(sizes))[clusters.run]
        steps = rng.integers(2**40, size=len(sizes))[clusters.run]
        yield matrix.take(clusters.order(starts[lenders] + (places + steps) % sizes[lenders]))


def _rolled(clusters: Runs, rng: np.random.Generator) -> Indices:
    """Each cluster's rows in a circle, or one that keeps its place would still match row by row."""
    _, cluster, start, length = clusters
    steps = rng.integers(2**40, size=cluster[-1] + 1)[cluster]
    return clusters.order(start + (np.arange(len(start)) + steps) % length)


def _by_size(clusters: list[int], sizes: Indices) -> Iterator[list[int]]:
    """Cut clusters that are in order of size into strata, never between two of one size."""
    start = 0
    for place in (np.flatnonzero(np.diff(sizes[clusters])) + 1).tolist():
        if min(place - start, len(clusters) - place) >= _LEAST_SWAPPING:
            yield from _apart_from_tiny(clusters[start:place], sizes)
            start = place
    yield from _apart_from_tiny(clusters[start:], sizes)


def _apart_from_tiny(stratum: list[int], sizes: Indices) -> Iterator[list[int]]:
    """The smallest go their own way if they would cost the others most of their rows."""
    kept = sizes[stratum] * np.arange(len(stratum), 0, -1)
    cut = int(kept[: max(1, len(stratum) - _LEAST_SWAPPING + 2)].argmax())
    yield from [stratum[:cut], stratum[cut:]] if kept[cut] > 2 * kept[0] else [stratum]
