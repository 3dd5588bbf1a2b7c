"""Names along an axis, or beside points. They shrink until all of them fit."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FixedLocator

from .arrays import Floats
from .errors import warn

LONGEST_LABEL = 36
_MOST_NAMES, _MOST_SLANTED, _MOST_NUMBERS = 1000, 24, 50
_INCHES_PER_NAME, _MOST_INCHES = 0.1, 30
_POINT_SIZE = 7  # in points


def name_axis(ax: Axes, axis: str, labels: Sequence[str], places: Any = None) -> None:
    """Label the `places` of the axis "x" or "y", which are by default 0, 1, 2 and so on."""
    ruler: Any = getattr(ax, f"{axis}axis")
    if not _are_counted(labels) and _are_too_many(labels):
        labels = list(map(str, range(len(labels))))
    step = -(-len(labels) // _MOST_NUMBERS) if _are_counted(labels) else 1
    places = np.asarray(range(len(labels)) if places is None else places, float)[::step]
    texts = _shortened(labels[::step])
    style: dict[str, Any] = {}
    if axis == "x" and len(texts) * max(map(len, texts)) > 30:
        style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        if len(texts) > _MOST_SLANTED:
            style |= {"rotation": 90, "va": "center"}
    ruler.set_ticks(places, texts, parse_math=False, **style)
    ruler.set_major_locator(_Fitting(places))


def inches_for(labels: Sequence[str]) -> float:
    """The length of an axis on which they are legible."""
    is_numbered = _are_counted(labels) or len(labels) > _MOST_NAMES
    return 0 if is_numbered else min(_INCHES_PER_NAME * len(labels), _MOST_INCHES)


class _Fitting(FixedLocator):
    """It is asked for the ticks at each layout, and only then is the axis' length known."""

    _largest = _size = 0.0

    def __call__(self) -> Sequence[float]:
        ruler: Any = self.axis
        places = super().__call__()
        text = ruler.majorTicks[0].label1
        if text.get_size() != self._size:  # set by the style, or by the user
            self._largest = self._size = text.get_size()
        is_across = ruler.axis_name == "x"
        length = ruler.axes.bbox.size[int(not is_across)] * 72 / ruler.figure.dpi
        gap = np.diff(np.sort(places)).min(initial=np.inf) / np.ptp(ruler.get_view_interval())
        slant = abs(np.sin(np.radians(text.get_rotation()))) if is_across else 1
        size = min(max(round(0.9 * length * gap * (slant or 1), 1), 1), self._largest)
        if size != self._size:
            self._size = size
            ruler.set_tick_params(labelsize=size)
        return places


def name_points(ax: Axes, points: Floats, labels: Sequence[str]) -> None:
    """With a line from each point to its name."""
    if _are_too_many(labels):
        return
    figure: Any = ax.figure
    figure.figure.draw_without_rendering()  # a subfigure's is the whole
    style: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": False, "size": 8}
    texts = [ax.text(0, 0, label, in_layout=False, **style) for label in _shortened(labels)]
    sizes = np.array([text.get_window_extent().size for text in texts])
    share = min(1, np.sqrt(0.15 * np.prod(ax.bbox.size) / max(sizes.prod(axis=1).sum(), 1)))
    halves, starts = share * sizes / 2, ax.transData.transform(points)
    centres = _free_places(starts, halves, ax.bbox, _POINT_SIZE * ax.figure.dpi / 72)
    in_data = ax.transData.inverted().transform
    for text, centre in zip(texts, in_data(centres), strict=True):
        text.set(position=centre, size=share * style["size"])
    pointers = np.stack([points, in_data(starts.clip(centres - halves, centres + halves))], axis=1)
    ax.add_collection(LineCollection(list(pointers), color="0.55", lw=0.5, zorder=0.4), False)


def _free_places(points: Floats, halves: Floats, panel: Any, point_size: float) -> Floats:
    """Each name takes the nearest place in the panel where it covers the fewest others."""
    turns = np.pi * np.r_[0, 8, 4, 12, 2:16:4, 1:16:2] / 8
    ways = np.tile(np.c_[np.cos(turns), np.sin(turns)], (30, 1))
    reach = point_size * np.repeat(1 + 0.7 * np.arange(30), len(turns))[:, None]
    taken, extents = points, np.full(points.shape, point_size / 2)
    for point, half in zip(points, halves, strict=True):
        tried = (point + ways * (reach + half)).clip(panel.min + half, panel.max - half)
        across, up = (abs(tried[:, [k]] - taken[:, k]) < extents[:, k] + half[k] for k in (0, 1))
        taken = np.vstack([taken, tried[(across & up).sum(axis=1).argmin()]])
        extents = np.vstack([extents, half])
    return taken[len(points) :]


def _are_counted(labels: Sequence[str]) -> bool:
    """Between two of 0, 1, 2 and so on, a reader knows the others."""
    return all(map(str.isdecimal, labels)) and all(
        b - a == 1 for a, b in pairwise(map(int, labels))
    )


def _are_too_many(labels: Sequence[str]) -> bool:
    if len(labels) > _MOST_NAMES:
        warn(
            f"A plot has room for {_MOST_NAMES:,} names, so these {len(labels):,} are left out. "
            "An axis shows their positions."
        )
    return len(labels) > _MOST_NAMES


def _shortened(labels: Sequence[str]) -> list[str]:
    """Long labels lose their middle, unless that is what tells them apart."""
    half = LONGEST_LABEL // 2
    cut = [s if len(s) <= LONGEST_LABEL else f"{s[: half - 1]}…{s[-half:]}" for s in labels]
    return cut if len(set(cut)) == len(set(labels)) else list(labels)
