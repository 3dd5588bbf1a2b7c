"""The array that `transform` returns. What would grow with the number of pairs is lazy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.arrays import Floats, Indices
from .._runtime.memory import require_memory
from .._runtime.pickling import public, saved_part
from .._runtime.threads import computation
from .alignment import Alignment


@saved_part
@dataclass(frozen=True, eq=False)
class AlignedRuns:
    """`embeddings` is a copy, so later changes to the user's arrays do not reach lazy results."""

    alignment: Alignment
    pairs: Indices
    embeddings: np.ndarray | list[np.ndarray]
    templates: tuple[Matrix, ...]

    @classmethod
    def of(cls, alignment: Alignment, pairs: Indices, matrices: MatrixSet) -> "AlignedRuns":
        require_memory(
            8 * matrices.n_rows * sum(matrices.widths),
            "Holding the embeddings of all runs",
            "Transform fewer rows at a time.",
        )
        stored = [matrix.stored(slice(None)) for matrix in matrices]
        copies = np.stack(stored) if len(set(matrices.widths)) == 1 else list(map(np.array, stored))
        templates = tuple(replace(matrix, values=None, row_labels=None) for matrix in matrices)
        return cls(alignment, pairs, copies, templates)

    def matrix(self, run: int) -> Matrix:
        return replace(self.templates[run], values=self.embeddings[run])

    def align(self, source: int, target: int) -> Floats:
        with computation():
            return self.alignment.align(source, target, self.matrix(source))

    @cached_property
    def scores(self) -> Floats:
        matrices = tuple(map(self.matrix, range(len(self.templates))))
        with computation():
            scores = self.alignment.score(MatrixSet(matrices, self.alignment.labels))
        return scores.matrix[tuple(self.pairs.T)]

    @cached_property
    def to_reference(self) -> Floats:
        reference = self.alignment.reference
        aligned = np.empty((len(self.templates), *self.embeddings[reference].shape))
        for run in range(len(aligned)):
            aligned[run] = self.align(run, reference)
        return aligned


@public("repcheck.metrics")
class AlignedPairs(Sequence):
    """For each listed pair (i, j), run i mapped onto run j. Each is computed when it is read."""

    def __init__(self, runs: AlignedRuns) -> None:
        self._runs = runs

    def __len__(self) -> int:
        return len(self._runs.pairs)

    def __getitem__(self, index: Any) -> Any:
        pairs = self._runs.pairs[index]
        if pairs.ndim == 1:
            return self._runs.align(*pairs.tolist())
        return AlignedPairs(replace(self._runs, pairs=pairs))

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *np.shape(self._runs.embeddings)[1:])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        require_memory(
            8 * np.prod(self.shape, dtype=float),
            f"Holding all {len(self):,} aligned pairs",
            "Read them one at a time.",
        )
        return np.fromiter(self, (dtype or np.float64, self.shape[1:]), len(self))

    def __repr__(self) -> str:
        return f"<{len(self)} aligned pairs, computed when read>"


@public("repcheck.metrics")
class ConsensusEmbedding(np.ndarray):
    """The mean of the runs aligned to the reference, with the runs and their scores attached.

    Slices and arithmetic give plain arrays.

    Attributes
    ----------
    embeddings : ndarray of shape (M, n, k)
        Each run's own embedding. A list, where their widths differ.
    scores : (pairs, values)
        The listed pairs (i, j), and the R^2 of predicting run j from run i on these rows.
    reference_id : int
        The run that the others are aligned to.
    aligned_to_reference : ndarray of shape (M, n, k)
        Each run, mapped onto the reference.
    aligned_embeddings : (pairs, sequence of ndarray)
        For each listed pair, run i mapped onto run j, computed when it is read.
    """

    _runs: AlignedRuns

    def __new__(cls, values: Floats, runs: AlignedRuns) -> "ConsensusEmbedding":
        array = np.asarray(values).view(cls)
        array._runs = runs
        return array

    def __array_finalize__(self, parent: Any) -> None:
        self.__dict__.update(getattr(parent, "__dict__", {}))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (np.asarray(self), None), self.__getstate__()

    def to_frame(self) -> pd.DataFrame:
        """The consensus, with the names of the reference run's columns if it has any."""
        names = self._runs.alignment.columns[self.reference_id]
        return pd.DataFrame(np.array(self), columns=names and list(names))

    @property
    def embeddings(self) -> np.ndarray | list[np.ndarray]:
        return self._runs.embeddings

    @property
    def scores(self) -> tuple[Indices, Floats]:
        return self._runs.pairs, self._runs.scores

    @property
    def reference_id(self) -> int:
        return self._runs.alignment.reference

    @property
    def aligned_to_reference(self) -> Floats:
        return self._runs.to_reference

    @property
    def aligned_embeddings(self) -> tuple[Indices, AlignedPairs]:
        return self._runs.pairs, AlignedPairs(self._runs)
