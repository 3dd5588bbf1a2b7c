"""The one door: every matrix that a user passes comes through `read_matrix` or `read_matrices`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._runtime.arrays import EPS64
from .._runtime.devices import device_of
from .._runtime.dialect import literal, position, spell
from .._runtime.errors import InputError, InputTypeError
from .._runtime.memory import require_room_for_pairs
from .._runtime.threads import parallel_map
from .captured import advice_for_tokens
from .containers import is_data_frame, unpack
from .dissimilarities import read_square, unpack_either
from .identifiers import check_not_numbered
from .matrix import Matrix, MatrixSet
from .row_labels import check_row_labels
from .squares import (
    advice_for_pairs,
    count_of_samples,
    distances_among,
    may_hold_pairs,
    require_features,
    warn_of_doubtful,
)
from .widened import with_own_precision

# Several measures multiply eight values together, which must stay inside float64.
_SMALLEST_SCALE, _LARGEST_SCALE = 1e-30, 1e30
BYTES_PER_PAIR = 16
_MATCH = "match_rows() keeps the rows that all have."


class NamedItems(NamedTuple):
    """Like a mapping, but keys may repeat, as R's names do."""

    items: list[Any]
    keys: list[Any]


def read_matrix(data: Any, name: str = "X", *, min_rows: int = 2, fitted: bool = False) -> Matrix:
    """One checked matrix. A vector is one column.

    Where one row is enough, the rows are a part of something larger, and may all be tiny.
    """
    matrix = unpack(data, name)
    check_shape(matrix, min_rows)
    _check_values(matrix, is_part=min_rows < 2)
    _check_labels(matrix, fitted)
    return matrix


def read_matrices(mats: Any, argument: str = "mats", *, min_rows: int = 2) -> MatrixSet:
    """Checked matrices with the same rows, from a sequence or a mapping of names to matrices.

    Any of them may hold dissimilarities.
    """
    return read_named(*named_items(mats, argument), min_rows, features_for=None)


def named_items(
    mats: Any, argument: str, bytes_per_pair: int = BYTES_PER_PAIR
) -> tuple[list[Any], list[str], list[str]]:
    """A collection's items, their labels, and what messages call them."""
    if isinstance(mats, NamedItems):
        items, keys = mats
    elif isinstance(mats, Mapping):
        items, keys = list(mats.values()), list(mats)
    else:
        _check_is_collection(mats, argument)
        items = list(mats)
        keys = list(map(position, range(len(items))))
    if not items:
        raise InputError(f"{argument} is empty. Pass a list of matrices with the same rows.")
    require_room_for_pairs(len(items), bytes_per_pair)
    owner = "" if argument in ("mats", "batch") else f" of {argument}"
    return items, list(map(str, keys)), [f"matrix {literal(key)}{owner}" for key in keys]


def read_named(
    items: list[Any],
    labels: list[str],
    names: list[str],
    min_rows: int = 2,
    features_for: str | None = "This",
) -> MatrixSet:
    """`features_for` names what cannot take dissimilarities. With None they pass."""
    matrices = [unpack_either(item, name) for item, name in zip(items, names, strict=True)]
    if features_for is not None:
        require_features(matrices, features_for)
    for matrix in matrices:
        check_shape(matrix, min_rows)
    check_same_rows(matrices)
    cells = sum(matrix.n_rows * matrix.width for matrix in matrices)
    parallel_map(partial(_check_values, is_part=min_rows < 2), matrices, "Checking", cells / 16)
    for matrix in matrices:
        _check_labels(matrix)
    if features_for is None:
        warn_of_doubtful(matrices)
    return MatrixSet(tuple(matrices), tuple(labels))


def vector_as_square(matrix: Matrix, n_samples: int | None) -> Matrix:
    """Where only dissimilarities are wanted, a vector is one feature, or else condensed."""
    if matrix.width != 1:
        return matrix
    if matrix.n_rows != n_samples:
        return read_square(matrix, matrix.name)
    if n_samples == 3:
        raise InputError(
            f"The three values of {matrix.name} may be those of the samples or of their pairs. "
            "Pass the square of its dissimilarities."
        )
    feature = read_matrix(matrix, matrix.name)
    return replace(distances_among(feature), eps=feature.eps, row_labels=feature.row_labels)


def device_matrices(items: list[Any], names: list[str]) -> list[Matrix] | None:
    """None unless all are ordinary matrices on one device. The host's checks explain the rest."""
    devices = {device_of(item) for item in items}
    if len(devices) != 1 or None in devices:
        return None
    import torch

    if not all(
        item.ndim == 2
        and item.numel()
        and item.is_floating_point()
        and item.itemsize > 1  # float8 has next to no operations
        and item.layout == torch.strided
        for item in items
    ):
        return None
    tensors = [item.detach() for item in items]
    sizes = [torch.linalg.vector_norm(tensor, torch.inf) for tensor in tensors]
    if not all(
        size == 0 or _SMALLEST_SCALE < size < _LARGEST_SCALE for size in torch.stack(sizes).tolist()
    ):
        return None
    if any(map(may_hold_pairs, tensors, sizes)):
        return None
    return [
        with_own_precision(Matrix(tensor, name, max(torch.finfo(tensor.dtype).eps, EPS64)))
        for tensor, name in zip(tensors, names, strict=True)
    ]


def check_same_rows(matrices: Sequence[Matrix]) -> None:
    first = matrices[0]
    for matrix in matrices:
        if matrix.n_rows != first.n_rows:
            hint = f"Transpose {matrix.name}?" if matrix.width == first.n_rows else _MATCH
            pair = sorted([first, matrix], key=lambda one: one.n_rows)
            if count_of_samples(pair[1].n_rows) == pair[0].n_rows:
                hint = advice_for_pairs(pair[1]) or hint
            hint = advice_for_tokens(pair[0].samples, pair[1].samples) or hint
            raise InputError(
                f"The row counts differ: {first.name} has {first.n_rows} rows and {matrix.name} "
                f"has {matrix.n_rows}. Every matrix needs one row per sample, for the same "
                f"samples. {hint}".strip()
            )
    check_row_labels(matrices)


def as_collection(given: Any, label: str) -> Any:
    """One bare matrix becomes a collection, under that label."""
    return {label: given} if _is_one_matrix(given) else given


def _is_one_matrix(given: Any) -> bool:
    return (
        (hasattr(given, "shape") and getattr(given, "ndim", 2) <= 2)
        or is_data_frame(given)
        or getattr(given, "holds_dissimilarities", False)
    )


def _check_is_collection(mats: Any, argument: str) -> None:
    if isinstance(mats, list | tuple):
        return
    if getattr(mats, "ndim", 0) >= 3:
        raise InputTypeError(
            f"{argument} is one array with {mats.ndim} dimensions, and which of them counts the "
            f"matrices is ambiguous. Pass a list of matrices, such as list({argument})."
        )
    is_one_matrix = _is_one_matrix(mats)
    if is_one_matrix or isinstance(mats, str | bytes) or not isinstance(mats, Iterable):
        raise InputTypeError(
            f"{argument} must be a list of matrices, such as [x, y], not a single "
            f"{'matrix' if is_one_matrix else 'value'}."
        )


def check_shape(matrix: Matrix, min_rows: int) -> None:
    if matrix.n_rows < min_rows:
        raise InputError(
            f"Too few rows: {matrix.name} has {matrix.n_rows} sample(s), and at least {min_rows} "
            "are needed. Rows are samples and columns are features."
        )
    if matrix.width == 0:
        raise InputError(f"There are no columns in {matrix.name}. Leave it out.")


def _check_values(matrix: Matrix, is_part: bool) -> None:
    """One fast sum of squares shows whether any cell needs a closer look."""
    values = matrix.values
    if values.dtype.kind != "f":
        return
    if not isinstance(values, np.ndarray):
        pieces = [values.data]
    elif values.flags.f_contiguous or values.flags.c_contiguous:
        flat = values.ravel(order="K")
        pieces = [flat[start : start + 2**20] for start in range(0, flat.size, 2**20)]
    else:
        pieces = [values[rows] for rows in matrix.row_blocks()]
    total = 0.0
    with np.errstate(all="ignore"):
        for piece in pieces:
            wide = piece.astype(np.promote_types(piece.dtype, np.float32), copy=False)
            total += float(np.vdot(wide, wide))
    if not _SMALLEST_SCALE**2 * matrix.n_rows * matrix.width < total < _LARGEST_SCALE**2:
        largest = _largest_finite_cell(matrix)
        if largest > _LARGEST_SCALE:
            raise _out_of_range(f"The largest value in {matrix.name} is {largest:.1e}")
        if not is_part:
            check_not_tiny(matrix.name, largest)


def check_not_tiny(name: str, size: float) -> None:
    if 0 < size < _SMALLEST_SCALE:
        raise _out_of_range(f"The values in {name} are of the order of {size:.0e}")


def _out_of_range(cause: str) -> InputError:
    return InputError(
        f"{cause}, outside {_SMALLEST_SCALE:g} to {_LARGEST_SCALE:g}, so products of its values "
        "would leave double precision. Rescale it."
    )


def _largest_finite_cell(matrix: Matrix) -> float:
    """Refuses any cell that is not finite."""
    largest = 0.0
    for rows in matrix.row_blocks():
        block = matrix.block(rows)
        if not np.isfinite(block).all():
            row, column = np.argwhere(~np.isfinite(block))[0]
            cells = matrix.block(slice(None), slice(column, column + 1))
            if len(cells) > 2 and np.isnan(cells).all():
                raise InputError(
                    f"In {matrix.name}, {matrix.column_name(column)} is missing (NaN) in every "
                    "row. Drop the column."
                )
            missing = spell(python="missing (NaN)", r="missing (NA or NaN)")
            infinite = spell(python="infinite (inf)", r="infinite (Inf)")
            raise InputError(
                f"In {matrix.name}, row {position(rows.start + row)}, {matrix.column_name(column)} "
                f"is {missing if np.isnan(block[row, column]) else infinite}. "
                "Drop that row from all of the data, as match_rows() does, or fill it in."
            )
        largest = max(largest, float(np.abs(block).max()))
    return largest


def _check_labels(matrix: Matrix, fitted: bool = False) -> None:
    """Look for signs that a table was read wrongly, though its cells are numbers."""
    columns = matrix.columns or ()
    if len(columns) == 1:
        # Split at its decimal commas, a line leaves its last digits in the column.
        first_row = "" if matrix.row_labels is None else str(matrix.row_labels[0])
        if re.search(r"[;\t]", columns[0]) or re.search(r"\d[;\t]-?\d", first_row):
            remedy = spell(python='sep=";" and decimal=","', r="read.csv2()")
            raise InputError(
                f"The only column of {matrix.name}, {literal(columns[0])}, seems to come from a "
                f"file that was split at the wrong separator. Read it again, as with {remedy}."
            )
    check_not_numbered(
        matrix.name, columns, lambda i: matrix.block(slice(None), slice(i, i + 1)).ravel(), fitted
    )
