"""Exact median distances, without holding all the distances."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from .._runtime.arrays import Floats, Indices, slices
from .._runtime.memory import Scratch
from .._runtime.threads import parallel_map
from .distances import RELATIVE_ERROR, Distances
from .loops import sift
from .walk import length, lower_tiles, row_strips

TileOf = Callable[[slice, slice, Floats], Floats]

_FEWEST_TO_SAMPLE = 2**13
# Half the bracket, in standard errors of the sample's median. A miss costs only another pass.
_BRACKET_WIDTH = 4.0
_TILES_PER_TASK = 8


def median_distance(distances: Distances, tile_of: TileOf) -> float:
    """Bracket the median from a sample, then count what lies below and select inside.

    `tile_of` gives the squared distances of one of `lower_tiles`, and may use the buffer.
    """
    count = distances.count
    n_pairs = count * (count - 1) // 2
    ranks = np.array([(n_pairs - 1) // 2, n_pairs // 2])
    sample = np.empty(0)
    if n_pairs >= _FEWEST_TO_SAMPLE:
        sample = np.sort(distances.squared_between(*_sample_pairs(count)))
    reach = _BRACKET_WIDTH * np.sqrt(len(sample)) / 2
    while True:
        first, last = int(len(sample) / 2 - reach), int(len(sample) / 2 + reach)
        bracket = (sample[first], sample[last]) if first > 0 else (0.0, np.inf)
        if (middle := _select(count, tile_of, ranks, *bracket)) is not None:
            return float(np.sqrt(middle).mean())
        reach *= 4


def row_median_distances(distances: Distances) -> Floats:
    """Each row's median distance to the other rows."""
    count, scratch = distances.count, Scratch()
    # In order, a row's distance to itself comes first, so the middle ones are a place later.
    upper = (count + 1) // 2

    def medians(rows: slice) -> Floats:
        strip = distances.squared(rows, slice(0, count), scratch.shaped(length(rows), count))
        strip.partition(upper, axis=1)
        lower = strip[:, :upper].max(axis=1) if count % 2 else strip[:, upper]
        return (np.sqrt(lower) + np.sqrt(strip[:, upper])) / 2

    return np.concatenate(
        parallel_map(medians, row_strips(count, count), "Finding medians", count**2)
    )


@lru_cache(maxsize=1)
def _sample_pairs(count: int) -> tuple[Indices, Indices]:
    """The result does not depend on which pairs these are; only the time does."""
    rng, size = np.random.default_rng(0), int((count**2 / 2) ** (2 / 3) / 2)
    first = np.sort(rng.integers(count, size=size))
    return first, (first + rng.integers(1, count, size=size)) % count


def _select(count: int, tile_of: TileOf, ranks: Indices, low: float, high: float) -> Floats | None:
    """The values at two neighbouring ranks, or None if the bracket misses either.

    Values equal to an end of the bracket, up to rounding, are counted and not collected: in
    discrete data they can be most of the pairs.
    """
    edges = np.outer([low, high], [1 - RELATIVE_ERROR, 1 + RELATIVE_ERROR]).ravel()
    edges[1::2] = np.nextafter(edges[1::2], np.inf)
    tiles, scratch, spare = lower_tiles(count), Scratch(), Scratch()

    def sift_tiles(part: slice) -> list[tuple[Indices, Floats]]:
        results = []
        for rows, columns in tiles[part]:
            tile = tile_of(rows, columns, scratch.shaped(length(rows), length(columns)))
            inside = spare.shaped(tile.size)
            counts = sift(tile, rows == columns, edges, inside)
            results.append((counts, inside[: counts[2] - counts[1]].copy()))
        return results

    parts = slices(len(tiles), _TILES_PER_TASK)
    sifted = parallel_map(sift_tiles, parts, "Finding the median", count**2)
    counts, pieces = zip(*(result for part in sifted for result in part), strict=True)
    under = np.sum(counts, axis=0)
    if ranks[0] < under[0] or ranks[1] >= under[3]:
        return None
    inside, places = np.concatenate(pieces), ranks - under[1]
    if 0 <= places[1] < len(inside):
        inside.partition(places[1])
        upper = inside[places[1]]
    else:
        upper = low if places[1] < 0 else high
    if places[0] == places[1] or not 0 <= places[0] < len(inside):
        return np.array([upper if places[0] >= 0 else low, upper])
    return np.array([inside[: places[0] + 1].max(), upper])
