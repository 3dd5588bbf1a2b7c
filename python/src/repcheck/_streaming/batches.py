"""Check one batch, and that it continues the batches before it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._inputs.checks import check_same_rows, device_matrices, named_items, read_named
from .._inputs.column_names import column_order, in_column_order
from .._inputs.containers import Table, unpack
from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.dialect import listing, spell
from .._runtime.errors import InputError
from .._runtime.pickling import saved_part
from .dask_arrays import holds_dask, lazy_matrices


@saved_part
@dataclass(frozen=True)
class Slot:
    """What one matrix keeps from batch to batch."""

    label: str
    name: str
    width: int
    columns: tuple[str, ...] | None


def slots_of(batch: MatrixSet) -> tuple[Slot, ...]:
    pairs = zip(batch.labels, batch, strict=True)
    return tuple(Slot(label, m.name, m.width, m.columns) for label, m in pairs)


def read_batch(batch: Any, slots: Sequence[Slot]) -> MatrixSet | None:
    """In the order of `slots`, if there are any yet. None for a batch with no rows."""
    items, labels, names = named_items(batch, "batch")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"Two matrices are named {repeated[0].removeprefix('matrix ')}. Batches are matched by "
            "name, so give each its own."
        )
    if slots:
        order = matching_order(slots, names, "this batch")
        items, labels, names = ([field[i] for i in order] for field in (items, labels, names))
    unread = lazy_matrices(items, names) if holds_dask(items) else device_matrices(items, names)
    matrices = unread or _host_matrices(items, names, slots)
    check_same_rows(matrices)
    if matrices[0].n_rows == 0:
        return None
    read = MatrixSet(tuple(matrices), tuple(labels))
    orders = column_orders(slots, slots_of(read), "this batch") if slots else []
    if not unread:
        read_named(matrices, labels, names, min_rows=1)
    for index, order in enumerate(orders):
        if order is not None:
            matrices[index] = in_column_order(matrices[index], slots[index].columns, "")
    return MatrixSet(tuple(matrices), tuple(labels))


def matching_order(slots: Sequence[Slot], names: Sequence[str], newcomer: str) -> list[int]:
    """Where each slot's matrix stands among `names`."""
    known = [slot.name for slot in slots]
    if known == list(names):
        return list(range(len(known)))
    if sorted(known) != sorted(names):
        changes = [f"lacks {name}" for name in known if name not in names]
        changes += [f"adds {name}" for name in names if name not in known]
        raise InputError(
            f"Compared with the rows so far, {newcomer} {listing(changes)}. "
            "Give the same matrices each time, under the same names."
        )
    return [names.index(name) for name in known]


def column_orders(slots: Sequence[Slot], others: Sequence[Slot], newcomer: str) -> list[Any]:
    """For each matrix, where its columns so far stand in the newcomer, or None for as they are."""
    pairs = list(zip(slots, others, strict=True))
    for slot, other in pairs:
        if other.width != slot.width:
            raise InputError(
                f"So far {slot.name} had {slot.width} column(s), and in {newcomer} it has "
                f"{other.width}. Give it the same columns each time."
            )
    return [
        column_order(other.columns, slot.columns, f"{slot.name} in {newcomer}", "the accumulator")
        for slot, other in pairs
    ]


def _host_matrices(items: list[Any], names: list[str], slots: Sequence[Slot]) -> list[Matrix]:
    """A vector is a column, but slicing one row out of a matrix leaves a vector too."""
    matrices = [unpack(item, name) for item, name in zip(items, names, strict=True)]
    vectors = [
        matrix.width == 1
        and matrix.n_rows > 1
        and np.ndim(item.values if isinstance(item, Table) else item) == 1
        for item, matrix in zip(items, matrices, strict=True)
    ]
    if not slots and all(vectors):
        row = spell(python="x[i : i + 1]", r="x[i, , drop = FALSE]")
        column = spell(python="x[:, None]", r="cbind(x)")
        raise InputError(
            "The first batch holds only vectors, and each could be one row or one column. "
            f"Pass matrices: {row} for a row, or {column} for a column."
        )
    for index, slot in enumerate(slots):
        if vectors[index] and matrices[index].n_rows == slot.width:
            matrices[index] = _as_row(matrices[index])
    return matrices


def _as_row(vector: Matrix) -> Matrix:
    labels = [] if vector.row_labels is None else list(vector.row_labels)
    named = labels and all(isinstance(label, str) for label in labels)
    columns = tuple(map(str, labels)) if named else None
    return replace(vector, values=vector.block(slice(None)).T, columns=columns, row_labels=None)
