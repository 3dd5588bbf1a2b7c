"""The mean of the rows and their lengths, and the refusal of rows that have no direction."""

import numpy as np

from .._runtime.arrays import Floats
from .._runtime.dialect import listing, position
from .._runtime.errors import Undefined
from .matrix import Matrix


def weighted_row(matrix: Matrix, weights: Floats | None = None) -> Floats:
    """The mean row, after multiplying each by its weight."""
    factors = np.ones(matrix.n_rows) if weights is None else weights
    parts = [factors[rows] @ matrix.block(rows) for rows in matrix.row_blocks()]
    return np.sum(parts, axis=0) / matrix.n_rows


def row_lengths(matrix: Matrix) -> Floats:
    """For cosines, so none may be 0."""
    lengths = np.concatenate([_lengths_of(matrix.block(rows)) for rows in matrix.row_blocks()])
    require_directions(matrix, lengths)
    return lengths


def _lengths_of(block: Floats) -> Floats:
    squares = np.einsum("ij,ij->i", block, block)
    lengths = np.sqrt(squares)
    underflowed = squares < 1e-280
    lengths[underflowed] = np.hypot.reduce(block[underflowed], axis=1, initial=0)
    return lengths


def require_directions(matrix: Matrix, lengths: Floats, centred: bool = False) -> None:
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
