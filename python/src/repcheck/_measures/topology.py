"""How the clusters and loops of two point clouds differ, by persistent homology."""

from typing import Any

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices
from .._runtime.errors import TooLargeError, Undefined
from .._runtime.memory import require_memory
from .._runtime.optional import optional_module
from .._runtime.threads import parallel_map, worker_count
from .._streaming.sources import Source
from .protocol import Job, OnPairsOfRows

_MOST_ROWS = 4000
# What ripser took for each pair of rows of a network's layers.
_BYTES_PER_PAIR = 250


class RTD(OnPairsOfRows):
    """Representation topology divergence: the total length of the cross-barcode of dimension 1.

    Each matrix's Euclidean distances are divided by their 90% point, and both directions are
    averaged. It uses all rows, takes at most 4,000, and needs the Python package ripser. Its time
    grows nearly as the cube of the rows.

    A symmetric distance, from 0 upwards.

    References
    ----------
    Barannikov, Trofimov, Balabin and Burnaev (2022), Representation topology divergence: a method
    for comparing neural network representations. arXiv 2201.00058.

    Examples
    --------
    >>> import repcheck
    >>> float(repcheck.rtd([[0, 1, 4], [0, 3, 4]])[0, 1].round(3))
    0.5
    """

    needs_lengths = True

    def for_job(self, source: Source, job: Job) -> OnPairsOfRows:
        way_out = "Average the scores of random subsets of a few hundred rows."
        if source.n_rows > _MOST_ROWS:
            raise TooLargeError(
                f"rtd takes at most {_MOST_ROWS:,} rows, and there are {source.n_rows:,}. {way_out}"
            )
        needed = source.n_rows**2 * (8 * len(source) + _BYTES_PER_PAIR * worker_count())
        require_memory(needed, f"The homology of {source.n_rows:,} rows", way_out)
        _ripser()  # refuse before any work
        return self

    def prepare(self, matrix: Matrix) -> Floats:
        from .._tiles.distances import euclidean_distances

        rows, out = slice(0, matrix.n_rows), np.empty((matrix.n_rows,) * 2)
        distances = np.sqrt(euclidean_distances(matrix).squared(rows, rows, out), out=out)
        if not (scale := np.quantile(distances, 0.9)):
            raise Undefined(f"So many rows of {matrix.name} are identical that it has no scale.")
        return distances / scale

    def reordered(self, form: Floats, order: Indices) -> Floats:
        return form[np.ix_(order, order)]

    def compare(self, a: Floats, b: Floats) -> float:
        ways = [(a, b), (b, a)]
        return float(np.mean(parallel_map(_one_way, ways, "Comparing", 64 * a.size)))

    def self_score(self, form: Any) -> float:
        return 0.0


def _ripser() -> Any:
    return optional_module("ripser", "ripser", "rtd").ripser


def _one_way(pair: tuple[Floats, Floats]) -> Any:
    a, count = pair[0], len(pair[0])
    graph = np.zeros((2 * count, 2 * count), np.float32)  # as ripser holds it
    graph[count:, :count] = np.where(np.tri(count, k=-1, dtype=bool), np.inf, a)
    graph[:count, count:], graph[count:, count:] = graph[count:, :count].T, np.minimum(*pair)
    return np.diff(_ripser()(graph, distance_matrix=True)["dgms"][1]).sum()
