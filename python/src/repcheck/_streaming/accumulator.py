"""Moments gathered batch by batch."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from .._inputs.matrix import MatrixSet
from .._moments.moments import Moments, require_room_for_moments
from .._runtime.dialect import listing, spell
from .._runtime.errors import InputError, InputTypeError
from .._runtime.forks import ProcessLock
from .._runtime.pickling import public
from .._runtime.threads import computation
from .batches import column_orders, matching_order, read_batch, slots_of
from .dask_arrays import holds_dask
from .state import State, waiting_rows

if TYPE_CHECKING:
    import pandas as pd


@public()
class Accumulator:
    """Gathers matrices batch by batch, in memory that does not grow with their rows.

    The measures that stream (see `list_measures`) take it in place of `mats`, as does `similarity`
    where it needs no shuffles. They give the score of all rows together, however the rows were
    cut into batches.

    It keeps the means and centred cross-products of all columns, 8 w**2 bytes for w columns, and
    up to 16,384 rows of small batches that wait to be summed. It can be pickled, and
    updated from several threads.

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

    _may_wait = True

    def __init__(self) -> None:
        self._state, self._lock = State(), ProcessLock()

    @property
    def n_rows(self) -> int:
        return self._state.n_rows

    @property
    def widths(self) -> dict[str, int]:
        return {slot.label: slot.width for slot in self._state.slots}

    @computation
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
        with self._lock():
            if (batch := read_batch(batch_of_matrices, self._state.slots)) is not None:
                self._add(batch)
        return self

    @computation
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
        merged, mine, theirs = Accumulator(), self._settled(), other._settled()
        if mine.summed is None or theirs.summed is None:
            merged._state = theirs if mine.summed is None else mine
            return merged
        order = matching_order(mine.slots, theirs.summed.names, "the other accumulator")
        columns = column_orders(
            mine.slots, [theirs.slots[i] for i in order], "the other accumulator"
        )
        moved = order != sorted(order) or any(columns)
        arranged = theirs.summed.select(order, columns) if moved else theirs.summed
        merged._state = State(mine.slots, mine.summed.merge(arranged))
        return merged

    def to_frame(self) -> "pd.DataFrame":
        """One row for each `matrix`, with its `n_rows` so far and its `n_columns`."""
        import pandas as pd

        rows = [(slot.label, self.n_rows, slot.width) for slot in self._state.slots]
        return pd.DataFrame(rows, columns=["matrix", "n_rows", "n_columns"])

    def moments(self) -> Moments:
        """What the measures read."""
        total = self._settled().summed
        if total is None or total.n_rows < 2:
            add = spell(python="update()", r="x <- update(x, batch)")
            raise InputError(
                f"Too few rows: the accumulator has {self.n_rows} sample(s), and at least 2 are "
                f"needed. Add rows with {add}."
            )
        return total.checked()

    def __repr__(self) -> str:
        sizes = listing(
            f"{slot.label} ({_count(slot.width, 'column')})" for slot in self._state.slots
        )
        return f"Accumulator of {_count(self.n_rows, 'row')}" + (f": {sizes}" if sizes else "")

    def __getstate__(self) -> dict[str, Any]:
        """Copies share no waiting rows, and pickles need no GPU."""
        settled = self._settled()
        return {"_slots": settled.slots, "_summed": settled.summed}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._state, self._lock = State(saved["_slots"], saved["_summed"]), ProcessLock()

    def _settled(self) -> State:
        """Waiting rows stay waiting, so that looking at a score does not change later bits."""
        with self._lock():
            return State(self._state.slots, self._state.total)

    def _add(self, batch: MatrixSet) -> None:
        state = self._state
        if not state.slots:
            require_room_for_moments(sum(batch.widths))
        lazy = holds_dask([batch[0].values])
        if not lazy:
            state.check_opening_rows(batch)
        if lazy or not self._may_wait or 2 * batch.n_rows >= waiting_rows(batch):
            state = state.with_summed(batch)
        else:
            if not state.has_room_for(batch):
                # In a step of its own, since the batch will overwrite the rows that waited.
                state = self._state = state.flushed()
            state = state.with_waiting(batch)
        self._state = replace(state, slots=state.slots or slots_of(batch))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
