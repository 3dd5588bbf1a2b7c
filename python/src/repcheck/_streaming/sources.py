"""Turn what a measure is given into rows or moments."""

from typing import Any

from .._inputs.checks import (
    BYTES_PER_PAIR,
    check_same_rows,
    check_shape,
    device_matrices,
    named_items,
    read_named,
)
from .._inputs.matrix import MatrixSet
from .._moments.moments import Moments
from .._runtime.dialect import spell
from .._runtime.errors import InputTypeError
from .accumulator import Accumulator
from .dask_arrays import cluster_moments, holds_dask, lazy_matrices

Source = MatrixSet | Moments

# The pairs' indices, scores and chance levels, and copies of them on the way.
_BYTES_PER_PAIR = 100


def read_source(
    mats: Any, other: Any, refusal: Exception | None, arguments: tuple[str, str] = ("mats", "other")
) -> tuple[Source, int | None]:
    """All the matrices in one source and, if there are `other` ones, how many are of `mats`.

    A caller that needs all rows gives a `refusal`, which is raised before any cluster work.
    Rows may hold dissimilarities.
    """
    if other is not None and any(isinstance(given, Accumulator) for given in (mats, other)):
        raise InputTypeError(
            "An accumulator keeps no rows to pair with those of other matrices. Give all the "
            "matrices to one accumulator, and leave other out."
        )
    if isinstance(mats, Accumulator):
        if refusal is not None:
            raise refusal
        return mats.moments(), None
    cost = _BYTES_PER_PAIR if other is None else BYTES_PER_PAIR
    items, labels, names = named_items(mats, arguments[0], cost)
    split = None if other is None else len(items)
    if other is not None:
        more = named_items(other, arguments[1])
        items, labels, names = items + more[0], labels + more[1], names + more[2]
    if (tensors := device_matrices(items, names)) is not None:
        check_shape(tensors[0], min_rows=2)
        check_same_rows(tensors)
        return MatrixSet(tuple(tensors), tuple(labels)), split
    if not holds_dask(items):
        return read_named(items, labels, names, features_for=None), split
    if refusal is not None:
        raise refusal
    lazy = MatrixSet(tuple(lazy_matrices(items, names)), tuple(labels))
    check_shape(lazy[0], min_rows=2)
    return cluster_moments(lazy).checked(), split


def needs_all_rows(what: str) -> InputTypeError:
    given = spell(python="an accumulator or Dask arrays give", r="an accumulator gives")
    return InputTypeError(
        f"{what} needs all rows at once, and {given} only their "
        "moments. Pass the matrices themselves or a sample of their rows, or use a measure that "
        "streams, such as linear_cka."
    )
