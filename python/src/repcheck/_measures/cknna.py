"""CKA on the pairs of rows that are neighbours in both matrices."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._inputs.matrix import Matrix
from .._inputs.rows import row_lengths, weighted_row
from .._runtime.arrays import Floats, Indices
from .._runtime.errors import Undefined
from .._runtime.options import choice
from .._streaming.sources import Source
from .on_neighbours import NeighbourMeasure
from .protocol import Job, Measure, require_rows

if TYPE_CHECKING:
    from .._tiles.nearest import Neighbours


class _Form(NamedTuple):
    """The kernel of rows i and j is own[i] + others[j] less half their squared distance."""

    neighbours: "Neighbours"
    own: Floats
    others: Floats
    table: Indices
    kernel: Floats
    norm: float


class CKNNA(NeighbourMeasure):
    """Centred kernel nearest-neighbour alignment: CKA on the neighbours that two matrices share.

    Neighbours are as in `mutual_knn`. The kernel is the cosine or, with Euclidean neighbours or
    dissimilarities, the product of the centred rows.

    The published form is directed, and may pass 1. The other is symmetric.

    Parameters
    ----------
    k : int, default 10
        The number of neighbours, less than the number of rows.
    form : {"published", "formula"}, default "published"
        "published" keeps the shared neighbours and then takes the unbiased HSIC, as the authors'
        program does. "formula" centres each row of the kernels and then keeps those neighbours.
    distance : {"cosine", "euclidean"}, default "cosine"
        As in `mutual_knn`.

    References
    ----------
    Huh, Cheung, Wang and Isola (2024), The Platonic representation hypothesis. ICML.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(50, 4))
    >>> float(repcheck.cknna([x, 3 * x[:, ::-1]])[0, 1].round(3))
    1.0
    """

    working_tables, needs_lengths = 10, True

    def __init__(self, k: int = 10, form: str = "published", distance: str = "cosine") -> None:
        super().__init__(k, distance)
        self._masks_first = choice("form", form, ("published", "formula")) == "published"

    def for_job(self, source: Source, job: Job) -> Measure:
        require_rows(source, 4, "cknna")
        return super().for_job(source, job)

    def prepare(self, matrix: Matrix) -> Any:
        from .._tiles.nearest import neighbours_of

        distance = "euclidean" if matrix.holds_dissimilarities else self.distance
        neighbours, (own, others) = neighbours_of(matrix, distance, self.k), self._offsets(matrix)
        form = self._form(neighbours, own, others, neighbours.table, neighbours.squared)
        if np.isnan(form.norm):
            raise Undefined(
                f"The kernel of {matrix.name} among neighbours has no positive HSIC with itself, "
                "so there is nothing to normalise by. Use another k."
            )
        return form

    def _offsets(self, matrix: Matrix) -> tuple[Floats, Floats]:
        blocks = map(matrix.block, matrix.row_blocks())
        if matrix.holds_dissimilarities:
            means = np.concatenate([np.square(block).mean(axis=1) for block in blocks])
            return (halves := (means - means.mean() / 2) / 2), halves
        if self.distance == "euclidean":  # whose kernel has centred rows already
            mean = weighted_row(matrix)
            halves = np.concatenate([np.square(b - mean).sum(axis=1) for b in blocks]) / 2
            return halves, halves
        halves = np.full(matrix.n_rows, 0.5)
        if self._masks_first:
            return halves, halves
        mean = weighted_row(matrix, 1 / (lengths := row_lengths(matrix)))
        return halves - np.concatenate([block @ mean for block in blocks]) / lengths, halves

    def reordered(self, form: _Form, order: Indices) -> _Form:
        table, squared = form.neighbours.in_order(order)
        return self._form(form.neighbours, form.own[order], form.others[order], table, squared)

    def compare(self, a: _Form, b: _Form) -> float:
        from .._tiles.nearest import partner_slots

        slots = partner_slots(a.table, b.table)
        left, right = a.kernel * (slots >= 0), np.take_along_axis(b.kernel, slots, 1) * (slots >= 0)
        return self._product(a.table, left, right) / a.norm / b.norm

    def self_score(self, form: Any) -> float:
        return 1.0

    def _form(
        self, neighbours: "Neighbours", own: Floats, others: Floats, table: Indices, squared: Floats
    ) -> _Form:
        kernel = own[:, None] + others[table] - squared / 2
        square, size = self._product(table, kernel, kernel), np.vdot(kernel, kernel)
        is_clear = square > 1e-12 * max(size, 1e-12 * kernel.size * others.mean() ** 2)
        return _Form(neighbours, own, others, table, kernel, square**0.5 if is_clear else np.nan)

    def _product(self, table: Indices, left: Floats, right: Floats) -> float:
        """Of two n x n matrices that are 0 outside `table`. The unbiased HSIC transposes one."""
        from .._tiles.nearest import returned_products

        if not self._masks_first:
            return float(np.vdot(left, right))
        count, row_sums = len(table), right.sum(axis=1)
        chains, sums = np.vdot(left, row_sums[table]), left.sum() * row_sums.sum()
        rest = (sums / (count - 1) - 2 * chains) / (count - 2)
        return float(returned_products(table, left, right) + rest)
