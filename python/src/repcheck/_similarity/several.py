"""The result of `similarity` for several measures."""

from collections.abc import Callable, Iterator, Mapping
from html import escape
from typing import TYPE_CHECKING, Any

from .._runtime.pickling import public
from .result import PRINTED_ROWS, Similarity

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@public()
class Similarities(Mapping[str, Similarity]):
    """A `Similarity` for each measure, by its label. Together they print as one long table.

    Each measure's tests are corrected for all of its own pairs, and not for the other measures.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(100, 5))
    >>> result = repcheck.similarity([x], [2 * x], measure=["svcca", "gulp"])
    >>> result.to_frame()[["measure", "alike", "value"]].round(3)
      measure   alike  value
    0   svcca  higher    1.0
    1    gulp   lower    0.0
    """

    def __init__(self, results: dict[str, Similarity]) -> None:
        self._results = results

    def __getitem__(self, label: str) -> Similarity:
        return self._results[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def to_frame(self) -> "pd.DataFrame":
        """Each one's `to_frame`, after the columns `measure` and `alike`: "higher" or "lower"."""
        return self._stacked(Similarity.to_frame)

    def best_matches(self) -> "pd.DataFrame":
        """Likewise, each matrix's most similar other one under each measure."""
        return self._stacked(Similarity.best_matches)

    def plot(self, kind: str = "heatmap", **options: Any) -> "Figure":
        """A panel for each measure. The arguments are those of `Similarity.plot`."""
        from .plots import panels

        axes: list[Any] = panels(len(self))
        for ax, (label, result) in zip(axes, self.items(), strict=True):
            title = result.plot(kind, ax=ax, **options).title
            title.set(text=title.get_text().replace(result.measure, label, 1), size="medium")
        return axes[0].figure

    def heading(self) -> str:
        facts = max((result.facts() for result in self.values()), key=len)
        lines = (
            f"{result.title.replace(result.measure, label, 1)}: {result.verdict()}"
            for label, result in self.items()
        )
        return "\n".join([f"{len(self)} measure{'s' * (len(self) > 1)} {facts}", *lines])

    def __repr__(self) -> str:
        return f"{self.heading()}\n{self._printed('to_string')}"

    def _repr_html_(self) -> str:
        heading = "<br>".join(escape(self.heading()).splitlines())
        return f"<p>{heading}</p>{self._printed('to_html')}"

    def _printed(self, method: str) -> str:
        pairs = self._stacked(lambda result: result.frame_of(result.pair_cells()))
        digits = "{:z.4g}".format
        return getattr(pairs, method)(index=False, float_format=digits, max_rows=PRINTED_ROWS)

    def _stacked(self, table: Callable[[Similarity], "pd.DataFrame"]) -> "pd.DataFrame":
        import pandas as pd

        from .._runtime.frames import WholeFrame

        parts = [
            {"measure": label, "alike": "lower" if result.lower_is_alike else "higher"}
            | dict(table(result).items())
            for label, result in self.items()
        ]
        return WholeFrame(pd.concat(map(pd.DataFrame, parts), ignore_index=True))
