"""Read a table of typed columns, find its features, and build batches in the same container."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from .._inputs.checks import read_matrix
from .._inputs.containers import is_data_frame, is_instance, unpack
from .._inputs.identifiers import is_row_numbers, refuse_row_numbers
from .._inputs.lookup import place_of
from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats
from .._runtime.dialect import literal
from .._runtime.errors import InputError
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


def read_table(
    data: Any, resolution: int, wanted: list[str] | None = None, categorical: Any = None
) -> TypedTable:
    """From a frame that has all the `wanted` columns, only those are read."""
    if isinstance(data, pd.Series):
        data = data.to_frame()
    if isinstance(data, pd.DataFrame):
        places, declared = _selected(list(data.columns), wanted, categorical)
        return _from_pandas(data.iloc[:, places], resolution, declared)
    if not isinstance(data, np.ndarray | list | tuple) and is_data_frame(data):
        frame = nw.from_native(data, eager_only=True)
        places, declared = _selected(frame.columns, wanted, categorical)
        return _from_frame(frame[:, places], resolution, declared)
    if _is_mixed(data):
        cells = pd.DataFrame(np.asarray(data, dtype=object))
        names = [f"x{index}" for index in range(cells.shape[1])]
        series = [values for _, values in cells.items()]
        columns = _read_columns(series, names, resolution, declared_places(names, categorical))
        return TypedTable(columns, partial(_as_array, np.dtype(object)))
    return _from_matrix(data, resolution, categorical)


def locate(names: list[str], features: tuple[Any, ...]) -> list[int]:
    """The indices of features given by name or by position, singly or as one list."""
    if len(features) == 1 and np.ndim(features[0]) == 1:
        features = tuple(features[0])
    if not features:
        raise InputError(f"Name at least one feature, such as {literal(names[0])}.")
    indices = [place_of(feature, names, "feature") for feature in features]
    for index in indices:
        if indices.count(index) > 1:
            raise InputError(f"The feature {literal(names[index])} is given twice. Give it once.")
    return indices


def declared_places(names: list[str], categorical: Any) -> set[int]:
    """The indices of the columns that `categorical` names: none, one or several."""
    if categorical is None:
        return set()
    given = categorical if pd.api.types.is_list_like(categorical) else [categorical]
    return {place_of(feature, names, "feature") for feature in given}


def _selected(
    labels: list[Any], wanted: list[str] | None, categorical: Any
) -> tuple[list[int], set[int]]:
    """The places of the columns to read, and which of those are declared to be categories."""
    declared = declared_places(list(map(str, labels)), categorical)
    places = list(range(len(labels)))
    if wanted is not None and set(wanted) <= set(labels):
        places = pd.Index(labels).get_indexer_for(wanted).tolist()
    return places, {index for index, place in enumerate(places) if place in declared}


def _read_columns(
    series: Sequence[pd.Series], names: Sequence[str], resolution: int, declared: set[int]
) -> list[Column]:
    check_shape(len(series[0]) if series else 2, len(series), "X")
    return [
        read_feature(values, name, names, "X", resolution, len(values), index in declared)
        for index, (values, name) in enumerate(zip(series, names, strict=True))
    ]


def check_shape(n_rows: int, width: int, table: str) -> None:
    read_matrix(Matrix(np.broadcast_to(0, (n_rows, width)), table))


def read_feature(
    series: pd.Series,
    name: str,
    names: Sequence[str],
    table: str,
    resolution: int,
    n_cases: float,
    declared: bool,
) -> Column:
    column = read_column(series, name, table, resolution, n_cases, declared)
    if column.kind != "categories" and is_row_numbers(name, column.decoded(column.values), names):
        raise refuse_row_numbers(table, name)
    return column


def _is_mixed(data: Any) -> bool:
    if not isinstance(data, np.ndarray | list | tuple):
        return False
    try:
        values = np.asarray(data)
    except ValueError:  # ragged rows, which read_matrix refuses in words
        return False
    return values.dtype.kind in "OUT" and values.ndim in (1, 2)


def _from_pandas(frame: pd.DataFrame, resolution: int, declared: set[int]) -> TypedTable:
    """Not through narwhals, which refuses repeated column names."""
    series = [values for _, values in frame.items()]
    columns = _read_columns(series, [str(label) for label in frame.columns], resolution, declared)
    samples = [
        values.iloc[column.level_rows()] for values, column in zip(series, columns, strict=True)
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
    def series(sample: pd.Series, column: Column, values: Floats) -> Any:
        if scaled and column.kind != "categories":
            return column.scaled(values)
        if isinstance(sample.dtype, np.dtype) and sample.dtype.kind in "biuf":
            return column.decoded(values).astype(sample.dtype, copy=False)
        if column.is_binned:
            return pd.Series(_typed(column, values), copy=False).astype(sample.dtype)
        return sample.take(values.astype(np.intp)).reset_index(drop=True)

    frame = pd.DataFrame(dict(enumerate(map(series, samples, columns, batch))))
    frame.columns = labels
    return frame


def _from_frame(frame: Any, resolution: int, declared: set[int]) -> TypedTable:
    def as_pandas(series: Any) -> pd.Series:
        if series.dtype.is_float():
            return pd.Series(series.to_numpy())
        if series.dtype == nw.Enum:
            return pd.Series(pd.Categorical(series.to_list(), list(series.dtype.categories)))
        is_declared = series.dtype == nw.Categorical
        return pd.Series(series.to_list(), dtype="category" if is_declared else object)

    series = list(frame.iter_columns())
    columns = _read_columns([as_pandas(s) for s in series], frame.columns, resolution, declared)
    samples = [
        values[column.level_rows()].to_frame()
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
        if column.is_binned:
            drawn = nw.new_series(column.name, column.decoded(values), backend=backend)
            if sample.null_count():
                drawn = drawn.scatter(np.flatnonzero(np.isnan(values)).tolist(), None)
            return drawn.cast(sample.dtype)
        return sample[values.astype(np.intp)]

    built = map(series, samples, columns, batch)
    return nw.concat([values.to_frame() for values in built], how="horizontal").to_native()


def _from_matrix(data: Any, resolution: int, categorical: Any) -> TypedTable:
    matrix = unpack(data, "X")
    require_memory(
        32 * matrix.n_rows * matrix.width, "Holding X by columns", "Use fewer rows or columns."
    )
    numbers = np.ascontiguousarray(matrix.stored(slice(None)).T)
    missing = np.isnan(numbers)
    read_matrix(
        replace(matrix, values=np.where(missing, 0, numbers).T) if missing.any() else matrix
    )
    names = [f"x{index}" for index in range(matrix.width)]
    declared = declared_places(names, categorical)
    columns = [
        read_column(pd.Series(row), name, "X", resolution, len(row), declared=True)
        if index in declared
        else number_column(row, name, "X", resolution, len(row))
        for index, (row, name) in enumerate(zip(numbers, names, strict=True))
    ]
    build: Callable[..., Any] = partial(_as_array, numbers.dtype)
    if is_instance(data, "torch", "Tensor"):
        build = partial(_as_tensor, build, data.dtype, data.device)
    elif not isinstance(matrix.values, np.ndarray):
        build = partial(_as_sparse, build, type(data))
    return TypedTable(columns, build)


@saved_part
def _as_array(dtype: np.dtype, columns: list[Column], batch: Floats) -> np.ndarray:
    if dtype.kind != "O" and all(c.is_binned and c.integers is None for c in columns):
        return batch.T.astype(dtype, order="C")
    array = np.empty(batch.shape, dtype)
    for typed, column, values in zip(array, columns, batch, strict=True):
        typed[:] = _typed(column, values)
    return np.ascontiguousarray(array.T)


@saved_part
def _as_tensor(build: Any, dtype: Any, device: Any, columns: list[Column], batch: Floats) -> Any:
    return sys.modules["torch"].from_numpy(build(columns, batch)).to(device, dtype)


@saved_part
def _as_sparse(build: Any, container: type, columns: list[Column], batch: Floats) -> Any:
    return container(build(columns, batch))


def _typed(column: Column, values: Floats) -> np.ndarray:
    if column.kind == "whole" and column.integers is None and not column.has_missing:
        return values.astype(np.int64 if column.ceiling < 2**63 else np.uint64)
    return column.decoded(values)
