"""Turn what a measure is given into rows or moments."""

from typing import Any

from .._inputs.checks import (
    check_same_rows,
    label_items,
    matrix_names,
    read_labelled,
    read_matrices,
)
from .._inputs.matrix import MatrixSet
from .._moments.moments import Moments
from .._runtime.errors import InputError, InputTypeError
from .accumulator import Accumulator
from .dask_arrays import cluster_moments, holds_dask, lazy_matrices

Source = MatrixSet | Moments


def read_source(mats: Any, refusal_of_moments: Exception | None = None) -> Source:
    """A caller that needs all rows gives a refusal, which is raised before any cluster work."""
    if isinstance(mats, MatrixSet):
        return mats
    if isinstance(mats, Accumulator | Moments):
        if refusal_of_moments is not None:
            raise refusal_of_moments
        return mats if isinstance(mats, Moments) else mats.moments()
    items, labels, keys = label_items(mats, "mats")
    if holds_dask(items):
        return _reduced(items, labels, matrix_names(keys, "mats"), refusal_of_moments)
    return read_labelled(items, labels, keys, "mats", min_rows=2)


def read_two_sets(
    mats: Any, other: Any, refusal_of_moments: Exception | None
) -> tuple[Source, int]:
    """The matrices of both in one source, and how many of them are those of `mats`."""
    if isinstance(mats, Accumulator) or isinstance(other, Accumulator):
        raise InputTypeError(
            "An accumulator keeps no rows to pair with those of other matrices. Give all the "
            "matrices to one accumulator, and leave other out."
        )
    if isinstance(mats, MatrixSet):
        first, second = mats, read_matrices(other, "other")
    else:
        left, right = label_items(mats, "mats"), label_items(other, "other")
        if left[0] and right[0] and holds_dask(items := left[0] + right[0]):
            names = matrix_names(left[2], "mats") + matrix_names(right[2], "other")
            return _reduced(items, left[1] + right[1], names, refusal_of_moments), len(left[0])
        first, second = read_labelled(*left, "mats", 2), read_labelled(*right, "other", 2)
    check_same_rows([*first, *second])
    return MatrixSet(first.matrices + second.matrices, first.labels + second.labels), len(first)


def _reduced(
    items: list[Any], labels: list[str], names: list[str], refusal: Exception | None
) -> Moments:
    if refusal is not None:
        raise refusal
    lazy = MatrixSet(tuple(lazy_matrices(items, names)), tuple(labels))
    if lazy.n_rows < 2:
        raise InputError(
            f"Too few rows: {names[0]} has {lazy.n_rows} sample(s), and at least 2 are needed."
        )
    return cluster_moments(lazy).checked()


def needs_all_rows(what: str) -> InputTypeError:
    return InputTypeError(
        f"{what} needs all rows at once, and an accumulator or Dask arrays give only their "
        "moments. Pass the matrices themselves or a sample of their rows, or use a measure that "
        "streams, such as linear_cka."
    )
