"""Recognise the rows of a fit when they come again, in any order and among any others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats
from .._runtime.pickling import saved_part
from .recordings import are_interleaved

_MARKS, _SAMPLED_ROWS, _SAMPLED_VALUES = 3, 256, 2**22
# As a share of a column's range: a row that is embedded twice may differ by float32 rounding.
_SAME_ROW = 1e-5
# At most about this share of new rows lies that near a fitted one by accident.
_ACCIDENTS = 1e-3
# Half precision, or a few decimals in a file, move a row further: up to this far, but at most a
# quarter of the way that parts the `_CLOSEST` share of fitted rows from their neighbours.
_ROUNDED_ROW, _CLOSEST, _SPACED_ROWS = 3e-3, 0.01, 2048


@saved_part
@dataclass(frozen=True, eq=False)
class SeenRows:
    """A row's `marks` are a few random sums of its values, with the `weights` of each matrix."""

    weights: list[Floats]
    marks: Floats

    @classmethod
    def of(cls, matrices: Sequence[Matrix]) -> "SeenRows":
        rng, width, weights = np.random.default_rng(0), sum(m.width for m in matrices), []
        for matrix in matrices:
            count = min(_SAMPLED_ROWS, max(2, _SAMPLED_VALUES // matrix.width))
            sample = matrix.block(slice(None, None, -(-matrix.n_rows // count)))
            # A column that varies by rounding alone must not count as if it varied.
            ranges = np.maximum(np.ptp(sample, axis=0), 1e-6 * np.abs(sample[0]))
            scales = np.where(ranges > 0, ranges, ranges.max() or 1) * np.sqrt(width)
            weights.append(rng.normal(size=(matrix.width, _MARKS)) / scales[:, None])
        return cls(weights, _marks(matrices, weights))

    @classmethod
    def of_one_run(cls, rows: Floats, run: int, widths: Sequence[int]) -> "SeenRows":
        """From what release 0.1.0 kept: the fitted rows of one run."""
        own = cls.of([Matrix(rows)])
        weights = [np.zeros((width, _MARKS)) for width in widths]
        weights[run] = own.weights[0]
        return cls(weights, own.marks)

    def count_in(self, matrices: Sequence[Matrix]) -> int:
        marks = _marks(matrices, self.weights)
        if self._are_own(marks):
            return len(marks)
        known = self.marks[np.unique(self.marks[:, 0], return_index=True)[1]]
        tree = KDTree(known, balanced_tree=False)
        gaps = tree.query(known[:: -(-len(known) // _SPACED_ROWS)], 2, p=np.inf)[0][:, 1]
        reach = min(_ROUNDED_ROW, np.quantile(gaps, _CLOSEST, method="lower") / 4)
        distances, _ = tree.query(marks, p=np.inf, distance_upper_bound=reach + self._tolerance)
        same, near = np.sum(distances <= self._tolerance), np.isfinite(distances).sum()
        # Rounding moves many rows, where accidents bring a few.
        return int(near if near - same > 2 + _CLOSEST * (len(marks) - same) else same)

    def lie_between(self, matrices: Sequence[Matrix]) -> bool:
        """Whether these rows come from between the fitted ones, which are a recording."""
        return are_interleaved(self.marks, _marks(matrices, self.weights))

    def are(self, matrices: Sequence[Matrix]) -> bool:
        """Whether these are all the fitted rows, in their order."""
        return self._are_own(_marks(matrices, self.weights))

    @property
    def _tolerance(self) -> float:
        return min(_SAME_ROW, _ACCIDENTS / len(self.marks))

    def _are_own(self, marks: Floats) -> bool:
        return len(marks) == len(self.marks) and np.abs(marks - self.marks).max() <= self._tolerance


def _marks(matrices: Sequence[Matrix], weights: list[Floats]) -> Floats:
    marks = np.zeros((matrices[0].n_rows, _MARKS))
    for matrix, own in zip(matrices, weights, strict=True):
        is_dense = isinstance(matrix.values, np.ndarray)
        for rows in matrix.row_blocks() if is_dense else [slice(None)]:
            marks[rows] += matrix.values[rows] @ own
    return marks
