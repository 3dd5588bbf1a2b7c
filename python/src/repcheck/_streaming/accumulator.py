"""Moments gathered batch by batch."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from .._inputs.checks import read_matrix
from .._inputs.matrix import MatrixSet
from .._moments.moments import Moments, Schema, moments_of, require_room_for_moments
from .._runtime.devices import device_of
from .._runtime.dialect import listing, spell
from .._runtime.errors import InputError, InputTypeError
from .._runtime.pickling import public
from .._runtime.threads import computation
from .batches import Slot, column_orders, matching_order, read_batch, slots_of
from .dask_arrays import cluster_moments, holds_dask
from .waiting import WAITING_ROWS, WaitingRows

_ROWS_THAT_SHOW_ROW_NUMBERS = 3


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

    def __init__(self) -> None:
        self._slots: tuple[Slot, ...] = ()
        self._summed: Moments | None = None
        self._waiting: WaitingRows | None = None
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

    def _parts(self) -> tuple[tuple[Slot, ...], Moments | None, WaitingRows | None]:
        """The whole state, for R to hold."""
        return self._slots, self._summed, self._waiting

    @classmethod
    def _from_parts(
        cls, slots: tuple[Slot, ...], summed: Moments | None, waiting: WaitingRows
    ) -> Self:
        accumulator = cls()
        accumulator._slots, accumulator._summed, accumulator._waiting = slots, summed, waiting
        return accumulator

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
        if lazy or batch.n_rows >= WAITING_ROWS // 2:
            self._summed = _plus(self._summed, batch)
        else:
            self._hold(batch)
        self._slots, self._total = self._slots or slots_of(batch), None

    def _hold(self, batch: MatrixSet) -> None:
        waiting, device = self._waiting, device_of(batch[0].values)
        if waiting is not None and not waiting.can_take(batch):
            self._summed, self._total = self._all_moments(), None
            waiting.clear()
        if waiting is None or waiting.device != device:
            waiting = WaitingRows(Schema.of(batch), device)
        waiting.add(batch)
        self._waiting = waiting

    def _check_opening_rows(self, batch: MatrixSet) -> None:
        """A leftover column of row numbers cannot be seen in batches of one or two rows."""
        waiting = self._waiting
        if waiting is None or not 0 < waiting.n_rows < _ROWS_THAT_SHOW_ROW_NUMBERS:
            return
        for earlier, matrix in zip(waiting.matrices(), batch, strict=True):
            if matrix.columns and waiting.device is None:
                rows = np.vstack([earlier.values, matrix.block(slice(_ROWS_THAT_SHOW_ROW_NUMBERS))])
                read_matrix(replace(matrix, values=rows))


def _plus(earlier: Moments | None, batch: MatrixSet) -> Moments:
    with computation():
        moments = cluster_moments(batch) if holds_dask([batch[0].values]) else moments_of(batch)
        return moments if earlier is None else earlier.merge(moments)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
