"""The door as estimators use it: scikit-learn's conventions on top of `read_matrix`.

Some phrases in the messages are the ones that scikit-learn's estimator checks look for.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._runtime.dialect import literal, spell
from .._runtime.errors import InputError, InputTypeError
from .checks import read_matrix
from .column_names import are_counted, column_order, in_column_order
from .containers import Table, unpack
from .matrix import Matrix


def read_training_rows(data: Any, name: str = "X", *, min_rows: int = 2) -> Matrix:
    """One checked matrix to fit on. A vector is refused: it could be a row or a column."""
    matrix = read_matrix(_unpack_table(data, name), name, min_rows=min_rows)
    return replace(matrix, columns=None) if are_counted(matrix.columns or ()) else matrix


def remember_columns(estimator: Any, matrix: Matrix) -> None:
    """Set `n_features_in_` and `feature_names_in_`. Call it once the fit has succeeded."""
    estimator.n_features_in_ = matrix.width
    if matrix.columns is None:
        vars(estimator).pop("feature_names_in_", None)
    else:
        estimator.feature_names_in_ = np.array(matrix.columns, dtype=object)


def read_matching(
    data: Any,
    columns: Sequence[str] | None,
    width: int,
    name: str,
    owner: str,
    *,
    min_rows: int = 1,
) -> Matrix:
    """Match columns by name where both sides have names, and else by position."""
    matrix = read_given_columns(data, columns, width, name, owner, min_rows=min_rows)
    return in_column_order(matrix, columns, owner)


def read_given_columns(
    data: Any,
    columns: Sequence[str] | None,
    width: int,
    name: str,
    owner: str,
    *,
    min_rows: int = 1,
) -> Matrix:
    """The expected columns, in the order that they came in.

    A mapping, a pandas Series with names or a named vector from R is one sample.
    """
    if (sample := _named_sample(data, name)) is not None:
        if columns is None:
            raise InputError(
                f"{name} is one sample with names, but {owner} was fitted on columns with none. "
                "Pass a matrix with one row."
            )
        data = sample
    matrix = _unpack_table(data, name)
    column_order(matrix.columns, columns, name, owner)
    if matrix.width != width:
        raise InputError(
            f"{name} has {matrix.width} features, but {owner} is expecting {width} features as "
            "input. Rows are samples and columns are features."
        )
    return read_matrix(matrix, name, min_rows=min_rows, fitted=True)


def is_named_series(data: Any) -> bool:
    is_series = getattr(data, "ndim", None) == 1 and hasattr(data, "items")
    return is_series and all(isinstance(label, str) for label in data.index)


def _unpack_table(data: Any, name: str) -> Matrix:
    try:
        matrix = unpack(data, name)
    except InputTypeError as error:
        if not (isinstance(data, np.ndarray) and data.dtype.kind == "O"):
            raise
        raise InputTypeError(
            f"{error} The argument must be numeric: a string or other object is not a number."
        ) from None
    if matrix.width == 1 and _is_vector(data):
        column = spell(python=f"{name}.reshape(-1, 1)", r=f"cbind({name})")
        row = spell(python=f"{name}.reshape(1, -1)", r=f"rbind({name})")
        raise InputError(
            f"Expected a matrix, but {name} is a vector. Reshape your data with {column} if it is "
            f"one feature, or with {row} if it is one sample."
        )
    if matrix.width == 0:
        # scikit-learn's checks of estimators look for these words.
        shape = f"0 feature(s) (shape=({matrix.n_rows}, 0)) while a minimum of 1 is required"
        raise InputError(
            f"There are no columns in {name}" + spell(python=f": it has {shape}.", r=".")
        )
    return matrix


def _is_vector(data: Any) -> bool:
    if isinstance(data, Matrix):
        return False
    values = data.values if isinstance(data, Table) else data
    return len(values.shape if hasattr(values, "shape") else np.asarray(values).shape) == 1


def _named_sample(data: Any, name: str) -> Table | None:
    if isinstance(data, Table) and data.row_labels is not None and _is_vector(data):
        return Table(data.values[None], data.row_labels.tolist())
    # SciPy's DOK matrices are mappings too.
    is_mapping = isinstance(data, Mapping) and not hasattr(data, "shape")
    if not (is_mapping or is_named_series(data)):
        return None
    items = list(data.items())
    for key, value in items:
        if np.ndim(value):
            raise InputTypeError(
                f"A mapping is one sample, but {literal(key)} in {name} is not one number. "
                "Pass several samples as a data frame."
            )
        if isinstance(value, str):
            return Table(None, non_numeric={literal(key): "text"})
    return Table([[value for _, value in items]], [str(key) for key, _ in items])
