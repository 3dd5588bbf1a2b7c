"""Where a feature's bins lie along the axis of a plot, and how that axis is labelled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._runtime.arrays import Floats, Mask
from .._runtime.labelling import inches_for, name_axis
from .grid import Grid

_MOST_NUMBERS = 10
_MISSING_WIDTH = 0.2  # of the numbers' range


@dataclass(frozen=True, eq=False)
class Layout:
    """Bins stand `at` their centres, between `edges`, and their support is drawn in `bars`.

    Lines pass through the bins that are `joined`: numbers, but for the missing ones, which stand
    apart at the end. Categories and quantile bins stand at even steps, whatever their centres.
    """

    name: str
    kind: str
    centers: np.ndarray
    at: Floats
    edges: Floats
    bars: Floats
    joined: Mask
    is_regular: bool

    def label(self, ax: Axes, axis: int) -> None:
        ruler: Any = ax.yaxis if axis else ax.xaxis
        (ax.set_ylim if axis else ax.set_xlim)(*self.edges[[0, -1]])
        note = " (by quantile)" if self.kind == "quantiles" else ""
        ruler.set_label_text(self.name + note, parse_math=False)
        if self.kind in ("real", "whole") and self.joined.all():
            return
        places, values = self._ticks()
        if self.kind != "categories" and not self.joined[-1]:
            (ax.axhline if axis else ax.axvline)(self.edges[-2], color="black", linewidth=0.8)
            places, values = [*places, self.at[-1]], [*values, None]
        name_axis(ax, "xy"[axis], list(map(text_of, values)), places)

    def _ticks(self) -> tuple[list[float], list[Any]]:
        if self.kind == "categories":
            return self.at.tolist(), self.centers.tolist()
        numbers = self.at[self.joined]
        if self.kind == "quantiles":
            places = np.unique(np.linspace(0, len(numbers) - 1, 6).round().astype(np.intp))
            return places.tolist(), [float(f"{center:.4g}") for center in self.centers[places]]
        are_apart = (np.diff(numbers) >= np.ptp(numbers) / _MOST_NUMBERS).all()
        if self.kind != "levels" or not are_apart:
            low, high = self.edges[[0, len(numbers)]]
            high -= (high - low) / _MOST_NUMBERS * (not self.joined[-1])  # room for "(missing)"
            numbers = np.asarray(MaxNLocator(5, steps=[1, 2, 5]).tick_values(low, high))
            numbers = numbers[(low <= numbers) & (numbers <= high)]
        return numbers.tolist(), numbers.tolist()


def layout(grid: Grid, axis: int) -> Layout:
    kind, centers = grid.kinds[axis], grid.centers[axis]
    is_text = kind == "categories"
    present = np.full(len(centers), True) if is_text else ~np.isnan(centers.astype(np.float64))
    is_even = kind in ("categories", "quantiles")
    at = numbers = (np.arange(present.sum()) if is_even else centers[present]).astype(np.float64)
    gaps = np.diff(numbers) if len(numbers) > 1 else np.ones(1)
    gaps = np.concatenate([gaps[:1], gaps[: len(numbers) - 1], gaps[-1:]])
    usual = gaps[1:-1].mean() if len(numbers) > 1 else 1.0
    before, after = np.minimum(gaps[[0, -1]], usual) / 2
    edges = np.concatenate(
        [numbers[:1] - before, numbers[:-1] + gaps[1:-1] / 2, numbers[-1:] + after]
    )
    is_regular = kind not in ("levels", "categories") and np.allclose(
        gaps, usual, rtol=1e-3, atol=0
    )
    bars = np.minimum(np.minimum(gaps[1:], gaps[:-1]), usual) * (1 if is_regular else 0.8)
    if not present.all():
        width = max(_MISSING_WIDTH * (edges[-1] - edges[0]), usual)
        at = np.append(numbers, edges[-1] + width / 2)
        edges, bars = np.append(edges, edges[-1] + width), np.append(bars, bars.max())
    joined = present & (not is_text)
    return Layout(grid.features[axis], kind, centers, at, edges, bars, joined, is_regular)


def inches_along(grid: Grid, axis: int) -> float:
    """What the names of a feature's categories need."""
    is_named = axis < len(grid.kinds) and grid.kinds[axis] == "categories"
    return inches_for(list(map(text_of, grid.centers[axis]))) if is_named else 0


def text_of(label: Any) -> str:
    if label is None:
        return "(missing)"
    return f"{label:.10g}" if isinstance(label, float) else str(label).strip() or "(blank)"
