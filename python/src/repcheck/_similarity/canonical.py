"""The canonical correlations of two matrices' leading components, with their directions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from .._inputs.checks import check_same_rows
from .._inputs.column_names import are_counted
from .._inputs.containers import unpack
from .._inputs.dependence import Dependence, read_dependence
from .._inputs.estimators import read_matching
from .._inputs.matrix import Matrix
from .._inputs.surrogates import surrogates
from .._measures.cca import SVCCA
from .._moments.bases import Form
from .._moments.projecting import projected, signs_of_largest
from .._moments.spread import centred_columns
from .._runtime.arrays import Floats
from .._runtime.errors import InputError, Undefined
from .._runtime.memory import require_memory
from .._runtime.options import choice, generator
from .._runtime.pickling import saved_part
from .._runtime.threads import computation, parallel_map
from .disagreement import read_pair

# The null correlations of many dimensions hardly vary, so they need few shuffles.
_MOST_SHUFFLES, _SHUFFLED_CORRELATIONS = 20, 200


@saved_part
@dataclass(frozen=True, eq=False)
class Side:
    """`(rows - mean) @ directions` are the canonical variates, each of variance 1."""

    mean: Floats
    directions: Floats
    columns: Sequence[str] | None
    rank: int

    def read(self, data: Any, name: str, min_rows: int) -> Matrix:
        if np.ndim(getattr(data, "values", data)) == 1 and len(self.mean) == 1:
            data = unpack(data, name)
        return read_matching(data, self.columns, len(self.mean), name, "the fit", min_rows=min_rows)

    def variates(self, matrix: Matrix) -> Floats:
        return projected(matrix, self.mean, self.directions)


@saved_part
@dataclass(frozen=True, eq=False)
class Canonical:
    correlations: Floats
    chance: Floats
    sides: tuple[Side, Side]
    summary_type: str

    @computation
    def transform(self, x: Any, y: Any, min_rows: int = 1) -> tuple[Floats, Floats]:
        both = self.sides[0].read(x, "x", min_rows), self.sides[1].read(y, "y", min_rows)
        check_same_rows(both)
        return self.sides[0].variates(both[0]), self.sides[1].variates(both[1])

    def score(self, x: Any, y: Any) -> float:
        """A variate that is constant on these rows counts as 0, and a reversed one against."""
        u, v = (centred_columns(Matrix(w), slice(None)) for w in self.transform(x, y, 3))
        norms = np.linalg.norm(u, axis=0) * np.linalg.norm(v, axis=0)
        correlations = np.clip(np.vecdot(u.T, v.T) / np.where(norms > 0, norms, 1), -1, 1)
        is_squared = self.summary_type == "yanai"
        return float(np.mean(correlations * (np.abs(correlations) if is_squared else 1)))


@computation
def fit_canonical(
    x: Any, y: Any, variance: float, summary_type: str | None, random_state: Any, **dependence: Any
) -> Canonical:
    measure, rng, mats = SVCCA(summary_type, variance), generator(random_state), read_pair(x, y)
    pair = np.array([[0, 1]])
    rows = read_dependence(mats, pair, **dependence)
    for matrix in mats:
        if matrix.is_constant():
            raise InputError(f"Nothing varies in {matrix.name}, so it has no directions.")
    try:
        bases = measure.each(measure.prepare, mats)
    except Undefined as reason:
        raise InputError(str(reason)) from None
    measure.comparison(mats, bases).warn_if_saturated(pair)
    count, ranks = mats.n_rows, [basis.width for basis in bases]
    require_memory(8 * count * 3 * sum(ranks), "Holding the leading components", "Use fewer rows.")
    a, b = parallel_map(Form.rows, bases, "Preparing", count * sum(ranks))
    left, correlations, right = np.linalg.svd(a.T @ b, full_matrices=False)
    nulls = _unrelated_correlations(a, b, rows, rng)
    directions = [
        _in_own_columns(*side) * np.sqrt(count - 1)
        for side in zip(mats, bases, (left, right.T), strict=True)
    ]
    signs = signs_of_largest(directions[0])
    chance = np.ones(len(correlations))
    chance[: len(nulls[0])] = np.minimum(np.mean(nulls, axis=0), 1)
    first, second = (
        Side(
            _mean(matrix, basis),
            own * signs,
            None if are_counted(matrix.columns or ()) else matrix.columns,
            basis.width,
        )
        for matrix, basis, own in zip(mats, bases, directions, strict=True)
    )
    summary_type = choice("summary_type", summary_type, ("yanai", "pillai"), "yanai")
    return Canonical(
        np.minimum(correlations, 1),
        chance,
        (first, second),
        summary_type,
    )


def _unrelated_correlations(
    a: Floats, b: Floats, rows: Dependence, rng: np.random.Generator
) -> list[Floats]:
    count = min(_MOST_SHUFFLES, -(-_SHUFFLED_CORRELATIONS // min(a.shape[1], b.shape[1])))
    if (kept := rows.movable_rows) is not None:
        a, b, rows = _basis_of(a[kept]), _basis_of(b[kept]), rows.take(kept)

    def correlations(draw: Any) -> Floats:
        if not rows.needs_surrogates:
            return np.linalg.svdvals(a.T @ b[draw])
        return np.linalg.svdvals(a.T @ _basis_of(next(surrogates(b, rows, draw))))

    draws = rng.spawn(count) if rows.needs_surrogates else islice(rows.unrelated_orders(rng), count)
    return parallel_map(correlations, draws, "Shuffling", a.size * b.shape[1])


def _basis_of(columns: Floats) -> Floats:
    return np.linalg.qr(columns - columns.mean(axis=0)).Q


def _mean(matrix: Matrix, basis: Form) -> Floats:
    return basis.spread.mean if basis.spread.matrix is matrix else matrix.dense().mean(axis=0)


def _in_own_columns(matrix: Matrix, basis: Form, turn: Floats) -> Floats:
    """A wide matrix's basis is of a stand-in, so take the shortest directions that give it."""
    if basis.spread.matrix is matrix and basis.projection is not None:
        return basis.projection @ turn
    centred = centred_columns(matrix, slice(None))
    rows = basis.rows()
    return np.linalg.lstsq(rows.T @ centred, turn, rcond=1e-15)[0]
