"""Small batches, held until they are worth summing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._moments.moments import Schema
from .._runtime.arrays import Floats
from .._runtime.devices import device_of, empty_on

# Starting threads and merging moments cost as much as summing about two thousand rows.
WAITING_ROWS = 16_384


class WaitingRows:
    """Copies of batches, side by side in double precision, on the host or on one device.

    `lent` pieces are earlier rows that never change. They are copied only when all rows are read,
    so that R, which restores an accumulator for each batch, pays only for that batch.
    """

    def __init__(self, schema: Schema, device: Any = None, lent: Sequence[Floats] = ()) -> None:
        self.schema, self.device, self.lent = schema, device, lent
        self.n_rows = sum(map(len, lent))
        self._values = empty_on(device, WAITING_ROWS, sum(schema.widths))

    @property
    def own_rows(self) -> Any:
        """Those after the lent ones."""
        return self._values[sum(map(len, self.lent)) : self.n_rows]

    def can_take(self, batch: MatrixSet) -> bool:
        fits = self.n_rows + batch.n_rows <= WAITING_ROWS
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

    def clear(self) -> None:
        self.n_rows, self.lent = 0, ()

    def matrices(self) -> MatrixSet:
        if self.lent:
            np.concatenate(self.lent, out=self._values[: sum(map(len, self.lent))])
        schema, rows = self.schema, self._values[: self.n_rows]
        fields = zip(schema.spans, schema.names, schema.eps, strict=True)
        return MatrixSet(
            tuple(Matrix(rows[:, s], name, eps) for s, name, eps in fields), schema.labels
        )
