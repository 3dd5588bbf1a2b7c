"""What a map gives: views and effects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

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
        For each feature, its bins' centres in original units, or its levels. None is the level
        of a missing category.
    outputs : array
        The class labels, or the names of a regression's outputs.
    support : array, shaped (bins...)
        The density estimate's exact mass in each bin, counted in training rows.
    supported : boolean array, shaped (bins...)
        Where `support` is at least an eighth of what a row at the bin's centre would give.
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


@public()
@dataclass(frozen=True, eq=False, repr=False)
class Effect(Grid):
    """The accumulated local effect of one feature.

    Attributes
    ----------
    features, centers, outputs, support, supported
        As in the feature's view.
    effect : array, shaped (bins, outputs)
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
