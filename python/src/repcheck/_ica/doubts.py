"""The one warning of a fit: what not to trust, and what to do about it."""

from itertools import groupby

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Mask
from .._runtime.dialect import listing, literal
from .._runtime.errors import warn
from .layout import Layout
from .model import EXHAUSTED, Model

_CLOCK_ROWS = 64
# Of the column's range. Sorted measurements stray further from a line, and rounded times less.
_CLOCK_ERROR = 1e-3


def warn_of_doubts(
    model: Model, matrix: Matrix, layout: Layout, is_mixture: Mask, counts: Floats
) -> None:
    """`counts` says how many independent rows each component rests on."""
    doubts = [
        f"In {matrix.name}, {matrix.column_name(column)} rises evenly from row to row, like a time "
        "or a sample number, and counts as a channel. Drop it unless it is one."
        for column in np.flatnonzero(_are_clocks(matrix))[:1]
    ]
    if len(model.outliers):
        doubts.append(
            f"The fit leaves out {layout.named(model.outliers)}: so far from the rest and from "
            f"every source, such a glitch would spoil it. drop_outliers={literal(False)} keeps all."
        )
    if (exhausted := model.convergence == EXHAUSTED).any():
        doubts.append(
            f"{_named(model, exhausted)} did not converge in {model.options.maximum_iterations} "
            "iteration(s). Raise maximum_iterations, ask for fewer components, or try another "
            "contrast."
        )
    if (gaussian := ~model.identifiable & ~is_mixture).any():
        doubts.append(
            f"{_named(model, gaussian)} cannot be told from Gaussian with {model.n_samples} rows, "
            "so any rotation of them may fit as well. Do not interpret them one by one."
        )
        if (worth := counts[gaussian].min()) < model.n_samples / 2:
            doubts.append(
                f"The rows are so like their neighbours that they count as {worth:.0f}. If they "
                "drift, fit on a high-pass filtered copy."
            )
    if is_mixture.any():
        doubts.append(
            f"The dimensions that whitening dropped show a mixture of sources in "
            f"{_named(model, is_mixture)}. Ask for more components."
        )
    if doubts:
        warn(" ".join(doubts))


def _named(model: Model, chosen: Mask) -> str:
    """A run of three or more goes by its ends."""
    words = []
    for is_chosen, run in groupby(zip(chosen, model.names, strict=True), lambda pair: pair[0]):
        names = [name for _, name in run if is_chosen]
        words += names if len(names) < 3 else [f"{names[0]} to {names[-1]}"]
    return listing(words, most=len(words))


def _are_clocks(matrix: Matrix) -> Mask:
    """Recordings are often saved with their times as a column."""
    if matrix.n_rows < _CLOCK_ROWS:
        return np.zeros(matrix.width, bool)
    rows = np.linspace(0, matrix.n_rows - 1, _CLOCK_ROWS).astype(np.intp)
    first, last = matrix.block(rows[[0, -1]])
    rise = last - first
    is_clock = rise > 0
    for row in rows[1:-1]:  # one at a time, since they may be very wide
        line = first + rise * (row / rows[-1])
        is_clock &= np.abs(matrix.block(slice(row, row + 1))[0] - line) <= _CLOCK_ERROR * rise
        if not is_clock.any():
            break
    return is_clock
