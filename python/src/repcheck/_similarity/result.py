"""The result of `similarity`."""

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from .._runtime.arrays import Floats, Mask
from .._runtime.dialect import literal
from .._runtime.errors import InputError
from .._runtime.options import choice
from .._runtime.pickling import public
from .nulls import LEVEL, rounding

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FIELDS = ("values", "chance", "p_value", "p_adjusted", "calibrated", "lower", "upper")
_PRINTED_ROWS = 40


@public()
@dataclass(frozen=True, eq=False, repr=False)
class Similarity:
    """Scores and what they mean. Arrays have a row for each of `mats` and a column for each of
    `other`, or of `mats` again. Those that were not asked for are None.

    Attributes
    ----------
    values : ndarray
        The scores. Higher is more alike, unless `lower_is_alike`, as for a distance.
    chance : ndarray
        The expected score when rows are paired at random.
    p_value : ndarray or None
        (1 + shuffles that score at least as high) / (permutations + 1). NaN for a matrix with
        itself, which is no test.
    p_adjusted : ndarray or None
        Corrected for testing all pairs, through the largest standardised score of each shuffle.
    calibrated : ndarray or None
        max(0, (score - t) / (1 - t)), where t is the 95% point of the shuffled scores. NaN where
        t is 1 or the measure is unbounded.
    lower, upper : ndarray or None
        The ends of the interval.
    row_labels, column_labels : list of str
    symmetric : bool
        Whether there is one set of matrices, and the order within a pair makes no difference.
    """

    measure: str
    options: dict[str, Any]
    n_samples: int
    row_labels: list[str]
    column_labels: list[str]
    one_set: bool
    symmetric: bool
    bounded: bool
    lower_is_alike: bool
    permutations: int
    grouped: bool
    interval: float | None
    values: Floats
    chance: Floats
    p_value: Floats | None = None
    p_adjusted: Floats | None = None
    calibrated: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None

    @property
    def above_chance(self) -> Mask:
        """With permutations, where `p_adjusted` is at most 0.05; else where values > chance."""
        margin = rounding(self.values, self.bounded)
        higher = self._sign * self.values > self._sign * self.chance + margin
        return higher if self.p_adjusted is None else higher & ~(self.p_adjusted > self._level)

    @property
    def title(self) -> str:
        options = ", ".join(f"{name}={literal(value)}" for name, value in self.options.items())
        direction = " (lower is more alike)" * self.lower_is_alike
        return self.measure + (f" ({options})" if options else "") + direction

    @property
    def criterion(self) -> str:
        """In words, what the cells outside `above_chance` have in common."""
        test = f"adjusted p > {self._level:.2g}" if self.permutations else "untested"
        return f"not above chance{' within groups' if self.grouped else ''} ({test})"

    @property
    def _sign(self) -> int:
        return -1 if self.lower_is_alike else 1

    @property
    def _level(self) -> float:
        return max(LEVEL, 1 / (self.permutations + 1))

    def to_frame(self) -> "pd.DataFrame":
        """One row for each cell, with the columns row, column, value, chance and the rest."""
        import pandas as pd

        rows, columns = np.indices(self.values.shape).reshape(2, -1)
        table: dict[str, Any] = {
            "row": np.array(self.row_labels)[rows],
            "column": np.array(self.column_labels)[columns],
        }
        for name in FIELDS:
            if (array := getattr(self, name)) is not None:
                table["value" if name == "values" else name] = array.ravel()
        return pd.DataFrame(table | {"above_chance": self.above_chance.ravel()})

    def best_matches(self) -> "pd.DataFrame":
        """The rows of `to_frame` that give each matrix its most similar other one."""
        return self.to_frame().iloc[self.best_cells()].reset_index(drop=True)

    def best_cells(self) -> list[int]:
        scores = np.nan_to_num(self._sign * self.values, nan=-np.inf)
        if self.one_set:
            np.fill_diagonal(scores, -np.inf)
        cells = scores.argmax(axis=1) + np.arange(len(scores)) * scores.shape[1]
        return cells[np.isfinite(scores.max(axis=1))].tolist()

    def plot(self, kind: str = "heatmap", *, ax: "Axes | None" = None) -> "Axes":
        """Draw a "heatmap" that marks cells not above chance, or a 2-D "map" of the matrices."""
        from . import plots

        if choice("kind", kind, ("heatmap", "map")) == "map":
            layout = map_coordinates(self.values, self.symmetric, self.lower_is_alike)
            return plots.representation_map(*layout, self.row_labels, self.title, ax)
        marked = ~self.above_chance & ~np.isnan(self.values)
        labels, scale = (self.row_labels, self.column_labels), (self.bounded, self.lower_is_alike)
        return plots.heatmap(self.values, labels, *scale, marked, self.criterion, self.title, ax)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"{self.heading()}\n{self._pair_table().to_string(**self._table_style())}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.heading())}</p>{self._pair_table().to_html(**self._table_style())}"

    def heading(self) -> str:
        cells = self.pair_cells()
        above = np.count_nonzero(self.above_chance.ravel()[cells])
        way = "lower" if self.lower_is_alike else "higher"
        verdict = f"score {way} than chance (untested: add permutations)"
        if self.permutations:
            verdict = (
                f"are above chance (adjusted p <= {self._level:.2g}, "
                f"{self.permutations} permutations)"
            )
        within = ", shuffled within groups" if self.grouped else ""
        interval = f", {100 * self.interval:g}% intervals" if self.interval else ""
        return (
            f"{self.title} on {self.n_samples} samples{within}{interval}\n"
            f"{above} of {len(cells)} pairs {verdict}"
        )

    def pair_cells(self) -> list[int]:
        """The rows of `to_frame` that list each pair once."""
        listed = np.ones(self.values.shape, bool)
        if self.one_set and len(listed) > 1:
            listed = np.triu(listed, 1) if self.symmetric else ~np.eye(len(listed), dtype=bool)
        return np.flatnonzero(listed).tolist()

    def _pair_table(self) -> "pd.DataFrame":
        return self.to_frame().iloc[self.pair_cells()]

    def _table_style(self) -> dict[str, Any]:
        digits = "{:z.4f}" if self.bounded else "{:.4g}"
        return {"index": False, "float_format": digits.format, "max_rows": _PRINTED_ROWS}


def map_coordinates(
    values: Floats, symmetric: bool, are_distances: bool = False
) -> tuple[Floats, Floats]:
    """Classical scaling of distances or of sqrt(2 - 2 s), and each axis's share of their squares.

    An unbounded measure is first normalised by its diagonal. A matrix with no score gets NaN.
    """
    if not symmetric:
        raise InputError(
            "A map needs one score for every pair, within each set too. Put both sets in mats, "
            "without other, and use a symmetric measure."
        )
    scored = ~np.isnan(values.diagonal()) if are_distances else values.diagonal() > 0
    if scored.sum() < 2:
        raise InputError("A map needs at least two matrices with scores.")
    known = values[np.ix_(scored, scored)]
    sizes = np.sqrt(np.abs(known.diagonal()))
    centred = -(known**2) / 2 if are_distances else known / sizes / sizes[:, None]
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    eigenvalues, axes = np.linalg.eigh(centred)
    eigenvalues = np.where(
        eigenvalues > 1e-10 * (eigenvalues[-1] if are_distances else 1), eigenvalues, 0
    )[::-1]
    leading = axes[:, ::-1][:, :2]
    signs = np.sign(leading[np.abs(leading).argmax(axis=0), [0, 1]])
    coordinates = np.full((len(values), 2), np.nan)
    coordinates[scored] = leading * signs * np.sqrt(eigenvalues[:2])
    return coordinates, eigenvalues[:2] / (eigenvalues.sum() or 1)
