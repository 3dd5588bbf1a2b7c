"""The cosine between a row's distances to its neighbours in two matrices."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs.matrix import Matrix
from .._inputs.squares import require_features
from .._runtime.arrays import Floats, Indices
from .._runtime.dialect import position
from .._runtime.errors import InputError, warn
from .._runtime.options import flag
from .._streaming.sources import Source
from .on_neighbours import MeanOverRows, NeighbourComparison
from .protocol import Comparison

if TYPE_CHECKING:  # it loads numba
    from .._tiles.nearest import Neighbours

# Twice a cosine that is no larger than this is rounding.
_RIGHT_ANGLE = 1e-12


class SecondOrderCosine(MeanOverRows):
    """The cosine between a row's distances, in two matrices, to the union of its neighbours.

    It is averaged over rows, with distances and neighbours as in `mutual_knn`.

    Symmetric, from 0 to 1, or from -1 with similarities. A matrix with a zero row has no cosines,
    and so NaN. So has a pair in which some row's values are all 0. A warning names the row.

    Parameters
    ----------
    k : int, default 10
        The number of neighbours, less than the number of rows.
    distance : {"cosine", "euclidean"}, default "cosine"
        As in `mutual_knn`.
    similarities : bool, default False
        Compare the cosines themselves, as Hamilton et al. do. The default compares distances, as
        the ReSi benchmark's program does, and scores even unrelated matrices high.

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

    working_tables, needs_lengths = 10, True

    def __init__(self, k: int = 10, distance: str = "cosine", similarities: bool = False) -> None:
        super().__init__(k, distance)
        self.similarities = flag("similarities", similarities)
        if self.similarities and self.distance != "cosine":
            raise InputError('similarities are cosines, so they need distance="cosine".')

    def prepare(self, matrix: Matrix) -> Any:
        if self.similarities:
            require_features([matrix], "Comparing cosines")
        return super().prepare(matrix)

    def values(self, squared: Floats) -> Floats:
        """Up to a factor, from the squared distances that `Neighbours` gives."""
        if self.distance == "euclidean":
            return np.sqrt(squared)
        if not self.similarities:
            return squared
        return np.where(np.abs(2 - squared) > _RIGHT_ANGLE, 2 - squared, 0)

    def against(
        self, lefts: list["Neighbours"], right: "Neighbours", orders: Indices, tables: Indices
    ) -> list[Floats]:
        own = right.squared_in(tables, orders)
        cosines = (self._row_cosines(left, right, orders, tables, own) for left in lefts)
        return [np.minimum(rows.mean(axis=1), 1) for rows in cosines]

    def row_scores(self, a: "Neighbours", b: "Neighbours") -> Floats:
        unmoved = np.arange(len(b.table))[None]
        return self._row_cosines(a, b, unmoved, b.table[None], b.squared[None])[0]

    def _row_cosines(
        self, left: "Neighbours", right: "Neighbours", orders: Indices, tables: Indices, own: Floats
    ) -> Floats:
        from .._tiles.nearest import union_cosines

        to_left, to_right = right.squared_to(left.table[None], orders), left.squared_to(tables)
        values = map(self.values, (left.squared, to_left, to_right, own))
        return union_cosines(left.table, tables, *values)

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
        return _SecondOrderComparison(self, source, forms)


class _SecondOrderComparison(NeighbourComparison):
    def scores(self, pairs: Indices) -> Floats:
        scores = super().scores(pairs)
        if len(failed := pairs[np.isnan(scores)]):
            (i, j), names = failed[0].tolist(), self.source.names
            a = self.forms[i]
            row = int(np.isnan(self.measure.row_scores(a, self.forms[j])).argmax())
            same = "points the same way as" if self.measure.distance == "cosine" else "equals"
            cause = (
                "is at right angles to all its neighbours, so its similarities are all 0 and have "
                "no cosine. Drop that row."
                if self.measure.similarities
                else f"{same} all its neighbours, so its distances are all 0 and have no cosine. "
                "Use a larger k, or drop the repeated rows."
            )
            culprit = j if self.measure.values(a.squared[row]).any() else i
            warn(
                f"In {names[culprit]}, row {position(row)} {cause} The score of {names[i]} with "
                f"{names[j]} is NaN"
                + (f", as are those of {len(failed) - 1} more pair(s)." if len(failed) > 1 else ".")
            )
        return scores
