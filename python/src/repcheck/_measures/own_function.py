"""A user's function of two matrices, as a measure."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.dialect import literal
from .._runtime.errors import InputTypeError
from .._runtime.threads import progress
from .protocol import Measure, Task

# A distance's rounding, as a share of the distance between unrelated rows.
_NO_DISTANCE = 1e-6


class OwnFunction(Measure):
    """It runs on the caller's thread, as R's functions must, and may write to its matrices."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    def prepare(self, matrix: Matrix) -> Matrix:
        return matrix

    def compare(self, a: Matrix, b: Matrix) -> float:
        score = self._function(a.dense().copy(), b.dense().copy(), **self._options)
        values = np.asarray(score.item() if getattr(score, "shape", None) == () else score)
        if values.size != 1 or values.dtype.kind not in "iuf":
            found = f"{values.size} values" if values.size != 1 else literal(values.item())
            raise InputTypeError(
                f"The measure must return one number, but for {a.name} and {b.name} it returned "
                f"{found}."
            )
        return float(values.item())

    def each(self, action: Task, source: Any) -> list[Any]:
        return list(map(action, source))

    def run(self, task: Task, items: list[Any], description: str, work: float) -> list[Any]:
        return list(map(task, progress(items, len(items), description)))

    def is_distance(self, mats: MatrixSet) -> bool:
        """Whether a copy scores 0 and a shuffled copy more."""
        matrix = next((matrix for matrix in mats if not matrix.is_constant()), mats[0])
        shuffled = matrix.take(np.random.default_rng(0).permutation(matrix.n_rows))
        try:
            return abs(self.compare(matrix, matrix)) < _NO_DISTANCE * self.compare(matrix, shuffled)
        except Exception:  # it may be meant only for a matrix of each set
            return False
