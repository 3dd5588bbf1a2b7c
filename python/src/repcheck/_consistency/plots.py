"""Plots of a consistency report and of a consistency curve."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._measures.heatmap import draw_scores, label_columns
from .._runtime.arrays import Floats, Mask

# R^2 has no lower bound, and one very bad score would flatten all others.
_FLOOR = -1.0
_SCORE, _STABILITY, _TROUBLE = "#0072B2", "#E69F00", "#B2182B"


def components(table: pd.DataFrame, reference: str, title: str, ax: Axes | None) -> Axes:
    ax = ax or _new_axes()
    ax.bar(table.index, np.maximum(table["score"], _FLOOR), color=_SCORE, label="score (R²)")
    if "stability" in table:
        ax.plot(table["stability"], "o", color=_STABILITY, mec="white", label="stability")
    label_columns(ax, table["component"].tolist())
    ax.set_xlabel(f"component of run {reference}", parse_math=False)
    return _finished(ax, title)


def runs(
    scores: Floats, labels: Sequence[str], converged: Mask | None, title: str, ax: Any
) -> Axes:
    ax = ax or _new_axes()
    failed = np.zeros(len(labels), bool) if converged is None else ~converged
    labels = [label + "*" * int(mark) for label, mark in zip(labels, failed, strict=True)]
    extend = "min" if (scores < 0).any() else None
    draw_scores(ax, scores, (labels, labels), (0, 1), label="R²", extend=extend)
    ax.set(xlabel="predicted run", ylabel="predicting run", aspect="equal")
    ax.set_title(title + " (*)" * bool(failed.any()), parse_math=False)
    return ax


def plot_curve(table: pd.DataFrame, pairs: list[Floats], stability: list[Floats], ax: Any) -> Axes:
    name, values, unconverged = table.columns[0], table.iloc[:, 0].tolist(), table.iloc[:, -1]
    ax = ax or _new_axes()
    places = _places(values)
    order = np.argsort(places)
    lowest, highest = (np.array([end(s) for s in pairs]) for end in (np.min, np.max))
    scores, lowest, highest = np.maximum([table.iloc[:, 1], lowest, highest], _FLOOR)
    ax.fill_between(
        places[order], lowest[order], highest[order], color=_SCORE, alpha=0.15, linewidth=0
    )
    ax.plot(places[order], scores[order], "s-", color=_SCORE, label="score (R²), range of pairs")
    ax.plot(
        np.repeat(places, [len(indices) for indices in stability]),
        np.concatenate(stability),
        "o", color=_STABILITY, alpha=0.7, markersize=4, label="stability of a component",
    )  # fmt: skip
    ax.set_xticks(places, map(str, values), parse_math=False)
    ax.set_xlabel(name, parse_math=False)
    for place, count in zip(places, unconverged, strict=True):
        if count:
            ax.text(place, 1.03, f"{count}*", color=_TROUBLE, ha="center", size=8)
    note = "\n* runs that did not converge" if unconverged.any() else ""
    return _finished(ax, f"Consistency by {name}{note}")


def _places(values: list[object]) -> np.ndarray:
    """Whole numbers stand at their value. Others, often powers of ten or text, stand in a row."""
    whole = all(isinstance(value, Real) and float(value).is_integer() for value in values)
    return np.array(values, float) if whole else np.arange(len(values))


def _new_axes() -> Axes:
    return plt.subplots(figsize=(6.4, 4.4), layout="constrained")[1]


def _finished(ax: Axes, title: str) -> Axes:
    ax.set_ylim(min(0, ax.get_ylim()[0]), 1.1)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, borderaxespad=0)
    ax.set_title(title, parse_math=False, pad=24)
    return ax
