"""What unrelated runs would score: the same runs, with all that ties them together undone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, islice
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from .._inputs.clusters import with_borrowed_rows, with_swapped_means
from .._inputs.dependence import Dependence
from .._inputs.matrix import Matrix, MatrixSet
from .._inputs.series import TINY, cosine_terms
from .._inputs.surrogates import with_random_signs
from .._maps.maps import mean_score
from .._maps.runs import Pair
from .._runtime.arrays import Floats
from .._runtime.memory import require_memory
from .._runtime.pickling import saved_part
from .._runtime.threads import parallel_map, progress
from .engines import Engine, LabelsEngine, engine_for

# Draws times rows times columns, for a standard error of about 0.005. Dependent rows count as few.
_PRECISE, _DEPENDENT_ROWS = 160_000, 20
_FEWEST_FITS, _MOST_FITS, _MOST_MULTIPLICATIONS = 8, 100, 4e9
_KEPT_MAPS = 20
# The transform of a long series is several times faster at a multiple of this.
_ROUND_LENGTH = 512
# Starts count as shared if their variance is under this share of the means'.
_CLOSER = 0.8
_MOST_ROWS, _ROWS_PER_COLUMN = 2**17, 200
# Swapping the means of clusters fills sparse runs, which may come to this many values in all.
_MOST_FILLED = 2**24


@saved_part
@dataclass(frozen=True, eq=False)
class Chance:
    """The score on the `fitted` rows, and some rounds of the `maps` that unrelated runs got.

    A series that drifts has `ends`: the first and last rows of all runs side by side, less the
    `level`, which is their mean. Each round's runs ended elsewhere, by its `moves`.
    """

    fitted: float
    maps: list[dict[Pair, Any]]
    level: Floats | None = None
    ends: Floats | None = None
    moves: Floats | None = None

    def on(self, engine: Engine, seen_share: float) -> float:
        """On the engine's rows, of which that share were fitted."""
        if seen_share == 1 or isinstance(engine, LabelsEngine):
            return self.fitted
        held_out = [
            mean_score(engine.score_unrelated((i, j), _Moved(fitted, moves[i], moves[j])))
            for maps, moves in zip(self.maps, self._moves_of(engine), strict=True)
            for (i, j), fitted in maps.items()
        ]
        return float(seen_share * self.fitted + (1 - seen_share) * np.mean(held_out))

    def _moves_of(self, engine: Engine) -> list[list[Floats]]:
        """For each round and run. Rows that go on from an end of a walk move with that end.

        They do so as far as their mean lies in its direction, which is not at all if they forget.
        """
        matrices, widths = engine.matrices, engine.matrices.widths
        moves, starts = np.zeros((len(self.maps), sum(widths))), np.cumsum(widths) - widths
        if not (self.level is None or self.ends is None or self.moves is None):
            spread = np.square(self.moves).mean(axis=(0, 1))
            # Each run counts alike, whatever its units.
            weights = np.repeat(widths / (np.add.reduceat(spread, starts) + TINY), widths)
            gaps = np.square(_ends(matrices)[::-1] - self.level - self.ends) @ weights
            end, means = self.ends[gaps.argmin()], np.hstack([run.mean for run in engine.runs])
            memory = ((means - self.level) * end) @ weights / (np.square(end) @ weights + TINY)
            moves = np.clip(memory, 0, 1) * self.moves[:, gaps.argmin()]
        return [np.split(own, starts[1:]) for own in moves]


class _Moved(NamedTuple):
    """A map, as it does on runs that have each moved by so much."""

    fitted: Any
    source: Floats
    target: Floats

    def turn(self, rows: Floats) -> Floats:
        return self.fitted.turn(rows)

    def at(self, rows: Floats) -> Floats:
        return self.fitted.at(rows + self.source) - self.target


def _ends(matrices: MatrixSet) -> Floats:
    return np.hstack([matrix.block(np.array([0, matrix.n_rows - 1])) for matrix in matrices])


def fit_chance(engine: Engine, scored: list[Pair], dependence: Dependence) -> Chance:
    if isinstance(engine, LabelsEngine) and dependence.clusters is not None:
        return Chance(engine.chance_in_clusters(scored, dependence.clusters), [])
    is_independent = not dependence.series and dependence.clusters is None
    exact = engine.chance_of_shuffles(scored) if is_independent else None
    has_maps = not isinstance(engine, LabelsEngine)
    if exact is not None and not has_maps:
        return Chance(exact, [])
    engine, dependence = _on_fewer_rows(engine, dependence)
    matrices, n_runs = engine.matrices, len(engine.matrices)
    # Neighbours in a ring come first, so that each run counts as often as any other.
    pairs = sorted(scored, key=lambda pair: (pair[1] - pair[0]) % n_runs)
    pairs = pairs[: n_runs * ceil(engine.affordable_fits / n_runs)]
    rounds = 1 if exact is not None else _rounds(engine, len(pairs), is_independent)
    require_memory(
        8 * 3 * sum(getattr(m.values, "nnz", m.n_rows * m.width) for m in matrices),
        "Finding what unrelated runs would score",
        "Use fewer rows or runs.",
    )
    scores: list[float] = []
    maps: list[dict[Pair, Any]] = []
    moves = []
    for rows in progress(islice(_unrelated(engine, dependence), rounds), rounds, "Shuffling"):
        if dependence.window or dependence.clusters is not None:  # the moments may have moved
            fitted = engine_for(engine.indeterminacy, rows).fit(pairs)
        else:
            fitted = engine.fit_on(rows, pairs)
        scores += [mean_score(columns) for _, columns in fitted.values()]
        if has_maps and len(maps) * len(pairs) < _KEPT_MAPS:
            maps.append({pair: learned for pair, (learned, _) in fitted.items()})
            moves.append(_ends(rows) - _ends(matrices))
    chance = Chance(float(np.mean(scores)) if exact is None else exact, maps)
    if not (dependence.window and has_maps):
        return chance
    level = np.hstack([run.mean for run in engine.runs])
    return replace(chance, level=level, ends=_ends(matrices) - level, moves=np.array(moves))


def _rounds(engine: Engine, n_pairs: int, is_independent: bool) -> int:
    n_rows, widths = engine.matrices.n_rows, engine.matrices.widths
    # The two directions of a pair are one draw.
    wanted = 2 * _PRECISE / (min(widths) * (n_rows if is_independent else _DEPENDENT_ROWS))
    cost = max(widths) * (n_rows * (max(widths) + 100) + 10 * max(widths) ** 2)
    allowed = max(_FEWEST_FITS, _MOST_MULTIPLICATIONS / cost)
    return ceil(min(wanted, allowed, _MOST_FITS, engine.affordable_fits) / n_pairs)


def _on_fewer_rows(engine: Engine, dependence: Dependence) -> tuple[Engine, Dependence]:
    """Evenly spaced ones if there are very many."""
    matrices = engine.matrices
    most = max(_MOST_ROWS, _ROWS_PER_COLUMN * max(matrices.widths))
    rows = np.arange(0, matrices.n_rows, ceil(matrices.n_rows / most))
    if dependence.series and len(rows) > 32 * _ROUND_LENGTH:
        rows = rows[: len(rows) - len(rows) % _ROUND_LENGTH]
    if len(rows) == matrices.n_rows:
        return engine, dependence
    if (labels := dependence.clusters) is not None:
        dependence = replace(dependence, clusters=np.unique(labels[rows], return_inverse=True)[1])
    fewer = engine_for(engine.indeterminacy, matrices.take(rows))
    return fewer, replace(dependence, n_rows=len(rows))


def _unrelated(engine: Engine, dependence: Dependence) -> Iterator[MatrixSet]:
    """Endless sets of runs. Each keeps its level, its covariances and its kind of dependence."""
    rng, matrices = np.random.default_rng(0), engine.matrices
    is_dense = all(isinstance(matrix.values, np.ndarray) for matrix in matrices)
    if dependence.clusters is not None:
        may_fill = is_dense or matrices.n_rows * sum(matrices.widths) <= _MOST_FILLED
        swapped = with_swapped_means if may_fill else with_borrowed_rows
        each = (swapped(matrix, dependence.clusters, rng) for matrix in matrices)
        return (MatrixSet(runs, matrices.labels) for runs in zip(*each, strict=True))
    if dependence.series and is_dense and not isinstance(engine, LabelsEngine):
        return _with_flipped_cosines(matrices, bool(dependence.window), rng)
    orders = dependence.unrelated_orders(rng)
    return (matrices.each(lambda matrix: matrix.take(next(orders))) for _ in count())


def _with_flipped_cosines(
    matrices: MatrixSet, drifts: bool, rng: np.random.Generator
) -> Iterator[MatrixSet]:
    """Give each term of a run's cosine transform a random sign.

    A run keeps its mean. But walks that set out together share their start instead, which a map
    with no intercept can use. They keep that, and show by starts that differ less than the means.
    """
    size = matrices.n_rows * sum(matrices.widths) * 8
    firsts = [matrix.block(slice(1)) for matrix in matrices]

    def transformed(run: int) -> Any:
        return cosine_terms(matrices[run].dense() - firsts[run])

    def flipped(run: int) -> Matrix:
        values = with_random_signs(terms[run], streams[run])
        values += firsts[run] - values[0] * keeps_start
        return replace(matrices[run], values=values)

    terms = parallel_map(transformed, range(len(matrices)), "Shuffling", size)
    means = [first + own[0] / np.sqrt(len(own)) for first, own in zip(firsts, terms, strict=True)]
    keeps_start = drifts and np.hstack(firsts).var() < _CLOSER * np.hstack(means).var()
    streams = rng.spawn(len(matrices))
    while True:
        runs = parallel_map(flipped, range(len(matrices)), "Shuffling", size)
        yield MatrixSet(tuple(runs), matrices.labels)
