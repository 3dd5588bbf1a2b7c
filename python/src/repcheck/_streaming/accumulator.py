"""Moments gathered batch by batch."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from .._inputs.checks import read_matrix
from .._inputs.matrix import Matrix, MatrixSet
from .._moments.moments import Moments, Schema, moments_of, require_room_for_moments
from .._runtime.devices import device_of, empty_on
from .._runtime.dialect import listing, spell
from .._runtime.errors import InputError, InputTypeError
from .._runtime.pickling import public
from .._runtime.threads import computation
from .batches import Slot, column_orders, matching_order, read_batch, slots_of
from .dask_arrays import cluster_moments, holds_dask

# Starting threads and merging moments cost as much as summing about two thousand rows.
_WAITING_ROWS = 16_384


@public()
class Accumulator:
    """Gathers matrices batch by batch, in memory that does not grow with their rows.

    `svcca`, `cca`, `pwcca`, `lin_reg`, `dot_product`, `procrustes`, `matched_correlation` and
    `linear_cka` take it in place of `mats`, as does `similarity` where it needs no shuffles. They
    give the score of all rows together, however the rows were cut into batches.

    It keeps the means and centred cross-products of all columns, 8 w**2 bytes for w columns, and
    up to 16,384 rows of small batches that wait to be summed. It can be pickled.

    Attributes
    ----------
    n_rows : int
        The number of rows so far.
    widths : dict
        The number of columns of each matrix, by its name or position.

    References
    ----------
    Chan, Golub and LeVeque (1983), Algorithms for computing the sample variance. The American
    Statistician 37.

    Examples
    --------
    >>> import repcheck
    >>> seen = repcheck.Accumulator()
    >>> seen.update({"x": [[1], [2], [3]], "y": [[1], [3], [2]]}).update({"x": [[4]], "y": [[4]]})
    Accumulator of 4 rows: x (1 column) and y (1 column)
    >>> float(repcheck.cca(seen)[0, 1].round(3))
    0.64
    """

    _summed_from = _WAITING_ROWS // 2

    def __init__(self) -> None:
        self._slots: tuple[Slot, ...] = ()
        self._summed: Moments | None = None
        self._waiting: _WaitingRows | None = None
        self._total: Moments | None = None

    @property
    def n_rows(self) -> int:
        return sum(part.n_rows for part in (self._summed, self._waiting) if part is not None)

    @property
    def widths(self) -> dict[str, int]:
        return {slot.label: slot.width for slot in self._slots}

    def update(self, batch_of_matrices: Any) -> Self:
        """Add the next rows of every matrix. A rejected batch changes nothing.

        Parameters
        ----------
        batch_of_matrices : list or dict of matrices
            The same samples in the rows of each, and the columns of earlier batches. Named matrices
            and columns are matched by name. Memory-mapped arrays are read by blocks, Dask arrays
            are reduced on their cluster, and tensors on one CUDA device are summed there.

        Returns
        -------
        Accumulator
            This one.
        """
        with computation():
            if (batch := read_batch(batch_of_matrices, self._slots)) is not None:
                self._add(batch)
        return self

    def merge(self, other: "Accumulator") -> "Accumulator":
        """A new accumulator with the rows of this one and of `other`. Neither changes.

        Parameters
        ----------
        other : Accumulator
            Other rows of the same matrices.

        Returns
        -------
        Accumulator
        """
        if not isinstance(other, Accumulator):
            raise InputTypeError(
                f"Only another accumulator can be merged, not a {type(other).__name__}. "
                "Add matrices with update()."
            )
        merged = Accumulator()
        merged._slots = self._slots or other._slots
        mine, theirs = self._all_moments(), other._all_moments()
        if mine is None or theirs is None:
            merged._summed = theirs if mine is None else mine
            return merged
        order = matching_order(self._slots, theirs.names, "the other accumulator")
        columns = column_orders(
            self._slots, [other._slots[i] for i in order], "the other accumulator"
        )
        moved = order != sorted(order) or any(columns)
        with computation():
            merged._summed = mine.merge(theirs.select(order, columns) if moved else theirs)
        return merged

    def moments(self) -> Moments:
        """What the measures read."""
        total = self._all_moments()
        if total is None or total.n_rows < 2:
            add = spell(python="update()", r="x <- update(x, batch)")
            raise InputError(
                f"Too few rows: the accumulator has {self.n_rows} sample(s), and at least 2 are "
                f"needed. Add rows with {add}."
            )
        return total.checked()

    def __repr__(self) -> str:
        sizes = listing(f"{slot.label} ({_count(slot.width, 'column')})" for slot in self._slots)
        return f"Accumulator of {_count(self.n_rows, 'row')}" + (f": {sizes}" if sizes else "")

    def __getstate__(self) -> dict[str, Any]:
        """Copies share no waiting rows, and pickles need no GPU."""
        return vars(Accumulator()) | {"_slots": self._slots, "_summed": self._all_moments()}

    def _all_moments(self) -> Moments | None:
        """Waiting rows stay waiting, so that looking at a score does not change later bits."""
        if self._waiting is None or not self._waiting.n_rows:
            return self._summed
        if self._total is None:
            self._total = _plus(self._summed, self._waiting.matrices())
        return self._total

    def _add(self, batch: MatrixSet) -> None:
        if not self._slots:
            require_room_for_moments(sum(batch.widths))
        lazy = holds_dask([batch[0].values])
        if not lazy:
            self._check_opening_rows(batch)
        if lazy or batch.n_rows >= self._summed_from:
            self._summed = _plus(self._summed, batch)
        else:
            self._hold(batch)
        self._slots, self._total = self._slots or slots_of(batch), None

    def _hold(self, batch: MatrixSet) -> None:
        waiting, device = self._waiting, device_of(batch[0].values)
        if waiting is not None and not waiting.can_take(batch):
            self._summed, self._total = self._all_moments(), None
            waiting.n_rows = 0
        if waiting is None or waiting.device != device:
            waiting = _WaitingRows(Schema.of(batch), device)
        waiting.add(batch)
        self._waiting = waiting

    def _check_opening_rows(self, batch: MatrixSet) -> None:
        """A leftover column of row numbers cannot be seen in batches of one or two rows."""
        if not (0 < self.n_rows < 3 and (moments := self._all_moments())):
            return
        for index, matrix in enumerate(batch):
            spread, signs = moments.spread(index), [[-1], [1]][: self.n_rows]
            earlier = np.round(spread.mean + signs * spread.norms / np.sqrt(2), 9)
            rows = np.vstack([earlier, matrix.block(slice(3))])
            read_matrix(replace(matrix, values=rows), min_rows=1)


def _plus(earlier: Moments | None, batch: MatrixSet) -> Moments:
    with computation():
        moments = cluster_moments(batch) if holds_dask([batch[0].values]) else moments_of(batch)
        return moments if earlier is None else earlier.merge(moments)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class _WaitingRows:
    """Copies of small batches, side by side in double precision, on the host or on one device."""

    def __init__(self, schema: Schema, device: Any) -> None:
        self.schema, self.device, self.n_rows = schema, device, 0
        self._values = empty_on(device, _WAITING_ROWS, sum(schema.widths))

    def can_take(self, batch: MatrixSet) -> bool:
        fits = self.n_rows + batch.n_rows <= _WAITING_ROWS
        return fits and device_of(batch[0].values) == self.device

    def add(self, batch: MatrixSet) -> None:
        rows = slice(self.n_rows, self.n_rows + batch.n_rows)
        for matrix, span in zip(batch, self.schema.spans, strict=True):
            on_host = self.device is None
            self._values[rows, span] = matrix.stored(slice(None)) if on_host else matrix.values
        eps = tuple(max(old, m.eps) for old, m in zip(self.schema.eps, batch, strict=True))
        if eps != self.schema.eps:
            self.schema = replace(self.schema, eps=eps)
        self.n_rows = rows.stop

    def matrices(self) -> MatrixSet:
        schema, rows = self.schema, self._values[: self.n_rows]
        fields = zip(schema.spans, schema.names, schema.eps, strict=True)
        return MatrixSet(
            tuple(Matrix(rows[:, s], name, eps) for s, name, eps in fields), schema.labels
        )
