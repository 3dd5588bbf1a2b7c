"""Representational similarity analysis: how alike the distances between samples are."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._inputs.checks import check_same_rows, read_named, vector_as_square
from .._inputs.dissimilarities import unpack_either
from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.arrays import Floats, Indices
from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError
from .._runtime.memory import require_memory
from .._runtime.options import choice
from .._runtime.threads import worker_count
from .._streaming.sources import Source
from .._tiles.products import DOUBLE, OVERALL_MEAN, UNCENTRED
from .._tiles.walk import PairValues, mean_value, prepared_side_by_side
from .kendall import Kendall
from .on_tiles import TilesComparison, TilesMeasure
from .partial import Partial, Trends, curved_terms, linear_terms, named_confounds
from .protocol import Comparison, Job, Measure, require_rows
from .searchlight import Searchlight, are_many_and_small

DISTANCES = ("correlation", "cosine", "euclidean")
RANKED = ("spearman", "kendall", "rho_a")
KEEPING_MEAN, WHITENED = ("cosine", "whitened_cosine"), ("whitened_cosine", "whitened_correlation")
METHODS = (
    "spearman", "pearson", "kendall", "rho_a", "cosine", "whitened_cosine", "whitened_correlation",
)  # fmt: skip
_CENTRINGS = {"cosine": UNCENTRED} | dict.fromkeys(WHITENED, DOUBLE)


class RSA(TilesMeasure):
    """The correlation between two matrices' distances, over all pairs of different rows.

    With permutations in `similarity`, it is Mantel's test.

    Symmetric, from -1 to 1. A matrix with a constant row ("correlation") or a zero row
    ("cosine") has NaN, with a warning that names the row. So has one of under three columns
    ("correlation").

    Parameters
    ----------
    distance : {"correlation", "cosine", "euclidean"}, default "correlation"
        Between two rows of features: 1 - their correlation, 1 - their cosine, or the length of
        their difference. Dissimilarities are taken as they are.
    method : str, default "spearman"
        "spearman" and "pearson" are those correlations, and "cosine" leaves the means in.
        "kendall" is tau-a, and "rho_a" the mean Spearman correlation when ties break at random:
        neither rewards a matrix for its ties, and so a copy with ties scores under 1.
        "whitened_cosine" and "whitened_correlation" allow for the noise that pairs with a row in
        common share. The three methods of ranks tie distances that are equal up to rounding, and
        hold all pairs in memory.
    partial : matrix, or a list of them, optional
        Confounds, as features or dissimilarities. A single feature has its absolute differences.
        The score is then the partial correlation, by "spearman" or "pearson".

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

    why_zero: str | None = (
        "All pairs of rows of {} are equally far apart, so the distances have no correlation."
    )

    def __init__(
        self, distance: str = "correlation", method: str = "spearman", partial: Any = None
    ) -> None:
        self._distance = choice("distance", distance, DISTANCES, "correlation")
        self.method = choice("method", method, METHODS, "spearman")
        self._ranked = self.method in RANKED
        self.centring = _CENTRINGS.get(self.method, OVERALL_MEAN)
        if self.method == "rho_a":
            self.why_zero = None
        self._ready: Mapping[Matrix, PairValues] = {}
        self._confounds = None if partial is None else named_confounds(partial)
        if self._confounds and self.method not in ("spearman", "pearson"):
            raise InputError(
                f'A partial correlation needs the method "spearman" or "pearson", not '
                f"{literal(self.method)}."
            )

    def prepare(self, matrix: Matrix) -> PairValues:
        from .._tiles.kernels import Condensed, dissimilarities

        values = self._ready.get(matrix) or (
            self._ranks(matrix) if self._ranked else dissimilarities(matrix, self._distance)
        )
        if self.method == "whitened_correlation":  # once centred, as if the rest had lost its mean
            values.diagonal = (
                values.values.mean() if isinstance(values, Condensed) else mean_value(values)
            )
        return values

    def _ranks(self, matrix: Matrix) -> PairValues:
        from .._tiles.kernels import ranked_dissimilarities

        return ranked_dissimilarities(matrix, self._distance)

    def finish(self, scores: Any, count: int) -> Any:
        if self.method != "rho_a":
            return scores
        # The ranks are doubled, and each pair comes twice.
        n_pairs = count * (count - 1) / 2
        return np.clip(scores * 1.5 / (n_pairs**3 - n_pairs), -1, 1)

    def shown(self, options: dict[str, Any]) -> dict[str, Any]:
        if self._confounds is None:
            return options
        labels = self._confounds[1]
        is_named = all(label and not label.isdecimal() for label in labels)
        count = f"{len(labels)} confound{'s' * (len(labels) > 1)}"
        return options | {"partial": listing(labels) if is_named else count}

    def with_confounds(self, source: Any) -> Source:
        if self._confounds is None:
            return source
        items, labels, names = self._confounds
        items = [vector_as_square(one, source.n_rows) for one in map(unpack_either, items, names)]
        confounds = read_named(items, labels, names, features_for=None).matrices
        check_same_rows([*source, *confounds])
        return replace(source.on_host(), confounds=confounds)

    def given_confounds(self, mats: MatrixSet, in_time: bool) -> tuple[Measure, Floats]:
        terms, ranks = linear_terms(mats, self.prepare), linear_terms(mats, self._ranks)
        terms, apart = curved_terms(terms, ranks, mats.n_rows, in_time)
        return Partial(self.prepare, terms, Trends(apart)), apart

    def for_job(self, source: Any, job: Job) -> Measure:
        require_rows(source, 3, "rsa")
        if self._ranked:
            _require_room_for_ranks(source, with_order=self.method == "kendall")
        if source.confounds:
            return Partial(self.prepare, linear_terms(source, self.prepare))
        return Kendall(self._distance) if self.method == "kendall" else self

    def each(self, action: Callable[[Any], Any], source: Any) -> list[Any]:
        if self._distance == "euclidean" or not are_many_and_small(source):
            return super().each(action, source)
        from .._tiles.batches import chord_values

        self._ready = chord_values(source.matrices, self._distance == "correlation", self._ranked)
        is_mostly_done = 2 * len(self._ready) > len(source)  # too little is left for threads
        forms = list(map(action, source)) if is_mostly_done else super().each(action, source)
        self._ready = {}
        return forms

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
        if are_many_and_small(source):
            traits = self.method in KEEPING_MEAN, self.method in WHITENED
            return Searchlight(self, source, forms, *traits)
        kind = {"cosine": _Cosines, "rho_a": _Unnormalised}.get(self.method, TilesComparison)
        return kind(self, source, forms)


class _Cosines(TilesComparison):
    def chance(self, pairs: Indices) -> Floats:
        self._sums.centre(pairs.ravel())
        means, count = np.array(list(map(mean_value, self.forms))), self.source.n_rows
        return self._scaled(means[pairs].prod(axis=1) * count * (count - 1), pairs)


class _Unnormalised(TilesComparison):
    def disagreement(self, i: int, j: int) -> None:
        """Part of 1 - score is owed to ties, and to no row."""


def _require_room_for_ranks(mats: MatrixSet, with_order: bool) -> None:
    from .._tiles.ranks import WORKING_BYTES_PER_PAIR, rank_dtype

    n_pairs = mats.n_rows * (mats.n_rows - 1) // 2
    at_once = min(len(mats), worker_count()) if prepared_side_by_side(mats) else 1
    kept, working = rank_dtype(n_pairs).itemsize, at_once * WORKING_BYTES_PER_PAIR
    if with_order:
        kept, working = kept + 8, 2 * worker_count() * WORKING_BYTES_PER_PAIR
    require_memory(
        n_pairs * (len(mats) * kept + working),
        f"Ranking all {n_pairs:,} pairs of rows in {len(mats)} matrices",
        'Use fewer rows, or method="pearson", which does not hold the pairs.',
    )
