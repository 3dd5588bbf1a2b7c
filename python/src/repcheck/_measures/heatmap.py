"""A matrix of scores as a picture, for similarity and for consistency."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from .._runtime.arrays import Floats
from .._runtime.labelling import name_axis

MOST_NUMBERED = 14
NO_SCORE = "0.75"
Labels = tuple[Sequence[str], Sequence[str]]


def draw_scores(
    ax: Axes, values: Floats, labels: Labels, limits: tuple[float, float], **colour_bar: Any
) -> np.ndarray:
    """Bright is at `limits[1]`. Returns the colour of ink that shows on each cell."""
    colours = plt.get_cmap("viridis" if limits[0] <= limits[1] else "viridis_r")
    image = ax.imshow(
        values, colours.with_extremes(bad=NO_SCORE), vmin=min(limits), vmax=max(limits),
        aspect="auto", interpolation="nearest",
    )  # fmt: skip
    ax.figure.colorbar(image, ax=ax, aspect=30, **colour_bar)
    name_axis(ax, "y", labels[0])
    name_axis(ax, "x", labels[1])
    is_bright = image.to_rgba(values)[..., 1] > 0.6
    inks = np.where(is_bright, "black", "white")
    style = "z.2f" if 0.5 <= max(limits) < 10 else ".3g" if 10 <= max(limits) < 999 else ".2g"
    for row, column in np.argwhere(~np.isnan(values) & (max(values.shape) <= MOST_NUMBERED)):
        value = values[row, column]
        text = format(value, style if value > -10 else ".2g")
        ax.text(column, row, text, ha="center", va="center", color=inks[row, column], size=8)
    return inks
