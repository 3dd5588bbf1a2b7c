"""The accumulator, for R, which holds its state as plain data so that saveRDS() keeps it."""

from typing import Any

import numpy as np

from .._inputs.matrix import MatrixSet
from .._inputs.r import matrices, table
from .._moments.moments import Moments, Schema
from .._runtime.arrays import EPS64
from .._runtime.dialect import literal, position
from .._runtime.errors import InputError, InputTypeError
from .accumulator import Accumulator
from .batches import Slot
from .waiting import WaitingRows

State = dict[str, Any] | None

_ARRAYS = ("shift", "offset", "products", "norm_cross", "norm_products")
# Each piece costs time to send, so a shorter one takes in the next batch.
_SHORTEST_PIECE = 512


def source(sent: dict[str, Any], argument: str = "mats") -> MatrixSet | Accumulator:
    """From R's `send_source()`, ready for `read_source`."""
    return restored(sent["accumulator"]) if "accumulator" in sent else matrices(sent, argument)


def update(state: State, batch: dict[str, Any]) -> State:
    return _flattened(restored(state).update(_collection(batch)))


def merge(state: State, other: State) -> State:
    return _flattened(restored(state).merge(restored(other)))


def restored(state: State) -> Accumulator:
    if state is None:
        return Accumulator()
    slots = tuple(
        Slot(m["label"], m["name"], m["width"], _names(m["columns"])) for m in state["matrices"]
    )
    labels, names, widths = zip(*((s.label, s.name, s.width) for s in slots), strict=True)
    summed = None
    if (sums := state["summed"]) is not None:
        summed = Moments(
            Schema(labels, names, widths, tuple(sums["eps"].tolist())),
            int(sums["n_rows"]),
            **{name: np.ascontiguousarray(sums[name]) for name in _ARRAYS},
            roots=tuple(map(np.ascontiguousarray, sums["roots"])),
        )
    schema = Schema(labels, names, widths, (EPS64,) * len(slots))
    waiting = WaitingRows(schema, lent=[piece.T for piece in state["waiting"]])
    return Accumulator._from_parts(slots, summed, waiting)


def _flattened(accumulator: Accumulator) -> State:
    """Row counts are doubles, since R's integers end at 2**31.

    R keeps its first `kept` pieces of waiting rows, and puts those in `waiting` after them. A piece
    has a column for each sample, which in R's memory order is a plain copy.
    """
    slots, summed, waiting = accumulator._parts()
    if not slots:
        return None
    sums = None
    if summed is not None:
        sums = {name: getattr(summed, name) for name in _ARRAYS} | {
            "n_rows": float(summed.n_rows),
            "eps": np.array(summed.schema.eps),
            "roots": list(summed.roots),
        }
    kept, pieces = 0, []
    if waiting is not None:
        kept, rows = len(waiting.lent), waiting.own_rows
        if kept and len(waiting.lent[-1]) < _SHORTEST_PIECE:
            kept, rows = kept - 1, np.vstack([waiting.lent[-1], rows])
        pieces = [rows.T] if len(rows) else []
    return {
        "n_rows": float(accumulator.n_rows),
        "matrices": [vars(slot) for slot in slots],
        "summed": sums,
        "kept": kept,
        "waiting": pieces,
    }


def _names(columns: Any) -> tuple[str, ...] | None:
    """R sends a vector of one name as a single string."""
    return None if columns is None else tuple(np.atleast_1d(columns).tolist())


def _collection(sent: dict[str, Any]) -> list[Any] | dict[str, Any]:
    if sent["items"] is None:
        raise InputTypeError(
            f"batch must be a list of matrices, such as list(x, y), not one {sent['kind']}."
        )
    tables = [table(item) for item in sent["items"]]
    if not any(sent["names"]):
        return tables
    names = [name or str(position(index)) for index, name in enumerate(sent["names"])]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"Two matrices are named {literal(repeated[0])}. Batches are matched by name, so give "
            "each its own."
        )
    return dict(zip(names, tables, strict=True))
