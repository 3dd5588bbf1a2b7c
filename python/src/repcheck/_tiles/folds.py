"""One walk that gives the sums of all rows, and of all but each fold's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._runtime.arrays import Floats, Indices
from .walk import TILE_ROWS, Sums, View, each_tile, length


def fold_sums(views: Sequence[View], left: slice, right: slice, folds: Indices) -> Iterator[Sums]:
    """Without fold 0, 1 and so on, then with all rows.

    Sorted by fold, a tile falls into a few blocks of one fold against another. A block counts for
    every fold but those two, so nothing is subtracted and an outlier costs no digits.
    """
    order, n_folds, n_views = np.argsort(folds, kind="stable"), int(folds.max()) + 1, len(views)
    counts_for = 1 - np.eye(n_folds, n_folds + 1)
    sorted_folds = folds[order]

    def runs(rows: slice) -> tuple[list[slice], Floats, Floats]:
        """Where each fold's rows stand, marked also in a matrix, and whom they count for."""
        present, starts = np.unique(sorted_folds[rows], return_index=True)
        places = list(map(slice, starts, [*starts[1:], None]))
        return places, 1.0 * (sorted_folds[rows] == present[:, None]), counts_for[present]

    def visit(rows: slice, columns: slice, stack: Floats, _: Any) -> tuple[Floats, ...]:
        (tops, in_top, top_counts), (sides, in_side, side_counts) = runs(rows), runs(columns)
        sums = np.zeros_like(totals)
        for top, counts in zip(tops, top_counts, strict=True):
            flats = (stack[:, top, side].reshape(n_views, -1) for side in sides)
            blocks = [np.append(f[left] @ f[right].T, np.vecdot(f, f)) for f in flats]
            sums += (counts * side_counts).T @ blocks
        across, down = in_side @ stack.swapaxes(1, 2), in_top @ stack
        return sums, side_counts.T @ across, top_counts.T @ down

    n_products = length(left) * length(right)
    totals = np.zeros((n_folds + 1, n_products + n_views))
    row_sums = np.zeros((n_views, n_folds + 1, len(folds)))
    size = totals.size + 2 * TILE_ROWS * n_views * len(totals)
    in_order = [replace(view, order=order) for view in views]
    for rows, columns, (blocks, across, down) in each_tile(in_order, visit, size):
        totals += (1 + (rows != columns)) * blocks
        row_sums[:, :, rows] += across
        if rows != columns:
            row_sums[:, :, columns] += down
    places = np.argsort(order)
    for fold, total in enumerate(totals):
        products = total[:n_products].reshape(length(left), -1)
        yield Sums(products, total[n_products:], row_sums[:, fold, places[folds != fold]])
