"""Two ways to fit and score the maps between runs: from moments, or with a user's regressor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags

from .._inputs.matrix import MatrixSet
from .._maps.maps import column_scores, r_squared
from .._maps.runs import Pair, Run, Runs
from .._runtime.arrays import Floats
from .._runtime.memory import require_memory
from .._runtime.pickling import saved_part
from .._runtime.threads import progress
from .indeterminacies import is_built_in
from .seeds import has_tags, seed_parameters

# A regressor that scores above this on pure noise has memorised it.
_MEMORISED = 0.99


class _OnRows:
    """Works on one set of rows. Scores are arrays, with the R^2 of each target column."""

    def __init__(self, indeterminacy: Any, matrices: MatrixSet) -> None:
        self.indeterminacy = indeterminacy
        self.matrices = matrices
        self.prepared = Runs(matrices)
        self.runs = self.prepared.runs


class MomentsEngine(_OnRows):
    def fit(self, pairs: Sequence[Pair]) -> dict[Pair, tuple[Any, Floats]]:
        """Each pair's map, and its scores on these rows."""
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

        return self.prepared.each_reach(pairs, fit_pair)

    def score(self, maps: Mapping[Pair, Any]) -> dict[Pair, Floats]:
        return self.prepared.each_reach(
            list(maps), lambda pair, *problem: column_scores(maps[pair], *problem)
        )

    def fits_anything(self, source: int, score: float) -> bool:
        """Whether maps from this run, the best of which has `score`, fit any target exactly."""
        return self.indeterminacy.regresses and self.runs[source].rank >= self.matrices.n_rows - 1

    def chance(self) -> float:
        """The score of unrelated runs on the fitted rows, from overfitting."""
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


class RegressorEngine(_OnRows):
    def fit(self, pairs: Sequence[Pair]) -> dict[Pair, tuple[Any, Floats]]:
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

    def chance(self) -> float:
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
        return r_squared(np.square(errors).sum(axis=0), self.runs[j])


Engine = MomentsEngine | RegressorEngine


def engine_for(indeterminacy: Any, matrices: MatrixSet) -> Engine:
    kind = MomentsEngine if is_built_in(indeterminacy) else RegressorEngine
    return kind(indeterminacy, matrices)
