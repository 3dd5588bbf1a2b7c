"""Draw from the density estimate, predict, and keep what views need."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._runtime.arrays import Floats, Indices, Mask, slices
from .._runtime.dialect import literal, spell
from .._runtime.errors import InputTypeError, warn
from .._runtime.memory import require_memory
from .._runtime.options import flag, positive_number, whole_number
from .._runtime.pickling import saved_part
from .._runtime.threads import parallel_map, progress
from .allocation import Planner
from .columns import Column, check_spellings
from .predictor import Predictor
from .smoothing import AUTO_SHARE, smoother

_PASSES = 4
_BATCH_ROWS, _BATCH_VALUES = 2**14, 2**22


@dataclass(frozen=True)
class Settings:
    n_samples: int
    resolution: int
    bandwidth: float | None  # None for the automatic kernel
    adaptive: bool


def read_settings(n_samples: Any, resolution: Any, bandwidth: Any, adaptive: Any) -> Settings:
    is_automatic = isinstance(bandwidth, str)
    if is_automatic and bandwidth.lower() != "auto":
        raise InputTypeError(f'bandwidth must be "auto" or one number, not {literal(bandwidth)}.')
    settings = Settings(
        whole_number("n_samples", n_samples, minimum=10),
        whole_number("resolution", resolution),
        None if is_automatic else positive_number("bandwidth", bandwidth),
        flag("adaptive", adaptive),
    )
    require_memory(2**12 * settings.resolution, "A grid this fine", "Lower resolution.")
    return settings


@saved_part
@dataclass(frozen=True, eq=False)
class Draws:
    """All that a map keeps: for each draw its training row, its bins and its prediction.

    Draws are in the order of their rows. `codes` is shaped (features, draws), and `Column` says
    what they mean. `strata` bounds the runs of draws that were sampled in a fixed number. `counts`
    says how many cases each training row stands for. `bandwidth` is that of the widest kernel.
    """

    columns: list[Column]
    counts: Floats
    bandwidth: float
    outputs: np.ndarray
    is_classifier: bool
    rows: Indices
    codes: np.ndarray
    values: Floats
    weights: Floats
    strata: Indices
    rejected: Mask | None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def batches(n_draws: int, width: int) -> list[slice]:
    return slices(n_draws, max(1, min(_BATCH_ROWS, _BATCH_VALUES // width)))


def map_model(
    predictor: Predictor,
    reject: Callable[[Floats], Mask] | None,
    counts: Floats,
    settings: Settings,
    rng: np.random.Generator,
) -> Draws:
    """The model runs on the calling thread, with the BLAS threads that the user allows."""
    fit_kernel = partial(smoother, counts=counts, bandwidth=settings.bandwidth)
    cells = len(counts) * len(predictor.columns)
    smoothers = parallel_map(fit_kernel, predictor.columns, "Fitting kernels", cells)
    columns, total = [one.column for one in smoothers], settings.n_samples
    bandwidth = settings.bandwidth or AUTO_SHARE
    code_type = np.min_scalar_type(max(column.n_codes for column in columns))
    _require_room(total, len(columns) * code_type.itemsize, 1)
    codes = np.empty((len(columns), total), code_type)
    rows, rejected = np.empty(total, np.intp), np.zeros(total, bool)
    values = np.empty((total, 0))

    passes = slices(total, -(-total // _PASSES) if settings.adaptive else total)
    planner = Planner(columns, counts, bandwidth) if settings.adaptive else None
    drawn = np.zeros(len(columns[0].values))
    # A fixed number of draws from each row removes noise, but its variance takes two to estimate.
    is_stratified = passes[0].stop >= 2 * len(drawn)
    steps = [(one, part) for one in passes for part in batches(one.stop - one.start, len(columns))]
    for one, part in progress(steps, len(steps), "Mapping"):
        if part.start == 0:
            done, budget = one.start, one.stop - one.start
            shares = None
            if planner is not None and done:
                shares = planner.shares(codes[:, :done], rows[:done], values[:done], drawn, budget)
            repeats, credited = _counts(shares, budget, len(drawn), is_stratified, rng)
            rows[one] = np.repeat(np.arange(len(drawn)), repeats)
            drawn += credited
        part = slice(one.start + part.start, one.start + part.stop)
        batch = np.empty((len(columns), len(rows[part])))
        for along, inputs, coded in zip(smoothers, batch, codes[:, part], strict=True):
            along.draw(rows[part], rng, inputs, coded)
        predicted = predictor(batch)
        if predicted.shape[1] > values.shape[1]:  # the first batch, or one with a new class
            _require_room(total, len(columns) * code_type.itemsize, predicted.shape[1])
            earlier, values = values[: part.start], np.zeros((total, predicted.shape[1]))
            values[: part.start, : earlier.shape[1]] = earlier
            reject = _for_classifiers(reject, predictor)
        values[part] = predicted
        if reject is not None:
            rejected[part] = reject(batch)

    if len(passes) > 1:
        order = np.argsort(rows, kind="stable")
        rows, values, rejected = rows[order], values.take(order, axis=0), rejected[order]
        for feature in codes:
            feature[:] = feature.take(order)
    strata = np.append(0, np.cumsum(drawn) if is_stratified else total).astype(np.intp)
    assert predictor.outputs is not None
    check_spellings("The model has the classes", predictor.outputs.tolist())
    return Draws(
        columns,
        counts,
        bandwidth,
        predictor.outputs,
        bool(predictor.is_classifier),
        rows,
        codes,
        values,
        counts[rows] / drawn[rows],
        strata,
        None if reject is None else rejected,
    )


def _require_room(n_draws: int, code_bytes: int, n_outputs: int) -> None:
    needed = n_draws * (code_bytes + 16 * n_outputs + 40)
    require_memory(needed, f"Keeping {n_draws:,} draws", "Lower n_samples.")


def _for_classifiers(reject: Any, predictor: Predictor) -> Any:
    if reject is None or predictor.is_classifier:
        return reject
    two = spell(python="np.column_stack([1 - p, p])", r="cbind(1 - p, p)")
    warn(
        "outlier_detector is not used, since a regression has no certainty. If the model returns "
        f"the probability p of one class, have it return {two}."
    )
    return None


def _counts(
    shares: Floats | None, budget: int, n_rows: int, is_stratified: bool, rng: np.random.Generator
) -> tuple[Indices, np.ndarray]:
    """Draws for each row, and the numbers that importance weights divide by. None is evenly."""
    if not is_stratified:
        shares = np.full(n_rows, 1 / n_rows) if shares is None else shares
        return rng.multinomial(budget, shares), budget * shares
    if shares is None:
        counts = budget // n_rows + (rng.permutation(n_rows) < budget % n_rows)
    else:
        ends = np.minimum(np.cumsum(budget * shares) + rng.random(), budget).astype(np.intp)
        ends[-1] = budget
        counts = np.diff(ends, prepend=0)
    return counts, counts
