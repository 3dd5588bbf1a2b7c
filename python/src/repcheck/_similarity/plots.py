"""The heatmap and the map of a `Similarity`."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .._measures.heatmap import (
    LONGEST_LABEL,
    MOST_LABELS,
    MOST_NUMBERED,
    NO_SCORE,
    Labels,
    draw_scores,
    ticks,
)
from .._runtime.arrays import Floats, Mask


def heatmap(
    values: Floats,
    labels: Labels,
    bounded: bool,
    lower_is_alike: bool,
    marked: Mask,
    criterion: str,
    title: str,
    ax: Axes | None,
) -> Axes:
    rows, columns = values.shape
    if ax is None:
        left, below = (0.08 * min(max(map(len, side)), LONGEST_LABEL) for side in labels)
        height, width = np.clip(0.48 * np.array(values.shape), (1.6, 3.2), 8)
        size = width + left + 1.3, height + 0.75 * below + 1.1
        ax = plt.subplots(figsize=size, layout="constrained")[1]
    known = values[np.isfinite(values)]
    low, high = known.min(initial=0), 1 if bounded else known.max(initial=0)
    inks = draw_scores(ax, values, labels, (high, low) if lower_is_alike else (low, high))
    numbered = max(rows, columns) <= MOST_NUMBERED
    key: list[Artist]
    if max(rows, columns) <= MOST_LABELS:
        y, x = np.nonzero(marked)
        nudge = 0.32 if numbered else 0
        ax.scatter(x + nudge, y - nudge, 30, inks[marked], marker="x", linewidths=1)
        key = [Line2D([], [], color="black", marker="x", linestyle="", label=criterion)]
    else:  # too small for crosses
        veil = np.ones((rows, columns, 4))
        veil[..., 3] = marked
        ax.imshow(veil, aspect="auto", interpolation="nearest")
        key = [Patch(facecolor="white", edgecolor="black", label=criterion)]
    blank = [Patch(color=NO_SCORE, label="no score")] if len(known) < values.size else []
    ax.legend(
        handles=[*key, *blank], loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2,
        frameon=False, fontsize="small", borderaxespad=0, handletextpad=0.4,
    )  # fmt: skip
    ax.set_title(title, parse_math=False, pad=22)
    return ax


def representation_map(
    coordinates: Floats, shares: Floats, labels: list[str], title: str, ax: Axes | None
) -> Axes:
    if ax is None:
        ax = plt.subplots(figsize=(6.4, 5.2), layout="constrained")[1]
    x, y = coordinates.T
    ax.scatter(x, y, c=np.arange(len(coordinates)), cmap="viridis", edgecolors="0.3")
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.18)
    ax.set_xlabel(f"axis 1 ({shares[0]:.0%} of the spread)")
    ax.set_ylabel(f"axis 2 ({shares[1]:.0%})")
    ax.set_title(f"{title}: closer is more alike", parse_math=False)
    _label_points(ax, coordinates, labels)
    return ax


def _label_points(ax: Axes, coordinates: np.ndarray, labels: list[str]) -> None:
    """Put each label at the first free spot around its point; drop it if there is none."""
    ax.figure.canvas.draw()
    taken: list = []
    spots = [(x, y) for y in (4, -10, 14, -20) for x in (5, -5)]
    for place, label in zip(*ticks(labels), strict=True):
        if np.isnan(coordinates[place, 0]):
            continue
        for spot in spots:
            text = ax.annotate(
                label, coordinates[place], spot, textcoords="offset points", size=8,
                ha="left" if spot[0] > 0 else "right", parse_math=False, in_layout=False,
            )  # fmt: skip
            box = text.get_window_extent()
            if not box.count_overlaps(taken):
                taken.append(box)
                break
            text.remove()
