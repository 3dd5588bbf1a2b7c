"""Epochs, and other arrays whose channels are not their columns, as rows of samples and back."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._inputs.containers import Table, is_data_frame, is_instance
from .._inputs.estimators import is_named_series
from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices
from .._runtime.dialect import listing, position, spell
from .._runtime.errors import InputError
from .._runtime.options import whole_number

_PROBED = 64


def checked_axis(channel_axis: Any) -> int | None:
    """As Python counts."""
    if channel_axis is None:
        return None
    axis = whole_number("channel_axis", channel_axis, minimum=-3) - position(0)
    if not -3 * (position(0) == 0) <= axis <= 2:
        raise InputError(f"channel_axis must be from {position(0)} to {position(2)}.")
    return axis


@dataclass(frozen=True)
class Layout:
    """`lengths` are those of the axes beside the channels', if rows had to be made of them."""

    axis: int = 1
    lengths: tuple[int, ...] | None = None

    def shaped(self, rows: Floats) -> Floats:
        if self.lengths is None:
            return rows
        return np.moveaxis(rows.reshape(*self.lengths, rows.shape[1]), -1, self.axis)

    def in_time(self, matrix: Matrix, left_out: Indices) -> Indices:
        """The rows, epoch after epoch. Time is the axis along which they change the least."""
        order = np.arange(matrix.n_rows)
        if self.lengths is not None and len(self.lengths) == 2 and min(self.lengths) > 1:
            corner = order.reshape(self.lengths)[:_PROBED, :_PROBED]
            values = matrix.block(corner.ravel(), slice(_PROBED)).reshape(*corner.shape, -1)
            down, across = (np.abs(np.diff(values, axis=axis)).mean() for axis in (0, 1))
            order = order.reshape(self.lengths).T.ravel() if down < across else order
        return order[~np.isin(order, left_out)]

    def named(self, rows: Indices) -> str:
        if self.lengths is None or len(self.lengths) == 1:
            return f"row{'s' * (len(rows) > 1)} {listing(str(position(row)) for row in rows)}"
        places = [[str(position(i)) for i in np.unravel_index(row, self.lengths)] for row in rows]
        for place in places:
            place.insert(self.axis, spell(python=":", r=""))
        return listing(f"[{', '.join(place)}]" for place in places)


def as_rows(data: Any, axis: int | None, name: str) -> tuple[Any, Layout]:
    """A data frame's channels are always its columns."""
    values = data.values if isinstance(data, Table) else data
    if isinstance(values, list | tuple) and values and getattr(values[0], "ndim", 0) == 2:
        if len({tuple(epoch.shape) for epoch in values}) > 1:
            raise InputError(f"The epochs of {name} differ in shape. Join them into one matrix.")
        values = np.array(values)
    elif isinstance(values, list | tuple) and axis is not None:
        with suppress(ValueError):  # the door explains rows of different lengths
            values = np.asarray(values)
    ndim = getattr(values, "ndim", 0)
    if ndim == 3 and axis is None:
        example = spell(python="1 for (epochs, channels, times)", r="1 for [channel, time, epoch]")
        raise InputError(
            f"{name} has 3 dimensions {tuple(values.shape)}. If it holds epochs, say which axis "
            f"has the channels with channel_axis, such as {example}."
        )
    # R sends row labels with a data frame, and none with an array whose channels are to move.
    is_frame = is_data_frame(values) or (isinstance(data, Table) and data.row_labels is not None)
    axis = 1 if axis is None else max(axis + ndim, 0) if axis < 0 else axis
    if ndim != 3 and (ndim != 2 or axis or is_frame):
        return data, Layout()
    if ndim == 2:
        moved = values.T
    else:
        moved = (
            values.movedim(axis, -1)
            if is_instance(values, "torch", "Tensor")
            else np.moveaxis(np.asanyarray(values), axis, -1)
        )
    lengths = tuple(moved.shape[:-1])
    rows = moved.reshape(int(np.prod(lengths)), moved.shape[-1])
    return replace(data, values=rows) if isinstance(data, Table) else rows, Layout(axis, lengths)


def in_container_of(data: Any, values: Floats) -> Any:
    """With its labels, and in its precision if that is a floating one."""
    if isinstance(data, Mapping) and not hasattr(data, "shape"):
        return dict(zip(data, values[0].tolist(), strict=True))
    if is_instance(data, "torch", "Tensor"):
        dtype = data.dtype if data.is_floating_point() else None
        return sys.modules["torch"].as_tensor(values, dtype=dtype, device=data.device)
    if getattr(getattr(data, "dtype", None), "kind", "") == "f":
        values = values.astype(data.dtype, copy=False)
    if is_named_series(data):
        return type(data)(values[0], data.index, name=data.name)
    if type(data).__module__.startswith("xarray"):
        return data.copy(data=values)
    if not is_data_frame(data):
        return values
    if hasattr(data, "iloc"):  # pandas, whose labels may repeat or be no text
        is_single = all(dtype == np.float32 for dtype in data.dtypes)
        frame = type(data)(values, data.index, data.columns, np.float32 if is_single else None)
        frame.attrs = dict(data.attrs)
        return frame
    import narwhals as nw

    old = nw.from_native(data, eager_only=True)
    new = nw.from_dict(dict(zip(old.columns, values.T, strict=True)), backend=old.implementation)
    floats = (nw.col(name).cast(dtype) for name, dtype in old.schema.items() if dtype.is_float())
    return new.with_columns(*floats).to_native()
