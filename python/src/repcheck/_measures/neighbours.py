"""Measures that compare each sample's nearest neighbours, by cosine distance."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.dialect import position
from .._runtime.errors import warn
from .._runtime.memory import require_memory
from .._runtime.options import whole_number
from .._runtime.threads import parallel_map, worker_count
from .._streaming.sources import Source
from .._tiles.walk import prepare_all
from .protocol import Comparison, Job, Measure, require_rows

if TYPE_CHECKING:  # it loads numba
    from .._tiles.nearest import Neighbours

_BATCH_VALUES = 2**17
_MAX_BATCH_ORDERS = 64


class _NeighbourMeasure(Measure):
    # Arrays the size of a table that comparing one pair holds.
    working_tables = 1

    def __init__(self, k: int = 10) -> None:
        self.k = whole_number("k", k)

    def prepare(self, matrix: Matrix) -> "Neighbours":
        from .._tiles.distances import distances_of
        from .._tiles.nearest import Neighbours

        return Neighbours(distances_of(matrix, "cosine"), self.k)

    def compare(self, a: "Neighbours", b: "Neighbours") -> float:
        return float(self.against([a], b, np.arange(len(b.table))[None], b.table[None])[0][0])

    @abstractmethod
    def against(
        self, lefts: list["Neighbours"], right: "Neighbours", orders: Indices, tables: Indices
    ) -> list[Floats]:
        """Each left matrix's scores with `right` in each order, in which it has these tables."""

    @abstractmethod
    def row_scores(self, a: "Neighbours", b: "Neighbours") -> Floats:
        """Their mean is the score."""

    def chance(self, count: int) -> float | None:
        """Where no neighbours tie."""
        return None

    def for_job(self, source: Source, job: Job) -> Measure:
        require_rows(source, self.k + 1, f"k={self.k}", "Use a smaller k.")
        require_memory(
            8 * source.n_rows * self.k * (2 * len(source) + self.working_tables * worker_count()),
            f"Holding {self.k:,} neighbours of every row",
            "Use a smaller k, or fewer rows.",
        )
        return self

    def each(self, action: Callable[[Any], Any], source: Any) -> list[Any]:
        return prepare_all(action, source)

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
        return _NeighbourComparison(self, source, forms)


class MutualKNN(_NeighbourMeasure):
    """The share of a row's k nearest neighbours that two matrices agree on, averaged over rows.

    Neighbours are the nearest other rows by cosine distance. Among distances that are equal up to
    rounding, the lower row wins. Unrelated matrices without ties score k / (n - 1) on average.

    Symmetric, from 0 to 1. A matrix with a zero row has NaN, with a warning that names it.

    Parameters
    ----------
    k : int, default 10
        The number of neighbours, less than the number of rows.

    References
    ----------
    Huh, Cheung, Wang and Isola (2024), The Platonic representation hypothesis. ICML.

    Examples
    --------
    >>> import repcheck
    >>> x, y = [[9, 0], [9, 1], [1, 9], [0, 9]], [[9, 0], [9, 1], [9, 3], [0, 9]]
    >>> float(repcheck.mutual_knn([x, y], k=1)[0, 1])
    0.75
    """

    def worth(self, shared: Indices) -> Floats:
        """A row's score when that many of its neighbours are shared."""
        return shared / self.k

    def against(
        self, lefts: list["Neighbours"], right: "Neighbours", orders: Indices, tables: Indices
    ) -> list[Floats]:
        from .._tiles.nearest import overlaps

        worth, count = self.worth(np.arange(self.k + 1)), len(right.table)
        return [(overlaps(left.table, tables) * worth).sum(axis=1) / count for left in lefts]

    def row_scores(self, a: "Neighbours", b: "Neighbours") -> Floats:
        both = np.sort(np.hstack([a.table, b.table]))
        return self.worth(np.count_nonzero(both[:, 1:] == both[:, :-1], axis=1))

    def chance(self, count: int) -> float:
        return float(_hypergeometric(count - 1, self.k) @ self.worth(np.arange(self.k + 1)))


class JaccardKNN(MutualKNN):
    """The size of the intersection of a row's two sets of neighbours over that of their union.

    It is averaged over rows, with neighbours as in `mutual_knn`.

    Symmetric, from 0 to 1. A matrix with a zero row has NaN, with a warning that names it.

    Parameters
    ----------
    k : int, default 10
        The number of neighbours, less than the number of rows.

    References
    ----------
    Klabunde, Schumacher, Strohmaier and Lemmerich (2023), Similarity of neural network models: a
    survey of functional and representational measures. arXiv 2305.06329.

    Examples
    --------
    >>> import repcheck
    >>> x, y = [[9, 0], [9, 1], [1, 9], [0, 9]], [[9, 0], [9, 1], [9, 3], [0, 9]]
    >>> float(repcheck.jaccard_knn([x, y], k=2)[0, 1].round(3))
    0.833
    """

    def worth(self, shared: Indices) -> Floats:
        return shared / (2 * self.k - shared)


class SecondOrderCosine(_NeighbourMeasure):
    """The cosine between a row's distances, in two matrices, to the union of its neighbours.

    It is averaged over rows, with cosine distances and neighbours as in `mutual_knn`.

    Symmetric, from 0 to 1. A matrix with a zero row has NaN, and so has a pair in which some
    row's distances are all 0. A warning names the row.

    Parameters
    ----------
    k : int, default 10
        The number of neighbours, less than the number of rows.

    References
    ----------
    Hamilton, Leskovec and Jurafsky (2016), Cultural shift or linguistic drift? Comparing two
    computational measures of semantic change. EMNLP.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(50, 4))
    >>> float(repcheck.second_order_cosine([x, 3 * x[:, ::-1]])[0, 1].round(3))
    1.0
    """

    working_tables = 10

    def against(
        self, lefts: list["Neighbours"], right: "Neighbours", orders: Indices, tables: Indices
    ) -> list[Floats]:
        own = right.squared_to(tables, orders) if right.tied.any() else right.squared[orders]
        cosines = (_row_cosines(left, right, orders, tables, own) for left in lefts)
        return [np.minimum(rows.mean(axis=1), 1) for rows in cosines]

    def row_scores(self, a: "Neighbours", b: "Neighbours") -> Floats:
        return _row_cosines(a, b, np.arange(len(b.table))[None], b.table[None], b.squared[None])[0]

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
        return _SecondOrderComparison(self, source, forms)


class _NeighbourComparison(Comparison):
    def scores(self, pairs: Indices) -> Floats:
        return self._each_pair(pairs, np.arange(self.source.n_rows)[None], shuffled=False)[0]

    def self_scores(self, indices: Indices) -> Floats:
        return np.ones(len(indices))

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        return self._each_pair(pairs, np.array(orders, np.intp, order="C"), shuffled=True)

    def chance(self, pairs: Indices) -> Floats | None:
        # Ties favour the low rows in every order, so shuffled neighbours are not a random set.
        tied = any(self.forms[right].tied.any() for right in np.unique(pairs[:, 1]))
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


class _SecondOrderComparison(_NeighbourComparison):
    def scores(self, pairs: Indices) -> Floats:
        scores = super().scores(pairs)
        if len(failed := pairs[np.isnan(scores)]):
            (i, j), names = failed[0].tolist(), self.source.names
            a = self.forms[i]
            row = int(np.isnan(self.measure.row_scores(a, self.forms[j])).argmax())
            warn(
                f"In {names[j if a.squared[row].any() else i]}, row {position(row)} points the "
                "same way as all its neighbours, so its distances are all 0 and have no cosine. "
                f"Use a larger k, or drop the repeated rows. The score of {names[i]} with "
                f"{names[j]} is NaN"
                + (f", as are those of {len(failed) - 1} more pair(s)." if len(failed) > 1 else ".")
            )
        return scores


def _row_cosines(
    left: "Neighbours", right: "Neighbours", orders: Indices, tables: Indices, right_own: Floats
) -> Floats:
    from .._tiles.nearest import union_cosines

    to_left, to_right = right.squared_to(left.table[None], orders), left.squared_to(tables)
    return union_cosines(left.table, tables, left.squared, to_left, to_right, right_own)


def _hypergeometric(others: int, k: int) -> Floats:
    """The chances that two random sets of k rows among `others` share 0, 1, ..., k."""
    shared = np.arange(max(0, 2 * k - others), k)
    ratios = (k - shared) ** 2 / ((shared + 1) * (others - 2 * k + shared + 1))
    logs = np.append(0, np.log(ratios).cumsum())
    weights = np.exp(logs - logs.max())
    return np.append(np.zeros(k - len(shared)), weights / weights.sum())
