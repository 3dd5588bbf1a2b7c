"""Even out what carries a score: standardise the columns, or drop the leading components."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._inputs.squares import require_features
from .._runtime.arrays import EPS64, Floats
from .._runtime.blas import scipy_linalg
from .._runtime.errors import InputError
from .._runtime.memory import require_memory
from .._runtime.options import flag, whole_number
from .bases import above_rounding
from .spread import centred_columns, each_matrix


@dataclass(frozen=True)
class Evening:
    standardize: bool = False
    drop_top: int = 0

    @classmethod
    def checked(cls, standardize: Any, drop_top: Any) -> "Evening":
        return cls(flag("standardize", standardize), whole_number("drop_top", drop_top, minimum=0))

    @property
    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}

    def applied(self, mats: MatrixSet) -> MatrixSet:
        if not self.chosen:
            return mats
        require_features(mats, next(iter(self.chosen)))
        for matrix in mats:
            if self.drop_top >= min(matrix.width, matrix.n_rows - 1):
                raise InputError(
                    f"drop_top={self.drop_top} would leave nothing of {matrix.name}, which has "
                    f"{matrix.n_rows} rows and {matrix.width} column(s). Drop fewer components."
                )
        require_memory(
            8 * mats.n_rows * (sum(mats.widths) + 4 * max(mats.widths)),
            f"Holding the matrices after {' and '.join(self.chosen)}",
            "Use fewer rows or matrices.",
        )
        return MatrixSet(tuple(each_matrix(self._evened, mats.matrices)), mats.labels)

    def _evened(self, matrix: Matrix) -> Matrix:
        """The rank rule must still know how much of each column is rounding."""
        count = matrix.n_rows
        before = np.linalg.norm(matrix.block(slice(None)), axis=0)
        values = centred_columns(matrix, slice(None))
        norms = np.linalg.norm(values, axis=0)
        if self.standardize:
            varies = above_rounding(norms, before, matrix.eps, count)
            scales = np.where(varies, np.sqrt(count - 1) / np.where(varies, norms, 1), 0)
            values *= scales
            before, norms = before * scales, norms * scales
        if self.drop_top:
            _drop_leading(values, self.drop_top)
            norms = np.linalg.norm(values, axis=0)
            values[:, norms <= max(matrix.eps, 64 * EPS64) * before] = 0
        live = values.any(axis=0)
        growth = before[live] / norms[live] if live.any() else np.ones(1)
        eps = max(matrix.eps * np.median(growth), 64 * EPS64 * growth.max())
        return replace(matrix, values=values, eps=float(eps))


def _drop_leading(centred: Floats, count: int) -> None:
    """In place. From either side's cross-products, the leading axes give the same result."""
    tall = centred if len(centred) >= centred.shape[1] else centred.T
    leading = tall.shape[1] - count, tall.shape[1] - 1
    axes = scipy_linalg().eigh(tall.T @ tall, subset_by_index=leading)[1]
    for _ in range(2):  # a huge component leaves rounding as large as a small one
        tall -= (tall @ axes) @ axes.T
