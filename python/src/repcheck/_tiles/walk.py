"""Walk the n x n pairs of rows in cache-sized tiles. Nothing here needs numba."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.memory import Scratch, require_memory
from .._runtime.threads import parallel_map, progress, worker_count

Result = TypeVar("Result")

Rows = slice | Indices

TILE_ROWS = 256
_WIDE_TILE_ROWS = 512
_BLOCK_COLUMNS = 512
_STRIP_VALUES = 2**19
_MIN_STRIP_ROWS = 32
_ROUND_VALUES = 2**22
_MAX_ROUND_TILES = 512
# Multiplications. Ctrl-C waits for the tasks that are running.
_LONGEST_TASK = 2**35


def lower_tiles(count: int, side: int = TILE_ROWS) -> list[tuple[slice, slice]]:
    """The rows and columns of the tiles on and below the diagonal."""
    parts = slices(count, side)
    return [(rows, columns) for index, rows in enumerate(parts) for columns in parts[: index + 1]]


def row_strips(n_rows: int, count: int) -> list[slice]:
    """Slices of rows whose values against all `count` rows are held at once."""
    return slices(n_rows, min(TILE_ROWS, max(_MIN_STRIP_ROWS, _STRIP_VALUES // count)))


def length(rows: Rows) -> int:
    return rows.stop - rows.start if isinstance(rows, slice) else len(rows)


def prepared_side_by_side(mats: MatrixSet) -> bool:
    """Whether the workers share out the matrices or, with many rows, the tiles of each."""
    count = mats.n_rows
    is_brief = count**2 * (max(mats.widths) + _BLOCK_COLUMNS) <= _LONGEST_TASK
    return count <= _WIDE_TILE_ROWS or (is_brief and count <= 4 * TILE_ROWS * len(mats))


def prepare_all(prepare: Callable[[Matrix], Result], mats: MatrixSet) -> list[Result]:
    if prepared_side_by_side(mats):
        values = mats.n_rows * (len(mats) * mats.n_rows + sum(mats.widths))
        return parallel_map(prepare, mats.matrices, "Preparing", values)
    return [prepare(matrix) for matrix in progress(mats, len(mats), "Preparing")]


class PairValues(ABC):
    """A symmetric n x n matrix, such as a kernel, that is computed a tile at a time.

    The products here are in plain NumPy, so that linear CKA need not load numba.
    """

    count: int
    diagonal: Floats | float
    is_compiled = False
    # How far its precision may move a cosine, if it is less than double.
    score_error = 0.0

    @abstractmethod
    def fill(
        self, rows: Rows, columns: Rows, offsets: Floats, on_diagonal: bool, out: Floats
    ) -> tuple[Floats, Floats, float]:
        """Write the values less their row's and their column's offset, and 0 on the diagonal.

        Returns the row sums, the column sums and the sum of squares of what was written.
        """

    @abstractmethod
    def rounding(self, size: float) -> float:
        """A bound on the error of values whose root mean square is `size`."""

    def tile_products(self, left: Floats, right: Floats, symmetric: bool) -> Floats:
        """Between flattened tiles, a row for each."""
        return left @ right.T


@dataclass(frozen=True)
class View:
    """Pair values less their offsets, with the rows in `order` if there is one."""

    values: PairValues
    offsets: Floats
    order: Indices | None = None

    def fill(self, rows: slice, columns: slice, out: Floats) -> tuple[Floats, Floats, float]:
        on_diagonal = rows == columns
        if self.order is None:
            return self.values.fill(rows, columns, self.offsets, on_diagonal, out)
        order = self.order
        return self.values.fill(order[rows], order[columns], self.offsets, on_diagonal, out)


@dataclass(frozen=True)
class Sums:
    """Over all pairs of different rows: `products` of views, each one's `squares` and `rows`."""

    products: Floats
    squares: Floats
    rows: Floats


def each_tile(
    views: Sequence[View], visit: Callable[[slice, slice, Floats, list[Any]], Result], size: int
) -> Iterator[tuple[slice, slice, Result]]:
    """`visit` gets the stack of the views' tiles and what filling gave, and keeps `size` values."""
    count, scratch = len(views[0].offsets), Scratch()
    require_memory(
        8 * len(views) * min(count, TILE_ROWS) ** 2 * (1 if count <= TILE_ROWS else worker_count()),
        f"Holding a tile of each of {len(views):,} matrices",
        "Use fewer matrices at a time.",
    )

    def fill_and_visit(tile: tuple[slice, slice]) -> tuple[slice, slice, Result]:
        rows, columns = tile
        stack = scratch.shaped(len(views), length(rows), length(columns))
        sums = [view.fill(rows, columns, out) for view, out in zip(views, stack, strict=True)]
        return rows, columns, visit(rows, columns, stack, sums)

    tiles = lower_tiles(count)
    rounds = slices(len(tiles), min(_MAX_ROUND_TILES, max(16, _ROUND_VALUES // size)))
    for part in progress(rounds, len(rounds), "Comparing"):
        yield from parallel_map(fill_and_visit, tiles[part], "Comparing", len(views) * count**2)


def walk(views: Sequence[View], left: slice, right: slice) -> Sums:
    """One pass over the tiles, with the products of the `left` views and the `right` ones."""
    count = len(views[0].offsets)
    totals = Sums(
        np.zeros((length(left), length(right))), np.zeros(len(views)), np.zeros((len(views), count))
    )

    def visit(_: slice, __: slice, stack: Floats, sums: list[Any]) -> tuple[Floats, ...]:
        flat = stack.reshape(len(views), -1)
        products = views[0].values.tile_products(flat[left], flat[right], left == right)
        return products, *map(np.array, zip(*sums, strict=True))

    size = totals.products.size + 2 * TILE_ROWS * len(views)
    for rows, columns, (products, row_sums, column_sums, squares) in each_tile(views, visit, size):
        mirrored = rows != columns
        totals.products[:] += (1 + mirrored) * products
        totals.squares[:] += (1 + mirrored) * squares
        totals.rows[:, rows] += row_sums
        if mirrored:
            totals.rows[:, columns] += column_sums
    return totals


def mean_value(values: PairValues) -> float:
    """Over all pairs of different rows."""
    count, first = values.count, slice(0, 1)
    sums = walk([View(values, np.zeros(count))], first, first)
    return float(sums.rows.sum()) / (count * (count - 1))


def is_wide(matrix: Matrix) -> bool:
    """Whether all pairs of rows take less room than the rows themselves."""
    return matrix.width > max(matrix.n_rows, _BLOCK_COLUMNS)


def require_room_for_square(matrix: Matrix) -> None:
    require_memory(
        8 * matrix.n_rows**2,
        f"Working with all pairs of the {matrix.n_rows:,} rows of {matrix.name}",
        "Use fewer rows, or pool the columns until there are fewer of them than rows.",
    )


def sum_over_columns(
    matrix: Matrix, term: Callable[[slice, slice, slice], Floats], step: int = _BLOCK_COLUMNS
) -> Floats:
    """All pairs of a wide matrix's rows. `term` gives a tile's share from a block of columns."""
    require_room_for_square(matrix)
    count = matrix.n_rows
    square, blocks = np.empty((count, count)), slices(matrix.width, step)

    def add_up(rows: slice, columns: slice) -> Floats:
        total = term(rows, columns, blocks[0]).astype(np.float64, copy=False)
        for block in blocks[1:]:
            total += term(rows, columns, block)
        return total

    fill_symmetric(square, add_up, "Reading columns")
    return square


def fill_symmetric(square: Any, tile_of: Callable[[slice, slice], Any], description: str) -> None:
    """Compute the tiles on and below the diagonal, and mirror them."""

    def store(tile: tuple[slice, slice]) -> None:
        values = tile_of(*tile)
        square[tile[::-1]] = values.T
        square[tile] = values

    parallel_map(store, lower_tiles(len(square), _WIDE_TILE_ROWS), description)


def copy_tile(square: Floats, rows: Rows, columns: Rows, out: Floats) -> Floats:
    if isinstance(rows, slice) or isinstance(columns, slice):
        out[:] = square[rows, columns]
    else:
        square.take(rows[:, None] * len(square) + columns, out=out, mode="clip")
    return out
