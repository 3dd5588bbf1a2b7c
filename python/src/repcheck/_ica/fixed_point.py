"""FastICA's fixed-point iterations, which find a rotation of the whitened rows."""

from dataclasses import dataclass

import numpy as np

from .._runtime.arrays import Floats, Indices
from .._runtime.options import generator
from .._runtime.threads import progress
from .contrasts import Update, moments_pay, update_from_moments, update_from_rows
from .model import Options
from .rows import WhiteRows

_ALL_STARTS_UP_TO = 32
_BOUNDED_STARTS = 8
_NEAR_TIE = 1e-9
_NOTHING_LEFT = 1e-10
_SHRINK_AT = 0.8


@dataclass(frozen=True, eq=False)
class Directions:
    """Unit vectors in rows. `departure` is mean(y g(y) - g'(y)), which is 0 for a Gaussian y."""

    vectors: Floats
    iterations: Indices
    final_delta: Floats
    kurtosis: Floats
    departure: Floats

    def take(self, rows: list[int]) -> "Directions":
        return Directions(*(field[rows] for field in vars(self).values()))


def deflation(rows: WhiteRows, options: Options) -> Directions:
    """One component at a time, each the best of its starts, which are iterated together."""
    count = rows.width
    random_starts = None if options.random_state is None else _random_starts(count, options)
    start_count = 1 if random_starts is not None else len(_fixed_starts(np.empty((0, count))))
    vectors, winners = np.empty((0, count)), []
    basis, update, from_moments = np.eye(count), None, False
    for component in progress(range(count), count, "Separating"):
        if not from_moments and count - component <= _SHRINK_AT * basis.shape[1]:
            # Passes over the rows cost less in the space that is left.
            basis, update = np.linalg.qr(vectors.T, mode="complete").Q[:, component:], None
        if update is None:
            remaining = rows.within(basis)
            from_moments = options.contrast == "cube" and moments_pay(remaining, start_count)
            if from_moments:
                update = update_from_moments(remaining)
            else:
                update = update_from_rows(remaining, options.contrast)
        starts = _fixed_starts(vectors) if random_starts is None else random_starts[[component]]
        earlier = vectors[count - basis.shape[1] :] @ basis
        candidates = _iterate(update, starts @ basis, earlier, rows.count, options)
        winners.append(candidates.take([_most_kurtotic(candidates.kurtosis)]))
        vectors = np.vstack([vectors, winners[-1].vectors @ basis.T])
    diagnostics = zip(*(list(vars(winner).values())[1:] for winner in winners), strict=True)
    return Directions(vectors, *map(np.concatenate, diagnostics))


def symmetric(rows: WhiteRows, options: Options) -> Directions:
    """All components at once, then ordered by the size of their excess kurtosis."""
    count = rows.width
    update = update_from_rows(rows, options.contrast)
    if options.random_state is None:
        # Not the identity, which is a saddle point for two like sources mixed evenly.
        start = np.sin(np.arange(1.0, count**2 + 1) ** 2).reshape(count, count)
    else:
        start = _random_starts(count, options)
    vectors, delta, iterations = _nearest_rotation(start), np.ones(count), 0
    for _ in progress(range(options.maximum_iterations), options.maximum_iterations, "Separating"):
        moved = _nearest_rotation(update(vectors)[0])
        vectors, delta, iterations = moved, _delta(vectors, moved), iterations + 1
        if delta.max() <= options.tolerance:
            break
    found = _describe(update, vectors, np.full(count, iterations), delta, rows.count)
    left = list(range(count))
    return found.take([left.pop(_most_kurtotic(found.kurtosis[left])) for _ in range(count)])


ALGORITHMS = {"deflation": deflation, "symmetric": symmetric}


def first_largest(sizes: Floats) -> int:
    """Near-ties go to the earliest, so that rounding does not decide."""
    return int(np.argmax(sizes >= sizes.max() * (1 - _NEAR_TIE)))


def _most_kurtotic(kurtosis: Floats) -> int:
    return first_largest(1 + np.abs(kurtosis))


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


def _iterate(
    update: Update, starts: Floats, earlier: Floats, n_rows: int, options: Options
) -> Directions:
    def orthogonalised(vectors: Floats) -> tuple[Floats, Floats]:
        for _ in range(2):
            vectors = vectors - vectors @ earlier.T @ earlier
        return vectors, np.sqrt(np.vecdot(vectors, vectors))

    vectors, lengths = orthogonalised(starts)
    usable = lengths > _NOTHING_LEFT
    vectors = vectors[usable] / lengths[usable, None]
    iterations, delta = np.zeros(len(vectors), np.intp), np.zeros(len(vectors))
    active = np.arange(len(vectors))
    for iteration in range(1, options.maximum_iterations + 1):
        current = vectors[active]
        moved, lengths = orthogonalised(update(current)[0])
        # An update of zero points nowhere: the direction is already stationary.
        moving = (lengths > _NOTHING_LEFT)[:, None]
        moved = np.divide(moved, lengths[:, None], out=current.copy(), where=moving)
        vectors[active], delta[active] = moved, _delta(current, moved)
        iterations[active] = iteration
        active = active[delta[active] > options.tolerance]
        if not len(active):
            break
    return _describe(update, vectors, iterations, delta, n_rows)


def _delta(before: Floats, after: Floats) -> Floats:
    """1 - |w.w'| for unit vectors, computed without cancellation."""
    step = after - np.copysign(1, np.vecdot(before, after))[:, None] * before
    return np.vecdot(step, step) / 2


def _nearest_rotation(vectors: Floats) -> Floats:
    left, _, right = np.linalg.svd(vectors)
    return left @ right


def _describe(
    update: Update, vectors: Floats, iterations: Indices, delta: Floats, n_rows: int
) -> Directions:
    updated, fourth = update(vectors)
    kurtosis = fourth * (n_rows / (n_rows - 1)) ** 2 - 3
    return Directions(vectors, iterations, delta, kurtosis, np.vecdot(updated, vectors))
