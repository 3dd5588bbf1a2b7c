"""Input that has passed the door, read by blocks as C-ordered float64."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from .._runtime.arrays import EPS64, Floats, Indices, slices
from .._runtime.devices import device_of, library_of, sent_to
from .._runtime.dialect import literal, position
from .._runtime.memory import require_memory
from .._runtime.pickling import saved_part

_BLOCK_VALUES = 2**17
_SAMPLE_ROWS = 15
# Sparse products pay up to this share of filled cells, and from this many dense multiplications.
_MOST_FILLED, _LEAST_SPARSE_WORK = 0.1, 2**30


@saved_part
@dataclass(frozen=True, eq=False)
class Matrix:
    """A 2-D array, CSR matrix or GPU tensor of finite numbers, in the dtype and order it came in.

    `name` is how messages call it, and `eps` is the machine epsilon of the type it was rounded to.
    Where rows are tokens or pixels, `samples` has the sample of each.
    """

    values: Any
    name: str = "the matrix"
    eps: float = EPS64
    columns: tuple[str, ...] | None = None
    row_labels: Any = None
    samples: Indices | None = None
    holds_dissimilarities: ClassVar[bool] = False

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def device(self) -> Any:
        return device_of(self.values)

    def on_host(self) -> "Matrix":
        return self if self.device is None else replace(self, values=self.stored(slice(None)))

    def stored(self, rows: slice | Indices, columns: slice = slice(None)) -> np.ndarray:
        """A dense piece in the stored dtype and order. It may be the user's memory."""
        # SciPy cannot take chosen rows and spaced columns in one step.
        in_steps = columns.step is not None and hasattr(self.values, "nnz")
        piece = self.values[rows][:, columns] if in_steps else self.values[rows, columns]
        if isinstance(piece, np.ndarray):
            return piece
        if device_of(piece) is None:
            return piece.toarray()
        return (piece if piece.itemsize >= 4 else piece.float()).numpy(force=True)

    def block(self, rows: slice | Indices, columns: slice = slice(None)) -> Floats:
        """Memory order changes the last bits, so computing starts from this. Never write to it."""
        return np.ascontiguousarray(self.stored(rows, columns), dtype=np.float64)

    def shifted(self, rows: slice | Indices, shift: Floats, out: Floats | None = None) -> Floats:
        """A block minus `shift`, in `out`, which may be on the rows' device, or in a new array."""
        if (device := device_of(out)) is not None:
            return library_of(device).subtract(self.values[rows], sent_to(device, shift), out=out)
        return np.subtract(self.stored(rows), shift, out=out, dtype=np.float64, order="C")

    @property
    def stays_sparse(self) -> bool:
        cells = self.n_rows * self.width
        is_large = cells * min(self.values.shape) >= _LEAST_SPARSE_WORK
        return is_large and getattr(self.values, "nnz", cells) <= _MOST_FILLED * cells

    def sparsely_shifted(self, shift: Floats) -> Any:
        """For a typical row, which is 0 wherever most rows are."""
        values, csr = self.values.astype(np.float64, copy=False), type(self.values)
        return values - csr(np.ones((self.n_rows, 1))) @ csr(shift[None]) if shift.any() else values

    def dense(self) -> Floats:
        """All rows. Never write to it."""
        values = self.values
        ready = isinstance(values, np.ndarray) and values.flags.c_contiguous
        if not (ready and values.dtype == np.float64):
            require_memory(
                8 * self.n_rows * self.width,
                f"Holding {self.name} in double precision",
                "Use fewer rows or columns.",
            )
        return self.block(slice(None))

    def row_blocks(self, min_rows: int = 1) -> list[slice]:
        """Slices of rows that fit in cache."""
        return slices(self.n_rows, max(min_rows, _BLOCK_VALUES // self.width))

    def take(self, rows: slice | Indices) -> "Matrix":
        return replace(self, values=self.values[rows], row_labels=None, samples=None)

    def as_features(self) -> "Matrix":
        """For what must add and subtract rows. Dissimilarities give their principal coordinates."""
        return self

    @property
    def sample_rows(self) -> slice:
        return slice(None, None, max(1, self.n_rows // _SAMPLE_ROWS))

    def typical_row(self) -> Floats:
        """Near the mean, yet made of the columns' own values, so a constant column shifts to 0."""
        sample = self.block(self.sample_rows)
        return np.sort(sample, axis=0)[len(sample) // 2]

    def is_constant(self) -> bool:
        """Whether all rows are the same."""
        first, second = self.stored(slice(2))[[0, -1]]
        if (first != second).any():
            return False
        return all((self.stored(rows) == first).all() for rows in self.row_blocks())

    def column_name(self, column: int) -> str:
        place = str(position(column))
        label = self.columns[column] if self.columns else place
        return f"column {place if label == place else literal(label)}"


@dataclass(frozen=True, eq=False)
class MatrixSet:
    """Matrices with the same rows. `labels` are the user's names, or positions.

    `confounds` are not compared, but lose and keep the same rows.
    """

    matrices: tuple[Matrix, ...]
    labels: tuple[str, ...]
    confounds: tuple[Matrix, ...] = ()

    def __len__(self) -> int:
        return len(self.matrices)

    def __iter__(self) -> Iterator[Matrix]:
        return iter(self.matrices)

    def __getitem__(self, index: int) -> Matrix:
        return self.matrices[index]

    @property
    def n_rows(self) -> int:
        return self.matrices[0].n_rows

    @property
    def names(self) -> list[str]:
        return [matrix.name for matrix in self]

    @property
    def widths(self) -> list[int]:
        return [matrix.width for matrix in self]

    @property
    def device(self) -> Any:
        """All are on one device, or on the host."""
        return self.matrices[0].device

    def on_host(self) -> "MatrixSet":
        return self if self.device is None else self.each(Matrix.on_host)

    def each(self, change: Callable[[Matrix], Matrix]) -> "MatrixSet":
        return MatrixSet(tuple(map(change, self)), self.labels, tuple(map(change, self.confounds)))

    @property
    def squares(self) -> list[Matrix]:
        """Those that hold dissimilarities."""
        return [matrix for matrix in self if matrix.holds_dissimilarities]

    def constant(self) -> list[bool]:
        return [matrix.is_constant() for matrix in self]

    def select(self, indices: list[int]) -> "MatrixSet":
        labels = tuple(self.labels[i] for i in indices)
        return MatrixSet(tuple(self[i] for i in indices), labels, self.confounds)

    def take(self, rows: slice | Indices) -> "MatrixSet":
        return self.each(lambda matrix: matrix.take(rows))
