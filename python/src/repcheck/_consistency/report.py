"""The result of `consistency()` and of an ensemble's `report`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.arrays import Floats, Indices, Mask
from .._runtime.dialect import listing, literal, position, spell
from .._runtime.errors import TooLargeError, warn
from .._runtime.options import choice
from .._runtime.pickling import public
from .alignment import Alignment, mean_between
from .engines import Engine, LabelsEngine
from .indeterminacies import name_of
from .stability import stability_of
from .yardsticks import Yardsticks

# A model does better than its baseline once it closes this share of the gap from there to 1.
_CLEAR_GAIN = 0.1
_ROUNDING = 1e-12


@public()
@dataclass(frozen=True, eq=False, repr=False)
class ConsistencyReport:
    """How well runs agree. It prints as a table, which `to_frame` gives.

    Attributes
    ----------
    score : float
        The mean over pairs of different runs of R^2, or for labels of the adjusted Rand index.
    scores : ndarray of shape (M, M)
        The score of predicting the column's run from the row's run.
    component_scores : ndarray of shape (k,)
        For each column or cluster of the reference run, its mean score from the other runs. NaN
        for a constant column.
    consensus : ndarray of shape (n, k)
        The mean of the runs, aligned to the reference. For labels, a vector with their vote.
    reference_id : int
        The index of the reference run.
    labels, components : tuple of str
        The names of the runs, and of the reference's columns or clusters.
    indeterminacy : str
        The name of the class of maps.
    chance : float
        About what unrelated runs would score on these rows.
    stability : ndarray of shape (k,)
        The Icasso index of each component, or the mean best Jaccard overlap of each cluster.
    converged : ndarray of M bools, or None
        For an ensemble, which runs converged.
    baseline : float or None
        For an ensemble whose data is numbers, the score of random projections of it.
    n_constant : ndarray of M ints
        How many columns of each run are constant, and so left out.
    n_seen : int or None
        How many of these rows were among the fitted ones. None where labels cannot show it.
    interleaved : bool
        Whether these rows lie between the fitted rows of a series, and so are as good as seen.
    identical : bool
        Whether all runs are the same before any map.
    series : bool
        Whether `chance` treats the rows as a series.
    stretches : bool or None
        For a resampled ensemble, whether the bootstrap drew stretches of a recording.
    n_clusters : int
        How many `clusters` of rows these two take as their units, or 0.
    """

    score: float
    scores: Floats
    component_scores: Floats
    consensus: Floats
    reference_id: int
    labels: tuple[str, ...]
    components: tuple[str, ...]
    indeterminacy: str
    chance: float
    stability: Floats | None = None
    converged: Mask | None = None
    baseline: float | None = None
    n_constant: Indices | None = None
    n_seen: int | None = None
    identical: bool = False
    series: bool = False
    n_clusters: int = 0
    stretches: bool | None = None
    interleaved: bool = False

    @property
    def pair_scores(self) -> Floats:
        """The scores of the pairs of different runs."""
        between = self.scores[~np.eye(len(self.scores), dtype=bool)]
        return between[~np.isnan(between)]

    @property
    def n_unconverged(self) -> int:
        return 0 if self.converged is None else int(np.count_nonzero(~self.converged))

    @property
    def converged_score(self) -> float:
        """The score among the runs that converged; NaN if there are fewer than two."""
        kept = np.ones(len(self.labels), bool) if self.converged is None else self.converged
        return mean_between(self.scores[np.ix_(kept, kept)]) if kept.sum() > 1 else np.nan

    def heading(self) -> list[str]:
        return [
            f"Consistency of {len(self.labels)} runs ({self.indeterminacy}): {self.score:z.4f}",
            f"Pairs score from {self.pair_scores.min():z.4f} to {self.pair_scores.max():z.4f}. "
            f"The reference is run {self.labels[self.reference_id]}.",
            *self._on_yardsticks(),
            *self._on_runs(),
        ]

    def _on_yardsticks(self) -> Iterator[str]:
        count, seen = len(self.consensus), self.n_seen
        if not np.isnan(self.chance):
            share = {0: "none", count: "all"}.get(seen or 0, f"{seen or 0:,}")
            rows = "" if seen is None else f", {share} of them seen in the fit"
            yield (
                f"Unrelated runs would score about {self.chance:z.2f} on these {count:,} rows"
                f"{rows}."
            )
        if self.interleaved:
            yield "They lie between the fitted rows, and so are as good as seen."
        if self.series:
            off, on = (
                spell(python=f"series={v}", r=f"series = {literal(v)}") for v in (False, True)
            )
            who = "Chance and the bootstrap treat" if self.stretches else "Chance treats"
            yield f"{who} the rows as a series. If they are independent samples, pass {off}."
            if self.stretches is False:
                yield f"The bootstrap drew single rows. If they are a recording, pass {on}."
        if self.n_clusters:
            yield f"Rows are treated as {self.n_clusters:,} clusters."
        if self.baseline is not None:
            is_better = self.score > self.baseline + _CLEAR_GAIN * (1 - self.baseline) + 1e-9
            verdict = "" if is_better else " The model does no better."
            yield f"Random projections of the same data score {self.baseline:z.2f}.{verdict}"

    def _on_runs(self) -> Iterator[str]:
        if self.identical:
            cause = "" if self.converged is None else ", so the seed did nothing"
            yield f"All runs are identical{cause}."
        if self.n_constant is not None and self.n_constant.any():
            counts = [(n, run) for n, run in zip(self.n_constant, self.labels, strict=True) if n]
            if self.indeterminacy == "labels":
                yield f"Runs with only one cluster: {listing((run for _, run in counts), most=5)}."
            else:
                places = listing((f"{n:,} in run {run}" for n, run in counts), most=5)
                yield f"Constant columns, which have nothing to predict: {places}."
        if self.converged is not None and self.n_unconverged:
            failed = listing(self.labels[run] for run in np.flatnonzero(~self.converged))
            others = self.converged_score
            yield (
                f"{self.n_unconverged} of {len(self.labels)} runs did not converge ({failed})."
                + ("" if np.isnan(others) else f" The others score {others:.4f}.")
            )

    def plot(self, kind: str = "components", ax: Any = None) -> Any:
        """Draw the scores of the "components", or of all pairs of "runs". Returns the axes."""
        from . import plots

        title = f"Consistency of {len(self.labels)} runs ({self.indeterminacy}): {self.score:z.3f}"
        title += f"\n{self.n_unconverged} did not converge" * bool(self.n_unconverged)
        measure = "ARI" if self.indeterminacy == "labels" else "R²"
        if choice("kind", kind, ("components", "runs")) == "runs":
            return plots.runs(self.scores, self.labels, self.converged, measure, title, ax)
        thing = "cluster" if self.indeterminacy == "labels" else "component"
        reference = self.labels[self.reference_id]
        return plots.components(self.to_frame(), measure, thing, reference, title, ax)

    def to_frame(self) -> pd.DataFrame:
        """One row for each component, with its score and its stability."""
        stability = {} if self.stability is None else {"stability": self.stability}
        scores = {"component": self.components, "score": self.component_scores}
        return pd.DataFrame(scores | stability)

    def __repr__(self) -> str:
        return "\n".join([*self.heading(), "", as_text(self.to_frame())])


def as_text(table: pd.DataFrame, most: int = 40) -> str:
    """The first column holds labels, which are shown as they are."""
    shown = table.head(most).astype({table.columns[0]: str})
    more = f"\nand {len(table) - most:,} more" * (len(table) > most)
    return shown.to_string(index=False, float_format=" {:z.4f}".format) + more


def report_on(
    alignment: Alignment,
    engine: Engine,
    yardsticks: Yardsticks | None,
    converged: Mask | None = None,
    data: Matrix | None = None,
    own: Any = None,
) -> ConsistencyReport:
    """On the engine's rows. An ensemble gives `converged`, and its `data` as numbers or hashes.

    The stability is of the reference run's components, or of a model's `own`. An ensemble that
    0.1.0 saved has no `yardsticks`.
    """
    matrices, reference = engine.matrices, alignment.reference
    n_seen = alignment.count_seen(matrices, yardsticks.count_seen(data) if yardsticks else None)
    scores, consensus = alignment.score(engine, n_seen), alignment.consensus(matrices)
    if isinstance(engine, LabelsEngine):
        names, consensus = engine.partitions[reference].names, consensus[:, 0]
        component_scores = engine.cluster_scores(reference)[0]
    else:
        counted = tuple(str(position(column)) for column in range(matrices[reference].width))
        names = matrices[reference].columns or counted
        component_scores = scores.of_components(reference)
    try:
        stability = stability_of(engine, reference, own)
    except TooLargeError as error:
        stability = np.full(len(names), np.nan)
        warn(f"The stability is left out. {error}")
    against: dict[str, Any] = {"chance": np.nan}
    if yardsticks is not None:
        share = (n_seen or 0) / matrices.n_rows
        seen = alignment.seen if yardsticks.series and share < 1 else None
        interleaved = seen is not None and seen.lie_between(matrices.matrices)
        against = {
            "chance": yardsticks.chance.on(engine, 1 if interleaved else share),
            "interleaved": interleaved,
            "series": yardsticks.series,
            "stretches": yardsticks.stretches,
            "n_clusters": yardsticks.n_clusters,
        }
        if yardsticks.baseline is not None and data is not None:
            against["baseline"] = yardsticks.baseline.on(data, alignment.indeterminacy)
    return ConsistencyReport(
        scores.mean,
        scores.matrix,
        component_scores,
        consensus,
        reference,
        alignment.labels,
        names,
        name_of(alignment.indeterminacy),
        stability=stability,
        converged=converged,
        n_constant=np.array([constant.sum() for constant in engine.constant]),
        n_seen=n_seen,
        identical=_are_identical(matrices),
        **against,
    )


@np.errstate(invalid="ignore")  # R's NA, for a row with no label, signals
def _are_identical(matrices: MatrixSet) -> bool:
    """Up to rounding, as a share of each column's size."""
    first, *others = matrices
    if len(set(matrices.widths)) > 1:
        return False
    for rows in first.row_blocks():
        own, *blocks = (matrix.stored(rows) for matrix in [first, *others])
        if all(block.dtype.kind == "f" for block in [own, *blocks]):
            rounding = _ROUNDING * np.abs(own).max(axis=0)
            if not all((np.abs(block - own) <= rounding).all() for block in blocks):
                return False
        elif not all(np.array_equal(block, own) for block in blocks):
            return False
    return True
