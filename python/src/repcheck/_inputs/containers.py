"""Take numbers and labels out of whatever holds them: arrays, frames, tensors, sparse matrices."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from .._runtime.arrays import EPS64
from .._runtime.dialect import literal, position, spell
from .._runtime.errors import InputError, InputTypeError
from .captured import read_notes
from .matrix import Matrix
from .squares import needs_features
from .widened import with_own_precision


@dataclass(frozen=True)
class Table:
    """A matrix or data frame from R, with what conversion would lose.

    `non_numeric` maps the label of each column that holds no numbers to its R class.
    """

    values: Any
    columns: Sequence[str] | None = None
    row_labels: Any = None
    non_numeric: dict[str, str] | None = None
    holds_dissimilarities: bool = False


def unpack(data: Any, name: str) -> Matrix:
    """`data` as real numbers in two dimensions, with no copy where possible. Cells unchecked."""
    if getattr(data, "holds_dissimilarities", False) is True:
        raise needs_features("This", name)
    if isinstance(data, Matrix):
        return data
    if isinstance(data, Table):
        return _from_r(data, name)
    return with_own_precision(_from_container(data, name))


def _from_container(data: Any, name: str) -> Matrix:
    if is_instance(data, "pandas", "DataFrame", "Series"):
        return _from_pandas(data, name)
    if is_instance(data, "pandas", "Categorical", "CategoricalIndex"):
        _refuse_column(name, f"column {position(0)}", "category")
    if is_instance(data, "torch", "Tensor"):
        return _from_tensor(data, name)
    if isinstance(data, list | tuple) and data and is_instance(data[0], "torch", "Tensor"):
        return _from_row_tensors(data, name)
    if is_instance(data, "scipy.sparse", "sparray", "spmatrix"):
        return _from_sparse(data, name)
    if is_instance(data, "polars", "Series"):
        return replace(_from_other_frame(data.to_frame(), name), columns=None)
    if not isinstance(data, np.ndarray | list | tuple) and is_data_frame(data):
        return _from_other_frame(data, name)
    return _from_array(data, name)


def is_data_frame(data: Any) -> bool:
    from narwhals.dependencies import is_into_dataframe

    return is_into_dataframe(data)


def is_instance(data: Any, module: str, *classes: str) -> bool:
    """isinstance without an import: data cannot come from a library that is not loaded."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(data, tuple(getattr(loaded, c) for c in classes))


def _is_masked(data: Any) -> bool:
    return hasattr(data, "mask") and isinstance(data, np.ndarray) and np.ma.is_masked(data)


def _is_narrow_float(dtype: np.dtype) -> bool:
    """Such as bfloat16 and float8, as JAX gives them."""
    return dtype.type.__module__ == "ml_dtypes" and "float" in dtype.name


def _eps(dtype: np.dtype) -> float:
    if _is_narrow_float(dtype):
        return float(sys.modules["ml_dtypes"].finfo(dtype).eps)
    return max(float(np.finfo(dtype).eps), EPS64) if dtype.kind == "f" else EPS64


def _refuse_column(name: str, column: str, kind: str) -> NoReturn:
    if "complex" in kind:
        raise InputTypeError(
            f"Complex data not supported: {column} of {name} is complex. "
            "Pass the real and imaginary parts as separate columns."
        )
    encode = spell(python="pandas.get_dummies", r="model.matrix")
    raise InputTypeError(
        f"In {name}, {column} holds {kind} values, not numbers. Convert it to numbers, drop it, "
        f"or encode its categories with {encode}()."
    )


def _two_dimensional(values: Any, name: str) -> Any:
    if values.ndim == 1:
        return values.reshape(-1, 1)
    if values.ndim == 0:
        raise InputTypeError(
            f"Expected a matrix with one row per sample, but {name} is a single value or object."
        )
    if values.ndim > 2:
        flatten = spell(python="x.reshape(len(x), -1)", r="matrix(x, nrow = dim(x)[1])")
        raise InputError(
            f"Expected a matrix, but {name} has {values.ndim} dimensions {tuple(values.shape)}. "
            f"Pool or flatten it to one row per sample, as with {flatten}."
        )
    return values


def _from_array(data: Any, name: str) -> Matrix:
    try:
        if isinstance(data, list | tuple) and any(map(_is_masked, data)):
            data = np.ma.asarray(data)
        values = np.asarray(data)
    except ValueError as error:
        raise _ragged(name) from error
    if values.dtype.kind in "US" and not isinstance(data, np.ndarray):
        values = np.asarray(data, dtype=object)  # NumPy made text of the numbers too
    values = _two_dimensional(values, name)
    noted_eps, samples = read_notes(data)
    eps = max(_eps(values.dtype), noted_eps)
    if _is_masked(data):
        row, column = np.argwhere(np.ma.getmaskarray(data).reshape(values.shape))[0]
        raise InputError(
            f"In {name}, row {position(row)}, column {position(column)} is masked. "
            "Drop that row from every matrix, as match_rows() does, or fill it in."
        )
    if values.dtype.kind == "O":
        values = _from_objects(values, name, None)
    elif _is_narrow_float(values.dtype):
        values = values.astype(np.float32)
    elif values.dtype.kind not in "biuf":
        kind = "text" if values.dtype.kind in "UST" else values.dtype.name
        _refuse_column(name, f"column {position(0)}", kind)
    return Matrix(values, name, eps, samples=samples)


def _from_objects(values: np.ndarray, name: str, columns: Sequence[Any] | None) -> np.ndarray:
    for (row, column), value in np.ndenumerate(values):
        if value is not None and not isinstance(value, Real | Decimal | np.bool_):
            label = literal(columns[column]) if columns is not None else position(column)
            kind = "text" if isinstance(value, str) else type(value).__name__
            _refuse_column(name, f"column {label} (row {position(row)}: {literal(value)})", kind)
    return values.astype(np.float64)


def _from_pandas(data: Any, name: str) -> Matrix:
    """Not through narwhals, which refuses repeated column names and is slow on wide frames."""
    frame = data.to_frame() if data.ndim == 1 else data
    dtypes = set(map(_plain_dtype, set(frame.dtypes)))
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        common = np.result_type(np.float32, *dtypes)
        has_nulls = any(not isinstance(dtype, np.dtype) for dtype in set(frame.dtypes))
        values = frame.to_numpy(common, na_value=np.nan) if has_nulls else frame.to_numpy(common)
    else:
        for label, dtype in frame.dtypes.items():
            if dtype.name == "category" or dtype.kind in "cmM":
                _refuse_column(name, f"column {literal(label)}", dtype.name)
        values = _from_objects(frame.astype(object).to_numpy(na_value=None), name, frame.columns)
    is_plain = dtypes and all(isinstance(dtype, np.dtype) for dtype in dtypes)
    eps = _eps(np.result_type(*dtypes)) if is_plain else EPS64
    columns = tuple(map(str, frame.columns)) if data.ndim == 2 or data.name is not None else None
    return Matrix(values, name, eps, columns, frame.index)


def _plain_dtype(dtype: Any) -> Any:
    """The NumPy dtype inside a nullable or sparse one."""
    if is_instance(dtype, "pandas", "SparseDtype"):
        return dtype.subtype
    return getattr(dtype, "numpy_dtype", dtype)


def _from_other_frame(data: Any, name: str) -> Matrix:
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True)
    for label, dtype in frame.schema.items():
        if not (dtype.is_numeric() or dtype == nw.Boolean):
            kind = "text" if dtype == nw.String else type(dtype).__name__
            _refuse_column(name, f"column {literal(label)}", kind)
    # NumPy has no integers of 128 bits.
    too_wide = nw.selectors.by_dtype(nw.Int128, nw.UInt128).cast(nw.Float64)
    eps = _eps(frame.head(0).with_columns(too_wide).to_numpy().dtype)
    if set(frame.schema.dtypes()) not in ({nw.Float32}, {nw.Float64}):
        frame = frame.select(nw.all().cast(nw.Float64))
    return Matrix(frame.to_numpy(), name, eps, tuple(frame.columns))


def _from_tensor(tensor: Any, name: str) -> Matrix:
    torch = sys.modules["torch"]
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.detach().to_dense()
    if tensor.is_floating_point() and tensor.itemsize < 4 and tensor.dtype != torch.float16:
        values = _two_dimensional(tensor.float().numpy(force=True), name)
        return Matrix(values, name, torch.finfo(tensor.dtype).eps)
    return _from_array(tensor.numpy(force=True), name)


def _from_row_tensors(rows: Sequence[Any], name: str) -> Matrix:
    if len({np.shape(row) for row in rows}) > 1:
        raise _ragged(name)
    torch = sys.modules["torch"]
    return _from_tensor(torch.stack([torch.as_tensor(row).detach() for row in rows]), name)


def _ragged(name: str) -> InputError:
    return InputError(f"The rows of {name} differ in length. Give every row the same columns.")


def _from_sparse(data: Any, name: str) -> Matrix:
    if data.dtype.kind not in "biuf":
        _refuse_column(name, f"column {position(0)}", data.dtype.name)
    values = sys.modules["scipy.sparse"].csr_array(_two_dimensional(data, name))
    return Matrix(values, name, _eps(data.dtype))


def _from_r(table: Table, name: str) -> Matrix:
    for label, kind in (table.non_numeric or {}).items():
        _refuse_column(name, f"column {label}", kind)
    matrix = unpack(table.values, name)
    columns = tuple(table.columns) if table.columns is not None else None
    return Matrix(matrix.values, name, matrix.eps, columns, table.row_labels)
