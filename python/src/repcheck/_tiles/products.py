"""Inner products of centred n x n matrices, with the rows as they are or shuffled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._runtime.arrays import Floats, Indices, Mask, slices
from .._runtime.memory import Scratch
from .._runtime.threads import parallel_map, progress
from .walk import PairValues, View, length, lower_tiles, walk

# Centring after the walk cancels digits. Where less than this share is left, walk again centred.
_LEAST_SHARE = 1e-5
_KEPT_BYTES = 2**28
_ORDERS_PER_WALK = 8
_ORDERS_PER_TASK = 16
_TASK_VALUES = 2**23


@dataclass(frozen=True)
class Centring:
    """A way to centre an n x n matrix, which subtracts offsets o[i] + o[j].

    `offsets` maps off-diagonal row sums and diagonals, a row for each matrix, to offsets.

    Inner products count the diagonal only `with_diagonal`. A centring that `reads_diagonal` makes
    whole rows sum to 0; any other makes the values off the diagonal do so.
    """

    offsets: Callable[[Floats, Floats], Floats]
    reads_diagonal: bool
    with_diagonal: bool

    def mean_product(self, left_traces: Floats, right_traces: Floats, count: int) -> Floats:
        """The mean inner product of two centred matrices over all orders of one's rows."""
        share = self.reads_diagonal / (count * (count - 1)) + self.with_diagonal / count
        return share * left_traces * right_traces if share else np.zeros(len(left_traces))


def _double(row_sums: Floats, diagonal: Floats) -> Floats:
    means = (row_sums + diagonal) / row_sums.shape[1]
    return means - means.mean(axis=1, keepdims=True) / 2


def _unbiased(row_sums: Floats, diagonal: Floats) -> Floats:
    count = row_sums.shape[1]
    return (row_sums - row_sums.sum(axis=1, keepdims=True) / (2 * (count - 1))) / (count - 2)


def _overall(row_sums: Floats, diagonal: Floats) -> Floats:
    count = row_sums.shape[1]
    return np.repeat(row_sums.mean(axis=1, keepdims=True) / (2 * (count - 1)), count, axis=1)


DOUBLE = Centring(_double, reads_diagonal=True, with_diagonal=True)
DOUBLE_OFF_DIAGONAL = Centring(_double, reads_diagonal=True, with_diagonal=False)
UNBIASED = Centring(_unbiased, reads_diagonal=False, with_diagonal=False)
OVERALL_MEAN = Centring(_overall, reads_diagonal=False, with_diagonal=False)


class CentredProducts:
    """Walks when asked for a product that it does not know yet, and remembers what it saw.

    `squares`, `vanishes` and `traces` are known for each matrix that has been in a product.
    """

    def __init__(self, values: Sequence[PairValues], centring: Centring) -> None:
        n_mats, count = len(values), values[0].count
        self._values, self._count, self._centring = values, count, centring
        self._offsets, self._diagonals = np.zeros((2, n_mats, count))
        for index, matrix in enumerate(values):
            self._diagonals[index] = matrix.diagonal
        self._products = np.full((n_mats, n_mats), np.nan)
        self._noise = np.full(n_mats, np.nan)
        self._kept: tuple[object, Floats, Floats] | None = None

    @property
    def squares(self) -> Floats:
        return self._products.diagonal()

    @property
    def vanishes(self) -> Mask:
        """Whether centring leaves only rounding."""
        return self.squares <= self._noise

    @property
    def traces(self) -> Floats:
        return self._centred_diagonals(slice(None)).sum(axis=1)

    def products(self, pairs: Indices) -> Floats:
        missing = pairs[np.isnan(self._products[pairs[:, 0], pairs[:, 1]])]
        if len(missing):
            left, right = _sides(missing)
            if not self._walk(left, right):
                self._walk(left, right)
        return self._products[pairs[:, 0], pairs[:, 1]]

    def centre(self, indices: Indices) -> None:
        """Learn the offsets and squares of these matrices."""
        unseen = np.unique(indices[np.isnan(self.squares[indices])])
        self.products(np.column_stack([unseen, unseen]))

    def shuffled_products(self, pairs: Indices, orders: Indices) -> Floats:
        """A row for each order, with the second matrix of every pair in that order."""
        self.centre(pairs.ravel())
        left, right = np.unique(pairs[:, 0]), np.unique(pairs[:, 1])
        if 8 * len({*left, *right}) * self._count**2 > _KEPT_BYTES:
            products = self._shuffle_by_walks(left, right, orders)
        else:
            left, right = _sides(pairs)
            products = self._shuffle_kept(left, right, orders)
        return products[:, left.searchsorted(pairs[:, 0]), right.searchsorted(pairs[:, 1])]

    def _shuffle_kept(self, left: Indices, right: Indices, orders: Indices) -> Floats:
        key = left.tolist(), right.tolist()
        if self._kept is None or self._kept[0] != key:
            self._kept = None  # free the old ones first
            first = self._keep(left)
            self._kept = key, first, first if left is right else self._keep(right)
        shuffle = partial(self._values[left[0]].shuffled_products, *self._kept[1:])
        size = self._kept[2].size
        parts = slices(len(orders), max(_ORDERS_PER_TASK, _TASK_VALUES // size))
        batches = [orders[part] for part in parts]
        return np.concatenate(parallel_map(shuffle, batches, "Shuffling", len(orders) * size))

    def _view(self, index: int, order: Indices | None = None) -> View:
        return View(self._values[index], self._offsets[index], order)

    def _centred_diagonals(self, indices: Indices | slice) -> Floats:
        return self._diagonals[indices] - 2 * self._offsets[indices]

    def _walk(self, left: Indices, right: Indices) -> bool:
        """Returns whether the products kept their digits. Either way, the offsets are now right."""
        count = self._count
        used = left if left is right else np.concatenate([left, right])
        first, second = slice(0, len(left)), slice(len(used) - len(right), len(used))
        sums = walk([self._view(index) for index in used], first, second)
        steps = self._centring.offsets(sums.rows, self._centred_diagonals(used))
        self._offsets[used] += steps
        # The product of R - s[i] - s[j] and R' - s'[i] - s'[j] is that of R and R' plus
        # s . u' + u . s', where u is as follows.
        pulls = (count - 2) * steps + steps.sum(axis=1, keepdims=True) - 2 * sums.rows
        products = sums.products + steps[first] @ pulls[second].T + pulls[first] @ steps[second].T
        squares = sums.squares + 2 * np.vecdot(steps, pulls)
        if self._centring.with_diagonal:
            diagonals = self._centred_diagonals(used)
            products += diagonals[first] @ diagonals[second].T
            squares += np.vecdot(diagonals, diagonals)
        self._products[left[:, None], right] = products
        self._products[right[:, None], left] = products.T
        self._products[used, used] = np.maximum(squares, 0)
        for index, uncentred in zip(used, sums.squares, strict=True):
            if np.isnan(self._noise[index]):
                error = self._values[index].rounding(np.sqrt(uncentred) / count)
                self._noise[index] = (count * error) ** 2
        return bool((squares >= _LEAST_SHARE * sums.squares).all())

    def _shuffle_by_walks(self, left: Indices, right: Indices, orders: Indices) -> Floats:
        out = np.empty((len(orders), len(left), len(right)))
        batches = slices(len(orders), max(1, _ORDERS_PER_WALK // len(right)))
        for batch in progress(batches, len(batches), "Shuffling"):
            views = [self._view(index) for index in left]
            views += [self._view(index, order) for order in orders[batch] for index in right]
            sums = walk(views, slice(0, len(left)), slice(len(left), len(views)))
            out[batch] = sums.products.reshape(len(left), -1, len(right)).swapaxes(0, 1)
        if self._centring.with_diagonal:
            first, second = self._centred_diagonals(left), self._centred_diagonals(right)
            for products, order in zip(out, orders, strict=True):
                products += first @ second[:, order].T
        return out

    def _keep(self, indices: Indices) -> Floats:
        """The centred matrices, whole."""
        count, scratch = self._count, Scratch()
        kept = self._values[indices[0]].empty_stack(len(indices), count)

        def store(tile: tuple[slice, slice]) -> None:
            rows, columns = tile
            out = scratch.shaped(length(rows), length(columns))
            for index, matrix in zip(indices, kept, strict=True):
                self._view(index).fill(rows, columns, out)
                if rows != columns:
                    matrix[columns, rows] = out.T
                matrix[rows, columns] = out

        parallel_map(store, lower_tiles(count), "Preparing", kept.size)
        if self._centring.with_diagonal:
            kept[:, *np.diag_indices(count)] = self._centred_diagonals(indices)
        return kept


def centred_square(values: PairValues, centring: Centring) -> Floats:
    """The whole matrix at once, with 0 on a diagonal that does not count."""
    rows, square = slice(0, values.count), np.empty((values.count,) * 2)
    diagonal = np.broadcast_to(values.diagonal, values.count)
    sums = values.fill(rows, rows, np.zeros(values.count), True, square)[0]
    offsets = centring.offsets(sums[None], diagonal[None])[0]
    values.fill(rows, rows, offsets, True, square)
    np.fill_diagonal(square, (diagonal - 2 * offsets) * centring.with_diagonal)
    return square


def _sides(pairs: Indices) -> tuple[Indices, Indices]:
    """The matrices that come first and second; where some do both, all of them twice."""
    left, right, used = np.unique(pairs[:, 0]), np.unique(pairs[:, 1]), np.unique(pairs)
    return (left, right) if len(used) == len(left) + len(right) else (used, used)
