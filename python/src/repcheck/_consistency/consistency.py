"""`consistency()` and its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.arrays import Floats, Mask
from .._runtime.dialect import listing, position
from .._runtime.options import choice
from .._runtime.pickling import public
from .._runtime.threads import computation
from .alignment import Alignment, fit_alignment, mean_between, read_runs
from .indeterminacies import is_built_in
from .stability import icasso

# Below this, the score of unrelated runs is not worth a line.
_NOTABLE_CHANCE = 0.05
_MOST_ROWS = 40


@public()
@dataclass(frozen=True, eq=False, repr=False)
class ConsistencyReport:
    """How well runs agree. It prints as a table, which `to_frame` gives.

    Attributes
    ----------
    score : float
        The mean R^2 over pairs of different runs.
    scores : ndarray of shape (M, M)
        The R^2 of predicting the column's run from the row's run.
    component_scores : ndarray of shape (k,)
        For each column of the reference run, its mean R^2 from the other runs.
    consensus : ndarray of shape (n, k)
        The mean of the runs, aligned to the reference.
    reference_id : int
        The index of the reference run.
    labels, components : tuple of str
        The names of the runs, and of the reference's columns.
    indeterminacy : str
        The name of the class of maps.
    chance : float
        About what unrelated runs would score by overfitting a linear or affine map or a
        regressor. It is 0 for held-out rows and for other maps.
    stability : ndarray of shape (k,), or None
        For an ensemble, the Icasso index of each component.
    converged : ndarray of M bools, or None
        For an ensemble, which runs converged.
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
        lines = [
            f"Consistency of {len(self.labels)} runs ({self.indeterminacy}): {self.score:.4f}",
            f"Pairs score from {self.pair_scores.min():.4f} to {self.pair_scores.max():.4f}. "
            f"The reference is run {self.labels[self.reference_id]}.",
        ]
        if self.chance >= _NOTABLE_CHANCE:
            lines.append(
                f"Unrelated runs would score about {self.chance:.2f} on the rows that the maps "
                "were fitted on. Score held-out rows."
            )
        if self.converged is not None and self.n_unconverged:
            failed = listing(self.labels[run] for run in np.flatnonzero(~self.converged))
            others = self.converged_score
            lines.append(
                f"{self.n_unconverged} of {len(self.labels)} runs did not converge ({failed})."
                + ("" if np.isnan(others) else f" The others score {others:.4f}.")
            )
        return lines

    def plot(self, kind: str = "components", ax: Any = None) -> Any:
        """Draw the scores of the "components", or of all pairs of "runs". Returns the axes."""
        from . import plots

        title = f"Consistency of {len(self.labels)} runs ({self.indeterminacy}): {self.score:z.3f}"
        title += f"\n{self.n_unconverged} did not converge" * bool(self.n_unconverged)
        if choice("kind", kind, ("components", "runs")) == "runs":
            return plots.runs(self.scores, self.labels, self.converged, title, ax)
        return plots.components(self.to_frame(), self.labels[self.reference_id], title, ax)

    def to_frame(self) -> pd.DataFrame:
        """One row for each component, with its score and, from an ensemble, its stability."""
        stability = {} if self.stability is None else {"stability": self.stability}
        scores = {"component": self.components, "score": self.component_scores}
        return pd.DataFrame(scores | stability)

    def __repr__(self) -> str:
        return "\n".join([*self.heading(), "", as_text(self.to_frame())])


def as_text(table: pd.DataFrame) -> str:
    """The first column holds labels, which are shown as they are."""
    shown = table.head(_MOST_ROWS).astype({table.columns[0]: str})
    more = f"\nand {len(table) - _MOST_ROWS} more" * (len(table) > _MOST_ROWS)
    return shown.to_string(index=False, float_format=" {:z.4f}".format) + more


@computation
def consistency(
    embeddings: Any, indeterminacy: Any = "linear", *, held_out: Any = None
) -> ConsistencyReport:
    """How well runs of a model agree, up to a class of maps.

    A pair's score is ``mean over columns c of 1 - |y_c - f(x)_c|^2 / |y_c - mean(y_c)|^2``, where
    f is the best map from run x to run y. A constant column gets 0. The overall score is the mean
    over ordered pairs of different runs.

    Parameters
    ----------
    embeddings : list or dict of M matrices
        One for each run, with the same samples in their rows.
    indeterminacy : str or regressor, default "linear"
        "identity", "permutation" (order and sign), "orthogonal", "linear" (no intercept) or
        "affine"; one of the classes in `repcheck.metrics`; or a scikit-learn regressor.
    held_out : list or dict of M matrices, optional
        The same runs on other samples. The maps are fitted on `embeddings`, and the scores and
        the consensus are of these.

    Returns
    -------
    ConsistencyReport
        With `score`, `scores`, `component_scores`, `consensus` and `plot()`.

    References
    ----------
    The score is that of the iTuna package, with self-pairs left out of the mean.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(200, 2))
    >>> repcheck.consistency({"a": x, "b": -x[:, ::-1]}, "permutation")
    Consistency of 2 runs (permutation): 1.0000
    Pairs score from 1.0000 to 1.0000. The reference is run a.
    <BLANKLINE>
    component   score
            0  1.0000
            1  1.0000
    """
    matrices = read_runs(embeddings, "embeddings")
    others = None if held_out is None else read_runs(held_out, "held_out")
    alignment = fit_alignment(matrices, indeterminacy)
    return report_on(alignment, matrices if others is None else alignment.matched(others))


def report_on(
    alignment: Alignment,
    matrices: MatrixSet,
    converged: Mask | None = None,
    own: Matrix | None = None,
) -> ConsistencyReport:
    """An ensemble gives `converged`, and gets the stability of the runs or of a model's `own`."""
    scores = alignment.score(matrices)
    reference, name = matrices[alignment.reference], type(alignment.indeterminacy).__name__
    return ConsistencyReport(
        scores.mean,
        scores.matrix,
        scores.of_components(alignment.reference),
        alignment.consensus(matrices),
        alignment.reference,
        alignment.labels,
        reference.columns or tuple(str(position(column)) for column in range(reference.width)),
        name.lower() if is_built_in(alignment.indeterminacy) else name,
        alignment.chance if scores is alignment.fitted_scores else 0.0,
        None if converged is None else icasso(matrices, alignment.reference, own),
        converged,
    )
