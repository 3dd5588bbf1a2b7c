"""The accumulator, for R, which holds its moments as plain data so that saveRDS() keeps them."""

from typing import Any

import numpy as np

from .._inputs.checks import NamedItems
from .._inputs.matrix import Matrix, MatrixSet
from .._inputs.r import matrices
from .._moments.moments import Moments, Schema
from .._runtime.r import names_of
from .accumulator import Accumulator
from .batches import Slot
from .state import State

Plain = dict[str, Any] | None
_ARRAYS = ("shift", "offset", "norm_cross", "norm_products")


def source(sent: dict[str, Any], argument: str = "mats") -> NamedItems | Accumulator:
    """From R's `send_source()`, ready for `read_source`."""
    return _restored(sent["accumulator"]) if "accumulator" in sent else matrices(sent, argument)


def update(state: Plain, batch: dict[str, Any]) -> Plain:
    return _flattened(_restored(state).update(matrices(batch, "batch")))


def merge(state: Plain, other: Plain) -> Plain:
    return _flattened(_restored(state).merge(_restored(other)))


def _restored(state: Plain) -> Accumulator:
    accumulator = Accumulator()
    accumulator._may_wait = False  # saveRDS() would take those rows along
    if state is None:
        return accumulator
    slots = tuple(
        Slot(m["label"], m["name"], m["width"], names_of(m["columns"])) for m in state["matrices"]
    )
    summed = None
    if (sums := state["summed"]) is not None:
        labels, names, widths = zip(*((s.label, s.name, s.width) for s in slots), strict=True)
        summed = Moments(
            Schema(labels, names, widths, tuple(sums["eps"].tolist())),
            int(sums["n_rows"]),
            **{name: np.ascontiguousarray(sums[name]) for name in _ARRAYS},
            products=sums["products"].T,  # symmetric, and so in C order with no copy
            roots=tuple(sums["roots"]),
            steps=np.asarray(sums.get("steps", 0.0)),
            n_steps=sums.get("n_steps", 0),
            guesses=np.asarray(sums.get("guesses", 0.0)),
        )
    accumulator._state = State(slots, summed)
    # Those saved by 0.1.0 hold rows too, in pieces with a column for each sample.
    for piece in state.get("waiting", ()):
        parts = np.split(piece.T, np.cumsum([slot.width for slot in slots[:-1]], dtype=int), axis=1)
        named = zip(parts, slots, strict=True)
        accumulator._add(
            MatrixSet(tuple(Matrix(p, s.name) for p, s in named), tuple(s.label for s in slots))
        )
    return accumulator


def _flattened(accumulator: Accumulator) -> Plain:
    """Row counts are doubles, since R's integers end at 2**31."""
    if (summed := accumulator._state.summed) is None:
        return None
    sums = {name: getattr(summed, name) for name in _ARRAYS}
    sums["products"] = summed.products.T
    sums |= {"n_rows": float(summed.n_rows), "eps": np.array(summed.schema.eps)}
    sums |= {"steps": summed.steps, "n_steps": float(summed.n_steps), "guesses": summed.guesses}
    slots = [vars(slot) for slot in accumulator._state.slots]
    return {"matrices": slots, "summed": sums | {"roots": list(summed.roots)}}
