"""The result of `evaluate_models`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._runtime.arrays import Floats
from ..._runtime.dialect import literal
from ..._runtime.forks import cached_property
from ..._runtime.pickling import public
from ..bounds import holm_adjusted
from ..nulls import LEVEL
from ..result import PRINTED_ROWS
from .inference import Estimates, estimates

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_EXTENT = {
    "subjects": "new subjects under these conditions",
    "both": "new subjects under new conditions",
    "conditions": "new conditions, for {}",
}


@public()
@dataclass(frozen=True, eq=False, repr=False)
class ModelEvaluation:
    """How well each model explains the subjects' dissimilarities.

    Attributes
    ----------
    scores : ndarray of shape (n_subjects, n_models)
    noise_ceiling : (lower, upper)
        The mean score of a subject with the pool of the others, and with that of all. The true
        model is expected between them. NaN for one subject.
    subjects, models : list of str
        The labels.
    over : {"subjects", "both", "conditions"}
        What the tests and intervals extend to.
    """

    method: str
    over: str
    interval: float
    n_conditions: int
    subjects: list[str]
    models: list[str]
    # By the samples of `condition_counts`; subjects; and models, or the two ceilings.
    sampled_scores: Floats
    sampled_ceilings: Floats
    notes: list[str]

    @property
    def scores(self) -> Floats:
        return self.sampled_scores[0]

    @property
    def noise_ceiling(self) -> tuple[float, float]:
        lower, upper = self.sampled_ceilings[0].mean(axis=0).tolist()
        return lower, upper

    def to_frame(self) -> "pd.DataFrame":
        """One row for each model.

        Returns
        -------
        DataFrame
            `model`, its `mean` over subjects, `stderr`, and the interval as `lower` and `upper`.
            `p_value` tests that the mean is above 0, and `p_ceiling` that it is below the lower
            ceiling. `p_adjusted` and `p_ceiling_adjusted` are corrected for all models by Holm's
            method.
        """
        from ..._runtime.frames import WholeFrame

        return WholeFrame(self.model_columns)

    def differences(self) -> "pd.DataFrame":
        """One row for each pair of models.

        Returns
        -------
        DataFrame
            The mean score of `first` less that of `second` as `difference`, `stderr`, the
            interval as `lower` and `upper`, the two-sided `p_value`, and `p_adjusted`, which is
            corrected for all pairs by Holm's method.
        """
        from ..._runtime.frames import WholeFrame

        return WholeFrame(self.difference_columns)

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Each model's mean and interval, the noise ceiling, and which model beats which."""
        from .plots import draw_evaluation

        return draw_evaluation(self, ax)

    @cached_property
    def model_columns(self) -> dict[str, Any]:
        found = self._estimates(self.sampled_scores)
        shortfalls = self._estimates(self.sampled_ceilings[..., :1] - self.sampled_scores)
        p_value, p_ceiling = found.p_of_above_zero(), shortfalls.p_of_above_zero()
        return {
            "model": self.models,
            **self._sizes("mean", found, most=1),
            "p_value": p_value,
            "p_adjusted": holm_adjusted(p_value),
            "p_ceiling": p_ceiling,
            "p_ceiling_adjusted": holm_adjusted(p_ceiling),
        }

    @cached_property
    def difference_columns(self) -> dict[str, Any]:
        scores = self.sampled_scores
        # A model at a time: all pairs in all samples could fill the memory.
        each = [self._estimates(scores[..., i, None] - scores[..., i + 1 :]) for i in self._places]
        found = Estimates(*map(np.concatenate, zip(*each, strict=True)))
        first, second = np.triu_indices(len(self.models), 1)
        p_value = found.p_of_any_difference()
        return {
            "first": [self.models[i] for i in first],
            "second": [self.models[i] for i in second],
            **self._sizes("difference", found, most=2),
            "p_value": p_value,
            "p_adjusted": holm_adjusted(p_value),
        }

    def beaten(self) -> dict[int, list[int]]:
        """The models that beat some others, the best last, each with the places of those."""
        table, beats = self.difference_columns, np.zeros((len(self.models),) * 2)
        signs = np.sign(table["difference"]) * (table["p_adjusted"] <= LEVEL)
        beats[np.triu_indices(len(beats), 1)] = signs
        wins = beats - beats.T > 0
        order = np.argsort(self.scores.mean(axis=0)).tolist()
        return {i: np.flatnonzero(wins[i]).tolist() for i in order if wins[i].any()}

    def extent(self) -> str:
        whom = "this subject" if len(self.subjects) == 1 else "these subjects"
        return _EXTENT[self.over].format(whom)

    def heading(self) -> str:
        count = len(self.subjects)
        lines = [
            f"{self.method} of {count} subject{'s' * (count > 1)} on {self.n_conditions} "
            f"conditions, {100 * self.interval:g}% intervals",
            f"Conclusions extend to {self.extent()}",
            *self.notes,
        ]
        if count > 1:
            lines += ["The noise ceiling is {:.3f} to {:.3f}".format(*self.noise_ceiling)]
        return "\n".join(lines)

    def verdict(self) -> str:
        means = self.scores.mean(axis=0)
        if (count := np.count_nonzero(~np.isnan(means))) < 2:
            return ""
        best = int(np.nanargmax(means))
        beaten = len(self.beaten().get(best, []))
        claims = {0: "but is not shown to beat any other", count - 1: "and beats every other"}
        claim = claims.get(beaten, f"and beats {beaten} of the {count - 1} others")
        return (
            f"{literal(self.models[best])} scores highest, {claim} "
            "(at the 5% level, corrected for all pairs)"
        )

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached tables."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return "\n".join(self._printed(lambda text: text, "to_string"))

    def _repr_html_(self) -> str:
        def paragraph(text: str) -> str:
            return "<p>" + escape(text).replace("\n", "<br>") + "</p>"

        return "".join(self._printed(paragraph, "to_html"))

    def _printed(self, as_text: Callable[[str], str], method: str) -> Iterator[str]:
        yield as_text(self.heading())
        table = self.to_frame()[self.printed_columns()]
        formats = {name: "{:.2g}".format for name in table if name.startswith("p_")}
        yield getattr(table, method)(
            index=False, float_format="{:z.3f}".format, formatters=formats, max_rows=PRINTED_ROWS
        )
        if verdict := self.verdict():
            yield as_text(verdict)

    def printed_columns(self) -> list[str]:
        of_ceiling = ["p_ceiling_adjusted"] * (len(self.subjects) > 1)
        return ["model", "mean", "lower", "upper", "p_adjusted", *of_ceiling]

    @property
    def _places(self) -> range:
        return range(len(self.models))

    def _estimates(self, values: Floats) -> Estimates:
        return estimates(values, self.over, self.n_conditions)

    def _sizes(self, name: str, found: Estimates, most: int) -> dict[str, Floats]:
        lower, upper = np.clip(found.interval(self.interval), -most, most)
        return {name: found.means, "stderr": found.errors, "lower": lower, "upper": upper}
