"""What an accumulator holds. A state never changes, so an interrupt cannot leave half a batch."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._inputs.checks import read_matrix
from .._inputs.matrix import Matrix, MatrixSet
from .._moments.moments import Moments, Schema, moments_of
from .._runtime.devices import device_of, empty_on, has_room
from .._runtime.forks import cached_property
from .._runtime.threads import computation
from .batches import Slot
from .dask_arrays import cluster_moments, holds_dask

# Starting threads and merging moments cost as much as summing about two thousand rows.
_WAITING_ROWS = 16_384
# A GPU sums so quickly that merging, on the host, is all the cost.
_DEVICE_WAITING_VALUES, _DEVICE_WAITING_ROWS = 2**28, 2**17


def waiting_rows(batch: MatrixSet) -> int:
    """How many rows of batches like this one may wait."""
    if batch.device is None:
        return _WAITING_ROWS
    rows = min(_DEVICE_WAITING_ROWS, _DEVICE_WAITING_VALUES // sum(batch.widths))
    return rows if has_room(batch.device, 8 * 8 * rows * sum(batch.widths)) else 0


@dataclass(frozen=True, eq=False)
class State:
    """Small batches wait side by side in the first `n_waiting` rows of `buffer`, as in `schema`."""

    slots: tuple[Slot, ...] = ()
    summed: Moments | None = None
    n_waiting: int = 0
    buffer: Any = None
    schema: Any = None

    @property
    def n_rows(self) -> int:
        return self.n_waiting + (0 if self.summed is None else self.summed.n_rows)

    @cached_property
    def total(self) -> Moments | None:
        if not self.n_waiting:
            return self.summed
        schema, rows = self.schema, self.buffer[: self.n_waiting]
        fields = zip(schema.spans, schema.names, schema.eps, strict=True)
        waiting = tuple(Matrix(rows[:, span], name, eps) for span, name, eps in fields)
        return self.with_summed(MatrixSet(waiting, schema.labels)).summed

    @computation
    def with_summed(self, batch: MatrixSet) -> "State":
        moments = cluster_moments(batch) if holds_dask([batch[0].values]) else moments_of(batch)
        return replace(self, summed=moments if self.summed is None else self.summed.merge(moments))

    def has_room_for(self, batch: MatrixSet) -> bool:
        if self.buffer is None or batch.device != device_of(self.buffer):
            return False
        return self.n_waiting + batch.n_rows <= len(self.buffer)

    def flushed(self) -> "State":
        return replace(self, summed=self.total, n_waiting=0)

    def with_waiting(self, batch: MatrixSet) -> "State":
        buffer, device, schema = self.buffer, batch.device, self.schema
        if not self.has_room_for(batch):
            buffer, schema = (
                empty_on(device, waiting_rows(batch), sum(batch.widths)),
                Schema.of(batch),
            )
        rows = slice(self.n_waiting, self.n_waiting + batch.n_rows)
        for matrix, span in zip(batch, schema.spans, strict=True):
            buffer[rows, span] = matrix.stored(slice(None)) if device is None else matrix.values
        eps = tuple(max(old, matrix.eps) for old, matrix in zip(schema.eps, batch, strict=True))
        if eps != schema.eps:
            schema = replace(schema, eps=eps)
        return State(self.slots, self.summed, rows.stop, buffer, schema)

    def check_opening_rows(self, batch: MatrixSet) -> None:
        """A column that counts the rows cannot be seen in batches of one or two."""
        if not (0 < self.n_rows < 3 and self.total):
            return
        for index, matrix in enumerate(batch):
            # So few rows lie at their mean, or to either side of it.
            spread, signs = self.total.spread(index), [[-1], [1]][: self.n_rows]
            earlier = np.round(spread.mean + signs * spread.norms / np.sqrt(2), 6)
            rows = np.vstack([earlier, matrix.block(slice(3))])
            read_matrix(replace(matrix, values=rows), min_rows=1)
