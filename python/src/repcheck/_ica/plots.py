"""Independent components: their sources and loadings, and the eigenvalues."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .._runtime.arrays import Floats
from .._runtime.labelling import inches_for, name_axis
from .model import AUTO, EXHAUSTED, Model

_MOST_BARS = 100


def plot_components(model: Model, sources: Floats | None, shown: list[int]) -> Figure:
    """One row for each component in `shown`."""
    labels = model.columns or list(map(str, range(len(model.mean))))
    widths = [6.0] * (sources is not None) + [max(4.0, inches_for(labels))]
    figure, grid = plt.subplots(
        len(shown),
        len(widths),
        figsize=(sum(widths) + 1, 1.1 + 0.85 * len(shown)),
        width_ratios=widths,
        sharex="col",
        squeeze=False,
        layout="constrained",
    )
    for row, component in zip(grid, shown, strict=True):
        row[0].set_ylabel(_label(model, component), rotation=0, ha="right", va="center")
        _draw_loadings(row[-1], model.mixing[:, component])
        if sources is not None:
            marker = "." if len(sources) == 1 else ""
            row[0].plot(sources[:, component], color="#27608f", linewidth=0.6, marker=marker)
        for axes in row:
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize="small")
    if sources is not None:
        grid[0, 0].set_title("Source")
        grid[-1, 0].set_xlabel("Row")
        grid[-1, 0].xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    grid[0, -1].set_title("Loadings")
    name_axis(grid[-1, -1], "x", labels)
    if len(shown) < len(model.components):
        figure.supxlabel(f"{len(shown)} of {len(model.components)} components", size="small")
    return figure


def plot_scree(model: Model) -> Figure:
    """On a logarithmic axis, where a gap shows. Eigenvalues of 0 have no place there."""
    figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
    values, count = model.scree(), len(model.components)
    places = np.flatnonzero(values > 0) + 1
    axes.semilogy(places, values[places - 1], ".-", color="#27608f")
    if count < len(places) and model.options.n_components != AUTO:
        axes.axvline(count + 0.5, color="0.5", linestyle="--", label=f"{count} kept")
        axes.legend(frameon=False)
    zeros = len(values) - len(places)
    axes.set(
        xlabel="Principal axis" + f" ({zeros} more of variance 0)" * bool(zeros),
        ylabel="Eigenvalue",
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _label(model: Model, component: int) -> str:
    lines = [model.names[component]]
    if model.convergence[component] == EXHAUSTED:
        lines.append("not converged")
    if not model.identifiable[component]:
        lines.append("not identifiable")
    return "\n".join(lines)


def _draw_loadings(axes: Axes, loadings: Floats) -> None:
    places = np.arange(len(loadings))
    if len(loadings) <= _MOST_BARS:
        axes.bar(places, loadings, color="#b45f2a")
    else:
        axes.fill_between(places, loadings, step="mid", color="#b45f2a", linewidth=0.5)
    axes.axhline(0, color="0.4", linewidth=0.5)
