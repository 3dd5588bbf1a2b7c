"""Read a table of typed columns, and build batches of draws in the same container."""

import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from .._inputs.checks import read_matrix
from .._inputs.containers import is_data_frame
from .._inputs.identifiers import is_row_numbers, refuse_row_numbers
from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats
from .._runtime.memory import require_memory
from .._runtime.pickling import saved_part
from .columns import Column, number_column, read_column


@saved_part
@dataclass(frozen=True, eq=False)
class TypedTable:
    """A batch is an array with one row for each column, coded as `Column.values` is.

    `builder(columns, batch)` makes the user's container of it. A frame's builder also takes
    `scaled=True`.
    """

    columns: list[Column]
    builder: Callable[..., Any]
    is_frame: bool = False
    row_labels: Any = None

    @property
    def n_rows(self) -> int:
        return len(self.columns[0].values)

    def rows(self, rows: Any = slice(None)) -> Floats:
        """Training rows as a batch."""
        return np.stack([column.values[rows] for column in self.columns])

    def build(self, batch: Floats, **options: bool) -> Any:
        return self.builder(self.columns, batch, **options)


def read_table(data: Any, resolution: int, wanted: list[str] | None = None) -> TypedTable:
    """From a frame that has all the `wanted` columns, only those are read."""
    if isinstance(data, pd.Series):
        data = data.to_frame()
    if isinstance(data, pd.DataFrame):
        return _from_pandas(data[wanted] if _has(data.columns, wanted) else data, resolution)
    if not isinstance(data, np.ndarray | list | tuple) and is_data_frame(data):
        frame = nw.from_native(data, eager_only=True)
        return _from_frame(
            frame.select(wanted) if _has(frame.columns, wanted) else frame, resolution
        )
    if _is_mixed(data):
        cells = pd.DataFrame(np.asarray(data, dtype=object))
        names = [f"x{index}" for index in range(cells.shape[1])]
        columns = read_columns([series for _, series in cells.items()], names, "X", resolution)
        return TypedTable(columns, partial(_as_array, np.dtype(object)))
    return _from_matrix(data, resolution)


def read_columns(
    series: Sequence[pd.Series], names: Sequence[str], table: str, resolution: int
) -> list[Column]:
    check_shape(len(series[0]) if series else 2, len(series), table)
    return [
        read_feature(values, name, names, table, resolution)
        for values, name in zip(series, names, strict=True)
    ]


def check_shape(n_rows: int, width: int, table: str) -> None:
    read_matrix(Matrix(np.broadcast_to(0, (n_rows, width)), table))


def read_feature(
    series: pd.Series,
    name: str,
    names: Sequence[str],
    table: str,
    resolution: int,
    in_frame: bool = True,
    n_cases: float | None = None,
) -> Column:
    column = read_column(series, name, table, resolution, in_frame, n_cases or len(series))
    if column.kind != "categories" and is_row_numbers(name, column.decoded(column.values), names):
        raise refuse_row_numbers(table, name)
    return column


def _has(columns: Collection[Any], wanted: list[str] | None) -> bool:
    return wanted is not None and set(wanted) <= set(columns)


def _is_mixed(data: Any) -> bool:
    if not isinstance(data, np.ndarray | list | tuple):
        return False
    try:
        values = np.asarray(data)
    except ValueError:  # ragged rows, which read_matrix refuses in words
        return False
    return values.dtype.kind in "OUT" and values.ndim in (1, 2)


def _from_pandas(frame: pd.DataFrame, resolution: int) -> TypedTable:
    """Not through narwhals, which refuses repeated column names."""
    series = [values for _, values in frame.items()]
    columns = read_columns(series, [str(label) for label in frame.columns], "X", resolution)
    samples = [
        values.iloc[[] if column.is_smoothed else column.level_rows()]
        for values, column in zip(series, columns, strict=True)
    ]
    builder = partial(_as_pandas, samples, frame.columns)
    return TypedTable(columns, builder, is_frame=True, row_labels=frame.index)


@saved_part
def _as_pandas(
    samples: list[pd.Series],
    labels: pd.Index,
    columns: list[Column],
    batch: Floats,
    scaled: bool = False,
) -> pd.DataFrame:
    def series(sample: pd.Series, column: Column, values: Floats) -> pd.Series:
        if scaled and column.kind != "categories":
            return pd.Series(column.scaled(values))
        if column.is_smoothed:
            return pd.Series(_typed(column, values), copy=False).astype(sample.dtype)
        return sample.take(values.astype(np.intp)).reset_index(drop=True)

    frame = pd.DataFrame(dict(enumerate(map(series, samples, columns, batch))))
    frame.columns = labels
    return frame


def _from_frame(frame: Any, resolution: int) -> TypedTable:
    def as_pandas(series: Any) -> pd.Series:
        if series.dtype.is_float():
            return pd.Series(series.to_numpy())
        if series.dtype == nw.Enum:
            return pd.Series(pd.Categorical(series.to_list(), list(series.dtype.categories)))
        is_declared = series.dtype == nw.Categorical
        return pd.Series(series.to_list(), dtype="category" if is_declared else object)

    series = list(frame.iter_columns())
    columns = read_columns([as_pandas(s) for s in series], frame.columns, "X", resolution)
    samples = [
        (values.head(0) if column.is_smoothed else values[column.level_rows()]).to_frame()
        for values, column in zip(series, columns, strict=True)
    ]
    return TypedTable(columns, partial(_as_frame, [s.to_native() for s in samples]), is_frame=True)


@saved_part
def _as_frame(
    samples: list[Any], columns: list[Column], batch: Floats, scaled: bool = False
) -> Any:
    backend = nw.get_native_namespace(nw.from_native(samples[0]))

    def series(native: Any, column: Column, values: Floats) -> Any:
        sample = nw.from_native(native, eager_only=True).get_column(column.name)
        if scaled and column.kind != "categories":
            return nw.new_series(column.name, column.scaled(values), backend=backend)
        if column.is_smoothed:
            return nw.new_series(column.name, values, backend=backend).cast(sample.dtype)
        return sample[values.astype(np.intp)]

    built = map(series, samples, columns, batch)
    return nw.concat([values.to_frame() for values in built], how="horizontal").to_native()


def _from_matrix(data: Any, resolution: int) -> TypedTable:
    matrix = read_matrix(data)
    require_memory(
        16 * matrix.n_rows * matrix.width, "Holding X by columns", "Use fewer rows or columns."
    )
    numbers = np.ascontiguousarray(matrix.stored(slice(None)).T)
    columns = [
        number_column(row, f"x{index}", resolution, len(row)) for index, row in enumerate(numbers)
    ]
    build: Callable[..., Any] = partial(_as_array, numbers.dtype)
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(data, torch.Tensor):
        build = partial(_as_tensor, build, data.dtype, data.device)
    elif not isinstance(matrix.values, np.ndarray):
        build = partial(_as_sparse, build, type(data))
    return TypedTable(columns, build)


@saved_part
def _as_array(dtype: np.dtype, columns: list[Column], batch: Floats) -> np.ndarray:
    if dtype.kind != "O" and all(column.is_smoothed for column in columns):
        return batch.T.astype(dtype, order="C")
    array = np.empty(batch.shape[::-1], dtype)
    for index, (column, values) in enumerate(zip(columns, batch, strict=True)):
        array[:, index] = _typed(column, values)
    return array


@saved_part
def _as_tensor(build: Any, dtype: Any, device: Any, columns: list[Column], batch: Floats) -> Any:
    return sys.modules["torch"].from_numpy(build(columns, batch)).to(device, dtype)


@saved_part
def _as_sparse(build: Any, container: type, columns: list[Column], batch: Floats) -> Any:
    return container(build(columns, batch))


def _typed(column: Column, values: Floats) -> np.ndarray:
    if column.kind == "whole":
        return values.astype(np.int64 if column.ceiling < 2**63 else np.uint64)
    return column.decoded(values)
