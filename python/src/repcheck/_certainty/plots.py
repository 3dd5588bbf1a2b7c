"""Curves, heatmaps and matrices of a certainty map."""

from collections.abc import Callable, Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from .._runtime.arrays import Floats, Mask
from .._runtime.errors import InputError
from .axes import Layout, inches_along, layout, text_of
from .grid import Grid

# Okabe and Ito's colours, for colour-blind readers.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_LINES, _MARKERS = ["-", "--", "-."], ["o", "s", "^"]
_NO_DATA: dict[str, Any] = {"facecolor": "#F2F2F2", "edgecolor": "#BBBBBB", "hatch": "///", "lw": 0}
_SUPPORT_COLOUR = "#999999"
_SUPPORT_HEIGHT = 0.15
_MOST_BARS = 30
_BINNED = "Binned mean predictions: the other features vary as in the data"


def plot_view(view: Grid, output: Any, ax: Axes | None) -> Axes:
    if len(view.features) > 2:
        raise InputError(
            f"A view of {len(view.features)} features cannot be drawn. The map's own plot() "
            "shows them in pairs."
        )
    ax = ax or _axes_for(view)
    if len(view.features) == 1:
        _legend(ax, _curves(ax, view, output))
    else:
        values, label = _shown(view, output)
        mesh = _heatmap(ax, view, values, _norm(view, [values]))
        ax.figure.colorbar(mesh, ax=ax).set_label(label, parse_math=False)
        _legend(ax, [(Patch(**_NO_DATA), "No data")])
    ax.set_title(_BINNED, fontsize="medium")
    return ax


def plot_effect(effect: Grid, is_probability: bool, output: Any, ax: Axes | None) -> Axes:
    ax = ax or _axes_for(effect)
    ax.axhline(0, color=_SUPPORT_COLOUR, linewidth=0.8)
    along, values = layout(effect, 0), effect.fields()["effect"]
    keys = [
        (_line(ax, along, values[:, index], index), text_of(effect.outputs[index]))
        for index in _chosen(effect, output)
    ]
    _legend(ax, keys + _context(ax, effect, along, ax.get_ylim()))
    ax.set_ylabel(f"Change in {'probability' if is_probability else 'prediction'}")
    ax.set_title("Accumulated local effect: the other features held fixed", fontsize="medium")
    return ax


def plot_importance(features: Iterable[Any], importance: Iterable[float], ax: Axes | None) -> Axes:
    names, values = list(map(text_of, features)), list(importance)
    count = min(len(names), _MOST_BARS)
    ax = ax or plt.subplots(figsize=(7, 1.2 + 0.25 * count), layout="constrained")[1]
    ax.barh(range(count), values[:count], color=_COLOURS[0])
    ax.set_yticks(range(count), names[:count], parse_math=False)
    ax.set(xlim=(0, None), ylim=(count - 0.4, -0.6))
    ax.set_xlabel("Importance (SD of the effect)")
    if count < len(names):
        ax.set_title(f"The first {count} of {len(names)} features", fontsize="medium")
    return ax


def plot_matrix(view_of: Callable[..., Grid], features: list[int], output: Any) -> Figure:
    size = len(features)
    curves = [view_of(feature) for feature in features]
    if size == 1:
        return plot_view(curves[0], output, None).figure  # type: ignore[return-value]
    pairs = {(i, j): view_of(features[j], features[i]) for i in range(size) for j in range(i)}
    shown = {place: _shown(view, output) for place, view in pairs.items()}
    norm = _norm(curves[0], [values for values, _ in shown.values()])

    side = max(2.8, *(1 + inches_along(view, 0) for view in curves))
    inches = (side + 0.4) * size + 0.6, side * size + 0.4
    figure = plt.figure(figsize=inches, layout="constrained")
    grid = figure.add_gridspec(size, size)
    keys: dict[tuple[int, str], Any] = {}
    for index, view in enumerate(curves):
        found = _curves(figure.add_subplot(grid[index, index]), view, None)
        keys |= {(place, label): handle for place, (handle, label) in enumerate(found)}
    for place, view in pairs.items():
        mesh = _heatmap(figure.add_subplot(grid[place]), view, shown[place][0], norm)
    corner = figure.add_subplot(grid[0, 1])
    corner.set_axis_off()
    bar = figure.colorbar(mesh, cax=corner.inset_axes((0.05, 0.1, 0.9, 0.06)), location="bottom")
    bar.set_label(shown[1, 0][1], parse_math=False)
    entries = [(handle, label) for (_, label), handle in keys.items()]
    _legend(corner, entries, loc="upper left", ncols=-(-len(entries) // 7))
    figure.suptitle(_BINNED, fontsize="medium")
    return figure


def _axes_for(grid: Grid) -> Axes:
    size = max(7, 2 + inches_along(grid, 0)), max(4.4, 1 + inches_along(grid, 1))
    return plt.subplots(figsize=size, layout="constrained")[1]


def _estimates(view: Grid) -> tuple[Floats, Floats, Floats | None]:
    fields = view.fields()
    return fields["mean"], fields["stderr"], fields.get("certainty")


def _curves(ax: Axes, view: Grid, output: Any) -> list[tuple[Any, str]]:
    """Draw on `ax`, and return the legend's entries."""
    along, keys = layout(view, 0), []
    x, banded = along.at, along.joined & (along.kind != "levels")
    mean, stderr, certainty = _estimates(view)
    shown = mean if certainty is None else certainty
    shown = np.where(view.supported[:, None], shown, np.nan)
    has_rejections = not np.array_equal(shown, mean, equal_nan=True)
    lower, upper = mean - 1.96 * stderr, mean + 1.96 * stderr
    if certainty is not None:
        lower, upper = lower.clip(0, 1), upper.clip(0, 1)
    for index in _chosen(view, output):
        colour = _COLOURS[index % len(_COLOURS)]
        low, high = lower[:, index], upper[:, index]
        if banded.any():
            ax.fill_between(x, low, high, where=banded, color=colour, alpha=0.25, lw=0)
        alone = ~banded | _alone(along, shown[:, index])
        ax.vlines(x[alone], low[alone], high[alone], colors=colour, alpha=0.3, linewidth=6)
        if has_rejections:
            (before,) = ax.plot(x, mean[:, index], "x", color=colour, ms=3)
        keys.append((_line(ax, along, shown[:, index], index), text_of(view.outputs[index])))
    keys.append((Patch(color="black", alpha=0.2, lw=0), "95% sampling error"))
    keys += _context(ax, view, along, ax.get_ylim() if certainty is None else (-0.03, 1.03))
    if has_rejections:
        keys.append((before, "With outliers kept"))
    if certainty is not None:
        ax.set_yticks(np.linspace(0, 1, 5))
    ax.set_ylabel("Mean prediction" if certainty is None else "Certainty")
    return keys


def _line(ax: Axes, along: Layout, values: Floats, index: int) -> Any:
    round_, colour = divmod(index, len(_COLOURS))
    style: dict[str, Any] = {"color": _COLOURS[colour], "marker": _MARKERS[round_ % 3]}
    joined = along.joined
    if joined.any():
        marked = _alone(along, values) | (not along.is_regular)
        size = 5 if along.kind == "levels" else 3
        line = along.at[joined], values[joined], _LINES[round_ % 3]
        (key,) = ax.plot(*line, markevery=marked[joined].tolist(), ms=size, **style)
    if not joined.all():
        (points,) = ax.plot(along.at[~joined], values[~joined], linestyle="none", **style)
    return key if joined.any() else points


def _alone(along: Layout, values: Floats) -> Mask:
    """The values that no line can show."""
    beside = np.pad(along.joined & ~np.isnan(values), 1)
    return beside[1:-1] & ~beside[:-2] & ~beside[2:]


def _context(
    ax: Axes, grid: Grid, along: Layout, limits: tuple[float, float]
) -> list[tuple[Any, str]]:
    """Hatch the unsupported bins, and draw the support below `limits`."""
    edges = along.edges
    changes = np.flatnonzero(np.diff(np.pad(~grid.supported, 1)))
    for start, stop in changes.reshape(-1, 2):
        ax.axvspan(edges[start], edges[stop], zorder=0, **_NO_DATA)
    low, high = limits
    strip = _SUPPORT_HEIGHT * (high - low)
    heights = 0.9 * strip * np.sqrt(grid.support / grid.support.max())
    # An outline keeps the thin bars of crowded quantiles in sight.
    outline: dict[str, Any] = {"edgecolor": _SUPPORT_COLOUR, "lw": 0 if along.is_regular else 0.5}
    ax.bar(along.at, heights, along.bars, low - strip, color=_SUPPORT_COLOUR, **outline)
    ax.set_ylim(low - strip, high)
    along.label(ax, 0)
    support = Patch(color=_SUPPORT_COLOUR, lw=0)
    return [(support, "Support (square root)"), (Patch(**_NO_DATA), "No data")]


def _shown(view: Grid, output: Any) -> tuple[Floats, str]:
    """What a heatmap colours, and its name."""
    mean, _, certainty = _estimates(view)
    if certainty is None:
        index = 0 if output is None else view.output_index(output)
        name = "" if view.outputs[index] == "prediction" else f" of {text_of(view.outputs[index])}"
        return mean[..., index], f"Mean prediction{name}"
    if output is None and len(view.outputs) > 2:
        return certainty.max(axis=-1), "Certainty of the most probable class"
    index = -1 if output is None else view.output_index(output)
    return certainty[..., index], f"Certainty of {text_of(view.outputs[index])}"


def _norm(view: Grid, grids: list[Floats]) -> Normalize:
    if "certainty" in view.fields():
        return Normalize(0, 1)
    norm = Normalize()
    norm.autoscale(np.ma.masked_invalid(np.concatenate([grid.ravel() for grid in grids])))
    return norm


def _heatmap(ax: Axes, view: Grid, values: Floats, norm: Normalize) -> Any:
    ax.add_patch(Rectangle((0, 0), 1, 1, transform=ax.transAxes, zorder=0, **_NO_DATA))
    masked = np.ma.masked_array(values, ~view.supported).T
    across, up = layout(view, 0), layout(view, 1)
    mesh = ax.pcolormesh(across.edges, up.edges, masked, cmap="viridis", norm=norm)
    across.label(ax, 0)
    up.label(ax, 1)
    return mesh


def _chosen(grid: Grid, output: Any) -> list[int]:
    return list(range(len(grid.outputs))) if output is None else [grid.output_index(output)]


def _legend(ax: Axes, entries: list[tuple[Any, str]], **options: Any) -> None:
    # Labels are set afterwards, since older matplotlib drops those that start with "_".
    handles, blanks = [handle for handle, _ in entries], [" "] * len(entries)
    style: dict[str, Any] = {"fontsize": "small", "frameon": False}
    if options:
        legend = ax.legend(handles, blanks, **options, **style)
    elif len(entries) == 1:
        legend = ax.legend(
            handles, blanks, loc="upper left", bbox_to_anchor=(1, 0), borderaxespad=1, **style
        )
    else:
        legend = ax.legend(handles, blanks, loc="upper left", bbox_to_anchor=(1, 1), **style)
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False)
