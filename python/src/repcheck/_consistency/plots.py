"""Plots of a consistency report, of a consistency curve and of matched features."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._measures.heatmap import draw_scores
from .._runtime.arrays import Floats, Mask
from .._runtime.labelling import name_axis

# R^2 has no lower bound, and one very bad score would flatten all others.
_FLOOR = -1.0
_MOST_BARS, _BINS = 100, 40
_SCORE, _STABILITY, _TROUBLE = "#0072B2", "#E69F00", "#B2182B"
_SHUFFLED = "#777777"


def components(
    table: pd.DataFrame, measure: str, thing: str, reference: str, title: str, ax: Axes | None
) -> Axes:
    ax, scores = ax or _new_axes(), np.maximum(table["score"], _FLOOR)
    if len(table) > _MOST_BARS:
        live = table.assign(score=scores).dropna(subset="score")
        sets = {f"score ({measure})": live["score"], "stability": live.get("stability", [])}
        _histograms(ax, sets, (_SCORE, _STABILITY))
        ax.set_ylabel(f"{thing}s of run {reference}", parse_math=False)
        return _finished(ax, title)
    ax.bar(table.index, scores, color=_SCORE, label=f"score ({measure})")
    if "stability" in table:
        ax.plot(table["stability"], "o", color=_STABILITY, mec="white", label="stability")
    name_axis(ax, "x", table["component"].tolist())
    ax.set_xlabel(f"{thing} of run {reference}", parse_math=False)
    return _finished(_up_to_one(ax), title)


def plot_match(real: Floats, shuffled: Floats, threshold: float, title: str, ax: Any) -> Axes:
    ax = ax or _new_axes()
    _histograms(ax, {"real rows": abs(real), "shuffled rows": abs(shuffled)}, (_SCORE, _SHUFFLED))
    ax.axvline(threshold, color="black", linestyle="--", linewidth=1)
    ax.set(xlabel="|r| with the partner", ylabel="features")
    return _finished(ax, title)


def _histograms(ax: Axes, sets: dict[str, Any], colours: Sequence[str]) -> None:
    """Of values up to 1, on the same bins."""
    sets = {name: np.clip(values, _FLOOR, 1) for name, values in sets.items()}
    lowest = min(np.nanmin(np.append(values, 0)) for values in sets.values())
    edges = np.arange(np.floor(lowest * _BINS), _BINS + 1) / _BINS
    for (name, values), colour in zip(sets.items(), colours, strict=True):
        ax.hist(values, edges.tolist(), histtype="stepfilled", color=colour, alpha=0.6, label=name)
    ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def runs(
    scores: Floats, labels: Sequence[str], converged: Mask | None, measure: str, title: str, ax: Any
) -> Axes:
    ax = ax or _new_axes()
    failed = np.zeros(len(labels), bool) if converged is None else ~converged
    labels = [label + "*" * int(mark) for label, mark in zip(labels, failed, strict=True)]
    extend = "min" if (scores < 0).any() else None
    draw_scores(ax, scores, (labels, labels), (0, 1), label=measure, extend=extend)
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
    ax.plot(places[order], scores[order], "s-", color=_SCORE, label="score, range of pairs")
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
    return _finished(_up_to_one(ax), f"Consistency by {name}{note}")


def _places(values: list[object]) -> np.ndarray:
    """Whole numbers stand at their value. Others, often powers of ten or text, stand in a row."""
    whole = all(isinstance(value, Real) and float(value).is_integer() for value in values)
    return np.array(values, float) if whole else np.arange(len(values))


def _new_axes() -> Axes:
    return plt.subplots(figsize=(6.4, 4.4), layout="constrained")[1]


def _up_to_one(ax: Axes) -> Axes:
    ax.set_ylim(min(0, ax.get_ylim()[0]), 1.1)
    return ax


def _finished(ax: Axes, title: str) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, borderaxespad=0)
    ax.set_title(title, parse_math=False, pad=24)
    return ax
