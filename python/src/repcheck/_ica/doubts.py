"""What not to trust in a fit: Gaussian components, mixtures, and the one warning of them all."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from .._inputs.matrix import Matrix
from .._inputs.series import effective_rows, rows_in_time
from .._runtime.arrays import Floats, Indices, Mask
from .._runtime.dialect import listing, literal
from .._runtime.errors import warn
from .contrasts import CONTRASTS
from .layout import Layout
from .model import EXHAUSTED, Model, Options
from .rows import WhiteRows, in_order
from .search import ROUGH, Directions, iterate_each

_FEWEST_ROWS = 8
# An error from so few waves is often too small.
_SLOW_WAVES, _CAUTION = 8, 1.5
_WIDER_STEPS = 20
# A component is its source while their squared correlation is within this of 1.
_PURE = 1 - 0.97**2
_CLOCK_ROWS = 64
# Of the column's range. Sorted measurements stray further from a line, and rounded times less.
_CLOCK_ERROR = 1e-3


def identifiable(scores: Floats, searched: int) -> Mask:
    """False for the largest group of two or more that a search of Gaussian noise could return.

    The group takes in those of the `searched` dimensions that gave no component.
    """
    order, verdicts = np.argsort(scores, kind="stable"), np.ones(len(scores), bool)
    sizes = np.arange(1, len(scores) + 1) + searched - len(scores)
    is_group = (scores[order] <= _chance_limit(sizes)) & (sizes >= 2)
    verdicts[order[: np.flatnonzero(is_group).max(initial=-1) + 1]] = False
    return verdicts


def non_gaussianity(
    found: Directions, weights: Floats, matrix: Matrix, in_time: Indices, options: Options
) -> tuple[Floats, Floats]:
    """Each component's z-score, and how many independent rows it rests on."""
    counts, contrast = np.full(len(weights), float(len(in_time))), options.used_contrast
    scores = _z_scores(found, counts, contrast)
    if (rows := rows_in_time(matrix, in_time)) is None:
        return scores, counts
    first = matrix.block(rows[:1])[0]
    sources = WhiteRows(in_order(matrix, rows), first, weights.T, np.float32).sample(len(rows))
    sources -= sources.mean(axis=1, keepdims=True)
    sources /= sources.std(axis=1, keepdims=True) + 1e-30
    counts = effective_rows(sources, power=4)
    return np.maximum(
        _z_scores(found, counts, contrast), np.minimum(scores, _steadiness(sources))
    ), counts


def _z_scores(found: Directions, counts: Floats, contrast: str) -> Floats:
    """How far the contrast is from a Gaussian's, in standard errors of so many rows."""
    enough = np.maximum(counts, _FEWEST_ROWS)
    if contrast == "cube":
        scores = _normalised_kurtosis(found.kurtosis, enough)
    else:
        scores = found.departure * np.sqrt(enough) / CONTRASTS[contrast].departure_sd
    scores = np.maximum(np.abs(scores), np.abs(found.skewness) * np.sqrt(enough / 6))
    return np.where(counts < _FEWEST_ROWS, 0, scores)


def _steadiness(sources: Floats) -> Floats:
    """A z-score of each line's kurtosis, against how much that rises and falls over the whole line.

    A periodic source is like its neighbours for ever, yet every period shows its shape again.
    """
    squares, times = np.square(sources), (np.arange(sources.shape[1]) + 0.5) / sources.shape[1]
    waves = (squares * (squares - 6) + 3) @ np.cos(
        np.pi * np.outer(times, range(_SLOW_WAVES + 1)), dtype=sources.dtype
    )
    errors = np.sqrt(2 * np.square(waves[:, 1:], dtype=np.float64).mean(axis=1))
    return np.abs(waves[:, 0]) / (_CAUTION * errors + 1e-300)


def _chance_limit(dimensions: np.ndarray) -> Floats:
    """ICA picks the least Gaussian direction, so more dimensions give larger scores by chance.

    Fitted to simulations of 2 to 20 dimensions and 40 to 3,000 rows. About 1 in 100 searches of
    noise exceeds it, and more where there are under ten rows to a dimension.
    """
    return 1.0 + 1.8 * np.sqrt(dimensions)


def _normalised_kurtosis(excess: Floats, n: Floats) -> Floats:
    """Anscombe and Glynn's transform: sample kurtosis is skewed even for thousands of rows."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    standard = (excess + 6 / (n + 1)) / np.sqrt(variance)
    skew = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9))
    skew *= np.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    shape = 6 + 8 / skew * (2 / skew + np.sqrt(1 + 4 / skew**2))
    stretched = 1 + standard * np.sqrt(2 / (shape - 4))
    # Below the fitted distribution's lower end, the score is minus infinity.
    ratio = np.divide(1 - 2 / shape, stretched, np.full(len(excess), np.inf), where=stretched > 0)
    return (1 - 2 / (9 * shape) - np.cbrt(ratio)) / np.sqrt(2 / (9 * shape))


def shown_to_be_mixtures(
    found: Directions, wider: WhiteRows, effective_rows: Floats, options: Options
) -> Mask:
    """Where the search, let into the dimensions that whitening dropped, goes to another source."""
    count, width = found.vectors.shape
    starts = np.hstack([found.vectors, np.zeros((count, wider.width - width))])
    brief = replace(options, maximum_iterations=_WIDER_STEPS, tolerance=ROUGH)
    update = CONTRASTS["cube"].update_from(wider)
    reached = iterate_each(update, starts, np.empty((0, wider.width)), wider.count, brief)
    sixth = wider.mean_of(lambda z: _sixth_powers(reached.vectors @ z), wider.width + count)
    # The squared error of a cubic estimate, in each of the dimensions that it was let into.
    error = (sixth - (3 + reached.kurtosis) ** 2) / (reached.kurtosis**2 + 1e-300) / effective_rows
    beyond = np.square(reached.vectors[:, width:]).sum(axis=1)
    # A search from a Gaussian component may end at a source that is no part of it.
    is_part = np.abs(np.vecdot(reached.vectors, starts)) > 0.2
    moved = 1 - np.vecdot(reached.vectors, starts) ** 2
    return (
        is_part & (moved > _PURE) & (beyond > _PURE / 2 + (3 * (wider.width - width) + 6) * error)
    )


def _sixth_powers(sources: Floats) -> Floats:
    cubes = sources * sources * sources
    return np.vecdot(cubes, cubes)


def warn_of_doubts(
    model: Model, matrix: Matrix, layout: Layout, is_mixture: Mask, counts: Floats, n_rounding: int
) -> None:
    """`counts` says how many independent rows each component rests on."""
    doubts = [
        f"In {matrix.name}, {matrix.column_name(column)} rises evenly from row to row, like a time "
        "or a sample number, and counts as a channel. Drop it unless it is one."
        for column in np.flatnonzero(_are_clocks(matrix))[:1]
    ]
    if len(model.outliers):
        doubts.append(
            f"The fit leaves out {layout.named(model.outliers)}: so far from the rest and from "
            f"every source, such a glitch would spoil it. drop_outliers={literal(False)} keeps all."
        )
    if n_rounding:
        doubts.append(
            f"{n_rounding} of the {len(counts)} dimensions that were asked for may hold only the "
            f"rounding of the values in {matrix.name}, as after an average reference or with "
            f"derived leads. Ask for the rank with n_components={literal(None)}. If the values are "
            'exact, pass precision="float64".'
        )
    if (exhausted := model.convergence == EXHAUSTED).any():
        doubts.append(
            f"{_named(model, exhausted)} did not converge in {model.options.maximum_iterations} "
            "iteration(s). Raise maximum_iterations, ask for fewer components, or try another "
            "contrast."
        )
    if (gaussian := ~model.identifiable & ~is_mixture).any():
        doubts.append(
            f"{_named(model, gaussian)} cannot be told from Gaussian with {model.n_samples} rows, "
            "so any rotation of them may fit as well. Do not interpret them one by one."
        )
        if (worth := counts[gaussian].min()) < model.n_samples / 2:
            doubts.append(
                f"The rows are so like their neighbours that they count as {worth:.0f}. If they "
                "drift, fit on a high-pass filtered copy."
            )
    if is_mixture.any():
        doubts.append(
            f"The dimensions that whitening dropped show a mixture of sources in "
            f"{_named(model, is_mixture)}. Ask for more components."
        )
    if doubts:
        warn(" ".join(doubts))


def _named(model: Model, chosen: Mask) -> str:
    """A run of three or more goes by its ends."""
    words = []
    for is_chosen, run in groupby(zip(chosen, model.names, strict=True), lambda pair: pair[0]):
        names = [name for _, name in run if is_chosen]
        words += names if len(names) < 3 else [f"{names[0]} to {names[-1]}"]
    return listing(words, most=len(words))


def _are_clocks(matrix: Matrix) -> Mask:
    """Recordings are often saved with their times as a column."""
    if matrix.n_rows < _CLOCK_ROWS:
        return np.zeros(matrix.width, bool)
    rows = np.linspace(0, matrix.n_rows - 1, _CLOCK_ROWS).astype(np.intp)
    first, last = matrix.block(rows[[0, -1]])
    rise = last - first
    is_clock = rise > 0
    for row in rows[1:-1]:  # one at a time, since they may be very wide
        line = first + rise * (row / rows[-1])
        is_clock &= np.abs(matrix.block(slice(row, row + 1))[0] - line) <= _CLOCK_ERROR * rise
        if not is_clock.any():
            break
    return is_clock
