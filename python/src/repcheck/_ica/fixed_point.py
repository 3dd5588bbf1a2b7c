"""FastICA's fixed-point iterations, which find a rotation of the whitened rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._runtime.arrays import Floats
from .._runtime.options import generator
from .._runtime.threads import progress
from .contrasts import CONTRASTS, Update
from .directions import Directions, change, nearest_rotation, step_between, unit
from .fourth_moments import FourthMoments, moments_pay
from .model import Options
from .rows import WhiteRows

# The directions that were reached, the iterations that it took, and each one's last change.
Found = tuple[Floats, int, Floats]

_ALL_STARTS_UP_TO = 32
_BOUNDED_STARTS = 8
_NOTHING_LEFT = 1e-10
_SHRINK_AT, _FEW_MOMENTS = 0.8, 16
# From this iteration on, a step that does not shrink and turns back is damped by this much more.
_PATIENCE, _DAMPING = 50, 0.6


def deflation(rows: WhiteRows, options: Options, wanted: int) -> Directions:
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


def first_rotation(count: int, options: Options) -> Floats:
    if options.random_state is not None:
        return nearest_rotation(_random_starts(count, options))
    # Not the identity, which is a saddle point for two like sources mixed evenly.
    return nearest_rotation(np.sin(np.arange(1.0, count**2 + 1) ** 2).reshape(count, count))


def iterate_together(
    update: Callable[[Floats], Floats], vectors: Floats, most: int, tolerance: float
) -> Found:
    delta, iterations = np.ones(len(vectors)), 0
    for _ in progress(range(most), most, "Separating"):
        moved = nearest_rotation(update(vectors))
        vectors, delta, iterations = moved, change(vectors, moved), iterations + 1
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
        delta[active], iterations[active] = change(current, moved), iteration
        if iteration >= _PATIENCE:
            step, last = step_between(current, moved), steps[active]
            swings = (np.vecdot(step, last) < 0) & (delta[active] > np.vecdot(last, last) / 4)
            paces[active[swings]] *= _DAMPING
            moved, steps[active] = unit(current + paces[active, None] * step), step
        vectors[active] = moved
        active = active[delta[active] > options.tolerance]
        if not len(active):
            break
    return Directions.described(update, vectors, iterations, delta, n_rows)
