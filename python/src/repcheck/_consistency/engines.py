"""Three ways to fit and score the maps between runs: from moments, by a regressor, or on labels."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags

from .._inputs.matrix import Matrix, MatrixSet
from .._maps.maps import column_scores, r_squared
from .._maps.partitions import Overlap, Partition
from .._maps.runs import Pair, Run, Runs
from .._runtime.arrays import Floats, Indices, Mask
from .._runtime.forks import cached_property
from .._runtime.memory import require_memory
from .._runtime.pickling import saved_part
from .._runtime.threads import progress
from .indeterminacies import Affine, is_built_in, is_labels
from .labels import cluster_scores
from .seeds import has_tags, seed_parameters

# A regressor that scores above this on pure noise has memorised it.
_MEMORISED = 0.99

Fitted = dict[Pair, tuple[Any, Floats]]


class Engine(ABC):
    """Works on one set of rows. A pair's scores are an array: the R^2 of each target column."""

    # How many maps a chance level or a baseline may take.
    affordable_fits: ClassVar[int] = 400

    def __init__(self, indeterminacy: Any, matrices: MatrixSet) -> None:
        self.indeterminacy = indeterminacy
        self.matrices = matrices

    @abstractmethod
    def fit(self, pairs: Sequence[Pair]) -> Fitted:
        """Each pair's map, and its scores on these rows."""

    @abstractmethod
    def score(self, maps: Mapping[Pair, Any]) -> dict[Pair, Floats]: ...

    def fit_on(self, rows: MatrixSet, pairs: Sequence[Pair]) -> Fitted:
        """For rows that leave each run's own moments as they are."""
        return type(self)(self.indeterminacy, rows).fit(pairs)

    def score_unrelated(self, pair: Pair, fitted: Any) -> Floats:
        """What the map would score on average if these rows of its two runs were independent."""
        source, target = (self.runs[run] for run in pair)
        predicted = fitted.at(self.matrices[pair[0]].dense())
        errors = np.square(predicted - target.mean).sum(axis=0) + target.spread.norms**2
        return r_squared(errors, source, target)

    def chance_of_shuffles(self, pairs: Sequence[Pair]) -> float | None:
        """The mean score over all orders of the rows, where that is known."""
        return None

    def fits_anything(self, source: int, score: float) -> bool:
        """Whether maps from this run, the best of which has `score`, fit any target exactly."""
        return False

    def overfit(self) -> float:
        """About how much the maps gain on their fitted rows by overfitting."""
        return 0.0

    @cached_property
    def prepared(self) -> Runs:
        return Runs(self.matrices)

    @property
    def runs(self) -> list[Run]:
        return self.prepared.runs

    @property
    def numbers(self) -> MatrixSet:
        return self.matrices

    @property
    def constant(self) -> list[Mask]:
        return [run.constant for run in self.runs]


class MomentsEngine(Engine):
    def fit(self, pairs: Sequence[Pair]) -> Fitted:
        return self.fit_on(None, pairs)

    def fit_on(self, rows: MatrixSet | None, pairs: Sequence[Pair]) -> Fitted:
        self.indeterminacy.check_widths(self.matrices.matrices)
        widths = self.matrices.widths
        require_memory(
            8 * sum(widths[i] * widths[j] for i, j in pairs),
            f"Holding the maps between {len(pairs):,} pairs of runs",
            "Use fewer runs or fewer columns.",
        )

        def fit_pair(pair: Pair, source: Run, target: Run, reach: Floats) -> tuple[Any, Floats]:
            fitted = self.indeterminacy.solve(source, target, reach)
            return fitted, column_scores(fitted, source, target, reach)

        return self.prepared.each_reach(pairs, fit_pair, rows)

    def score(self, maps: Mapping[Pair, Any]) -> dict[Pair, Floats]:
        return self.prepared.each_reach(
            list(maps), lambda pair, *problem: column_scores(maps[pair], *problem)
        )

    def score_unrelated(self, pair: Pair, fitted: Any) -> Floats:
        source, target = (self.runs[run] for run in pair)
        reach = np.zeros((len(source.loadings), target.spread.width))
        return column_scores(fitted, source, target, reach)

    def chance_of_shuffles(self, pairs: Sequence[Pair]) -> float | None:
        if not isinstance(self.indeterminacy, Affine):
            return None
        ranks = [self.runs[i].rank * (not self.runs[j].constant.all()) for i, j in pairs]
        return float(np.mean(ranks)) / (self.matrices.n_rows - 1)

    def fits_anything(self, source: int, score: float) -> bool:
        return self.indeterminacy.regresses and self.runs[source].rank >= self.matrices.n_rows - 1

    def overfit(self) -> float:
        if not self.indeterminacy.regresses:
            return 0.0
        return float(np.mean([run.rank for run in self.runs])) / (self.matrices.n_rows - 1)


@saved_part
@dataclass(frozen=True, eq=False)
class RegressorMap:
    regressor: Any

    def at(self, rows: Floats) -> Floats:
        predicted = self.regressor.predict(rows.copy())
        return np.asarray(predicted, np.float64).reshape(len(rows), -1)


class RegressorEngine(Engine):
    affordable_fits = 6

    def fit(self, pairs: Sequence[Pair]) -> Fitted:
        fitted = {}
        for i, j in progress(pairs, len(pairs), "Aligning"):
            learned = self._learn(i, self.matrices[j].dense())
            fitted[i, j] = learned, self._score_pair(i, j, learned)
        return fitted

    def score(self, maps: Mapping[Pair, Any]) -> dict[Pair, Floats]:
        pairs = progress(maps, len(maps), "Scoring")
        return {pair: self._score_pair(*pair, maps[pair]) for pair in pairs}

    def fits_anything(self, source: int, score: float) -> bool:
        return score >= _MEMORISED and self._score_on_noise(source) > _MEMORISED

    def overfit(self) -> float:
        return max(0.0, self._score_on_noise(0))

    def _score_on_noise(self, source: int) -> float:
        noise = np.random.default_rng(0).normal(size=(self.matrices.n_rows, 2))
        errors = self._learn(source, noise).at(self.matrices[source].dense()) - noise
        return float(1 - np.mean(errors**2) / noise.var(axis=0).mean())

    def _learn(self, source: int, target: Floats) -> RegressorMap:
        regressor = clone(self.indeterminacy, safe=False)
        one_column = target.shape[1] == 1
        if has_tags(regressor):
            # Left at None, a seed would come from NumPy's global generator.
            current = regressor.get_params()
            seeds = seed_parameters(regressor, 0).items()
            regressor.set_params(**{name: seed for name, seed in seeds if current[name] is None})
            takes = get_tags(regressor).target_tags
            if one_column and takes.single_output:
                target = target[:, 0]
            elif not takes.multi_output:
                regressor = MultiOutputRegressor(regressor)
        # Copies, since a regressor may work in place.
        regressor.fit(self.matrices[source].dense().copy(), target.copy())
        return RegressorMap(regressor)

    def _score_pair(self, i: int, j: int, learned: RegressorMap) -> Floats:
        errors = learned.at(self.matrices[i].dense()) - self.matrices[j].dense()
        return r_squared(np.square(errors).sum(axis=0), self.runs[i], self.runs[j])


class LabelsEngine(Engine):
    """A pair has one score, the adjusted Rand index, in which its map plays no part.

    A run that is `known_to_split` other rows has not collapsed if it keeps these together.
    """

    known_to_split: Set[int] = frozenset()

    def fit(self, pairs: Sequence[Pair]) -> Fitted:
        overlaps = zip(pairs, map(self._overlap, pairs), strict=True)
        return {pair: (o.relabelling(), np.array([o.adjusted_rand()])) for pair, o in overlaps}

    def score(self, maps: Mapping[Pair, Any]) -> dict[Pair, Floats]:
        return {pair: np.array([self._overlap(pair).adjusted_rand()]) for pair in maps}

    def chance_of_shuffles(self, pairs: Sequence[Pair]) -> float | None:
        return 0.0

    def chance_in_clusters(self, pairs: Sequence[Pair], clusters: Indices) -> float:
        """For rows that belong together in `clusters`, such as subjects."""
        return float(np.mean([self._overlap(pair).chance_in(clusters) for pair in pairs]))

    @cached_property
    def partitions(self) -> list[Partition]:
        known = self.known_to_split
        return [replace(Partition.of(m), splits=i in known) for i, m in enumerate(self.matrices)]

    @cached_property
    def numbers(self) -> MatrixSet:
        """Each cluster is a random point, drawn as it first comes, so that no name counts."""

        def points(matrix: Matrix, partition: Partition) -> Matrix:
            drawn = np.random.default_rng(0).normal(size=(len(partition.labels) + 1, 4))
            return replace(matrix, values=drawn[pd.factorize(partition.codes)[0]], columns=None)

        return MatrixSet(tuple(map(points, self.matrices, self.partitions)), self.matrices.labels)

    @property
    def constant(self) -> list[Mask]:
        return [np.array([len(own.labels) < 2 and not own.splits]) for own in self.partitions]

    @property
    def unsplit(self) -> list[int]:
        return [i for i, own in enumerate(self.partitions) if len(own.labels) < 2 and own.splits]

    def cluster_scores(self, reference: int) -> Floats:
        others = [own for run, own in enumerate(self.partitions) if run != reference]
        return cluster_scores(others, self.partitions[reference])

    def _overlap(self, pair: Pair) -> Overlap:
        return Overlap(*(self.partitions[run] for run in pair))


def engine_for(indeterminacy: Any, matrices: MatrixSet) -> Engine:
    if is_labels(indeterminacy):
        return LabelsEngine(indeterminacy, matrices)
    kind = MomentsEngine if is_built_in(indeterminacy) else RegressorEngine
    return kind(indeterminacy, matrices)
