"""Try a model out: where it fails beyond the data, as log(x) does, and which values it reads
exactly, as it may doses or postcodes.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._runtime.arrays import Floats, Indices, Mask
from .._runtime.pickling import saved_part
from .columns import Column
from .density import REACH
from .predictor import Predictor

IsDefined = Callable[[int, float], bool]

_ROWS_PER_VALUE = 32
_HAIR = 1e-3  # of the way to the nearest other value
_ROUNDING = 1e-6  # covers a model that computes in single precision
_NEGLIGIBLE = 1e-4  # of the predictions' range
_CODE_ROWS = 64
_FAR_SHARE = 2 / 3
_LEAST_CODE_SPAN = 20  # in a shorter range, a step of 1 is not small


def confined(
    predictor: Predictor, axes: Iterable[int], is_defined: IsDefined, bandwidth: float
) -> Predictor:
    """With the model's input stopped at the data's edge, where it is not defined beyond."""
    columns = list(predictor.columns)
    for axis in (axis for axis in axes if columns[axis].kind == "real"):
        column = columns[axis]
        least, most = _extremes(column, bandwidth)
        floor = column.floor if is_defined(axis, least) else column.low
        ceiling = np.inf if is_defined(axis, most) else float(column.values.max())
        columns[axis] = replace(column, floor=floor, ceiling=ceiling)
    return replace(predictor, columns=columns)


def defined_by_trial(predictor: Predictor, bandwidth: float) -> IsDefined | None:
    """None, after one call, for a model that predicts at all the edges."""
    columns = predictor.columns
    rows = np.stack([column.values[:2] for column in columns])

    def is_defined(axes: int | list[int], values: float | Floats) -> bool:
        batch = rows.copy()
        batch[axes] = values
        return predictor.tried(batch) is not None

    real = [axis for axis, column in enumerate(columns) if column.kind == "real"]
    extremes = np.array([_extremes(columns[axis], bandwidth) for axis in real])
    if not real or is_defined(real, extremes) or predictor.tried(rows) is None:
        return None
    return is_defined


def _extremes(column: Column, bandwidth: float) -> tuple[float, float]:
    """The least and greatest input that a draw can give."""
    reach = REACH * bandwidth * column.span
    return max(column.floor, column.low - reach), column.low + column.span + reach


def read_exactly(predictor: Predictor, axes: Iterable[int], counts: Floats) -> list[int]:
    """Which of `axes` would give wrong predictions if they were smoothed."""
    return [
        axis
        for axis in axes
        if (_has_few_values(predictor.columns[axis], counts) and _is_read_exactly(predictor, axis))
        or (_could_be_codes(predictor.columns[axis]) and _is_read_as_codes(predictor, axis))
    ]


def as_levels(
    axes: list[int], predictor: Predictor, reject: Callable[[Floats], Mask] | None
) -> tuple[Predictor, Callable[[Floats], Mask] | None]:
    """The same model and detector, for batches in which `axes` hold levels."""
    if not axes:
        return predictor, reject
    columns = list(predictor.columns)
    for axis in axes:
        levels, codes = np.unique(columns[axis].values, return_inverse=True)
        if columns[axis].kind == "whole":
            levels = levels.astype(np.int64)
        columns[axis] = replace(
            columns[axis], kind="levels", values=codes.astype(np.float64), centers=levels
        )
    decoding = partial(_on_decoded, {axis: columns[axis] for axis in axes})
    return (
        replace(predictor, columns=columns, prepare=partial(decoding, predictor.prepare)),
        None if reject is None else partial(decoding, reject),
    )


@saved_part
def _on_decoded(columns: dict[int, Column], action: Callable[[Floats], Any], batch: Floats) -> Any:
    batch = batch.copy()
    for axis, column in columns.items():
        batch[axis] = column.decoded(batch[axis])
    return action(batch)


def _has_few_values(column: Column, counts: Floats) -> bool:
    """Up to 20 values that typically stand in two rows, or up to 50 that stand in ten."""
    if column.kind != "real" or len(np.unique(column.values[:200])) > 50:
        return False
    repeats = np.bincount(np.unique(column.values, return_inverse=True)[1], counts)
    return len(repeats) <= 50 and bool(np.median(repeats) >= (2 if len(repeats) <= 20 else 10))


def _is_read_exactly(predictor: Predictor, axis: int) -> bool:
    """Whether predictions jump, or fail, on both sides of a value. A threshold has one side.

    No nudge leaves the data's range, where the model may be undefined, so the least and greatest
    values are judged by their inner side.
    """
    levels, codes = np.unique(predictor.columns[axis].values, return_inverse=True)
    groups = [np.flatnonzero(codes == code) for code in range(len(levels))]
    rows = np.concatenate([group[:: -(-len(group) // _ROWS_PER_VALUE)] for group in groups])
    codes, gaps = codes[rows], np.diff(levels)
    hair = _HAIR * np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))[codes]
    up, down = hair * (codes < len(levels) - 1), -hair * (codes > 0)
    predict = partial(_nudged, predictor, axis, rows)
    predicted = predict(0, 0, up, 10 * up, down, 10 * down)
    if predicted is None:
        return predict(0) is not None and predict(up) is None and predict(down) is None
    exact, again, above, far_above, below, far_below = predicted
    noise = 4 * np.abs(again - exact).max(axis=0)
    least = noise + _ROUNDING * np.abs(exact) + _NEGLIGIBLE * np.ptp(exact, axis=0)

    def jumps(nudge: Floats, near: Floats, far: Floats) -> Mask:
        """A slope keeps growing with the nudge, and a jump does not."""
        return (nudge == 0)[:, None] | (np.abs(near - exact) > least + 2 * np.abs(far - near))

    return bool((jumps(up, above, far_above) & jumps(down, below, far_below)).any())


def _could_be_codes(column: Column) -> bool:
    if not column.is_smoothed or column.span < _LEAST_CODE_SPAN:
        return False
    if abs(column.low) + column.span > 2**53:  # a step of 1 would be lost
        return False
    return not ((column.values[:200] % 1).any() or (column.values % 1).any())


def _is_read_as_codes(predictor: Predictor, axis: int) -> bool:
    """Whether a small step fails, or moves predictions about as far as a leap to anywhere does.

    Neighbouring codes are no more alike than distant ones, whereas quantities are.
    """
    column = predictor.columns[axis]
    levels, rows = np.unique(column.values, return_index=True)
    # The step into the widest gap finds an encoder that refuses unknown codes.
    chosen = np.linspace(0, len(levels) - 1, _CODE_ROWS).astype(np.intp)
    chosen = np.union1d(chosen, np.diff(levels).argmax() + 1)
    # Floats step less than halfway, where a tree has no threshold.
    step = np.where(chosen > 0, -1, 1) * (1 if column.kind == "whole" else 0.25)
    anywhere = column.low + np.floor(column.span * np.random.default_rng(0).random(len(chosen)))
    anywhere += np.abs(step) % 1  # the same kind of value as the step reaches
    predict = partial(_nudged, predictor, axis, rows[chosen])
    predicted = predict(0, 0, step, anywhere - levels[chosen])
    if predicted is None:
        return predict(0) is not None and predict(step) is None
    exact = predicted[0]
    noise, near, far = (np.abs(other - exact) for other in predicted[1:])
    # A threshold moves the predictions of one value only.
    is_widespread = (near > 4 * noise.mean(axis=0) + _ROUNDING * np.abs(exact)).mean(axis=0) > 0.2
    return bool((is_widespread & (near.sum(axis=0) > _FAR_SHARE * far.sum(axis=0))).any())


def _nudged(predictor: Predictor, axis: int, rows: Indices, *nudges: Any) -> list[Floats] | None:
    """The predictions for training rows under each nudge of one column, or None if any fails."""
    training = np.stack([column.values[rows] for column in predictor.columns])
    batch = np.tile(training, len(nudges))
    batch[axis] = np.concatenate([training[axis] + nudge for nudge in nudges])
    predicted = predictor.tried(batch)
    return None if predicted is None else np.split(predicted, len(nudges))
