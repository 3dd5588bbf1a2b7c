"""The fitted maps between all runs: what is scored, and what the consensus is built from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from .._inputs.checks import named_items, read_named
from .._inputs.column_names import in_column_order
from .._inputs.matrix import Matrix, MatrixSet
from .._maps.runs import Pair
from .._runtime.arrays import Floats, Indices
from .._runtime.dialect import listing, literal, position, spell
from .._runtime.errors import InputError, warn
from .._runtime.options import choice, whole_number
from .._runtime.pickling import saved_part
from .engines import Engine, engine_for
from .indeterminacies import read_indeterminacy, require_width

# Runs whose mean scores are this close are tied, and the earliest becomes the reference.
_TIED = 1e-10
# As a share of a column's range: a row that is embedded twice may differ by float32 rounding.
_SAME_ROW = 1e-5
_REFERENCE_RULES = {"max_score": 1, "min_score": -1}

_MISLEADING_CHANCE = 0.4
# Each pair's map and scores are a few small arrays.
BYTES_PER_PAIR = 1000


@saved_part
@dataclass(frozen=True, eq=False)
class Scores:
    """The R^2 of each target column, for every map. Only the `scored` pairs count in the mean.

    `note` names the constant components.
    """

    columns: dict[Pair, Floats]
    scored: list[Pair]
    count: int
    note: str = ""

    @property
    def matrix(self) -> Floats:
        """Row i predicts column j. NaN for a pair that was not scored."""
        matrix = np.where(np.eye(self.count), 1.0, np.nan)
        for pair in self.scored:
            matrix[pair] = self.columns[pair].sum() / len(self.columns[pair])
        return matrix

    @property
    def mean(self) -> float:
        return mean_between(self.matrix)

    def of_components(self, target: int) -> Floats:
        return np.mean([self.columns[i, target] for i in range(self.count) if i != target], axis=0)


def mean_between(matrix: Floats) -> float:
    """The mean over the scored pairs of different runs."""
    return float(np.nanmean(matrix[~np.eye(len(matrix), dtype=bool)]))


@saved_part
@dataclass(frozen=True, eq=False)
class Memorised:
    """The fitted rows of a run whose maps fit anything, kept to recognise them later."""

    run: int
    rows: Floats

    def refuse_overlap(self, matrices: MatrixSet) -> None:
        matrix, ranges = matrices[self.run], np.ptp(self.rows, axis=0)
        scales = np.where(ranges > 0, ranges, np.inf)
        distances, _ = KDTree((self.rows - self.rows[0]) / scales).query(
            (matrix.dense() - self.rows[0]) / scales, p=np.inf, distance_upper_bound=_SAME_ROW
        )
        if seen := np.isfinite(distances).sum():
            how = spell(python="fit(train).score(test), or pass held_out", r="held_out")
            raise InputError(
                f"The map from {matrix.name} has {matrix.width} columns for the {len(self.rows)} "
                "rows that it was fitted on, and fits any data exactly, so a score on those rows "
                f"means nothing. {seen} of these {matrix.n_rows} rows are among them. "
                f"Score held-out rows: use {how}."
            )


@saved_part
@dataclass(frozen=True, eq=False)
class Alignment:
    """`maps` holds the `scored` pairs, and every run's map to the `reference`."""

    indeterminacy: Any
    labels: tuple[str, ...]
    widths: list[int]
    columns: list[tuple[str, ...] | None]
    scored: list[Pair]
    maps: dict[Pair, Any]
    reference: int
    chance: float
    memorised: Memorised | None
    fitted_scores: Scores
    sketch: Floats

    def listed_pairs(self, include_diagonal: bool) -> Indices:
        own = [(i, i) for i in range(len(self.labels))] if include_diagonal else []
        return np.array(sorted(self.scored + own))

    def matched(self, matrices: MatrixSet) -> MatrixSet:
        """Other rows of the same runs. Named runs and columns may come in any order."""
        if len(matrices) != len(self.labels):
            raise InputError(
                f"The alignment was fitted on {len(self.labels)} runs, and {len(matrices)} "
                "came now. Pass the same runs"
                + spell(python=", or one of them with its source_id.", r=".")
            )
        if sorted(set(matrices.labels)) == sorted(self.labels):
            matrices = matrices.select([matrices.labels.index(label) for label in self.labels])
        return MatrixSet(tuple(map(self.matched_run, range(len(matrices)), matrices)), self.labels)

    def matched_run(self, run: int, matrix: Matrix) -> Matrix:
        require_width(matrix, self.widths[run])
        return in_column_order(matrix, self.columns[run], "its map")

    def score(self, matrices: MatrixSet) -> Scores:
        if matrices.n_rows < 2:
            raise InputError("Too few rows: R^2 needs at least 2, and there is 1 sample.")
        if self.memorised is not None:
            self.memorised.refuse_overlap(matrices)
        if np.array_equal(_sketch(matrices), self.sketch):
            scores = self.fitted_scores
            if self.chance >= _MISLEADING_CHANCE:
                warn(
                    f"These maps overfit: unrelated runs would score about {self.chance:.2f} on "
                    "the rows that they were fitted on. Score held-out rows."
                )
        else:
            engine = engine_for(self.indeterminacy, matrices)
            scores = replace(
                self.fitted_scores, columns=engine.score(self.maps), note=_constant_note(engine)
            )
        if scores.note:
            warn(scores.note)
        return scores

    def align(self, source: int, target: int, matrix: Matrix) -> Floats:
        rows = matrix.dense()
        return rows.copy() if source == target else self.maps[source, target].at(rows)

    def consensus(self, matrices: MatrixSet) -> Floats:
        """Averages differences from the reference, so that exact copies give it back exactly."""
        reference = matrices[self.reference].dense()
        total = np.zeros(reference.shape)
        for run, matrix in enumerate(matrices):
            total += self.align(run, self.reference, matrix) - reference
        return reference + total / len(matrices)


def read_runs(runs: Any, argument: str, min_rows: int = 2) -> MatrixSet:
    if isinstance(runs, MatrixSet):
        return runs
    return read_named(*named_items(runs, argument, BYTES_PER_PAIR), min_rows)


def fit_alignment(
    matrices: MatrixSet,
    indeterminacy: Any,
    symmetric: bool = False,
    reference_selection: Any = "max_score",
) -> Alignment:
    count = len(matrices)
    if count < 2:
        raise InputError(
            "Consistency compares at least two runs, and there is 1. Fit the model again with "
            "another seed, and pass the embeddings of both runs."
        )
    selection = read_reference_selection(reference_selection, count)
    engine = engine_for(read_indeterminacy(indeterminacy), matrices)
    scored = [
        (i, j) for i in range(count) for j in range(count) if i < j or (i > j and not symmetric)
    ]
    fitted = engine.fit(scored)
    between = Scores({pair: fitted[pair][1] for pair in scored}, scored, count).matrix
    np.fill_diagonal(between, np.nan)
    reference = selection if isinstance(selection, int) else _reference(between, selection)
    if symmetric:
        fitted |= engine.fit([(i, reference) for i in range(reference + 1, count)])
    sources = sorted({i for i, _ in scored})
    saturated = next((i for i in sources if engine.fits_anything(i, np.nanmax(between[i]))), None)
    note = _constant_note(engine)
    return Alignment(
        engine.indeterminacy,
        matrices.labels,
        matrices.widths,
        [matrix.columns for matrix in matrices],
        scored,
        {pair: learned for pair, (learned, _) in fitted.items()},
        reference,
        engine.chance(),
        None if saturated is None else Memorised(saturated, matrices[saturated].dense().copy()),
        Scores({pair: columns for pair, (_, columns) in fitted.items()}, scored, count, note),
        _sketch(matrices),
    )


def read_reference_selection(value: Any, count: int) -> str | int:
    if isinstance(value, str):
        return choice("reference_selection", value, _REFERENCE_RULES)
    return read_run_index("reference_selection", value, count)


def read_run_index(name: str, value: Any, count: int) -> int:
    """A run's number as the caller counts, as an index."""
    index = whole_number(name, value, position(0)) - position(0)
    if index >= count:
        raise InputError(
            f"{name} is {literal(position(index))}, but the {count} runs are numbered "
            f"{position(0)} to {position(count - 1)}."
        )
    return index


def _sketch(matrices: MatrixSet) -> Floats:
    """A random weighted sum of each column: it recognises the fitted rows in one quick pass.

    Any change to a value or to the order of rows alters it, unless rounding swallows the change.
    """
    weights = np.random.default_rng(0).normal(size=matrices.n_rows)
    return np.concatenate([[len(weights), m.eps, *(weights @ m.values)] for m in matrices])


def _constant_note(engine: Engine) -> str:
    places = []
    for matrix, run in zip(engine.matrices, engine.runs, strict=True):
        constant = np.flatnonzero(np.isinf(run.squares)).tolist()
        if constant:
            columns = listing((matrix.column_name(column) for column in constant), most=5)
            places.append(f"{'all' if len(constant) == matrix.width else columns} of {matrix.name}")
    note = (
        f"Nothing varies in {listing(places, 5)}. A constant component earns no credit: it gets 0."
    )
    return note if places else ""


def _reference(between: Floats, rule: str) -> int:
    """The run that the others predict best, or worst."""
    incoming = np.nanmean(np.where(np.isnan(between), between.T, between), axis=0)
    merits = _REFERENCE_RULES[rule] * incoming
    return int(np.argmax(merits >= merits.max() - _TIED))
