"""Cross-products between prepared forms, in large BLAS-3 calls over blocks of rows.

Forms stand side by side in panels. A tile is the cross-products of two panels, and is handed to a
`TileScore` as soon as all rows are in it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.memory import Scratch, can_spare, require_memory
from .._runtime.sharing import kept_for
from .._runtime.threads import parallel_map, progress
from .bases import Form
from .spread import subtract_outer
from .summing import SLAB_ROWS, Panel, cross_products, fill

_PANEL_COLUMNS = 256
_TASK_MULTIPLICATIONS = 1e8
_SHARED_BYTES = 2**30
_LEAST_WAVE_VALUES, _WAVE_VALUES = 2**20, 2**25


@dataclass(frozen=True)
class Tile:
    """`pairs` are the wanted pairs of forms; `rows` and `columns` hold their (start, stop)."""

    values: Floats
    pairs: Indices
    rows: Indices
    columns: Indices


TileScore = Callable[[Tile], Floats]


def each_pair(score: Callable[[int, int, Floats], float]) -> TileScore:
    """Score forms i and j from their cross-products."""

    def score_tile(tile: Tile) -> Floats:
        places = zip(tile.pairs.tolist(), tile.rows.tolist(), tile.columns.tolist(), strict=True)
        return np.array(
            [score(i, j, tile.values[slice(*r), slice(*c)]) for (i, j), r, c in places], float
        )

    return score_tile


def squared_norms(tile: Tile) -> Floats:
    """The sum of each pair's squared cross-products, with no loop over pairs."""
    if len(tile.pairs) == 1:
        cross = tile.values[slice(*tile.rows[0]), slice(*tile.columns[0])]
        return np.array([np.vecdot(cross, cross).sum()])
    sums = np.square(tile.values)
    places = []
    for axis, spans in ((1, tile.columns), (0, tile.rows)):
        edges = np.unique(spans)
        sums = np.add.reduceat(sums, edges[edges < sums.shape[axis]], axis=axis)
        places.append(np.searchsorted(edges, spans[:, 0]))
    return sums[places[1], places[0]]


class _Layout:
    """Which panel holds each form, and which tiles hold the wanted pairs."""

    def __init__(self, forms: Sequence[Form], pairs: Indices) -> None:
        self.pairs, self.count = pairs, forms[0].spread.count
        self.panels: list[list[int]] = []
        self.widths: list[int] = []
        self.spans = np.zeros((len(forms), 2), np.intp)
        panel_of = np.zeros(len(forms), np.intp)
        used = np.unique(pairs).tolist()
        # A panel's products with itself repeat its forms' own, which pays only among many.
        limit = min(_PANEL_COLUMNS, sum(forms[i].width for i in used) // 4)
        for index in used:
            width = forms[index].width
            if not self.panels or self.widths[-1] + width > limit:
                self.panels.append([])
                self.widths.append(0)
            self.panels[-1].append(index)
            self.spans[index] = self.widths[-1], self.widths[-1] + width
            self.widths[-1] += width
            panel_of[index] = len(self.panels) - 1
        keys = panel_of[pairs[:, 0]] * len(self.panels) + panel_of[pairs[:, 1]]
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        self.tiles = [divmod(key, len(self.panels)) for key in distinct.tolist()]
        self.members = dict(zip(self.tiles, np.split(order, starts[1:]), strict=True))

    def drop_mirrors(self) -> None:
        """A tile's transpose serves the pairs that go the other way."""
        self.tiles = [
            key for key in self.tiles if key[0] <= key[1] or key[::-1] not in self.members
        ]

    def tile(self, key: tuple[int, int], values: Floats) -> Tile:
        pairs = self.pairs[self.members[key]]
        return Tile(values, pairs, self.spans[pairs[:, 0]], self.spans[pairs[:, 1]])

    def size(self, key: tuple[int, int]) -> int:
        return self.widths[key[0]] * self.widths[key[1]]

    def waves(self, budget: int) -> Iterator[list[tuple[int, int]]]:
        """Groups of tiles that may be held at once."""
        wave: list[tuple[int, int]] = []
        held = 0
        for key in self.tiles:
            if wave and held + self.size(key) > budget:
                yield wave
                wave, held = [], 0
            wave.append(key)
            held += self.size(key)
        yield wave


def cross_of_forms(left: Form, cross: Floats, right: Form) -> Floats:
    """The cross-products of two forms, from those of their spreads."""
    if left.projection is not None:
        cross = left.projection.T @ cross
    return cross if right.projection is None else cross @ right.projection


def pair_scores(forms: Sequence[Form], pairs: Indices, score: TileScore) -> Floats:
    """One score for each pair of forms. Rows are read by blocks and never held whole."""
    if _stay_sparse(forms):
        return _sparse_scores(forms, pairs, score, [None])[0]
    if _project_late(forms, pairs):
        score = each_pair(partial(raw_score, forms, score))
        forms = [Form(form.spread) for form in forms]
    layout = _Layout(forms, pairs)
    layout.drop_mirrors()
    count = forms[0].spread.count
    require_memory(
        8 * 4 * max(map(layout.size, layout.tiles)),
        "Comparing every column of one matrix with every column of another",
        "Pool or drop columns first.",
    )
    scores = np.empty(len(pairs))
    budget = min(_WAVE_VALUES, max(count * sum(layout.widths) // 2, _LEAST_WAVE_VALUES))
    is_small = count <= 2 * SLAB_ROWS and count * sum(layout.widths) <= _WAVE_VALUES
    if is_small and forms[0].spread.device is None:
        panels = _whole_panels(forms, layout)
        _score_tiles(layout, layout.tiles, lambda k: panels[k[0]].T @ panels[k[1]], score, scores)
        return scores
    waves = list(layout.waves(budget))
    for wave in progress(waves, len(waves), "Comparing"):
        _score_tiles(layout, wave, _summed(forms, layout, wave).pop, score, scores)
    return scores


def shared_crosses(forms: Sequence[Form], pairs: Indices) -> Callable[[int, int], Floats] | None:
    """The raw cross-products of the pairs, if measures share them and they fit."""
    spreads = [form.spread for form in forms]
    kept: list[Any] = [kept_for(spread.matrix) for spread in spreads]
    if None in kept or not all(form.can_project_late for form in forms):
        return None
    unordered = np.unique(np.sort(pairs), axis=0)
    missing = unordered[[spreads[j] not in kept[i] for i, j in unordered.tolist()]]
    sizes = np.array([spread.width for spread in spreads])[unordered].prod(axis=1)
    if len(missing) and not can_spare(8 * int(sizes.sum()), _SHARED_BYTES):
        return None

    def keep(i: int, j: int, cross: Floats) -> float:
        kept[i][spreads[j]] = cross.copy()
        kept[j][spreads[i]] = kept[i][spreads[j]].T
        return 0

    if len(missing):
        pair_scores(list(map(Form, spreads)), missing, each_pair(keep))
    return lambda i, j: kept[i][spreads[j]]


def raw_score(forms: Sequence[Form], score: TileScore, i: int, j: int, raw: Floats) -> float:
    """Score one pair of forms from the cross-products of their spreads."""
    cross = cross_of_forms(forms[i], raw, forms[j])
    rows, columns = (np.array([[0, length]]) for length in cross.shape)
    return float(score(Tile(cross, np.array([[i, j]]), rows, columns))[0])


def shuffled_pair_scores(
    forms: Sequence[Form], pairs: Indices, score: TileScore, orders: Indices
) -> Floats:
    """For each order of rows, the scores with the second form of every pair in that order."""
    if _stay_sparse(forms):
        return _sparse_scores(forms, pairs, score, list(orders))
    layout = _Layout(forms, pairs)
    require_memory(
        8 * forms[0].spread.count * (sum(layout.widths) + 2 * max(layout.widths)),
        "Shuffling the rows",
        "Use fewer rows, or fewer matrices at a time.",
    )
    panels = _whole_panels(forms, layout)
    scores, scratch = np.empty((len(orders), len(pairs))), Scratch()
    partners: dict[int, list[int]] = {}
    for left, right in layout.tiles:
        partners.setdefault(right, []).append(left)

    def score_tiles(tasks: list[tuple[int, int, list[int]]]) -> None:
        for shuffle, right, lefts in tasks:
            shuffled = scratch.shaped(*panels[right].shape)
            panels[right].take(orders[shuffle], axis=0, out=shuffled, mode="clip")
            for left in lefts:
                tile = layout.tile((left, right), panels[left].T @ shuffled)
                scores[shuffle, layout.members[left, right]] = score(tile)

    per_tile = len(panels[0]) * sum(map(layout.size, layout.tiles)) / len(layout.tiles)
    n_tiles = max(1, int(_TASK_MULTIPLICATIONS / per_tile))
    tasks = [
        (shuffle, right, lefts[part])
        for shuffle in range(len(orders))
        for right, lefts in partners.items()
        for part in slices(len(lefts), n_tiles)
    ]
    per_batch = max(1, n_tiles * len(partners) // len(layout.tiles))
    parallel_map(score_tiles, [tasks[part] for part in slices(len(tasks), per_batch)], "Shuffling")
    return scores


def _stay_sparse(forms: Sequence[Form]) -> bool:
    return all(form.spread.sparse is not None and form.can_project_late for form in forms)


def _sparse_scores(
    forms: Sequence[Form], pairs: Indices, score: TileScore, orders: list[Indices | None]
) -> Floats:
    """Multiply first and centre afterwards, since centred rows are dense."""
    from .sparse import dense_product

    def score_pair(task: tuple[Indices | None, int, int]) -> float:
        order, i, j = task
        a, b = forms[i].spread, forms[j].spread
        cross = dense_product(a.sparse.T, b.sparse if order is None else b.sparse[order])
        subtract_outer(cross, a.count, a.offset, b.offset)
        return raw_score(forms, score, i, j, cross)

    tasks = [(order, i, j) for order in orders for i, j in pairs.tolist()]
    return np.reshape(parallel_map(score_pair, tasks, "Comparing"), (len(orders), -1))


def _project_late(forms: Sequence[Form], pairs: Indices) -> bool:
    """Projecting after the products is cheaper for few matrices."""
    raw = np.array([form.spread.width for form in forms], float)
    kept = np.array([form.width for form in forms], float)
    projects = np.array([form.projection is not None for form in forms])
    early = kept[pairs].prod(axis=1).sum() + (raw * kept * projects)[np.unique(pairs)].sum()
    late = (raw[pairs].prod(axis=1) * (1 + raw[pairs].sum(axis=1) / forms[0].spread.count)).sum()
    return late < early and all(form.can_project_late for form in forms)


def _score_tiles(
    layout: _Layout,
    keys: list[tuple[int, int]],
    values_of: Callable[[tuple[int, int]], Floats],
    score: TileScore,
    out: Floats,
) -> None:
    def score_tile(key: tuple[int, int]) -> None:
        out[layout.members[key]] = score(layout.tile(key, values := values_of(key)))
        if key[0] != key[1] and (mirror := key[::-1]) in layout.members:
            out[layout.members[mirror]] = score(layout.tile(mirror, values.T))

    # A score may take a decomposition of its tile.
    work = sum(map(layout.size, keys)) * (layout.count / 32 + max(layout.widths))
    parallel_map(score_tile, keys, "Comparing", work)


def _panel(forms: Sequence[Form], layout: _Layout, panel: int) -> Panel:
    def write(rows: slice, out: Floats) -> None:
        for index in layout.panels[panel]:
            forms[index].write_rows(rows, out[:, slice(*layout.spans[index])])

    return Panel(layout.widths[panel], write, None, forms[0].spread.device)


def _whole_panels(forms: Sequence[Form], layout: _Layout) -> list[Floats]:
    count = forms[0].spread.count
    # One allocation gets huge pages, and so far fewer page faults.
    stops = count * np.cumsum(layout.widths)
    spaces = [part.reshape(count, -1) for part in np.split(np.empty(stops[-1]), stops[:-1])]
    fill([_panel(forms, layout, panel) for panel in range(len(spaces))], slice(0, count), spaces)
    return spaces


def _summed(
    forms: Sequence[Form], layout: _Layout, wave: list[tuple[int, int]]
) -> dict[tuple[int, int], Floats]:
    needed, places = np.unique(wave, return_inverse=True)
    panels = [_panel(forms, layout, panel) for panel in needed]
    products = cross_products(panels, forms[0].spread.count, places.reshape(-1, 2).tolist())
    return dict(zip(wave, products, strict=True))
