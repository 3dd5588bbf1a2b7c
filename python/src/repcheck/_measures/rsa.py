"""Representational similarity analysis: how alike the distances between samples are."""

from typing import Any

from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.memory import require_memory
from .._runtime.options import choice
from .._runtime.threads import worker_count
from .._tiles.products import OVERALL_MEAN
from .._tiles.walk import PairValues, prepared_side_by_side
from .on_tiles import TilesMeasure
from .protocol import Job, Measure, require_rows


class RSA(TilesMeasure):
    """The correlation between two matrices' distances, over all pairs of different rows.

    Symmetric, from -1 to 1. A matrix with a constant row ("correlation") or a zero row
    ("cosine") has NaN, with a warning that names the row.

    Parameters
    ----------
    distance : {"correlation", "cosine", "euclidean"}, default "correlation"
        Between two rows: 1 - their correlation, 1 - their cosine, or the length of their
        difference.
    method : {"spearman", "pearson"}, default "spearman"
        "spearman" gives distances that are equal up to rounding their average rank. It holds all
        pairs in memory, which "pearson" does not.

    References
    ----------
    Kriegeskorte, Mur and Bandettini (2008), Representational similarity analysis. Frontiers in
    Systems Neuroscience.

    Examples
    --------
    >>> import repcheck
    >>> repcheck.rsa([[0, 1, 3], [0, 2, 3]], distance="euclidean").round(3)
    array([[1. , 0.5],
           [0.5, 1. ]])
    """

    centring = OVERALL_MEAN
    why_zero = (
        "All pairs of rows of {} are equally far apart, so the distances have no correlation."
    )

    def __init__(self, distance: str = "correlation", method: str = "spearman") -> None:
        distances = ("correlation", "cosine", "euclidean")
        self._distance = choice("distance", distance, distances, "correlation")
        self._ranked = choice("method", method, ("spearman", "pearson"), "spearman") == "spearman"

    def prepare(self, matrix: Matrix) -> PairValues:
        from .._tiles.kernels import dissimilarities, ranked_dissimilarities

        return (ranked_dissimilarities if self._ranked else dissimilarities)(matrix, self._distance)

    def for_job(self, source: Any, job: Job) -> Measure:
        require_rows(source, 3, "rsa")
        if self._ranked:
            _require_room_for_ranks(source)
        return self


def _require_room_for_ranks(mats: MatrixSet) -> None:
    from .._tiles.ranks import WORKING_BYTES_PER_PAIR, rank_dtype

    n_pairs = mats.n_rows * (mats.n_rows - 1) // 2
    at_once = min(len(mats), worker_count()) if prepared_side_by_side(mats) else 1
    require_memory(
        n_pairs * (len(mats) * rank_dtype(n_pairs).itemsize + at_once * WORKING_BYTES_PER_PAIR),
        f"Ranking all {n_pairs:,} pairs of rows in {len(mats)} matrices",
        'Use fewer rows, or method="pearson", which does not hold the pairs.',
    )
