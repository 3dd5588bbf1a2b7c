"""The features of a map in order of importance, as a data frame that plots itself."""

from typing import Any

import pandas as pd

from .._runtime.pickling import public


class _Plots(pd.plotting.PlotAccessor):
    """pandas' own plots, but for the one that is drawn when none is named."""

    def __call__(self, *args: Any, **options: Any) -> Any:
        frame = self._parent
        if args or set(options) - {"ax"} or not {"feature", "importance"} <= set(frame):
            return super().__call__(*args, **options)
        from .plots import plot_importance

        return plot_importance(frame["feature"], frame["importance"], options.get("ax"))


@public()
class Importance(pd.DataFrame):
    """A pandas data frame of `feature` and `importance`, the most important first.

    `plot()` or `plot(ax=ax)` draws a bar for each of the first 30, and returns the Axes.
    """

    __setstate__ = pd.DataFrame.__setstate__
    plot = property(_Plots)

    @property
    def _constructor(self) -> type:
        return Importance
