"""The one routine that sums cross-products, of dense, sparse, streamed and device rows alike."""

from collections.abc import Callable, Sequence
from itertools import accumulate, product
from typing import Any, NamedTuple

import numpy as np

from .._runtime.arrays import Floats, slices
from .._runtime.devices import empty_on, has_room, library_of
from .._runtime.memory import Scratch
from .._runtime.threads import parallel_map, parallel_sum, progress

Write = Callable[[slice, Any], Any]
Pairs = Sequence[Sequence[int]]

_BLOCK_VALUES, _DEVICE_BLOCK_VALUES, _SLAB_VALUES = 2**18, 2**24, 2**20
_MIN_BLOCK_ROWS, SLAB_ROWS = 512, 1024
# A block's products must outweigh the storing and adding of its sums.
_ROWS_PER_COLUMN, _MOST_SUMMED_ROWS = 4, 2048
_FEWEST_TASKS, _MOST_BLOCKS_PER_TASK = 8, 16
# Beyond this many sums squared, a copy for each task is too much, so tasks share one by pieces.
_PIECE = 768
# BLAS copies the left panel for each call, so a piece takes several right ones at once.
_WIDER = 3


class Panel(NamedTuple):
    """Columns that are read together. `write(rows, out)` fills `out`, or returns the rows.

    `sparse` may hold the same rows. Rows on a `device` can write to an `out` there too.
    """

    width: int
    write: Write
    sparse: Any = None
    device: Any = None


def cross_products(
    panels: Sequence[Panel], count: int, pairs: Pairs, slab_rows: int = 0
) -> list[Floats]:
    """A'B over `count` rows, for each pair of panels. `slab_rows` limits the rows held at once."""
    if all(panel.sparse is not None for panel in panels):
        from .sparse import dense_product

        return [dense_product(panels[i].sparse.T, panels[j].sparse) for i, j in pairs]
    sizes = [panels[i].width * panels[j].width for i, j in pairs]
    width = sum(panel.width for panel in panels)
    needed = 8 * 2 * (sum(sizes) + min(count * width, _DEVICE_BLOCK_VALUES))
    if (device := panels[0].device) is not None and not has_room(device, needed):
        device = None
    if device is None and (slab_rows or sum(sizes) > _PIECE**2):
        return _by_slabs(panels, count, pairs, slab_rows or max(SLAB_ROWS, _SLAB_VALUES // width))
    library, stops, scratch = library_of(device), list(accumulate(sizes)), Scratch()

    def each_pair(sums: Any) -> list[Any]:
        ends = zip(pairs, sizes, stops, strict=True)
        return [
            sums[stop - size : stop].reshape(panels[i].width, -1) for (i, _), size, stop in ends
        ]

    def products(rows: slice) -> Any:
        length, start, blocks = rows.stop - rows.start, 0, []
        space = empty_on(device, length * width) if device else scratch.shaped(length * width)
        for panel in panels:
            out = space[length * start : length * (start + panel.width)].reshape(length, -1)
            blocks.append(out if (own := panel.write(rows, out)) is None else own)
            start += panel.width
        sums = empty_on(device, stops[-1])
        for (i, j), out in zip(pairs, each_pair(sums), strict=True):
            library.matmul(blocks[i].T, blocks[j], out=out)
        return sums

    if device is not None:  # one task, since a thread has its own stream
        parts = slices(count, max(1, _DEVICE_BLOCK_VALUES // width))
        return each_pair(parallel_sum(products, parts, "", len(parts)).numpy(force=True))
    parts = row_blocks(count, width, min(_ROWS_PER_COLUMN * width, _MOST_SUMMED_ROWS))
    per_task = min(_MOST_BLOCKS_PER_TASK, -(-len(parts) // _FEWEST_TASKS))
    return each_pair(parallel_sum(products, parts, "Reading rows", per_task))


def gram(
    write: Write,
    count: int,
    width: int,
    device: Any = None,
    slab_rows: int = 0,
    *,
    sparse: Any = None,
) -> Floats:
    """The cross-products of one panel with itself."""
    return cross_products([Panel(width, write, sparse, device)], count, [(0, 0)], slab_rows)[0]


def row_blocks(count: int, width: int, least: int = 0) -> list[slice]:
    return slices(count, max(least, _MIN_BLOCK_ROWS, _BLOCK_VALUES // width))


def is_worth_sharing(count: int, width: int, n_matrices: int) -> bool:
    """Whether one matrix's rows make more full tasks than there are matrices."""
    return len(row_blocks(count, width)) > n_matrices * _MOST_BLOCKS_PER_TASK


def fill(panels: Sequence[Panel], rows: slice, spaces: Sequence[Floats]) -> None:
    """Write `rows` of each panel at the top of its space."""

    def write(task: tuple[int, slice]) -> None:
        index, part = task
        source = slice(rows.start + part.start, rows.start + part.stop)
        out = spaces[index][part]
        if (own := panels[index].write(source, out)) is not None and own is not out:
            out[:] = own

    length = rows.stop - rows.start
    tasks = [
        (i, part) for i, panel in enumerate(panels) for part in row_blocks(length, panel.width)
    ]
    parallel_map(write, tasks, "Reading rows", 4 * length * sum(panel.width for panel in panels))


def _by_slabs(panels: Sequence[Panel], count: int, pairs: Pairs, slab_rows: int) -> list[Floats]:
    """The workers read one slab of rows together, then each adds to its own pieces of the sums."""
    slabs, edges = slices(count, slab_rows), [0, *accumulate(panel.width for panel in panels)]
    space = np.empty((-(-count // len(slabs)), edges[-1]))
    spaces, side = np.split(space, edges[1:-1], axis=1), min(_PIECE, 8 * slab_rows)
    totals, pieces = list[Floats](), list[Any]()
    for i, first, stop in _runs(pairs):
        lefts, rights = spaces[i], space[:, edges[first] : edges[stop]]
        total, is_own = np.empty((lefts.shape[1], rights.shape[1])), i == first
        totals += np.split(total, [edge - edges[first] for edge in edges[first + 1 : stop]], axis=1)
        downs = slices(len(total), side)
        acrosses = downs if is_own else slices(total.shape[1], side * _WIDER)
        pieces += [
            (lefts[:, down], rights[:, across], total[down, across])
            + (total[across, down] if is_own and down != across else None,)
            for down, across in product(downs, acrosses)
            if not is_own or down.start <= across.start
        ]
    pieces.sort(key=lambda piece: -piece[2].size)  # so that the workers end together

    def add(task: tuple[slice, Floats, Floats, Floats, Floats | None]) -> None:
        slab, left, right, total, mirror = task
        rows = slice(slab.stop - slab.start)
        if slab.start:
            total += left[rows].T @ right[rows]
        else:
            np.matmul(left[rows].T, right[rows], out=total)
        if slab.stop == count and mirror is not None:
            mirror[:] = total.T

    for slab in progress(slabs, len(slabs), "Reading rows"):
        fill(panels, slab, spaces)
        parallel_map(add, [(slab, *piece) for piece in pieces], "Reading rows")
    return totals


def _runs(pairs: Pairs) -> list[list[int]]:
    """A left panel, and the start and stop of its right ones. Its own products stand alone."""
    runs: list[list[int]] = []
    for i, j in pairs:
        if runs and runs[-1][::2] == [i, j] and i not in (j, runs[-1][1]):
            runs[-1][2] += 1
        else:
            runs.append([i, j, j + 1])
    return runs
