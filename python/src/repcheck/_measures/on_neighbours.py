"""Measures of each row's nearest neighbours, with the fast paths of those that are means."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.memory import require_memory
from .._runtime.options import choice, whole_number
from .._runtime.threads import parallel_map, worker_count
from .._streaming.sources import Source
from .protocol import Comparison, Job, Measure, OnPairsOfRows, require_rows

if TYPE_CHECKING:  # it loads numba
    from .._tiles.nearest import Neighbours

_BATCH_VALUES = 2**17
_MAX_BATCH_ORDERS = 64


class NeighbourMeasure(OnPairsOfRows):
    # Arrays the size of a table that comparing one pair holds.
    working_tables = 1

    def __init__(self, k: int = 10, distance: str = "cosine") -> None:
        self.k = whole_number("k", k)
        self.distance = choice("distance", distance, ("cosine", "euclidean"))

    def prepare(self, matrix: Matrix) -> Any:
        from .._tiles.nearest import neighbours_of

        return neighbours_of(matrix, self.distance, self.k)

    def for_job(self, source: Source, job: Job) -> Measure:
        require_rows(source, self.k + 1, f"k={self.k}", "Use a smaller k.")
        require_memory(
            8 * source.n_rows * self.k * (3 * len(source) + self.working_tables * worker_count()),
            f"Holding {self.k:,} neighbours of every row",
            "Use a smaller k, or fewer rows.",
        )
        return self


class MeanOverRows(NeighbourMeasure):
    """It scores many orders of the rows at once."""

    def compare(self, a: "Neighbours", b: "Neighbours") -> float:
        return float(self.against([a], b, np.arange(len(b.table))[None], b.table[None])[0][0])

    def self_score(self, form: Any) -> float:
        return 1.0

    @abstractmethod
    def against(
        self, lefts: list["Neighbours"], right: "Neighbours", orders: Indices, tables: Indices
    ) -> list[Floats]:
        """Each left matrix's scores with `right` in each order, in which it has these tables."""

    @abstractmethod
    def row_scores(self, a: "Neighbours", b: "Neighbours") -> Floats:
        """Their mean is the score."""

    def chance(self, count: int) -> float | None:
        """Where the second matrix has no ties."""
        return None

    def has_ties(self, form: "Neighbours") -> bool:
        return bool(form.tied.any())

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
        return NeighbourComparison(self, source, forms)


class NeighbourComparison(Comparison):
    def scores(self, pairs: Indices) -> Floats:
        return self._each_pair(pairs, np.arange(self.source.n_rows)[None], shuffled=False)[0]

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        return self._each_pair(pairs, np.array(orders, np.intp, order="C"), shuffled=True)

    def chance(self, pairs: Indices) -> Floats | None:
        # Ties favour the low rows in every order, so shuffled neighbours are not a random set.
        tied = any(self.measure.has_ties(self.forms[right]) for right in np.unique(pairs[:, 1]))
        chance = None if tied else self.measure.chance(self.source.n_rows)
        return None if chance is None else np.full(len(pairs), chance)

    def disagreement(self, i: int, j: int) -> Floats:
        return np.maximum(1 - self.measure.row_scores(self.forms[i], self.forms[j]), 0)

    def _each_pair(self, pairs: Indices, orders: Indices, shuffled: bool) -> Floats:
        out, size = np.empty((len(orders), len(pairs))), self.source.n_rows * self.measure.k

        def score_batch(task: tuple[int, slice]) -> None:
            index, batch = task
            places, right = np.flatnonzero(pairs[:, 1] == index), self.forms[index]
            lefts = [self.forms[left] for left in pairs[places, 0]]
            tables = right.shuffled(orders[batch]) if shuffled else right.table[None]
            out[batch, places] = np.transpose(
                self.measure.against(lefts, right, orders[batch], tables)
            )

        batches = slices(len(orders), min(_MAX_BATCH_ORDERS, max(1, _BATCH_VALUES // size)))
        tasks = [(right, batch) for right in np.unique(pairs[:, 1]).tolist() for batch in batches]
        parallel_map(score_batch, tasks, "Comparing", out.size * size * self.measure.working_tables)
        return out
