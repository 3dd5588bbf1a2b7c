"""One measure's scores, with their chance level, tests and intervals."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._inputs.dependence import Dependence
from .._inputs.matrix import MatrixSet
from .._measures.own_function import OwnFunction
from .._measures.protocol import Job, Measure, Prepared, all_pairs, share_of_pairs
from .._measures.table import Row
from .._moments.moments import Moments
from .._runtime.arrays import Floats, Indices, Mask
from .._streaming.sources import Source
from .bounds import holm, streamed_bounds
from .intervals import beyond_dependence, jackknife_interval, left_out_scores
from .notices import warn_if_carried
from .nulls import CHANCE_SHUFFLES, LEVEL, rounding
from .verdicts import Evidence

Fields = dict[str, Any]


@dataclass
class Scoring:
    """Scoring teaches it the `row` of a user's function, and the `dependence` of streamed rows."""

    row: Row
    measure: Measure
    source: Source
    split: int | None
    pairs: Indices
    dependence: Dependence
    permutations: int
    interval: float | None
    series: bool | None
    warns_of_carriers: bool
    rng: np.random.Generator

    def __post_init__(self) -> None:
        # Separate streams, so that asking for one thing never changes another.
        self._test_rng, self._chance_rng, self._fold_rng = self.rng.spawn(3)

    def cells(self) -> Fields:
        """The arrays of the result."""
        source, count = self.source, len(self.source)
        share = 1 if self.split is None else share_of_pairs(self.pairs, count)
        shuffles = self.permutations or self.dependence.is_grouped * CHANCE_SHUFFLES
        job = Job(share, shuffles, self.dependence, self.series)
        prepared, fields = Prepared(self.measure, source, job), Fields()
        if self.interval is not None:  # first, since its pass over the rows may give the scores too
            assert isinstance(source, MatrixSet)
            prepare = partial(Prepared, self.measure, job=Job(share))  # folds are not shuffled
            folds = self.dependence.folds(self._fold_rng)
            fields["left_out"] = left_out_scores(prepare, prepared, source, self.pairs, folds)
        fields["values"] = values = self._learn_from(prepared.scores(self.pairs))
        sums = prepared.variance_sums()
        ranks, rows = (sums[:, :1] ** 2 / sums[:, 1:]).T
        if self.warns_of_carriers:
            warn_if_carried(source, ranks, rows)
        if not self.row.has_chance:
            above = self._leave_untested(fields)
        elif isinstance(source, Moments):
            above = self._judge_moments(prepared, source, ranks, fields)
        else:
            tested = self.dependence, self.pairs, values
            above = self._judge_rows(
                Evidence(self.row, self.measure, source, prepared, *tested), job, fields
            )
        fields["chance"][np.isnan(values)] = np.nan
        if self.interval is not None:
            ends = jackknife_interval(
                values, fields["left_out"], self.interval, fields.get("beyond")
            )
            fields["lower"], fields["upper"] = np.clip(ends, -1, 1) if self.row.bounded else ends
        return {name: self._as_cells(field) for name, field in fields.items()} | {
            "above_chance": self._as_cells(above.astype(float)) == 1,
            "effective_rank": ranks,
            "kept_rank": prepared.kept_ranks(),
        }

    def _learn_from(self, values: Floats) -> Floats:
        """A user's function may turn out a distance, or symmetric, which leaves fewer pairs."""
        if not (isinstance(self.measure, OwnFunction) and isinstance(self.source, MatrixSet)):
            return values
        self.row = replace(self.row, lower_is_alike=self.measure.is_distance(self.source))
        square = values.reshape(len(self.source), -1) if self.split is None else None
        if square is None or not np.allclose(square, square.T, 1e-9, 0, equal_nan=True):
            return values
        self.row, self.pairs = replace(self.row, directed=None), all_pairs(len(square))
        return square[tuple(self.pairs.T)]

    def _leave_untested(self, fields: Fields) -> Mask:
        names = ["chance", *["p_value", "p_adjusted", "calibrated"] * bool(self.permutations)]
        fields |= {name: np.full(len(self.pairs), np.nan) for name in names}
        self.dependence = Dependence(self.source.n_rows)
        return np.zeros(len(self.pairs), bool)

    def _judge_moments(
        self, prepared: Prepared, moments: Moments, ranks: Floats, fields: Fields
    ) -> Mask:
        """Adds the chance level to `fields`, and returns the verdicts."""
        between = self.pairs[:, 0] != self.pairs[:, 1]
        bounds, series = streamed_bounds(moments, self.pairs[between], ranks, self.series)
        fields["chance"] = prepared.chance(self.pairs)
        above = self._beats(fields["values"], fields["chance"])
        above[between] &= holm(bounds, LEVEL)
        self.dependence = Dependence(moments.n_rows, series=series)
        return above

    def _judge_rows(self, everything: Evidence, job: Job, fields: Fields) -> Mask:
        """Adds what shuffles give to `fields`, and returns the verdicts."""
        row, pairs, values = self.row, self.pairs, everything.values
        evidence = everything.only(between := pairs[:, 0] != pairs[:, 1])

        def with_own(of_between: Floats, own: Any) -> Floats:
            whole = np.full(len(pairs), own, float)
            whole[between] = of_between
            return whole

        if self.interval and (owed := evidence.owed_to_dependence(job, self._fold_rng)) is not None:
            fields["beyond"] = beyond_dependence(
                values, fields["left_out"], with_own(owed, 0), row.bounded
            )
        evidence = evidence.on_movable_rows(job)
        tested_on = evidence.given_confounds(job)
        tests, nulls = tested_on.permutation_tests(self._test_rng, self.permutations)
        nulls = nulls if tested_on is evidence else nulls[:0]
        fields |= {name: with_own(tested, np.nan) for name, tested in tests.items()}
        fields["chance"] = evidence.chance(pairs, nulls, self._chance_rng)
        above = self._beats(with_own(evidence.values, values), fields["chance"])
        if tests:
            fields["calibrated"][~between & above & ~np.isnan(row.best)] = 1
        if self.dependence.window:  # its steps are tested, and may agree where its drifts do not
            above[between] = ~np.isnan(evidence.values)
        above[between] &= (
            tests["p_adjusted"] <= LEVEL if tests else tested_on.above_chance(self._test_rng)
        )
        return above

    def _beats(self, values: Floats, chance: Floats) -> Mask:
        return (values - chance) * self.row.sign > rounding(values, self.row.bounded)

    def _as_cells(self, field: Floats) -> Floats:
        """From a last axis of pairs to rows and columns. A cell that was not scored is NaN."""
        rows, columns = self.pairs[:, 0], self.pairs[:, 1] - (self.split or 0)
        cells = np.full((*field.shape[:-1], rows.max() + 1, columns.max() + 1), np.nan)
        if self.split is None:
            cells[..., columns, rows] = field
        cells[..., rows, columns] = field
        return cells
