"""What a map gives: views, effects and the features' importance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.arrays import Floats
from .._runtime.pickling import public
from .grid import Grid


@public()
@dataclass(frozen=True, eq=False, repr=False)
class View(Grid):
    """The model's mean prediction in the bins of some features.

    Attributes
    ----------
    features : tuple of str
    centers : tuple of arrays
        For each feature, its bins' centres in original units, or its levels. A quantile bin's
        centre is its median. Missing numbers come last, as NaN, and missing categories as None.
    outputs : array
        The class labels, or the names of a regression's outputs.
    support : array, shaped (bins...)
        The density estimate's exact mass in each bin, counted in training rows.
    supported : boolean array, shaped (bins...)
        Where `support` is at least an eighth of what a lone row at the bin's centre would give.
    draws : integer array, shaped (bins...)
        How many draws were averaged. A supported bin with none takes the mean of all draws from
        the rows that feed it, and their standard deviation as its `stderr`.
    mean, stderr : arrays, shaped (bins..., outputs)
        The mean prediction and its Monte Carlo error. NaN where unsupported.
    certainty : array, shaped (bins..., outputs), or None for a regression
        The mean probability, with 0 for rejected draws. 0 where unsupported.
    """

    draws: np.ndarray
    mean: Floats
    stderr: Floats
    certainty: Floats | None

    def fields(self) -> dict[str, np.ndarray]:
        certainty = {} if self.certainty is None else {"certainty": self.certainty}
        estimates = {"mean": self.mean, "stderr": self.stderr, **certainty}
        return estimates | {"support": self.support, "draws": self.draws}

    def plot(self, *, output: Any = None, ax: Any = None) -> Any:
        """Curves for one feature, or a heatmap for two. Returns the matplotlib Axes.

        `output` picks one class. Without it, a heatmap shows the second of two classes, or the
        certainty of the most probable of more.
        """
        from .plots import plot_view

        return plot_view(self, output, ax)


def stacked(views: list[View]) -> pd.DataFrame:
    """Views of one feature each, in one table. Numbers are its `value`, and categories `level`."""

    def block(view: View) -> dict[str, np.ndarray]:
        _, (bins, outputs), fields = view.long_form()
        centers, is_text = view.centers[0][bins], view.kinds[0] == "categories"
        return {
            "feature": np.full(len(bins), view.features[0], object),
            "value": np.full(len(bins), np.nan) if is_text else centers.astype(np.float64),
            "level": centers.astype(object) if is_text else np.full(len(bins), None),
            "output": view.outputs[outputs],
        } | fields

    blocks = list(map(block, views))
    return pd.DataFrame({name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]})


@public()
@dataclass(frozen=True, eq=False, repr=False)
class Effect(Grid):
    """The accumulated local effect of one feature.

    Attributes
    ----------
    features, outputs
        As in the feature's view.
    centers : tuple of one array
        The quantiles or levels that the effect steps between. Missing numbers come last, as NaN.
    support : array, shaped (centers)
        The number of training rows above the centre before, up to this one.
    supported : boolean array, shaped (centers)
        False for a level with no rows.
    effect : array, shaped (centers, outputs)
        The change in prediction that the feature itself makes, centred on its mean over the
        training rows. NaN where unsupported.
    """

    effect: Floats
    is_probability: bool

    def fields(self) -> dict[str, np.ndarray]:
        return {"effect": self.effect, "support": self.support}

    def plot(self, *, output: Any = None, ax: Any = None) -> Any:
        """A curve for each output, or for `output` alone. Returns the matplotlib Axes."""
        from .plots import plot_effect

        return plot_effect(self, self.is_probability, output, ax)


class _Plots(pd.plotting.PlotAccessor):
    """pandas' own plots, but for the one that is drawn when none is named."""

    def __call__(self, *args: Any, **options: Any) -> Any:
        frame = self._parent
        if args or set(options) - {"ax"} or not {"feature", "importance"} <= set(frame):
            return super().__call__(*args, **options)
        from .plots import plot_importance

        return plot_importance(frame["feature"], frame["importance"], options.get("ax"))


@public()
class Importance(pd.DataFrame):
    """A pandas data frame of `feature` and `importance`, the most important first.

    `plot()` or `plot(ax=ax)` draws a bar for each of the first 30, and returns the Axes.
    """

    plot = property(_Plots)

    def __getstate__(self) -> dict[str, Any]:
        """Plain lists, since pandas' own state does not open in all of its versions."""
        return self.to_dict("tight")

    def __setstate__(self, state: dict[str, Any]) -> None:
        pd.DataFrame.__init__(self, pd.DataFrame.from_dict(state, "tight"))

    @property
    def _constructor(self) -> type:
        return Importance
