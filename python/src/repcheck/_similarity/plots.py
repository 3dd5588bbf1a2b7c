"""The heatmap, map and curve of a `Similarity`, and the correlations of an `SVCCA`."""

from itertools import compress
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from .._measures.heatmap import MOST_NUMBERED, NO_SCORE, draw_scores
from .._runtime.arrays import Floats, Indices
from .._runtime.labelling import LONGEST_LABEL, inches_for, name_axis, name_points
from .layout import curve_points

_MOST_CROSSED = 40


def heatmap(result: Any, ax: Axes | None) -> Axes:
    values, labels = result.values, (result.row_labels, result.column_labels)
    marked, criterion = result.falls_short, result.criterion
    rows, columns = values.shape
    if ax is None:
        left, below = (0.08 * min(max(map(len, side)), LONGEST_LABEL) for side in labels)
        cells = np.clip(0.48 * np.array(values.shape), (1.6, 3.2), 8)
        height, width = np.maximum(cells, list(map(inches_for, labels)))
        size = width + left + 1.5, height + 0.75 * below + 1.3
        ax = plt.subplots(figsize=size, layout="constrained")[1]
    known = values[np.isfinite(values)]
    low, high = known.min(initial=0), 1 if result.bounded else known.max(initial=0)
    inks = draw_scores(ax, values, labels, (high, low) if result.lower_is_alike else (low, high))
    numbered = max(rows, columns) <= MOST_NUMBERED
    key: list[Artist]
    blank: list[Artist]
    if max(rows, columns) <= _MOST_CROSSED:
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
    if handles := key * bool(marked.any()) + blank:
        ax.legend(
            handles=handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2,
            frameon=False, fontsize="small", borderaxespad=0, handletextpad=0.4,
        )  # fmt: skip
    if result.sides:
        ax.set(ylabel=result.sides[0], xlabel=result.sides[1])
    ax.set_title(result.title, parse_math=False, pad=22 if handles else None)
    return ax


def curve(result: Any, ax: Axes | None) -> Axes:
    cells, labels, against = curve_points(result.row_labels, result.column_labels)
    if ax is None:
        ax = plt.subplots(figsize=(max(6.4, inches_for(labels) + 1), 4.2), layout="constrained")[1]
    values, places = result.values.flat[cells], np.arange(len(cells))
    ax.plot(places, values, "o-", color="C0", markersize=4)
    if result.interval:
        ends = result.lower.flat[cells], result.upper.flat[cells]
        ax.vlines(places, *ends, color="C0", label=f"{100 * result.interval:g}% interval")
    if result.has_chance:
        ax.plot(places, result.chance.flat[cells], "_--", color="0.5", label="chance")
    if (marked := result.falls_short.flat[cells]).any():
        ax.plot(places[marked], values[marked], "kx", markersize=9, label=result.criterion)
    name_axis(ax, "x", labels)
    if result.has_chance:
        ax.legend(frameon=False, fontsize="small")
    ax.set_xlabel(against or " with ".join(result.sides or ()), parse_math=False)
    ax.set_ylabel("score")
    ax.set_title(result.title, parse_math=False)
    return ax


def panels(count: int) -> list[Axes]:
    columns = min(count, 2 if count == 4 else 3)
    rows = -(-count // columns)
    figure = plt.figure(figsize=(5.6 * columns, 4.6 * rows), layout="constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def correlations(found: Floats, chance: Floats, ax: Axes | None) -> Axes:
    if ax is None:
        ax = plt.subplots(figsize=(6, 4), layout="constrained")[1]
    places = np.arange(1, len(found) + 1)
    ax.plot(places, found, ".-", label="fitted")
    ax.plot(places, chance, "_--" if len(found) < 20 else "--", color="0.5", label="chance")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="pair of canonical variates", ylabel="correlation", ylim=(0, 1.02))
    ax.legend(frameon=False)
    return ax


def representation_map(
    coordinates: Floats,
    shares: Floats,
    labels: list[str],
    codes: Indices,
    groups: list[str],
    paths: list[Indices],
    title: str,
    ax: Axes | None,
) -> Axes:
    if ax is None:
        size = np.array([6.4 + 1.2 * bool(groups), 5.2]) * (1.3 if len(labels) > 20 else 1)
        ax = plt.subplots(figsize=size, layout="constrained")[1]
    if groups:
        is_few = len(groups) <= 10
        steps = np.arange(len(groups)) if is_few else np.linspace(0.05, 0.95, len(groups))
        palette = plt.get_cmap("tab10" if is_few else "turbo")(steps)
        keys = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in palette]
        legend = ax.legend(
            keys,
            [""] * len(groups),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            ncols=1 + len(groups) // 25,
        )
        # Afterwards, since matplotlib may leave out a label that starts with an underscore.
        for text, group in zip(legend.get_texts(), groups, strict=True):
            text.set(text=group, parse_math=False)
    colours = palette[codes] if groups else plt.get_cmap("viridis")(np.linspace(0, 1, len(labels)))
    for path in paths:
        if len(path := path[~np.isnan(coordinates[path, 0])]) > 1:
            colour = colours[path[0]] if groups else "0.5"
            ax.plot(*coordinates[path].T, color=colour, linewidth=1, zorder=0.5)
            ax.plot(*coordinates[path[0]], "s", color=colour, markersize=9, fillstyle="none")
    x, y = coordinates.T
    ax.scatter(
        x,
        y,
        s=36 if len(labels) <= 20 else 22,
        c=colours,
        edgecolors="0.3",
        linewidths=0.6,
    )
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.18)
    ax.set_xlabel(f"axis 1 ({shares[0]:.0%} of the spread)")
    ax.set_ylabel(f"axis 2 ({shares[1]:.0%})")
    ax.set_title(
        f"{title}: closer is more alike" + "\nA square starts each path" * bool(paths),
        parse_math=False,
    )
    placed = ~np.isnan(x)
    name_points(ax, coordinates[placed], list(compress(labels, placed)))
    return ax
