"""Warnings that a score means less than it seems to."""

from functools import partial

import numpy as np

from .._inputs.matrix import MatrixSet
from .._measures.protocol import names_where
from .._moments.concentration import MANY_COLUMNS, SPREAD_OUT
from .._runtime.arrays import Floats
from .._runtime.dialect import literal
from .._runtime.errors import warn
from .._streaming.sources import Source

# Below this effective rank, the leading component holds over half of the variance and, if the rest
# is spread out, three quarters.
_ONE_DIRECTION = 1.8
_FEW_ROWS = 1 / 8


def warn_if_carried(source: Source, ranks: Floats, rows: Floats) -> None:
    """`ranks` and `rows` are each matrix's effective numbers of directions and of rows."""
    is_large = np.minimum(source.widths, source.n_rows) >= MANY_COLUMNS
    if isinstance(source, MatrixSet):  # they have no columns to even out
        is_large &= [not matrix.holds_dissimilarities for matrix in source]
    by_rows = is_large & (rows < _FEW_ROWS * source.n_rows) & (ranks < SPREAD_OUT)
    by_direction = is_large & (ranks < _ONE_DIRECTION)

    names = partial(names_where, source, most=4)
    if by_rows.any():
        warn(
            f"A few rows carry the scores of {names(by_rows)}: in effect, as few as "
            f"{rows[by_rows].min():.0f} of the {source.n_rows} rows hold the variance. Find them "
            "with sample_disagreement() or by their norms, and drop them if they are outliers or "
            f"first tokens. Or try drop_top=1, or measure={literal('mutual_knn')}."
        )
    if (by_direction := by_direction & ~by_rows).any():
        warn(
            f"One direction carries the scores of {names(by_direction)}: the effective rank is as "
            f"low as {ranks[by_direction].min():.2f}, so the other directions hardly count. Try "
            f"standardize={literal(True)} if it is one large unit, or drop_top=1."
        )
