"""All components at once: FastICA's steps, then L-BFGS on small changes of the unmixing matrix.

Fixed-point steps are Newton's where the sources are independent, but on real recordings they slow
to a crawl. L-BFGS learns the curvature that they miss, starting from that of each pair of
sources alone (Ablin, Cardoso and Gramfort, 2018).
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from .._runtime.arrays import Floats
from .._runtime.threads import progress
from .contrasts import CONTRASTS, Means
from .directions import Directions, change, unit
from .fixed_point import Found, first_rotation, iterate_together
from .model import Options
from .rows import WhiteRows

_FIXED_POINT_STEPS, _MEMORY, _HALVINGS, _REFRESH = 12, 16, 10, 8
_LEAST_CURVATURE, _LONGEST_STEP = 0.01, 1.0
# Single precision resolves changes to this size, and each component's loss to that.
_SINGLE_TOLERANCE, _LOSS_ERROR = 1e-9, 1e-7


class _Point(NamedTuple):
    """The loss is `level` plus each component's mean of G with its sign, by its kind of tails."""

    vectors: Floats
    level: float
    values: Floats
    signs: Floats
    gradient: Floats
    precondition: Callable[[Floats], Floats]

    def loss(self, signs: Floats) -> float:
        return self.level + float(signs @ self.values)


def _rotation_point(vectors: Floats, means: Means, coupling: Floats | float) -> _Point:
    products = means.pull @ vectors.T
    curvatures = means.slope - products.diagonal()
    signs = np.copysign(1, curvatures)
    sizes = signs[:, None] * (curvatures[:, None] + coupling)
    products *= signs[:, None]
    pairs = np.maximum((sizes + sizes.T) / 2, _LEAST_CURVATURE)
    return _Point(vectors, 0, means.value, signs, (products - products.T) / 2, lambda g: g / pairs)


def _rotated(vectors: Floats, step: Floats) -> Floats:
    """Cayley's rotation for a skew-symmetric step."""
    return np.linalg.solve(np.eye(len(step)) - step / 2, vectors + step @ vectors / 2)


def _mixed(vectors: Floats, step: Floats) -> Floats:
    return vectors + step @ vectors


def _likelihood_point(vectors: Floats, means: Means, coupling: Floats | float) -> _Point:
    """Extended Infomax: a density is a Gaussian's over cosh(y) or, for a flat source, times."""
    covariance, products = vectors @ vectors.T, means.pull @ vectors.T
    variances, identity = covariance.diagonal(), np.eye(len(vectors))
    signs = np.copysign(1, means.slope * variances - products.diagonal())
    # Entries (i, j) and (j, i) of a step share a 2 x 2 block, with these on its diagonal and 1 off.
    own = np.outer(1 + signs * means.slope, variances) + signs[:, None] * coupling
    least = (own + own.T - np.sqrt((own - own.T) ** 2 + 4)) / 2
    own += np.maximum(_LEAST_CURVATURE - least, 0)

    def precondition(gradient: Floats) -> Floats:
        solved = (own.T * gradient - gradient.T) / (own * own.T - 1)
        np.fill_diagonal(solved, gradient.diagonal() / (1 + variances))
        return solved

    level = variances.sum() / 2 - np.linalg.slogdet(vectors).logabsdet
    gradient = covariance + signs[:, None] * products - identity
    return _Point(vectors, level, means.value, signs, gradient, precondition)


def all_at_once(rows: WhiteRows, options: Options) -> Directions:
    """Symmetric FastICA, or extended Infomax. Single precision serves as far as it can resolve."""
    contrast, is_infomax = CONTRASTS[options.used_contrast], options.algorithm == "infomax"
    start, most = (
        (first_rotation(rows.width, options), 0, np.ones(rows.width)),
        options.maximum_iterations,
    )
    rough = max(options.tolerance, _SINGLE_TOLERANCE)
    coupling = partial(contrast.coupling, rows.single.sample())
    found = search(partial(contrast.means, rows.single), start, most, rough, is_infomax, coupling)
    if options.tolerance < rough:
        rows.release()
        rows.keep()
        found = search(
            partial(contrast.means, rows), found, most, options.tolerance, is_infomax, coupling
        )
    update = partial(contrast.update, rows)
    return Directions.described(update, unit(found[0]), *found[1:], rows.count)


def search(
    means: Callable[[Floats], Means],
    so_far: Found,
    most: int,
    tolerance: float,
    is_infomax: bool = False,
    coupling: Callable[[Floats], Floats | float] = lambda _: 0,
) -> Found:
    """Go on, up to `most` iterations in all. Only Infomax's directions need not be orthogonal."""
    vectors, iterations, delta = so_far
    if not iterations:
        steps = min(_FIXED_POINT_STEPS, most // (1 + is_infomax))
        vectors, iterations, delta = iterate_together(
            lambda w: means(w).update(w), vectors, steps, tolerance
        )
        if delta.max() <= tolerance and not is_infomax:
            return vectors, iterations, delta
    if iterations == most:
        return vectors, iterations, delta
    point, move = (_likelihood_point, _mixed) if is_infomax else (_rotation_point, _rotated)
    known: Floats | float = 0
    calls = count()

    def evaluate(vectors: Floats) -> _Point:
        nonlocal known
        known = known if next(calls) % _REFRESH else coupling(vectors)
        return point(vectors, means(vectors), known)

    vectors, more, delta = _descend(evaluate, move, vectors, most - iterations, tolerance)
    return vectors, iterations + more, delta


def _descend(
    evaluate: Callable[[Floats], _Point],
    move: Callable[[Floats, Floats], Floats],
    vectors: Floats,
    most: int,
    tolerance: float,
) -> Found:
    """A change is that of a whole step, however little of it is taken."""
    here, delta, iterations = evaluate(vectors), np.ones(len(vectors)), 0
    slack = _LOSS_ERROR * len(vectors)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    for _ in progress(range(most), most, "Separating"):
        step, iterations = _proposal(here, history), iterations + 1
        step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
        target = move(here.vectors, step)
        if (delta := change(unit(here.vectors), unit(target))).max() <= tolerance:
            return target, iterations, delta
        for _ in range(_HALVINGS):
            there = evaluate(target)
            if has_fallen := there.loss(here.signs) < here.loss(here.signs) + slack:
                break
            target = move(here.vectors, step := step / 2)
        growth = there.gradient - here.gradient
        if not has_fallen or (there.signs != here.signs).any():
            history.clear()
        elif (curvature := float(np.vdot(step, growth))) > 0:
            history.append((step, growth, curvature))
        here = there
    return here.vectors, iterations, delta


def _proposal(here: _Point, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    """The two loops of L-BFGS, over earlier steps and what each added to the gradient."""
    rest, weights = here.gradient.copy(), []
    for step, growth, curvature in reversed(history):
        weights.append(np.vdot(step, rest) / curvature)
        rest -= weights[-1] * growth
    ascent = here.precondition(rest)
    for step, growth, curvature in history:
        ascent += (weights.pop() - np.vdot(growth, ascent) / curvature) * step
    return -ascent
