"""The components that cannot be told from Gaussian."""

import numpy as np

from .._inputs.matrix import Matrix
from .._inputs.series import effective_rows, rows_in_time
from .._runtime.arrays import Floats, Indices, Mask
from .contrasts import CONTRASTS
from .directions import Directions
from .model import Options
from .rows import WhiteRows, in_order

_FEWEST_ROWS = 8
# An error from so few waves is often too small.
_SLOW_WAVES, _CAUTION = 8, 1.5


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
