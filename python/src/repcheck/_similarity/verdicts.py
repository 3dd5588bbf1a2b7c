"""Chance levels, permutation tests, and the verdict where there are no permutations.

The verdict is a test at the 5% level, corrected for all pairs. A small part of that level goes to
cheap evidence, which settles clear pairs. The rest goes to shuffles, for the pairs that are left.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._inputs.dependence import Dependence
from .._inputs.guesses import directions
from .._inputs.matrix import Matrix, MatrixSet
from .._inputs.nearness import among_nearest
from .._measures.cka import LinearCKA
from .._measures.linear_kernel import sample_side_is_cheaper
from .._measures.own_function import OwnFunction
from .._measures.protocol import Job, Measure, Prepared
from .._measures.table import MEASURES, Row
from .._runtime.arrays import Floats, Indices, Mask
from .._runtime.errors import InputError, gathered_warnings
from .._runtime.forks import cached_property
from .bounds import cantelli, guessing_bounds, holm, involved
from .nulls import (
    CHANCE_SHUFFLES,
    LEVEL,
    calibrated,
    effective_size,
    mean_null,
    null_scores,
    p_values,
    rounding,
    shuffled_chance,
)
from .series_chance import chance_of_surrogates, linear_cka_of_spectra

_LINEAR = MEASURES["linear_cka"]
_BOUND_LEVEL, _SAMPLED_STEPS = 0.0025, 100
# Shuffling ends at one of these counts, once no pair's p-value is within reach of the level.
_LOOKS, _REACH = (8, 16, 32, 64, 128, 199), 5
# Of unrelated pairs, 1 in 1,000 beats so many shuffles and would have failed with all of them.
_ENOUGH_UNBEATEN = 64
# In standard deviations of the first look's shuffles. One normal score in 1,000 is so far out.
_CLEAR_LEAD = 5


class Test:
    """Scores of `pairs` in the real order of the rows and in others."""

    def __init__(
        self,
        row: Row,
        prepared: Prepared,
        pairs: Indices,
        values: Floats,
        dependence: Dependence,
        rng: np.random.Generator,
    ) -> None:
        self.row, self.prepared, self.pairs, self.values = row, prepared, pairs, values
        self.dependence, self.orders = dependence, dependence.orders(rng)

    @classmethod
    def anew(
        cls,
        row: Row,
        measure: Measure,
        mats: MatrixSet,
        pairs: Indices,
        dependence: Dependence,
        rng: np.random.Generator,
        shuffles: int,
    ) -> "Test":
        share = min(1, 2 * len(pairs) / (len(mats) * (len(mats) - 1)))
        with gathered_warnings(discard=True):
            prepared = Prepared(measure, mats, Job(share, shuffles, dependence))
            return cls(row, prepared, pairs, prepared.scores(pairs), dependence, rng)

    @cached_property
    def observed(self) -> Floats:
        if not self.dependence.is_shifted:
            return self.values
        with gathered_warnings(discard=True):
            return self.prepared.shuffled_scores(self.pairs, self.dependence.with_a_seam()[None])[0]

    @property
    def slack(self) -> Floats:
        return rounding(self.values, self.row.bounded) + self.prepared.errors(self.pairs)

    def nulls(self, count: int) -> Floats:
        with gathered_warnings(discard=True):
            return null_scores(self.prepared, self.orders, self.pairs, count)

    def p_values(self, nulls: Floats) -> tuple[Floats, Floats]:
        return p_values(self.row.sign * self.observed, self.row.sign * nulls, self.slack)


@dataclass(frozen=True)
class Evidence:
    """The `values` of `pairs` of different matrices, and all that it takes to test them."""

    row: Row
    measure: Measure
    mats: MatrixSet
    prepared: Prepared
    dependence: Dependence
    pairs: Indices
    values: Floats

    def on_movable_rows(self, job: Job) -> "Evidence":
        if (kept := self.dependence.movable_rows) is None:
            return self
        dependence = self.dependence.take(kept)
        job = job._replace(dependence=dependence)
        try:
            with gathered_warnings(discard=True):
                prepared = Prepared(self.measure, mats := self.mats.take(kept), job)
                values = prepared.scores(self.pairs)
        except InputError as error:
            cut = f"To swap, the clusters are cut to equal sizes, and {len(kept)} rows in all."
            raise type(error)(f"{cut} {error}") from None
        return replace(self, mats=mats, prepared=prepared, dependence=dependence, values=values)

    def given_confounds(self, job: Job) -> "Evidence":
        """Tests of what confounds leave: rows swap only with their nearest in all of those."""
        if not self.mats.confounds:
            return self
        measure, apart = self.measure.given_confounds(self.mats, self.dependence.series)
        with gathered_warnings(discard=True):
            prepared = Prepared(measure, self.mats, job)
            # A pair that has a score, but nothing left here, has shown nothing.
            values = np.nan_to_num(prepared.scores(self.pairs), nan=-1) + 0 * self.values
        dependence = among_nearest(self.dependence, apart)
        return Evidence(self.row, measure, self.mats, prepared, dependence, self.pairs, values)

    def plain_test(self, rng: np.random.Generator) -> Test:
        """Of the scores themselves."""
        dependence = self.dependence
        dependence = dependence if dependence.conditions is None else dependence.without_series
        return Test(self.row, self.prepared, self.pairs, self.values, dependence, rng)

    def fresh_test(self, rng: np.random.Generator, shuffles: int) -> Test:
        """Prepared anew for these pairs alone: on other rows, if the dependence needs that."""
        mats, pairs = involved(self.mats, self.pairs)
        mats, dependence = self.dependence.for_test(mats, pairs)
        rest = mats, pairs, dependence, rng, shuffles
        if not self.dependence.tests_other_rows:
            return Test.anew(self.row, self.measure, *rest)
        # Steps may be 0, which has no angles, or outside the range of a user's function.
        if not isinstance(self.measure, OwnFunction):
            test = Test.anew(self.row, self.measure, *rest)
            if not np.isnan(test.values[~np.isnan(self.values)]).any():
                return test
        return Test.anew(_LINEAR, LinearCKA(), *rest)

    def only(self, which: Mask) -> "Evidence":
        return replace(self, pairs=self.pairs[which], values=self.values[which])

    def permutation_tests(
        self, rng: np.random.Generator, count: int
    ) -> tuple[dict[str, Floats], Floats]:
        """The fields that permutations give, and the shuffled scores."""
        plain = self.plain_test(rng)
        if not count:
            return {}, np.empty((0, len(self.pairs)))
        nulls = plain.nulls(count)
        if not self.dependence.tests_other_rows:
            p_value, p_adjusted = plain.p_values(nulls)
        else:
            test = self.fresh_test(rng, count)
            # A pair that has a score, but none on the tested rows, has shown nothing.
            untested = np.where(np.isnan(self.values), np.nan, 1)
            p_value, p_adjusted = np.fmin(test.p_values(test.nulls(count)), 1) * untested
        sign, best = self.row.sign, self.row.best
        scaled = calibrated(sign * plain.values, sign * nulls, plain.slack, p_value, best)
        return {"p_value": p_value, "p_adjusted": p_adjusted, "calibrated": scaled}, nulls

    def chance(self, pairs: Indices, nulls: Floats, rng: np.random.Generator) -> Floats:
        """`nulls` are those of the own pairs, which leave out a matrix with itself."""
        prepared, dependence = self.prepared, self.dependence
        if not dependence.is_grouped and (closed := self._closed_chance(pairs)) is not None:
            return closed
        if dependence.needs_surrogates:
            return chance_of_surrogates(self.measure, self.mats, pairs, dependence, rng)
        chance, between = np.empty(len(pairs)), pairs[:, 0] != pairs[:, 1]
        chance[between] = mean_null(nulls)
        rest = ~between | (len(nulls) < CHANCE_SHUFFLES or dependence.series)
        has_scale = not np.isnan(self.row.best)
        sizes = np.array([effective_size(matrix) if has_scale else 0 for matrix in self.mats])
        if dependence.clusters is not None:  # of like sizes, each counts as one row
            counts = np.bincount(dependence.clusters)
            sizes = sizes * counts.sum() / (counts @ counts)
        shuffle = partial(null_scores, prepared, dependence.unrelated_orders(rng))
        chance[rest] = shuffled_chance(shuffle, pairs[rest], sizes, self.row.lower_is_alike)
        return chance

    def _closed_chance(self, pairs: Indices) -> Floats | None:
        if not self.dependence.series:
            return self.prepared.chance(pairs)
        mats = self.mats
        is_dense = all(isinstance(matrix.values, np.ndarray) for matrix in mats)
        if not (isinstance(self.measure, LinearCKA) and is_dense):
            return None
        totals, squares, _ = self.prepared.variance_sums().T
        return linear_cka_of_spectra(mats, pairs, totals**2 / squares, self.measure.is_debiased)

    def owed_to_dependence(self, job: Job, rng: np.random.Generator) -> Floats | None:
        """What the pairs score when their independent parts are paired at random.

        Like rows raise a score by more than leaving out some of them can show.
        """
        if (units := self.dependence.units) is None:
            return None
        test = replace(self, dependence=units).on_movable_rows(job).plain_test(rng)
        return np.maximum(mean_null(test.nulls(CHANCE_SHUFFLES)), 0)

    def above_chance(self, rng: np.random.Generator) -> Mask:
        above, level = np.zeros(len(self.pairs), bool), LEVEL
        for settle in [_by_steps] if self.dependence.series else [_by_variance, _by_guesses]:
            if (is_open := ~above & ~np.isnan(self.values)).any():
                above[is_open], spent = settle(self.only(is_open), rng)
                level -= spent
        if self.row.may_miss and above.any():
            above[above] = _stands_out(self.only(above), rng)
        if (is_open := ~above & ~np.isnan(self.values)).any():
            above[is_open] = _by_shuffles(self.only(is_open), rng, level)
        return above


def _by_variance(evidence: Evidence, rng: np.random.Generator) -> tuple[Mask | bool, float]:
    if not evidence.measure.is_debiased or evidence.dependence.is_grouped:
        return False, 0
    return holm(cantelli(evidence.values, evidence.mats.n_rows), _BOUND_LEVEL), _BOUND_LEVEL


def _by_guesses(evidence: Evidence, rng: np.random.Generator) -> tuple[Mask | bool, float]:
    if evidence.mats.squares or evidence.mats.confounds:
        return False, 0
    bounds = guessing_bounds(evidence.mats, evidence.pairs, evidence.dependence, rng, _BOUND_LEVEL)
    return holm(bounds, _BOUND_LEVEL), _BOUND_LEVEL


def _by_steps(evidence: Evidence, rng: np.random.Generator) -> tuple[Mask | bool, float]:
    """Shift a sample of steps in every way. They are long, or noise would hide all that is slow."""
    (mats, pairs), dependence = involved(evidence.mats, evidence.pairs), evidence.dependence
    if dependence.conditions is not None:
        mats, dependence = dependence.for_test(mats, pairs)
    lag = max(1, min(mats.n_rows // _SAMPLED_STEPS, dependence.runs.length.min() // 4))
    if len(places := dependence.runs.inner(lag)) < _SAMPLED_STEPS:
        return False, 0
    # Uneven gaps would be a pattern that both matrices share, and their shifts do not.
    places = places[:: len(places) // _SAMPLED_STEPS][:_SAMPLED_STEPS]
    rows, shifts = dependence.runs.rows[np.array([places, places - lag])], _SAMPLED_STEPS - 1
    steps, dependence = mats.each(lambda m: Matrix(directions(m, rows))), dependence.take(rows[0])
    test = Test.anew(_LINEAR, LinearCKA(), steps, pairs, dependence, rng, shifts)
    return test.p_values(test.nulls(shifts))[1] <= 1 / _SAMPLED_STEPS, 1 / _SAMPLED_STEPS


def _stands_out(evidence: Evidence, rng: np.random.Generator) -> Mask:
    """Whether the measure itself sees the relation: its score is far from a few shuffled ones."""
    nulls = evidence.plain_test(rng).nulls(_LOOKS[0])
    lead = evidence.row.sign * (evidence.values - nulls.mean(axis=0))
    return lead > _CLEAR_LEAD * nulls.std(axis=0, ddof=1)


def _by_shuffles(evidence: Evidence, rng: np.random.Generator, level: float) -> Mask:
    # The linear kernel has a cheaper side for shuffles, which its scores may not have taken.
    may_change_side = evidence.measure.is_linear and not sample_side_is_cheaper(
        evidence.mats, Job()
    )
    is_anew = evidence.dependence.tests_other_rows or may_change_side
    test = evidence.fresh_test(rng, _LOOKS[2]) if is_anew else evidence.plain_test(rng)
    nulls = np.empty((0, len(evidence.pairs)))
    for count in _LOOKS:
        nulls = np.vstack([nulls, test.nulls(count - len(nulls))])
        adjusted = test.p_values(nulls)[1]
        is_clear = (count >= _ENOUGH_UNBEATEN) & (adjusted * (count + 1) < 1.5)
        if not (~is_clear & (adjusted <= level + _REACH / count)).any():
            break
    return adjusted <= level + 1e-12
