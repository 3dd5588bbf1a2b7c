"""Bars for the models, a band for the noise ceiling, and lines for the significant differences."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..._runtime.labelling import name_axis
from .layout import DIFFERENCE_LABEL, difference_lines, score_range


def draw_evaluation(result: Any, ax: Axes | None) -> Axes:
    table, places = result.model_columns, np.arange(len(result.models))
    if ax is None:
        size = np.clip(4 + 0.35 * len(places), 6.4, 14), np.clip(4.2 + 0.1 * len(places), 4.6, 9)
        ax = plt.subplots(figsize=size, layout="constrained")[1]
    if len(result.subjects) > 1:
        ax.axhspan(*result.noise_ceiling, color="0.8", label="noise ceiling")
    ax.bar(places, table["mean"], 0.7, color="C0")
    level = f"{100 * result.interval:g}% interval"
    ax.vlines(places, table["lower"], table["upper"], color="black", label=level)
    ax.axhline(0, color="black", linewidth=0.8)
    low, high = score_range(result)
    lines, tick = difference_lines(result)
    for number, (winner, losers, height) in enumerate(lines):
        ends = min(winner, *losers), max(winner, *losers)
        ax.hlines(height, *ends, color="0.25", linewidth=1)
        ax.vlines(losers, height - tick, height, color="0.25", linewidth=1)
        label = None if number else DIFFERENCE_LABEL
        ax.plot(winner, height, "o", color="0.25", markersize=5, label=label)
    ticks = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high))
    ax.set_yticks(ticks[(ticks >= low) & (ticks <= high)])
    name_axis(ax, "x", result.models)
    ax.set(ylabel=result.method, xlim=(-0.6, len(places) - 0.4))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small",
        borderaxespad=0, handletextpad=0.4, columnspacing=1.2,
    )  # fmt: skip
    ax.set_title(f"For {result.extent()}", pad=22)
    return ax
