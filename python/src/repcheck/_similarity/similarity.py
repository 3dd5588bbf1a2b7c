"""The front door: scores with their chance level, significance and interval."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._inputs.matrix import MatrixSet
from .._measures.own_function import OwnFunction
from .._measures.protocol import Job, Prepared, all_pairs, as_square
from .._measures.table import MEASURES, Row
from .._runtime.arrays import Floats, Indices
from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError, gathered_warnings
from .._runtime.options import choice, generator, positive_number, whole_number
from .._runtime.threads import computation
from .._streaming.sources import Source, needs_all_rows, read_source
from .intervals import jackknife_interval, left_out_scores
from .nulls import (
    CHANCE_SHUFFLES,
    effective_size,
    mean_null,
    null_scores,
    read_groups,
    rounding,
    shuffled_chance,
    significance,
)
from .result import Similarity


def similarity(
    mats: Any,
    other: Any = None,
    *,
    measure: str | Callable[..., float] = "linear_cka",
    permutations: int = 0,
    groups: Any = None,
    interval: float | None = None,
    random_state: Any = 0,
    **options: Any,
) -> Similarity:
    """Score pairs of representations, and say what unrelated ones would score.

    Parameters
    ----------
    mats : list or dict of matrices, or an Accumulator
        The same samples in the rows of each. A dict's keys become the labels.
    other : list or dict of matrices, optional
        Compare each of `mats` with each of these, instead of with one another.
    measure : str or function, default "linear_cka"
        The name of any measure, or your own ``f(x, y)`` of two float64 arrays that returns a
        number. Higher must be more alike, unless it is a distance: one that scores a copy 0.
    permutations : int, default 0
        How often to shuffle the rows, for `p_value`, `p_adjusted` and `calibrated`. With K
        shuffles the smallest p-value is 1 / (K + 1).
    groups : array-like of shape (n_samples,), optional
        Rows are shuffled only within their group, so agreement that the groups alone explain
        counts as chance.
    interval : float, optional
        The level of a jackknife interval, such as 0.95, for `lower` and `upper`.
    random_state : int, NumPy Generator or RandomState, or None, default 0
        Seeds the shuffles and the jackknife's folds.
    **options
        Passed to the measure.

    Returns
    -------
    Similarity

    References
    ----------
    Groger et al., arXiv 2602.14486, for the calibrated score.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 100, 20))
    >>> result = repcheck.similarity({"x": x}, {"noisy": x + noise}, permutations=99)
    >>> result.p_value
    array([[0.01]])
    """
    request = Request(measure, permutations, groups, interval, random_state, options)
    return request.run(lambda: read_source(mats, other, request.refusal_of_moments()))


class Request:
    """The checked options of one call."""

    def __init__(
        self,
        measure: Any,
        permutations: int,
        groups: Any,
        interval: float | None,
        random_state: Any,
        options: Mapping[str, Any],
    ) -> None:
        self.row, self.options = _read_measure(measure, dict(options)), dict(options)
        self.is_own = self.row is not MEASURES.get(self.row.name)
        self.measure = self.row.with_options(**({} if self.is_own else options))
        self.permutations = whole_number("permutations", permutations, minimum=0)
        self.groups = groups
        self.interval = None if interval is None else _checked_level(self.row, options, interval)
        # Separate streams, so that asking for one thing never changes another.
        self.test_rng, self.chance_rng, self.fold_rng = generator(random_state).spawn(3)

    def run(self, read: Callable[[], tuple[Source, int | None]]) -> Similarity:
        """`read` gives the source and the split. A user's function keeps its BLAS threads."""
        scope: Any = gathered_warnings() if self.is_own else computation
        return scope(lambda: self._answer(*read()))()

    def refusal_of_moments(self) -> Exception | None:
        row = self.row
        needs = {
            row.name: not row.streams,
            "Shuffling, for permutations or groups,": self.permutations or self.groups is not None,
            "An interval": self.interval is not None,
            f"Shuffling for the chance level of {row.name}, which has no closed form here,": (
                not row.holds(row.closed_chance, self.options)
            ),
        }
        return next((needs_all_rows(what) for what, needed in needs.items() if needed), None)

    def _answer(self, source: Source, split: int | None) -> Similarity:
        """Compare the first `split` matrices with the rest or, for None, all with all."""
        row, count, groups = self.row, len(source), None
        if not isinstance(source, MatrixSet):
            if (refusal := self.refusal_of_moments()) is not None:
                raise refusal
        elif self.groups is not None:
            groups = read_groups(self.groups, source)
        pairs = all_pairs(count, row.symmetric) if split is None else _rectangle(split, count)
        share = 1 if split is None else len(pairs) / (count * (count - 1) / 2)
        shuffles = self.permutations or (groups is not None) * CHANCE_SHUFFLES
        prepared = Prepared(self.measure, source, Job(share, shuffles))
        if self.interval is not None:  # first, since its pass over the rows may give the scores too
            assert isinstance(source, MatrixSet)
            prepare = partial(Prepared, self.measure, job=Job(share))  # folds are not shuffled
            left_out = left_out_scores(prepare, prepared, source, pairs, self.fold_rng)
        values = prepared.scores(pairs)
        if isinstance(self.measure, OwnFunction) and isinstance(source, MatrixSet):
            row = replace(row, lower_is_alike=self.measure.is_distance(source))
            square = values.reshape(split or count, -1)
            if split is None and np.allclose(square, square.T, 1e-9, 0, equal_nan=True):
                row, pairs = replace(row, symmetric=True), all_pairs(count)
                values = square[tuple(pairs.T)]
        fields = self._with_nulls(row, prepared, source, pairs, values, groups)
        if self.interval is not None:
            bounds = jackknife_interval(values, left_out, self.interval)
            fields["lower"], fields["upper"] = np.clip(bounds, -1, 1) if row.bounded else bounds
        arrays = {
            name: as_square(pairs, field) if split is None else field.reshape(split, -1)
            for name, field in fields.items()
        }
        return Similarity(
            measure=row.name,
            options=self.options,
            n_samples=source.n_rows,
            row_labels=list(source.labels[:split]),
            column_labels=list(source.labels[split:]),
            one_set=split is None,
            symmetric=split is None and row.symmetric,
            bounded=row.bounded,
            lower_is_alike=row.lower_is_alike,
            permutations=self.permutations,
            grouped=groups is not None,
            interval=self.interval,
            **arrays,
        )

    def _with_nulls(
        self,
        row: Row,
        prepared: Prepared,
        source: Source,
        pairs: Indices,
        values: Floats,
        groups: Indices | None,
    ) -> dict[str, Floats]:
        chance = prepared.chance(pairs) if groups is None else None
        between = pairs[:, 0] != pairs[:, 1]
        shuffle = partial(null_scores, prepared, source.n_rows, groups)
        nulls = shuffle(pairs[between], self.permutations, self.test_rng)
        if chance is None:
            chance = np.empty(len(pairs))
            chance[between] = mean_null(nulls)
            rest = ~between | (self.permutations < CHANCE_SHUFFLES)
            assert isinstance(source, MatrixSet)
            sizes = np.array([effective_size(matrix) if row.bounded else 0 for matrix in source])
            chance[rest] = shuffled_chance(shuffle, pairs[rest], sizes, self.chance_rng)
        fields = {"values": values, "chance": np.where(np.isnan(values), np.nan, chance)}
        if self.permutations:
            sign, bounded = (-1, False) if row.lower_is_alike else (1, row.bounded)
            errors = prepared.errors(pairs[between])
            tests = significance(sign * values[between], sign * nulls, bounded, errors)
            for name, tested in tests.items():
                fields[name] = np.full(len(pairs), np.nan)
                fields[name][between] = tested
            has_headroom = fields["chance"] < 1 - rounding(values, bounded)
            fields["calibrated"][~between & has_headroom & bounded] = 1
        return fields


def _read_measure(measure: Any, options: dict[str, Any]) -> Row:
    if not callable(measure):
        return MEASURES[choice("measure", measure, MEASURES)]
    name = getattr(measure, "__name__", "<lambda>").replace("<lambda>", "your function")
    if name in MEASURES and measure is MEASURES[name].function:
        return MEASURES[name]
    own = OwnFunction(measure, options)
    return Row(name, lambda: own, "", frozenset(), bounded=False, symmetric=False)


def _rectangle(split: int, count: int) -> Indices:
    return np.mgrid[:split, split:count].reshape(2, -1).T


def _checked_level(measure: Row, options: Mapping[str, Any], interval: object) -> float:
    level = positive_number("interval", interval)
    if level >= 1:
        raise InputError(f"interval is a level below 1, such as 0.95, not {level:g}.")
    if not measure.holds(measure.interval, options):
        offered = [
            f"{row.name}({', '.join(f'{k} = {literal(v[0])}' for k, v in row.interval.items())})"
            for row in MEASURES.values()
            if row.interval is not None
        ]
        raise InputError(
            f"There is no interval for {measure.name} with these options: simulation has "
            f"not shown that it holds its level. There is one for {listing(offered)}."
        )
    return level
