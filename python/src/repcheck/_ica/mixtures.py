"""Components that a search settled on, and that are mixtures of sources all the same."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._runtime.arrays import Floats, Mask
from .contrasts import CONTRASTS, Means
from .directions import Directions, nearest_rotation
from .fixed_point import first_rotation, iterate_each
from .model import Options
from .quasi_newton import search
from .rows import WhiteRows

_ANGLES = np.radians(np.arange(0, 180, 15))
_ROUNDS, _CUMULANT_STEPS, _WIDER_STEPS, _ROUGH = 3, 30, 20, 1e-4
# A component is its source while their squared correlation is within this of 1.
_PURE = 1 - 0.97**2


def unmixed(found: Directions, rows: WhiteRows, options: Options) -> Directions:
    """Logcosh and exp have optima between skewed sources, and may have none at them.

    Skewness and kurtosis together have no such optima, but follow outliers. So they only propose,
    and entropy decides.
    """
    for _ in range(_ROUNDS):
        if (better := _turned(found, rows, options)) is None:
            break
        found = better
    return found


def _turned(found: Directions, rows: WhiteRows, options: Options) -> Directions | None:
    skewness, gains = _gains_by_turning(found.vectors, rows.single)
    # Where skewness shows a source better than the contrast does, that gave a poor estimate.
    contrast = CONTRASTS[options.used_contrast]
    shown = np.maximum(np.abs(found.departure) / contrast.departure_sd, 4 / np.sqrt(rows.count))
    if (is_suspect := gains | (np.abs(skewness) / np.sqrt(6) > shown)).sum() < 2:
        return None
    old, basis = found.vectors[is_suspect], nearest_rotation(found.vectors[is_suspect])
    sample, before = basis.astype(np.float32) @ rows.single.sample(), old @ basis.T
    # Not from where they are, which may be a saddle point.
    start, most = (
        (first_rotation(len(basis), options), 0, np.ones(len(basis))),
        options.maximum_iterations,
    )
    of_sample = partial(_cumulant_means, lambda sums: sums(sample) / sample.shape[1])
    proposal = search(of_sample, start, min(_CUMULANT_STEPS, most), _ROUGH)
    gain = (
        _entropy(before @ sample)
        - np.linalg.slogdet(before).logabsdet
        - _entropy(proposal[0] @ sample)
    )
    if gain < len(basis) * (0.01 + 0.5 / np.sqrt(sample.shape[1])):
        return None
    within = rows.within(basis.T)
    within.keep()
    of_all = partial(_cumulant_means, lambda sums: within.mean_of(sums, 4 * len(basis)))
    turn, iterations, delta = search(of_all, proposal, most, options.tolerance)
    update = contrast.update_from(within)
    better = Directions.described(update, turn, iterations, delta, rows.count)
    better = replace(better, vectors=turn @ basis, skewness=np.mean((turn @ sample) ** 3, axis=1))
    both = Directions.joined([found.take(np.flatnonzero(~is_suspect)), better])
    return both.most_kurtotic(len(both.vectors))


def _gains_by_turning(vectors: Floats, rows: WhiteRows) -> tuple[Floats, Mask]:
    """Their skewness, and which would have more of it or of kurtosis if turned with another."""

    def sums(block: Floats) -> Floats:
        y = vectors @ block
        squares = y * y
        return np.array([squares @ y.T, (squares * y) @ y.T, squares @ squares.T])

    vectors = nearest_rotation(vectors).astype(rows.dtype)
    m21, m31, m22 = rows.mean_of(sums, 4 * len(vectors))
    m30, m40 = m21.diagonal()[:, None], m31.diagonal()[:, None]

    def distance_from_gaussian(angle: float) -> Floats:
        c, s = np.cos(angle), np.sin(angle)
        third = c**3 * m30 + 3 * c * s * (c * m21 + s * m21.T) + s**3 * m30.T
        fourth = (
            c**4 * m40
            + s**4 * m40.T
            + 2 * c * s * (2 * c * c * m31 + 3 * c * s * m22 + 2 * s * s * m31.T)
        )
        return third**2 / 12 + (fourth - 3) ** 2 / 48

    now, *turned = np.reshape(list(map(distance_from_gaussian, _ANGLES)), (2, -1, *m21.shape)).sum(
        axis=0
    )
    gains = np.max(turned, axis=0) > 1.1 * now + 10 / rows.count
    np.fill_diagonal(gains, False)
    return m21.diagonal(), gains.any(axis=1)


def _cumulant_means(mean_of: Callable[[Any], Floats], vectors: Floats) -> Means:
    """As for a contrast whose mean is skewness^2 / 2 + kurtosis^2 / 8."""

    def sums(block: Floats) -> Floats:
        y = vectors.astype(block.dtype) @ block
        squares = y * y
        return np.array([squares @ block.T, (squares * y) @ block.T])

    third, fourth = mean_of(sums).astype(np.float64)
    skewness, kurtosis = np.vecdot(third, vectors), np.vecdot(fourth, vectors) - 3
    pull = 3 * skewness[:, None] * third + kurtosis[:, None] * fourth
    return Means(pull, 3 * kurtosis, kurtosis + 3, skewness**2 / 2 + kurtosis**2 / 8)


def _entropy(sources: Floats) -> float:
    """Of each line's histogram, summed. Up to a constant for sources of variance 1."""
    per_unit = sources.shape[1] ** (1 / 3) / 3
    bins = np.rint((sources - sources.min(axis=1, keepdims=True)) * per_unit).astype(np.intp)
    shares = np.concatenate([np.bincount(line) for line in bins]) / sources.shape[1]
    return float(-shares[shares > 0] @ np.log(shares[shares > 0]))


def shown_to_be_mixtures(
    found: Directions, wider: WhiteRows, effective_rows: Floats, options: Options
) -> Mask:
    """Where the search, let into the dimensions that whitening dropped, goes to another source."""
    count, width = found.vectors.shape
    starts = np.hstack([found.vectors, np.zeros((count, wider.width - width))])
    brief = replace(options, maximum_iterations=_WIDER_STEPS, tolerance=_ROUGH)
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
