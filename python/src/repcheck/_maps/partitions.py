"""Clusterings of the same rows: how they overlap, and the map from one's labels to another's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices, Mask
from .._runtime.errors import InputError
from .._runtime.pickling import saved_part


@dataclass(frozen=True, eq=False)
class Partition:
    """Each row's place among the sorted `labels`, or -1 for a row that the run did not see.

    `splits` if the run is known to have several clusters, be they among other rows.
    """

    labels: np.ndarray
    codes: Indices
    splits: bool = False

    @classmethod
    def of(cls, matrix: Matrix) -> "Partition":
        if matrix.width != 1:
            raise InputError(
                f"The labels indeterminacy needs one label for each row, but {matrix.name} has "
                f"{matrix.width} columns. Pass the number or the name of each row's cluster."
            )
        column = matrix.stored(slice(None))[:, 0]
        seen = column == column
        labels, codes = np.unique(column[seen]), np.full(len(column), -1)
        if labels.dtype.kind == "f" and (labels % 1).any():
            raise InputError(
                f"The labels indeterminacy needs whole numbers or text, but {matrix.name} holds "
                f"{labels[labels % 1 > 0][0]:g}."
            )
        codes[seen] = np.searchsorted(labels, column[seen])
        return cls(labels, codes)

    @property
    def names(self) -> tuple[str, ...]:
        is_text = self.labels.dtype.kind == "U"
        return tuple(label if is_text else str(int(label)) for label in self.labels.tolist())

    @property
    def is_noise(self) -> Mask:
        """For each label. scikit-learn marks noise by -1, and counts clusters from 0."""
        names = replace(self, labels=self.labels[:2]).names
        return (np.arange(len(self.labels)) == 0) & (names in (("-1",), ("-1", "0")))


@saved_part
@dataclass(frozen=True, eq=False)
class Relabelling:
    """Takes each of the sorted `sources` to its entry of `targets`."""

    sources: np.ndarray
    targets: np.ndarray

    def at(self, rows: np.ndarray) -> np.ndarray:
        """A label that was not fitted gives NaN, or among text an empty one."""
        if not len(self.sources):
            return np.full(rows.shape, np.nan)
        places = np.searchsorted(self.sources, rows).clip(max=len(self.sources) - 1)
        unknown = "" if self.targets.dtype.kind == "U" else np.nan
        return np.where(self.sources[places] == rows, self.targets[places], unknown)


class Overlap:
    """The filled cells of the contingency table, on the rows that both runs saw.

    Two rows of noise are not together, and noise matches nothing but noise.
    """

    def __init__(self, source: Partition, target: Partition) -> None:
        self.source, self.target = source, target
        width, shared = len(target.labels), (source.codes >= 0) & (target.codes >= 0)
        keys = (source.codes * width + target.codes)[shared]
        if len(source.labels) * width <= len(keys):
            cells = np.flatnonzero(table := np.bincount(keys))
            counts = table[cells]
        else:
            cells, counts = np.unique(keys, return_counts=True)
        self.counts, self.total = counts.astype(float), float(len(keys))
        self.rows, self.columns = np.divmod(cells, width)
        self.source_sizes = np.bincount(self.rows, self.counts, len(source.labels))
        self.target_sizes = np.bincount(self.columns, self.counts, width)
        self._shared = shared
        self._n_noisy = source.is_noise[self.rows].astype(int) + target.is_noise[self.columns]

    def adjusted_rand(self) -> float:
        """0 if either run has collapsed into one cluster, or into noise."""
        return self._of_whole(_pairs(self.counts[self._n_noisy == 0]).sum())

    def chance_in(self, subjects: Indices) -> float:
        """The adjusted Rand index of unrelated runs, where rows of a subject are alike in each.

        Such runs put a pair of rows together independently, each at its own rate: one for pairs
        of one subject, and one for the others.
        """
        subjects = subjects[self._shared]
        inside = _pairs(np.bincount(subjects).astype(float)).sum()
        together = []
        for run, everywhere in zip((self.source, self.target), self._together, strict=True):
            codes = run.codes[self._shared]
            cells = (subjects * len(run.labels) + codes)[~run.is_noise[codes]]
            within = _pairs(np.unique(cells, return_counts=True)[1].astype(float)).sum()
            together.append([within, everywhere - within])
        pairs = np.array([inside, _pairs(self.total) - inside]).clip(1)
        return self._of_whole(np.sum(np.prod(together, axis=0) / pairs))

    @property
    def _together(self) -> list[float]:
        """How many pairs of rows each run puts in one cluster."""
        sides = (self.source, self.source_sizes), (self.target, self.target_sizes)
        return [float(_pairs(sizes[~run.is_noise]).sum()) for run, sizes in sides]

    def _of_whole(self, both: float) -> float:
        is_void = self._n_noisy.any() and not any(self._together)
        return 0.0 if is_void else float(self._adjusted_rand(both, *self._together))

    def relabelling(self) -> Relabelling:
        """Each source cluster goes to the target cluster that holds most of it."""
        best = _best_of_each(self.rows, self.counts + self.total * (self._n_noisy == 2))
        return Relabelling(
            self.source.labels[self.rows[best]], self.target.labels[self.columns[best]]
        )

    def of_clusters(self) -> Floats:
        """Two lines, with a value for each target cluster and the source cluster most like it.

        First the adjusted Rand index of the two, each against all other rows, and then their
        Jaccard overlap. NaN for a cluster with no shared row.
        """
        first, second = self.source_sizes[self.rows], self.target_sizes[self.columns]
        can_match = self._n_noisy != 1
        jaccard = can_match * self.counts / (first + second - self.counts)
        best = _best_of_each(self.columns, jaccard)
        both, first, second, total = self.counts[best], first[best], second[best], self.total
        cells = np.array([both, first - both, second - both, total - first - second + both])
        first, second = (_pairs(size) + _pairs(total - size) for size in (first, second))
        values = np.full((2, len(self.target_sizes)), np.nan)
        values[0, self.columns[best]] = can_match[best] * self._adjusted_rand(
            _pairs(cells).sum(axis=0), first, second
        )
        values[1, self.columns[best]] = jaccard[best]
        return values

    def _adjusted_rand(self, both: Any, first: Any, second: Any) -> Floats:
        """From the pairs of rows that are together in both partitions, and in each."""
        every = _pairs(self.total)
        expected = first * second / max(float(every), 1)
        room = (first + second) / 2 - expected
        index = np.divide(both - expected, room, out=np.ones(np.shape(room)), where=room > 0)
        agree = self.source.splits & self.target.splits & (first == second) & (every > 0)
        return np.where(np.maximum(first, second) == every, agree, index)


def _pairs(sizes: Floats | float) -> Floats:
    return np.multiply(sizes, sizes - 1) / 2


def _best_of_each(owners: Indices, merits: Floats) -> Indices:
    """The place of each owner's greatest merit."""
    order = np.lexsort((-merits, owners))
    return order[np.flatnonzero(np.diff(owners[order], prepend=-1))]
