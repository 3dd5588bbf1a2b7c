"""The mean of the rows and their lengths, and the refusal of rows that have no direction."""

from collections.abc import Callable

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.dialect import listing, position
from .._runtime.errors import Undefined
from .matrix import Matrix

LEAST_PLAIN_LENGTH = 1e-140


def weighted_row(matrix: Matrix, weights: Floats | None = None) -> Floats:
    """The mean row, after multiplying each by its weight. One for each line of weights."""
    factors = np.ones(matrix.n_rows) if weights is None else weights
    parts = [factors[..., rows] @ matrix.block(rows) for rows in matrix.row_blocks()]
    return np.sum(parts, axis=0) / matrix.n_rows


def row_lengths(matrix: Matrix) -> Floats:
    """For cosines, so none may be 0."""
    blocks = map(matrix.block, matrix.row_blocks())
    lengths = np.sqrt(np.concatenate([np.vecdot(block, block) for block in blocks]))
    settle_lengths(matrix, lengths, matrix.block)
    return lengths


def settle_lengths(
    matrix: Matrix, lengths: Floats, read: Callable[[Indices], Floats], centred: bool = False
) -> None:
    """In place, measure again the rows whose squares underflowed. Refuse those of length 0."""
    if not len(short := np.flatnonzero(lengths < LEAST_PLAIN_LENGTH)):
        return
    for part in slices(len(short), matrix.row_blocks()[0].stop):
        lengths[short[part]] = np.hypot.reduce(read(short[part]), axis=1, initial=0)
    if not len(rows := np.flatnonzero(lengths == 0)):
        return
    several, listed = len(rows) > 1, listing(str(position(row)) for row in rows.tolist())
    subject = f"rows {listed} are" if several else f"row {listed} is"
    remedy = f"Drop {'those rows' if several else 'that row'} from all of the matrices"
    if len(rows) == matrix.n_rows:
        subject, remedy = "every row is", 'Use distance="euclidean"'
    state, distance = ("constant", "correlation") if centred else ("all zeros", "cosine")
    raise Undefined(
        f"In {matrix.name}, {subject} {state}, and such a row has no {distance} with any other. "
        f"{remedy}."
    )
