"""The result of `similarity`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs.dependence import SHORT_SERIES
from .._runtime.arrays import Floats, Indices, Mask
from .._runtime.dialect import literal
from .._runtime.options import choice, generator
from .._runtime.pickling import public
from . import claims
from .layout import check_plot, map_coordinates, map_marks
from .nulls import LEVEL

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FIELDS = ("values", "chance", "p_value", "p_adjusted", "calibrated", "lower", "upper")
PRINTED_ROWS, _LISTED_BESIDE_MATRIX = 40, 12
KINDS = ("heatmap", "map", "curve")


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
        The expected score of unrelated matrices. NaN, like the p-values, unless the
        measure `has_chance`: one that ignores which row is which has none.
    above_chance : ndarray of bool
        A test at the 5% level, corrected for all pairs. With permutations, it is where
        `p_adjusted` is at most 0.05.
    p_value : ndarray or None
        (1 + shuffles that are at least as alike) / (permutations + 1). NaN for a matrix with
        itself, which is no test.
    p_adjusted : ndarray or None
        Corrected for testing all pairs, by Westfall and Young's step-down method.
    calibrated : ndarray or None
        max(0, (score - t) / (b - t)), where b is the best score, 1 or a distance's 0, and only 5%
        of the shuffles beat t. 0 where `p_value` is over 0.05, and NaN where t is b or there is
        no best score.
    lower, upper : ndarray or None
        The ends of the interval.
    effective_rank : ndarray
        For each of `mats`, then each of `other`: (sum of v)^2 / sum of v^2, where v are the
        variances of its principal components.
    kept_rank : ndarray or None
        Likewise, the dimensions that a measure of the CCA family compared.
    row_labels, column_labels : list of str
    series : bool
        Whether chance, tests and intervals allowed for likeness between neighbouring rows.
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
    above_chance: Mask
    p_value: Floats | None = None
    p_adjusted: Floats | None = None
    calibrated: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    # The scores without each fold of the rows, along a first axis.
    left_out: Floats | None = None
    # For dependent rows, what `intervals.beyond_dependence` gives.
    beyond: Floats | None = None
    effective_rank: Floats | None = None
    kept_rank: Indices | None = None
    series: bool = False
    paired: bool = False
    sides: tuple[str, str] | None = None
    dependence: list[str] = field(default_factory=list)
    # Only in a saved result can `above_chance` be anything else than a test at 5%.
    other_rule: str | None = None
    has_chance: bool = True
    directed: bool = False
    input_notes: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        options = ", ".join(f"{name}={literal(value)}" for name, value in self.options.items())
        ways = ["lower is more alike"] * self.lower_is_alike + ["row to column"] * self.directed
        return self.measure + "".join(f" ({note})" for note in (options, ", ".join(ways)) if note)

    @property
    def criterion(self) -> str:
        """In words, what the cells outside `above_chance` have in common."""
        rule = self.other_rule or "5% level, all pairs"
        return f"not above chance{' within groups' if self.grouped else ''} ({rule})"

    @property
    def falls_short(self) -> Mask:
        """The cells that were tested, and are not above chance."""
        return ~self.above_chance & ~np.isnan(self.values) & self.has_chance

    def to_frame(self) -> "pd.DataFrame":
        """One row for each scored cell, with the columns row, column, value, chance and so on."""
        return self.frame_of(self.pair_cells() if self.paired else slice(None))

    def frame_of(self, cells: list[int] | slice) -> "pd.DataFrame":
        from .._runtime.frames import WholeFrame

        rows, columns = np.indices(self.values.shape).reshape(2, -1)
        table: dict[str, Any] = {
            "row": np.array(self.row_labels)[rows[cells]],
            "column": np.array(self.column_labels)[columns[cells]],
        }
        for name in (*FIELDS, "above_chance"):
            if (array := getattr(self, name)) is not None:
                table["value" if name == "values" else name] = array.ravel()[cells]
        return WholeFrame(table)

    def best_matches(self) -> "pd.DataFrame":
        """The rows of `to_frame` that give each matrix its most similar other one."""
        return self.frame_of(self.best_cells())

    def difference(self, first: tuple[Any, Any], second: tuple[Any, Any]) -> "pd.DataFrame":
        """Is one score higher than another? The result must have intervals.

        Both scores come from the same rows, so overlapping intervals are no test.

        Parameters
        ----------
        first, second : (row, column)
            Each by label or by position.

        Returns
        -------
        DataFrame
            One row: the first score less the second as `difference`, its interval as `lower` and
            `upper`, and the two-sided `p_value`.
        """
        import pandas as pd

        labels, cells = (self.row_labels, self.column_labels), (first, second)
        return pd.DataFrame(
            [
                claims.difference(
                    self.values, self.left_out, self.beyond, self.interval, labels, cells
                )
            ]
        )

    def compare_groups(self, labels: Any, *, random_state: Any = 0) -> "pd.DataFrame":
        """Are matrices with the same label, such as seeds under one learning rate, more alike?

        Parameters
        ----------
        labels : array-like or dict
            One for each matrix, in their order or by their names.
        random_state : int, NumPy Generator or RandomState, or None, default 0
            Seeds the orders of the labels, where there are too many to try all.

        Returns
        -------
        DataFrame
            One row: the mean score `within` and `between` groups, and the one-sided `p_value`
            from permuting the labels.
        """
        import pandas as pd

        claims.require_one_set(self.one_set)
        codes = claims.matrix_codes(labels, self.row_labels, "labels")[0]
        rng = generator(random_state)
        return pd.DataFrame([claims.compare_groups(self.values, codes, self.lower_is_alike, rng)])

    def best_cells(self) -> list[int]:
        scores = np.nan_to_num(-self.values if self.lower_is_alike else self.values, nan=-np.inf)
        if self.one_set:
            np.fill_diagonal(scores, -np.inf)
        cells = scores.argmax(axis=1) + np.arange(len(scores)) * scores.shape[1]
        return cells[np.isfinite(scores.max(axis=1))].tolist()

    def plot(
        self,
        kind: str = "heatmap",
        *,
        ax: "Axes | None" = None,
        groups: Any = None,
        paths: Any = False,
    ) -> "Axes":
        """Draw the scores.

        Parameters
        ----------
        kind : {"heatmap", "map", "curve"}, default "heatmap"
            All cells, with marks on those not above chance; the matrices as points, with similar
            ones close together; or a line, of several matrices against one, or else of the first
            with the first, the second with the second and so on.
        ax : matplotlib Axes, optional
        groups : array-like or dict, optional
            For the map, one label for each matrix, which gives its colour.
        paths : bool, array-like or dict, default False
            For the map, join the matrices of each group in their order, as for checkpoints. With
            labels, join those that share one.
        """
        from . import plots

        kind = choice("kind", kind, KINDS)
        check_plot(kind, self.one_set, self.values.shape, groups is not None or paths is not False)
        if kind == "map":
            coordinates, shares = map_coordinates(self.values, self.symmetric, self.lower_is_alike)
            marks = map_marks(self.row_labels, groups, paths)
            return plots.representation_map(
                coordinates, shares, self.row_labels, *marks, self.title, ax
            )
        return (plots.heatmap if kind == "heatmap" else plots.curve)(self, ax)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return "\n".join(self._printed(lambda text: text, "to_string"))

    def _repr_html_(self) -> str:
        return "".join(self._printed(lambda text: f"<p>{escape(text)}</p>", "to_html"))

    def _printed(self, as_text: Callable[[str], str], method: str) -> Iterator[str]:
        import pandas as pd

        yield as_text(self.heading())
        digits = ("{:z.4f}" if self.bounded else "{:.4g}").format
        if self.prints_matrix:
            marks = np.where(self.falls_short, "x", " ")
            cells = np.vectorize(digits)(self.values) + marks
            matrix = pd.DataFrame(cells, self.row_labels, self.column_labels)
            width = {"line_width": pd.get_option("display.width")} if method == "to_string" else {}
            yield getattr(matrix, method)(max_rows=PRINTED_ROWS, max_cols=PRINTED_ROWS, **width)
            yield as_text(self.footing())
        if self.prints_pairs:
            pairs = self.frame_of(self.pair_cells())
            yield getattr(pairs, method)(index=False, float_format=digits, max_rows=PRINTED_ROWS)

    @property
    def prints_matrix(self) -> bool:
        return not (self.one_set or self.paired or self.values.size == 1)

    @property
    def prints_pairs(self) -> bool:
        has_more = self.p_value is not None or self.lower is not None
        return not self.prints_matrix or (has_more and self.values.size <= _LISTED_BESIDE_MATRIX)

    def heading(self) -> str:
        return f"{self.title} {self.facts()}\n{self.verdict()}"

    def facts(self) -> str:
        interval = [f"{100 * self.interval:g}% intervals"] if self.interval else []
        notes = [*self.input_notes, *self.dependence, *interval]
        return ", ".join([f"on {self.n_samples} samples", *notes])

    def verdict(self) -> str:
        if not self.has_chance:
            return "There is no chance level and no test: this measure ignores which row is which"
        cells = self.pair_cells()
        above = np.count_nonzero(self.above_chance.ravel()[cells])
        rule = self.other_rule or "at the 5% level, corrected for all pairs"
        if self.permutations:
            rule += f", {self.permutations} permutations"
        if not self.other_rule and 0 < self.permutations < 1 / LEVEL - 1:
            rule += f": it takes {1 / LEVEL - 1:.0f} to reach that level"
        if self.series and self.n_samples < SHORT_SERIES and above < len(cells):
            rule += f": so short a series shows little; if it is none, pass series={literal(False)}"
        return f"{above} of {len(cells)} pairs are above chance ({rule})"

    def footing(self) -> str:
        """What a printed matrix leaves unsaid."""
        known = self.chance[~np.isnan(self.chance)]
        ends = dict.fromkeys(
            f"{end:z.3g}" for end in ([known.min(), known.max()] if known.size else [])
        )
        said = [f"Chance is {' to '.join(ends)}."] if ends else []
        return " ".join(said + ["x: not above chance."] * bool(self.falls_short.any()))

    def pair_cells(self) -> list[int]:
        """The rows of `to_frame` that list each pair once."""
        listed = (
            np.eye(len(self.values), dtype=bool)
            if self.paired
            else np.ones(self.values.shape, bool)
        )
        if self.one_set and len(listed) > 1:
            listed = np.triu(listed, 1) if self.symmetric else ~np.eye(len(listed), dtype=bool)
        return np.flatnonzero(listed).tolist()
