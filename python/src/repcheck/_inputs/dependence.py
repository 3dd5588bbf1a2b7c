"""How rows depend on one another: in groups, in clusters, or as a series.

Whatever shuffles, shifts or leaves out rows asks a `Dependence` how.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, repeat
from typing import Any

import numpy as np

from .._runtime.arrays import Indices, Mask
from .._runtime.dialect import literal
from .._runtime.errors import InputError
from .._runtime.forks import cached_property
from .._runtime.memory import require_memory
from .._runtime.options import flag
from .._runtime.threads import parallel_map
from .clusters import ClusterSwaps, shuffled_within
from .conditions import less_group_means, runs_by_group, without_conditions
from .drift import at_an_even_pace, drift_window, steps
from .labels import row_codes
from .matrix import Matrix, MatrixSet
from .series import Runs, is_recording, is_serial
from .sorting import are_sorted_alike
from .squares import distances_among

# About as many as `is_serial` reads.
_SAMPLED_ROWS = 256

_FOLDS, _SERIES_FOLDS, _DRIFTING_FOLDS = 20, 10, 5
# From this many groups on, reversing the steps of some gives enough orders, and makes no seams.
_LEAST_REVERSED = 10
_SEAM_ROWS = 6
# A shorter series has too few shifts, and is shifted in reverse too.
SHORT_SERIES = 60


def read_dependence(
    mats: MatrixSet,
    pairs: Indices,
    groups: Any = None,
    clusters: Any = None,
    series: Any = None,
    may_be_sorted: bool = True,
) -> "Dependence":
    """For `series=None`, rows are a series if they are one in both matrices of any of `pairs`.

    Dissimilarities are one only when asked, since sites and conditions come sorted by custom.
    """
    series = None if series is None else flag("series", series)
    codes = row_codes(groups, "groups", mats), row_codes(clusters, "clusters", mats)
    dependence = Dependence(mats.n_rows, *codes)
    dependence.require_room_to_move()
    if clusters is not None or series is False:
        return dependence

    def serial_pairs(some: MatrixSet, runs: Runs) -> Indices:
        def holds(index: int) -> bool:
            is_asked = series or not mats[index].holds_dissimilarities
            return is_asked and is_serial(some[index].as_features(), runs, len(some))

        # A thread would have a stream of its own on a device.
        work = 0 if some.device else min(some.n_rows, _SAMPLED_ROWS) * min(some.widths)
        return pairs[_both(pairs, holds, work)]

    if (labels := dependence.groups) is not None and (np.diff(labels) < 0).any():
        # Groups that take turns may label the time points of one series.
        timeline = Dependence(mats.n_rows, series=True, conditions=labels)
        if serial_pairs(mats, timeline.runs).size:
            rest = mats.each(lambda matrix: less_group_means(matrix, dependence.runs))
            if serial_pairs(rest, timeline.runs).size and not runs_by_group(rest, dependence.runs):
                return timeline.with_drift_of(rest, pairs)
    if not series:
        serial = [mats[index] for index in np.unique(serial_pairs(mats, dependence.runs))]
        # Groups would make any matrices leap together.
        if not serial or (may_be_sorted and groups is None and are_sorted_alike(serial)):
            return dependence
    return replace(dependence, series=True).with_drift_of(mats, pairs)


def words_for_unasked_series(mats: MatrixSet, pairs: Indices) -> tuple[str, ...]:
    """For a heading, where dissimilarities are shuffled freely though they look like a series."""
    given = np.array([matrix.holds_dissimilarities for matrix in mats])[pairs].any(axis=1)
    if not (given.any() and _both(pairs[given], lambda i: is_recording(mats[i])).any()):
        return ()
    return (f"shuffled freely (neighbours are alike: for a series, pass series={literal(True)})",)


def _both(pairs: Indices, holds: Any, work: float = 0) -> Mask:
    """Where it holds for both of two different matrices. Each is asked once at most.

    `work` is about how many values one answer visits.
    """
    known, so_far = np.full(pairs.max() + 1, -1), pairs[:, 0] != pairs[:, 1]
    for side in sorted(pairs.T, key=lambda side: np.count_nonzero(np.bincount(side))):
        asked = np.flatnonzero((np.bincount(side[so_far], minlength=len(known)) > 0) & (known < 0))
        known[asked] = parallel_map(holds, asked, "Reading rows", work * len(asked))
        so_far &= known[side] > 0
    return so_far


@dataclass(frozen=True, eq=False)
class Dependence:
    """Rows move only within their `groups`. `clusters` move whole, and a `series` in one piece.

    A series that drifts has a `window`, the rows to average on either side of a step. Groups
    that take turns along a series cannot keep their rows as it moves, and are its `conditions`.
    """

    n_rows: int
    groups: Indices | None = None
    clusters: Indices | None = None
    series: bool = False
    window: int = 0
    conditions: Indices | None = None

    @property
    def is_grouped(self) -> bool:
        return any(codes is not None for codes in (self.groups, self.clusters, self.conditions))

    @property
    def movable_rows(self) -> Indices | None:
        """Where clusters differ in size, the rows to keep so that they swap exactly. Else None."""
        is_cut = self.clusters is not None and len(self._swaps.kept) < self.n_rows
        return self._swaps.kept if is_cut else None

    @property
    def without_series(self) -> "Dependence":
        groups = self.groups if self.conditions is None else self.conditions
        return Dependence(self.n_rows, groups) if self.series else self

    @property
    def units(self) -> "Dependence | None":
        """The same rows, where only their independent parts move: as for `folds`. None for rows."""
        labels = self.groups if self.clusters is None else self.clusters
        if labels is not None and labels.any():
            return Dependence(self.n_rows, clusters=labels)
        return Dependence(self.n_rows, series=True) if self.series else None

    @property
    def tests_other_rows(self) -> bool:
        """Whether `for_test` changes them."""
        is_reversed = self.series and not self.is_shifted
        return bool(self.window) or is_reversed or self.conditions is not None

    @property
    def needs_surrogates(self) -> bool:
        """Whether no order of the rows is like an unrelated series, as for a chance level."""
        return bool(self.window) or self.conditions is not None

    @cached_property
    def runs(self) -> Runs:
        return Runs.of(self.n_rows, self.groups)

    @cached_property
    def _swaps(self) -> "ClusterSwaps":
        assert self.clusters is not None
        groups = np.zeros(self.n_rows, np.intp) if self.groups is None else self.groups
        return ClusterSwaps(self.clusters, groups)

    @property
    def cluster_strata(self) -> Indices:
        """Clusters swap only within theirs."""
        return self._swaps.strata

    def require_room_to_move(self) -> None:
        if self.clusters is not None and self._swaps.strata.max() == self.clusters.max():
            raise InputError(
                "No two clusters can swap places, so nothing can be shuffled. clusters labels rows "
                "that belong together, and needs several labels"
                + ("." if self.groups is None else " within the same groups.")
            )
        if self.groups is not None and self.groups.max() + 1 == self.n_rows:
            raise InputError(
                "Every row is in a group of its own, so nothing can be shuffled. groups labels the "
                "rows that may swap places, such as those of one class."
            )

    @property
    def is_shifted(self) -> bool:
        """Whether `orders` are circular shifts. A series in many groups is reversed in some."""
        is_few = self.groups is None or np.sum(np.bincount(self.groups) > 1) < _LEAST_REVERSED
        return self.series and bool(is_few)

    def with_drift_of(self, mats: MatrixSet, pairs: Indices) -> "Dependence":
        windows = np.array([drift_window(matrix, self.runs) for matrix in mats])
        drifting = np.unique(pairs[_both(pairs, windows.__getitem__)])
        return replace(self, window=int(windows[drifting].max(initial=0)))

    def words(self) -> list[str]:
        """For a heading."""
        said = [] if self.clusters is None else [f"in {self.clusters.max() + 1} clusters"]
        said += ["rows treated as a series" + " that drifts" * bool(self.window)] * self.series
        said += ["beyond their groups"] * (self.conditions is not None)
        return said + ["shuffled within groups"] * (self.groups is not None)

    def orders(self, rng: np.random.Generator) -> Iterator[Indices]:
        """Endless orders of the rows, each as likely as the real one if matrices are unrelated."""
        if self.series and self.groups is None:  # each shift once, before any comes again
            count, rows = self.n_rows, np.arange(self.n_rows)
            shifts = cycle([*(1 + rng.permutation((1 + (count < SHORT_SERIES)) * count - 1)), 0])
            return (np.roll(rows[:: -1 if shift >= count else 1], -shift) for shift in shifts)
        return map(self._moved_runs if self.series else self._shuffled, repeat(rng))

    def unrelated_orders(self, rng: np.random.Generator) -> Iterator[Indices]:
        """For a chance level. A series is shifted far, or some of a relation would be left."""
        if not self.series:
            return self.orders(rng)
        _, run, start, length = self.runs
        steps_in = np.arange(self.n_rows) - start
        shares = (rng.uniform(1 / 8, 7 / 8, run[-1] + 1)[run] for _ in repeat(None))
        shifts = (np.rint(share * length).astype(np.intp) for share in shares)
        return (self.runs.order(start + (steps_in + shift) % length) for shift in shifts)

    def _shuffled(self, rng: np.random.Generator) -> Indices:
        if self.clusters is None:
            return shuffled_within(rng, self.n_rows, self.groups)
        return self._swaps.order(rng)

    def _moved_runs(self, rng: np.random.Generator) -> Indices:
        _, run, start, length = self.runs
        steps_in, draws = np.arange(self.n_rows) - start, rng.integers(2**40, size=run[-1] + 1)[run]
        if self.is_shifted:
            return self.runs.order(start + (steps_in + draws) % length)
        return self.runs.order(start + np.where(draws % 2, steps_in, length - 1 - steps_in))

    def with_a_seam(self) -> Indices:
        """The real order of a series, to set against its shifts: with a short tail reversed.

        A shift joins the series' two ends, and so has one pair of neighbours fewer that are alike.
        With many columns, that alone would put every shift below the real order.
        """
        rows, _, start, length = self.runs
        tail = np.maximum(length // 20, np.minimum(_SEAM_ROWS, length // 8))
        places, end = np.arange(len(rows)), start + length
        return self.runs.order(np.where(places < end - tail, places, 2 * end - tail - 1 - places))

    def for_test(self, mats: MatrixSet, pairs: Indices) -> tuple[MatrixSet, "Dependence"]:
        """Rows that are as likely in any of their `orders`: steps, with conditions taken out."""
        if mats.squares and self.tests_other_rows:
            points, dependence = self.for_test(mats.each(lambda m: m.as_features()), pairs)
            both = zip(mats, points, strict=True)
            kinds = (
                distances_among(new) if old.holds_dissimilarities else new for old, new in both
            )
            return MatrixSet(tuple(kinds), mats.labels), dependence
        count, dependence = len(mats), self
        if self.conditions is not None:  # their design takes the same steps
            require_memory(
                8 * 4 * self.n_rows * (n_groups := int(self.conditions.max()) + 1),
                f"Taking {n_groups:,} groups out of a series",
                "Use fewer groups, or turn series off if the rows are independent.",
            )
            design = Matrix(self.conditions[:, None] == np.arange(n_groups))
            mats = MatrixSet((*mats, design), (*mats.labels, ""))
        if takes_steps := self.window or (self.series and not self.is_shifted):
            mats, dependence = replace(self, window=max(self.window, 1))._steps(mats)
        if self.conditions is not None:
            mats = without_conditions(mats.select(list(range(count))), mats[count])
            dependence = Dependence(mats.n_rows, series=True)
        # The steps of a very smooth series drift too.
        elif self.window == 1 and dependence.with_drift_of(mats, pairs).window:
            mats, dependence = replace(dependence, window=1)._steps(mats)
        if takes_steps:
            mats = mats.each(lambda m: at_an_even_pace(m, dependence.runs, self.window))
        return mats, dependence

    def _steps(self, mats: MatrixSet) -> tuple[MatrixSet, "Dependence"]:
        rows, places = self.runs.rows, self.runs.inner(self.window)
        return mats.each(lambda m: steps(m, rows, places, self.window)), self.take(rows[places])

    def take(self, rows: Indices) -> "Dependence":
        groups, clusters = (
            None if codes is None else codes[rows] for codes in (self.groups, self.clusters)
        )
        return Dependence(len(rows), groups, clusters, self.series)

    def swappable_rows(self, rng: np.random.Generator, most: int) -> Indices:
        """Two lines of rows. Each column's two may swap places, whatever the others do."""
        assert not self.series
        if self.clusters is None and self.groups is None:
            return rng.choice(self.n_rows, (2, min(most, self.n_rows // 2)), replace=False)
        strata = self.groups if self.clusters is None else self._swaps.strata
        assert strata is not None
        shuffled = rng.permutation(len(strata))
        units, _, start, length = Runs.of(len(strata), strata[shuffled])
        place = np.arange(len(units)) - start
        seconds = rng.permutation(np.flatnonzero(place % 2))[:most]
        chosen = shuffled[units[[seconds - 1, seconds]]]
        return chosen if self.clusters is None else self._swaps.last_kept[chosen]

    def folds(self, rng: np.random.Generator) -> Indices:
        """For each row one of a few parts, which are as good as independent."""
        units = self.groups if self.clusters is None else self.clusters
        if units is not None and units.any():
            sizes = np.bincount(units)
            largest_first = np.lexsort((rng.permutation(len(sizes)), -sizes))
            # Units of unequal size count as fewer.
            count = int(np.clip(np.rint(self.n_rows**2 / (sizes @ sizes)), 2, _FOLDS))
            there_and_back = np.r_[:count, count - 1 : -1 : -1]
            return np.resize(there_and_back, len(sizes))[np.argsort(largest_first)][units]
        if self.series:
            count = _DRIFTING_FOLDS if self.window else _SERIES_FOLDS
            return np.arange(self.n_rows) * count // self.n_rows
        return rng.permutation(self.n_rows) % _FOLDS

    def bootstrap(self, rng: np.random.Generator) -> Indices:
        """Rows drawn with replacement: singly, by whole clusters, or in stretches of a series."""
        count = self.n_rows
        if self.clusters is not None:
            sizes = np.bincount(self.clusters)
            members = np.split(np.argsort(self.clusters, kind="stable"), sizes.cumsum()[:-1])
            return np.concatenate([members[i] for i in rng.integers(len(sizes), size=len(sizes))])
        if not self.series:
            return rng.integers(count, size=count, dtype=np.intp)
        # Stretches go round the end, so that every row is as likely as any other.
        stretches = _SERIES_FOLDS if self.window else _FOLDS
        rows = np.arange(count)
        return (rows + rng.integers(count, size=stretches)[rows * stretches // count]) % count
