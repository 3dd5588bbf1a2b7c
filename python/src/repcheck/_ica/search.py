"""Search the whitened rows for the directions of the sources. Start at `find_directions`."""

import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._moments.projecting import first_largest
from .._runtime.arrays import Floats, Indices, Mask
from .._runtime.options import generator
from .._runtime.threads import progress
from .contrasts import CONTRASTS, FourthMoments, Means, Update, moments_pay
from .model import Options
from .rows import WhiteRows

# The directions that were reached, the iterations that it took, and each one's last change.
Found = tuple[Floats, int, Floats]

_ALL_STARTS_UP_TO = 32
_BOUNDED_STARTS = 8
_NOTHING_LEFT = 1e-10
# Deflation moves to the space that is left at this share of it, but not for moments so few.
_SHRINK_AT, _FEW_MOMENTS = 0.8, 16
# From this iteration on, a step that does not shrink and turns back is damped by this much more.
_PATIENCE, _DAMPING = 50, 0.6
_FIXED_POINT_STEPS, _MEMORY, _HALVINGS, _REFRESH = 12, 16, 10, 8
_LEAST_CURVATURE, _LONGEST_STEP = 0.01, 1.0
# Single precision resolves changes to this size, and each component's loss to that.
_SINGLE_TOLERANCE, _LOSS_ERROR = 1e-9, 1e-7
_ANGLES = np.radians(np.arange(0, 180, 15))
_ROUNDS, _CUMULANT_STEPS, ROUGH = 3, 30, 1e-4


@dataclass(frozen=True, eq=False)
class Directions:
    """Unit vectors in rows. `departure` is mean(y g(y) - g'(y)), which is 0 for a Gaussian y.

    `skewness` is 0 unless the search used it.
    """

    vectors: Floats
    iterations: Indices
    final_delta: Floats
    kurtosis: Floats
    departure: Floats
    skewness: Floats

    @classmethod
    def described(
        cls, update: Update, vectors: Floats, iterations: Indices | int, delta: Floats, n_rows: int
    ) -> "Directions":
        updated, fourth = update(vectors)
        kurtosis, zeros = fourth * (n_rows / (n_rows - 1)) ** 2 - 3, np.zeros(len(vectors))
        counts = iterations + zeros.astype(np.intp)
        return cls(vectors, counts, delta, kurtosis, np.vecdot(updated, vectors), zeros)

    @classmethod
    def joined(cls, parts: list["Directions"]) -> "Directions":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, rows: list[int] | Indices | slice) -> "Directions":
        return Directions(*(field[rows] for field in vars(self).values()))

    def most_kurtotic(self, count: int) -> "Directions":
        """In order of the size of their excess kurtosis."""
        left, sizes = list(range(len(self.vectors))), 1 + np.abs(self.kurtosis)
        return self.take([left.pop(first_largest(sizes[left])) for _ in range(count)])


def find_directions(rows: WhiteRows, options: Options, count: int, n_kept: int) -> Directions:
    """At least the first `count`, for a model that keeps `n_kept` components."""
    # Among more dimensions than components, only the cubic's fixed starts find the best first.
    is_greedy = options.contrast == "cube" and options.random_state is None
    if options.algorithm == "deflation" and (is_greedy or n_kept == rows.width):
        found = _deflation(rows, options, count)
    else:
        found = _all_at_once(rows, options).most_kurtotic(rows.width)
    return found if options.used_contrast == "cube" else _unmixed(found, rows, options)


# Fixed-point steps.


def _deflation(rows: WhiteRows, options: Options, wanted: int) -> Directions:
    """One component at a time, each the best of its starts, which are iterated together."""
    count = rows.width
    random_starts = None if options.random_state is None else _random_starts(count, options)
    start_count = 1 if random_starts is not None else len(_fixed_starts(np.empty((0, count))))

    def update_from(remaining: WhiteRows) -> Update:
        if options.contrast == "cube" and moments_pay(remaining, start_count):
            return FourthMoments.of(remaining)
        return CONTRASTS[options.contrast].update_from(remaining)

    vectors, winners = np.empty((0, count)), []
    basis, update = np.eye(count), update_from(rows)
    for component in progress(range(wanted), wanted, "Separating"):
        is_cheap = isinstance(update, FourthMoments) and basis.shape[1] <= _FEW_MOMENTS
        if not is_cheap and count - component <= _SHRINK_AT * basis.shape[1]:
            # An update costs less in the space that is left.
            before, basis = basis, np.linalg.qr(vectors.T, mode="complete").Q[:, component:]
            if isinstance(update, FourthMoments):
                update = update.within(before.T @ basis)
            else:
                del update  # and the rows that it keeps
                update = update_from(rows.within(basis))
        starts = _fixed_starts(vectors) if random_starts is None else random_starts[[component]]
        earlier = vectors[count - basis.shape[1] :] @ basis
        winner = iterate_each(update, starts @ basis, earlier, rows.count, options).most_kurtotic(1)
        winners.append(replace(winner, vectors=winner.vectors @ basis.T))
        vectors = np.vstack([vectors, winners[-1].vectors])
    return Directions.joined(winners)


def _first_rotation(count: int, options: Options) -> Floats:
    if options.random_state is not None:
        return _nearest_rotation(_random_starts(count, options))
    # Not the identity, which is a saddle point for two like sources mixed evenly.
    return _nearest_rotation(np.sin(np.arange(1.0, count**2 + 1) ** 2).reshape(count, count))


def _iterate_together(
    update: Callable[[Floats], Floats], vectors: Floats, most: int, tolerance: float
) -> Found:
    delta, iterations = np.ones(len(vectors)), 0
    for _ in progress(range(most), most, "Separating"):
        moved = _nearest_rotation(update(vectors))
        vectors, delta, iterations = moved, _change(vectors, moved), iterations + 1
        if delta.max() <= tolerance:
            break
    return vectors, iterations, delta


def _random_starts(count: int, options: Options) -> Floats:
    return generator(options.random_state).standard_normal((count, count))


def _fixed_starts(found: Floats) -> Floats:
    """All ones, then the basis vectors: of many, those that the components found explain least."""
    count = found.shape[1]
    axes = np.eye(count)
    if count > _ALL_STARTS_UP_TO:
        explained = np.square(found).sum(axis=0).round(9)
        axes = axes[np.sort(np.argsort(explained, kind="stable")[: _BOUNDED_STARTS - 1])]
    return np.vstack([np.ones(count), axes])


def iterate_each(
    update: Update, starts: Floats, earlier: Floats, n_rows: int, options: Options
) -> Directions:
    """Each start by itself, orthogonal to the `earlier` directions."""

    def orthogonalised(vectors: Floats) -> tuple[Floats, Floats]:
        for _ in range(2):
            vectors = vectors - vectors @ earlier.T @ earlier
        return vectors, np.sqrt(np.vecdot(vectors, vectors))

    vectors, lengths = orthogonalised(starts)
    usable = lengths > _NOTHING_LEFT
    vectors = vectors[usable] / lengths[usable, None]
    iterations, delta = np.zeros(len(vectors), np.intp), np.zeros(len(vectors))
    active, paces, steps = np.arange(len(vectors)), np.ones(len(vectors)), np.zeros(vectors.shape)
    for iteration in range(1, options.maximum_iterations + 1):
        current = vectors[active]
        moved, lengths = orthogonalised(update(current)[0])
        # An update of zero points nowhere: the direction is already stationary.
        moving = (lengths > _NOTHING_LEFT)[:, None]
        moved = np.divide(moved, lengths[:, None], out=current.copy(), where=moving)
        delta[active], iterations[active] = _change(current, moved), iteration
        if iteration >= _PATIENCE:
            step, last = _step_between(current, moved), steps[active]
            swings = (np.vecdot(step, last) < 0) & (delta[active] > np.vecdot(last, last) / 4)
            paces[active[swings]] *= _DAMPING
            moved, steps[active] = _unit(current + paces[active, None] * step), step
        vectors[active] = moved
        active = active[delta[active] > options.tolerance]
        if not len(active):
            break
    return Directions.described(update, vectors, iterations, delta, n_rows)


# All components at once. Fixed-point steps are Newton's where the sources are independent, but on
# real recordings they slow to a crawl. L-BFGS learns the curvature that they miss, starting from
# that of each pair of sources alone (Ablin, Cardoso and Gramfort, 2018).


def _all_at_once(rows: WhiteRows, options: Options) -> Directions:
    """Symmetric FastICA, or extended Infomax. Single precision serves as far as it can resolve."""
    contrast, is_infomax = CONTRASTS[options.used_contrast], options.algorithm == "infomax"
    start, most = (
        (_first_rotation(rows.width, options), 0, np.ones(rows.width)),
        options.maximum_iterations,
    )
    rough = max(options.tolerance, _SINGLE_TOLERANCE)
    coupling = partial(contrast.coupling, rows.single.sample())
    found = _go_on(partial(contrast.means, rows.single), start, most, rough, is_infomax, coupling)
    if options.tolerance < rough:
        rows.release()
        rows.keep()
        found = _go_on(
            partial(contrast.means, rows), found, most, options.tolerance, is_infomax, coupling
        )
    update = partial(contrast.update, rows)
    return Directions.described(update, _unit(found[0]), *found[1:], rows.count)


def _go_on(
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
        vectors, iterations, delta = _iterate_together(
            lambda w: means(w).update(w), vectors, steps, tolerance
        )
        if delta.max() <= tolerance and not is_infomax:
            return vectors, iterations, delta
    if iterations == most:
        return vectors, iterations, delta
    point, move = (_likelihood_point, _mixed) if is_infomax else (_rotation_point, _rotated)
    known: Floats | float = 0
    calls = itertools.count()

    def evaluate(vectors: Floats) -> _Point:
        nonlocal known
        known = known if next(calls) % _REFRESH else coupling(vectors)
        return point(vectors, means(vectors), known)

    vectors, more, delta = _descend(evaluate, move, vectors, most - iterations, tolerance)
    return vectors, iterations + more, delta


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
        if (delta := _change(_unit(here.vectors), _unit(target))).max() <= tolerance:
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


# Skewed sources.


def _unmixed(found: Directions, rows: WhiteRows, options: Options) -> Directions:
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
    old, basis = found.vectors[is_suspect], _nearest_rotation(found.vectors[is_suspect])
    sample, before = basis.astype(np.float32) @ rows.single.sample(), old @ basis.T
    # Not from where they are, which may be a saddle point.
    start, most = (
        (_first_rotation(len(basis), options), 0, np.ones(len(basis))),
        options.maximum_iterations,
    )
    of_sample = partial(_cumulant_means, lambda sums: sums(sample) / sample.shape[1])
    proposal = _go_on(of_sample, start, min(_CUMULANT_STEPS, most), ROUGH)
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
    turn, iterations, delta = _go_on(of_all, proposal, most, options.tolerance)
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

    vectors = _nearest_rotation(vectors).astype(rows.dtype)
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


# Unit vectors.


def _unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt(np.vecdot(vectors, vectors))[:, None]


def _step_between(before: Floats, after: Floats) -> Floats:
    """A direction is the same as its opposite."""
    return np.copysign(1, np.vecdot(before, after))[:, None] * after - before


def _change(before: Floats, after: Floats) -> Floats:
    """1 - |w.w'| for unit vectors, computed without cancellation."""
    step = _step_between(before, after)
    return np.vecdot(step, step) / 2


def _nearest_rotation(vectors: Floats) -> Floats:
    left, _, right = np.linalg.svd(vectors, full_matrices=False)
    return left @ right
