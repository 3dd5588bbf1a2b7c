"""Inner products of centred n x n matrices, with the rows of the second ones shuffled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.memory import Scratch, spare_bytes
from .._runtime.threads import parallel_map, progress
from .walk import View, length, lower_tiles, walk

_KEPT_BYTES = 2**31
_ORDERS_PER_WALK = 8
_ORDERS_PER_TASK = 16
_TASK_VALUES = 2**23
_STRIP_ROWS, _GATHERED_VALUES = 24, 2**16
# From this many values in all shuffles together, compiled loops repay the loading of numba.
_COMPILED_VALUES = 2**28


def matrices_that_fit(count: int, wanted: int) -> int:
    """How many of `wanted` whole matrices of `count` rows may be kept."""
    return spare_bytes(min(_KEPT_BYTES, 8 * wanted * count**2)) // (8 * count**2)


class Shuffles:
    """Keeps as many matrices whole as fit, since looking values up is cheaper than computing."""

    def __init__(self) -> None:
        self._kept: dict[tuple[object, ...], Floats] = {}

    def products(
        self,
        views: Sequence[View],
        diagonals: Floats | None,
        left: Indices,
        right: Indices,
        orders: Indices,
    ) -> Floats:
        """As (orders, left, right). `diagonals` has a row for each view, if they count."""
        count, wanted = orders.shape[1], len(left) if left is right else len(left) + len(right)
        room = max(matrices_that_fit(count, wanted), sum(map(len, self._kept.values())))
        if room < min(2, wanted):
            out = _by_walks([views[i] for i in left], [views[j] for j in right], orders)
        else:
            is_long = orders.size * count * len(right) >= _COMPILED_VALUES
            compiled = is_long or views[0].values.is_compiled
            out = np.empty((len(orders), len(left), len(right)))
            step = wanted if room >= wanted else room // 2
            for down, across in product(slices(len(left), step), slices(len(right), step)):
                groups = [left[down], right[across]]
                # In no variable, so that stacks are freed before the next ones are made.
                out[:, down, across] = _from_stacks(
                    *self._stacks(views, groups, compiled), orders, compiled
                )
        if diagonals is not None:
            first, second = diagonals[left], np.ascontiguousarray(diagonals[right].T)
            for batch in slices(len(orders), max(1, _GATHERED_VALUES // second.size)):
                out[batch] += first @ second.take(orders[batch], axis=0)
        return out

    def _stacks(
        self, views: Sequence[View], groups: list[Indices], compiled: bool
    ) -> tuple[Floats, Floats]:
        # The compiled loop reads only the lower triangles of the left ones.
        halves = compiled and not np.array_equal(groups[0], groups[1]), False
        keys = [(compiled, half, *g.tolist()) for half, g in zip(halves, groups, strict=True)]
        self._kept = {key: self._kept[key] for key in keys if key in self._kept}
        for key, half, group in zip(keys, halves, groups, strict=True):
            if key not in self._kept:
                self._kept[key] = _stack([views[index] for index in group], compiled, half)
        return self._kept[keys[0]], self._kept[keys[1]]


def _stack(views: Sequence[View], compiled: bool, lower_only: bool) -> Floats:
    """(matrix, row, column), laid out as its reader likes it."""
    count, scratch = len(views[0].offsets), Scratch()
    if compiled:
        stack = np.empty((count, len(views), count)).swapaxes(0, 1)
    else:
        stack = np.empty((count, count, len(views))).transpose(2, 0, 1)

    def store(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        out = scratch.shaped(length(rows), length(columns))
        for view, matrix in zip(views, stack, strict=True):
            view.fill(rows, columns, out)
            if rows != columns and not lower_only:
                matrix[columns, rows] = out.T
            matrix[rows, columns] = out

    parallel_map(store, lower_tiles(count), "Preparing", stack.size)
    return stack


def _from_stacks(left: Floats, right: Floats, orders: Indices, compiled: bool) -> Floats:
    shuffle = partial(_compiled_products if compiled else _gathered_products, left, right)
    parts = slices(len(orders), max(_ORDERS_PER_TASK, _TASK_VALUES // right.size))
    batches = [orders[part] for part in parts]
    return np.concatenate(parallel_map(shuffle, batches, "Shuffling", len(orders) * right.size))


def _compiled_products(left: Floats, right: Floats, orders: Indices) -> Floats:
    from .loops import BLOCK, add_shuffled_products

    out = np.zeros((len(orders), len(left) + BLOCK, len(right) + BLOCK))
    orders = np.array(orders, np.uintp, order="C")
    add_shuffled_products(left.swapaxes(0, 1), right.swapaxes(0, 1), orders, out)
    return 2 * out[:, : len(left), : len(right)]


def _gathered_products(left: Floats, right: Floats, orders: Indices) -> Floats:
    n_right, count, _ = right.shape
    # One look-up fetches a cell of all the right matrices.
    cells = right.transpose(1, 2, 0).reshape(-1, n_right)
    out = np.zeros((len(orders), len(left), n_right))
    for rows in slices(count, max(1, min(_STRIP_ROWS, _GATHERED_VALUES // cells[:count].size))):
        weights = left[:, rows, : rows.stop].copy()
        weights[:, :, : rows.start] *= 2
        weights = weights.reshape(len(left), -1)
        step = max(1, _GATHERED_VALUES // (weights.shape[1] * n_right))
        for batch in slices(len(orders), step):
            places = orders[batch, rows, None] * count + orders[batch, None, : rows.stop]
            out[batch] += weights @ cells.take(places.reshape(len(places), -1), axis=0)
    return out


def _by_walks(left: list[View], right: list[View], orders: Indices) -> Floats:
    out = np.empty((len(orders), len(left), len(right)))
    batches = slices(len(orders), max(1, _ORDERS_PER_WALK // len(right)))
    for batch in progress(batches, len(batches), "Shuffling"):
        views = left + [replace(view, order=order) for order in orders[batch] for view in right]
        sums = walk(views, slice(0, len(left)), slice(len(left), len(views)))
        out[batch] = sums.products.reshape(len(left), -1, len(right)).swapaxes(0, 1)
    return out
