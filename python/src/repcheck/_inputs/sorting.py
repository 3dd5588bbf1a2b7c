"""Whether rows that look like a series are only sorted, as by class."""

from itertools import islice, pairwise
from math import ceil, log
from typing import NamedTuple

import numpy as np

from .._runtime.arrays import Floats, Indices
from .matrix import Matrix
from .series import TINY, cosine_terms, is_recording, sampled

_MOST_ROWS, _MOST_COLUMNS = 8192, 32
# Series that leap on their own reach these odds in at most 1 of so many cases.
_CLEAR_ODDS = 20
_LIKENESS_LEFT = 1 / 4


class _Leaps(NamedTuple):
    """For each leap, its chance of lying before each row from `starts` on."""

    gain: float
    starts: Indices
    chances: list[Floats]

    def log_odds_of_sharing(self, other: "_Leaps") -> float:
        """That each of these lies at one of the other's half of the time, against anywhere."""
        density = np.zeros(other.starts[-1] + len(other.chances[-1]))
        for start, chances in zip(other.starts, other.chances, strict=True):
            density[start : start + len(chances)] += chances * len(density) / len(other.chances)
        return sum(
            log((1 + chances @ density[start : start + len(chances)]) / 2)
            for start, chances in zip(self.starts, self.chances, strict=True)
        )


def is_only_sorted(matrix: Matrix) -> bool:
    return not is_recording(matrix) and _leaps_of(matrix) is not None


def are_sorted_alike(matrices: list[Matrix]) -> bool:
    """Whether all are only sorted, with leaps at the same rows. Unrelated series leap elsewhere."""
    # Like neighbours within the classes do no harm unless a second matrix has them too.
    if len(list(islice(filter(is_recording, matrices), 2))) == 2:
        return False
    found = []
    for matrix in matrices:
        if (leaps := _leaps_of(matrix)) is None:
            return False
        found.append(leaps)
    *others, clearest = sorted(found, key=lambda leaps: leaps.gain)
    odds = [leaps.log_odds_of_sharing(clearest) for leaps in others]
    return max(odds) > log(_CLEAR_ODDS) and min(odds) > 0


def _leaps_of(matrix: Matrix) -> _Leaps | None:
    """If they describe the rows better than slow waves do, and leave neighbours hardly alike.

    Better by Schwarz's criterion, in which a leap pays for its place too.
    """
    spaced = np.arange(0, matrix.n_rows, ceil(matrix.n_rows / _MOST_ROWS))
    rows = sampled(matrix, spaced, _MOST_COLUMNS)
    noise = np.diff(rows, axis=0).std(axis=0) / np.sqrt(2)
    if not (is_noisy := noise > TINY).any():
        return None
    rows = (rows - rows[0])[:, is_noisy] / noise[is_noisy]
    price, width = np.log(len(rows)), rows.shape[1]
    waves = np.square(cosine_terms(rows)[1:]).sum(axis=1) - price * width
    gain, edges = _split(rows, price * (width + 2))
    if gain <= waves.cumsum().max(initial=0) or len(edges) > len(rows):
        return None
    # The noise is 1, and any variance beyond that makes neighbours alike.
    within = sum((b - a) * rows[a:b].var(axis=0).mean() for a, b in pairwise(edges))
    if within / (len(rows) - len(edges) + 1) - 1 > _LIKENESS_LEFT * (rows.var(axis=0).mean() - 1):
        return None
    likelihoods = (_gains(rows[a:b]) / 2 for a, b in zip(edges, edges[2:], strict=False))
    weights = (np.exp(own - own.max()) for own in likelihoods)
    return _Leaps(gain, edges[:-2], [own / own.sum() for own in weights])


def _gains(rows: Floats) -> Floats:
    """The sum of squares that a leap explains, after each row but the last."""
    before, sums = np.arange(1, len(rows)), (rows - rows.mean(axis=0)).cumsum(axis=0)[:-1]
    return np.square(sums).sum(axis=1) * len(rows) / (before * before[::-1])


def _split(rows: Floats, price: float) -> tuple[float, Indices]:
    """What leaps gain beyond their price, and the parts' edges. Each splits a part at its best."""
    total, edges, parts = 0.0, [0, len(rows)], [(0, len(rows))]
    while parts:
        start, stop = parts.pop()
        if (gains := _gains(rows[start:stop]) - price).max(initial=0) > 0:
            total += gains.max()
            edges.append(start + 1 + int(gains.argmax()))
            parts += pairwise((start, edges[-1], stop))
    return total, np.sort(edges)
