"""What unrelated series score, which is more than rows in a random order do."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._inputs.dependence import Dependence
from .._inputs.matrix import Matrix, MatrixSet
from .._inputs.series import cosine_terms
from .._inputs.squares import distances_among
from .._inputs.surrogates import surrogates
from .._measures.own_function import OwnFunction
from .._measures.protocol import Job, Measure, Prepared, share_of_pairs
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.errors import gathered_warnings
from .._runtime.memory import require_memory
from .._runtime.threads import parallel_map, progress
from .nulls import CHANCE_SHUFFLES, mean_null

_BLOCK_VALUES = 2**20
# Each round costs as much as the scores did, so past this many values in all there are fewer.
_ROUNDS_VALUES, _FEWEST_ROUNDS = 2**24, 2


def linear_cka_of_spectra(
    mats: MatrixSet, pairs: Indices, ranks: Floats, is_debiased: bool
) -> Floats:
    """Its mean over all `surrogates`, whose signs leave only the products of like terms.

    `ranks` are the effective ones.
    """
    count, size = mats.n_rows, mats.n_rows * sum(mats.widths)
    shares = parallel_map(_shares_of_variance, mats, "Finding the chance level", size)
    by_term, by_row = np.stack(shares, axis=1)
    products, squares = (by_term @ by_term.T)[*pairs.T], 1 / ranks
    if is_debiased:
        products -= 1 / (count - 1)
        squares -= (count * np.vecdot(by_row, by_row) - 1 / (count - 1)) / (count - 2)
    return np.clip(products / np.sqrt(squares.clip(1e-30)[pairs].prod(axis=1)), -1, 1)


def _shares_of_variance(matrix: Matrix) -> Floats:
    """Those of the cosines, and those of the rows."""
    matrix, squares = matrix.as_features(), np.zeros((2, matrix.n_rows))
    for columns in slices(matrix.width, max(16, _BLOCK_VALUES // matrix.n_rows)):
        block = matrix.block(slice(None), columns)
        block = block - block[0]
        block -= block.mean(axis=0)
        squares += [np.vecdot(values, values) for values in (cosine_terms(block), block)]
    return squares / (squares[1].sum() or np.nan)


def chance_of_surrogates(
    measure: Measure,
    mats: MatrixSet,
    pairs: Indices,
    dependence: Dependence,
    rng: np.random.Generator,
) -> Floats:
    """The mean score of the first of each pair with surrogates of the second."""
    (lefts, left), (rights, right) = (np.unique(side, return_inverse=True) for side in pairs.T)
    size = mats.n_rows * sum(mats[index].width for index in rights)
    require_memory(
        8 * 4 * size,
        "Finding what unrelated series would score",
        "Use fewer rows, or turn series off if the rows are independent.",
    )
    kept, places = mats.on_host().select([*lefts, *rights]), np.c_[left, len(lefts) + right]
    endless = [
        _like(matrix, dependence, isinstance(measure, OwnFunction), stream)
        for matrix, stream in zip(kept.matrices[len(lefts) :], rng.spawn(len(rights)), strict=True)
    ]
    job, nulls = Job(share_of_pairs(places, len(kept)), 0, dependence), []
    rounds = int(np.clip(_ROUNDS_VALUES // size, _FEWEST_ROUNDS, CHANCE_SHUFFLES))
    for _ in progress(range(rounds), rounds, "Shuffling"):
        drawn = parallel_map(next, endless, "Shuffling", 8 * size)
        with gathered_warnings(discard=True):
            unrelated = replace(kept, matrices=(*kept.matrices[: len(lefts)], *drawn))
            nulls.append(Prepared(measure, unrelated, job).scores(places))
    return mean_null(np.array(nulls))


def _like(
    matrix: Matrix, dependence: Dependence, keeps_values: bool, rng: np.random.Generator
) -> Iterator[Matrix]:
    """A user's function may need the columns' own values, such as counts, in the new order."""
    rows = matrix.as_features().dense()
    for values in surrogates(rows, dependence, rng):
        if matrix.holds_dissimilarities:
            yield distances_among(Matrix(values, matrix.name))
            continue
        if keeps_values:
            np.put_along_axis(values, values.argsort(axis=0), np.sort(rows, axis=0), axis=0)
        yield replace(matrix, values=values)
