"""Try a model out where it may fail: on missing numbers, and beyond the data, as log(x) does."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from .._runtime.arrays import Floats
from .columns import Column, refuse_missing
from .density import REACH
from .predictor import Predictor

IsDefined = Callable[[int, float], bool]


def require_missing_accepted(predictor: Predictor, table: str) -> None:
    """Name a column whose missing numbers make the model fail. `table` is what to call the data."""
    columns = predictor.columns
    holed = {axis: c.missing_rows() for axis, c in enumerate(columns) if c.has_missing}
    if not holed:
        return
    rows = [0, *(missing[0] for missing in holed.values())]
    batch = np.stack([column.values[rows] for column in columns])
    if predictor.tried(batch) is not None:
        return
    filled = batch.copy()
    for axis, missing in holed.items():
        filled[axis] = np.delete(columns[axis].values, missing)[0]
    if predictor.tried(filled) is None:
        return
    for axis in holed:
        filled[axis] = batch[axis]
        if predictor.tried(filled) is None:
            raise refuse_missing(table, columns[axis])


def confined(
    predictor: Predictor, axes: Iterable[int], is_defined: IsDefined, bandwidth: float
) -> Predictor:
    """With the model's input stopped at the data's edge, where it is not defined beyond."""
    columns = list(predictor.columns)
    for axis in (axis for axis in axes if columns[axis].kind == "real"):
        column = columns[axis]
        least, most = _extremes(column, bandwidth)
        floor = column.floor if is_defined(axis, least) else column.low
        ceiling = np.inf if is_defined(axis, most) else float(np.nanmax(column.values))
        columns[axis] = replace(column, floor=floor, ceiling=ceiling)
    return replace(predictor, columns=columns)


def defined_by_trial(predictor: Predictor, bandwidth: float) -> IsDefined | None:
    """None, after one call, for a model that predicts at all the edges."""
    columns = predictor.columns
    rows = np.stack([column.values[:2] for column in columns])

    def is_defined(axes: int | list[int], values: float | Floats) -> bool:
        batch = rows.copy()
        batch[axes] = values
        return predictor.tried(batch) is not None

    real = [axis for axis, column in enumerate(columns) if column.kind == "real"]
    extremes = np.array([_extremes(columns[axis], bandwidth) for axis in real])
    if not real or is_defined(real, extremes) or predictor.tried(rows) is None:
        return None
    return is_defined


def _extremes(column: Column, bandwidth: float) -> tuple[float, float]:
    """The least and greatest input that a draw can give."""
    reach = REACH * bandwidth * column.span
    return max(column.floor, column.low - reach), column.low + column.span + reach
