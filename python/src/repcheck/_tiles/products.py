"""Inner products of centred n x n matrices, with rows as they are, shuffled or left out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .._inputs.squares import Square
from .._runtime.arrays import Floats, Indices, Mask
from .folds import fold_sums
from .shuffles import Shuffles
from .walk import TILE_ROWS, PairValues, Sums, View, each_tile, walk

# Centring after the walk cancels digits. Where less than this share is left, walk again centred.
_LEAST_SHARE = 1e-5
_MOST_PAIRS_BY_FOLD = 2**16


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
UNCENTRED = Centring(lambda row_sums, _: 0 * row_sums, reads_diagonal=False, with_diagonal=False)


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
        self._shuffles = Shuffles()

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
            sides = _Sides(missing)
            for _ in range(2):
                if self._learn(sides, walk(self._views(sides.used), sides.first, sides.second)):
                    break
        return self._products[pairs[:, 0], pairs[:, 1]]

    def centre(self, indices: Indices) -> None:
        """Learn the offsets and squares of these matrices."""
        unseen = np.unique(indices[np.isnan(self.squares[indices])])
        self.products(np.column_stack([unseen, unseen]))

    def shuffled_products(self, pairs: Indices, orders: Indices) -> Floats:
        """A row for each order, with the second matrix of every pair in that order."""
        self.centre(pairs.ravel())
        sides, everything = _Sides(pairs), range(len(self._values))
        diagonals = self._centred_diagonals(slice(None)) if self._centring.with_diagonal else None
        products = self._shuffles.products(
            self._views(everything), diagonals, sides.left, sides.right, orders
        )
        return products[:, *sides.places]

    def left_out(self, pairs: Indices, folds: Indices) -> Floats | None:
        """Without each fold: the pairs' products, left squares and right squares, (3, fold, pair).

        The same walk teaches the products of all rows. None if some fold leaves too few digits,
        or the matrices are so many that their sums for each fold would take too much room.
        """
        sides = _Sides(pairs)
        if len(sides.left) * len(sides.right) > _MOST_PAIRS_BY_FOLD:
            return None
        for _ in range(2):
            diagonals = self._centred_diagonals(sides.used)
            *parts, whole = fold_sums(self._views(sides.used), sides.first, sides.second, folds)
            if self._learn(sides, whole):
                break
        out, (down, across) = np.empty((3, len(parts), len(pairs))), sides.places
        for fold, sums in enumerate(parts):
            _, products, squares = self._centred(sides, sums, diagonals[:, folds != fold])
            if (squares <= np.maximum(_LEAST_SHARE * sums.squares, self._noise[sides.used])).any():
                return None
            own = squares[sides.first][down], squares[sides.second][across]
            out[:, fold] = products[down, across], *own
        return out

    def double_centred_sums(self) -> Floats:
        """Of each matrix under `DOUBLE`: its trace, its square, and that of its diagonal."""
        self.centre(np.arange(len(self._values)))
        diagonals, count = self._centred_diagonals(slice(None)), self._count
        squares = self.squares + np.vecdot(diagonals, diagonals) * (
            not self._centring.with_diagonal
        )
        row_sums = diagonals * (not self._centring.reads_diagonal)
        means = row_sums.sum(axis=1) / count
        squares += means**2 - 2 * np.vecdot(row_sums, row_sums) / count
        diagonals += (means[:, None] - 2 * row_sums) / count
        return np.column_stack([diagonals.sum(axis=1), squares, np.vecdot(diagonals, diagonals)])

    def row_differences(self, i: int, j: int) -> Floats:
        """Each row's squared difference between two centred matrices, both scaled to norm 1."""
        self.centre(both := np.array([i, j]))
        weights = np.array([1, -1]) / np.sqrt(self.squares[both])
        out = (weights @ self._centred_diagonals(both)) ** 2 * self._centring.with_diagonal

        def visit(_: slice, __: slice, stack: Floats, ___: object) -> tuple[Floats, Floats]:
            squares = np.tensordot(weights, stack, 1) ** 2
            return squares.sum(axis=1), squares.sum(axis=0)

        for rows, columns, (across, down) in each_tile(self._views(both), visit, 2 * TILE_ROWS):
            out[rows] += across
            out[columns] += down * (rows != columns)
        return out

    def _views(self, indices: Iterable[int]) -> list[View]:
        return [View(self._values[index], self._offsets[index]) for index in indices]

    def _centred_diagonals(self, indices: Indices | slice) -> Floats:
        return self._diagonals[indices] - 2 * self._offsets[indices]

    def _centred(self, sides: "_Sides", sums: Sums, diagonals: Floats) -> tuple[Floats, ...]:
        """The offsets that centre what was walked, and the products and squares after them."""
        first, second = sides.first, sides.second
        steps = self._centring.offsets(sums.rows, diagonals)
        # The product of R - s[i] - s[j] and R' - s'[i] - s'[j] is that of R and R' plus
        # s . u' + u . s', where u is as follows.
        pulls = (steps.shape[1] - 2) * steps + steps.sum(axis=1, keepdims=True) - 2 * sums.rows
        products = sums.products + steps[first] @ pulls[second].T + pulls[first] @ steps[second].T
        squares = sums.squares + 2 * np.vecdot(steps, pulls)
        if self._centring.with_diagonal:
            diagonals = diagonals - 2 * steps
            products += diagonals[first] @ diagonals[second].T
            squares += np.vecdot(diagonals, diagonals)
        return steps, products, squares

    def _learn(self, sides: "_Sides", sums: Sums) -> bool:
        """Returns whether the products kept their digits. Either way, the offsets are now right."""
        used, count = sides.used, self._count
        steps, products, squares = self._centred(sides, sums, self._centred_diagonals(used))
        self._offsets[used] += steps
        self._products[sides.left[:, None], sides.right] = products
        self._products[sides.right[:, None], sides.left] = products.T
        self._products[used, used] = np.maximum(squares, 0)
        for index, uncentred in zip(used, sums.squares, strict=True):
            if np.isnan(self._noise[index]):
                error = self._values[index].rounding(np.sqrt(uncentred) / count)
                self._noise[index] = (count * error) ** 2
        return bool((squares >= _LEAST_SHARE * sums.squares).all())


def centred_square(values: PairValues, centring: Centring) -> Floats:
    """The whole matrix at once, with 0 on a diagonal that does not count."""
    rows, square = slice(0, values.count), np.empty((values.count,) * 2)
    diagonal = np.broadcast_to(values.diagonal, values.count)
    sums = values.fill(rows, rows, np.zeros(values.count), True, square)[0]
    offsets = centring.offsets(sums[None], diagonal[None])[0]
    values.fill(rows, rows, offsets, True, square)
    np.fill_diagonal(square, (diagonal - 2 * offsets) * centring.with_diagonal)
    return square


def entries_of(values: PairValues) -> Floats:
    """Those above the diagonal, row by row."""
    return Square(centred_square(values, UNCENTRED)).condensed()


class _Sides:
    """The matrices that come first and second in the pairs; where some do both, all of them twice.

    They are the `first` and `second` parts of `used`, and `places` finds each pair among them.
    """

    def __init__(self, pairs: Indices) -> None:
        left, right = (np.flatnonzero(np.bincount(side)) for side in pairs.T)
        used = np.flatnonzero(np.bincount(pairs.ravel()))
        if len(used) == len(left) + len(right):
            self.left, self.right, self.used = left, right, np.concatenate([left, right])
        else:
            self.left = self.right = self.used = used
        self.first = slice(0, len(self.left))
        self.second = slice(len(used) - len(self.right), len(used))
        self.places = self.left.searchsorted(pairs[:, 0]), self.right.searchsorted(pairs[:, 1])
