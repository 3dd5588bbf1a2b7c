"""Kendall's tau-a in n log n, by counting in a binary indexed tree."""

import numpy as np

from .._runtime.arrays import Indices
from .._runtime.compiling import kernel


def tau_a(
    order: Indices, first: np.ndarray, second: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Concordant less discordant pairs of entries, as a share of all pairs.

    `first` and `second` are ranks as `ranks_of` gives them, and `order` sorts `first`. An entry
    with a whole number as its weight counts as that many copies, which tie with each other.
    """
    counts = np.ones(len(order), np.int64) if weights is None else np.asarray(weights, np.int64)
    total = int(counts.sum())
    return _lead(order, first, second, counts) / (total * (total - 1) / 2) if total > 1 else np.nan


@kernel()
def _lead(order: Indices, first: np.ndarray, second: np.ndarray, counts: np.ndarray) -> float:
    size = len(order)
    tree, level = np.zeros(size + 1, np.int64), np.zeros(size, np.int64)
    lead, seen, entered = 0.0, 0, 0
    for step in range(size):
        entry = order[step]
        # Entries that tie in `first` are all counted before any of them enters the tree.
        while first[order[entered]] != first[entry]:
            count, place = counts[order[entered]], (second[order[entered]] + size) >> 1
            _add(tree, place, count)
            level[place] += count
            seen += count
            entered += 1
        if counts[entry]:
            place = (second[entry] + size) >> 1
            lead += counts[entry] * (2 * _below(tree, place) + level[place] - seen)
    return lead


@kernel(inline=True)
def _add(tree: np.ndarray, place: int, count: int) -> None:
    node = place + 1
    while count != 0 and node < len(tree):
        tree[node] += count
        node += node & -node


@kernel(inline=True)
def _below(tree: np.ndarray, place: int) -> int:
    total, node = 0, place
    while node > 0:
        total += tree[node]
        node &= node - 1
    return total
