"""What can be told of the rows: of runs, or of any data that an ensemble's estimator takes."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._inputs.checks import read_matrix
from .._inputs.column_names import in_column_order
from .._inputs.containers import is_data_frame, unpack
from .._inputs.dependence import Dependence, read_dependence
from .._inputs.matrix import Matrix, MatrixSet
from .._inputs.samples import labels_of_tokens
from .._inputs.series import MOST_COLUMNS
from .._inputs.sorting import is_only_sorted
from .._maps.runs import Pair
from .._runtime.dialect import spell
from .._runtime.errors import InputError
from .._runtime.forks import cached_property


@dataclass(frozen=True, eq=False)
class Data:
    """`columns` are those of numbers, perhaps with gaps. `is_whole` if there are no others.

    A vector of text has `hashes`, by which its rows are known again.
    """

    n_rows: int
    columns: Matrix | None = None
    is_whole: bool = True
    hashes: Matrix | None = None

    @classmethod
    def of(cls, X: Any) -> "Data":
        count, name = row_count(X), spell(python="X", r="x")
        is_vector = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
        is_at_hand = count and not hasattr(X, "dask")
        if is_at_hand and is_vector and isinstance(next(iter(X)), str):
            return cls(count, hashes=_hashes(X))
        if is_at_hand:
            with suppress(InputError):
                return cls(count, unpack(X, name))
        if is_data_frame(X):
            import narwhals as nw

            with suppress(InputError, ValueError):  # narwhals refuses repeated column names
                numeric = nw.from_native(X, eager_only=True).select(nw.selectors.numeric())
                return cls(count, unpack(numeric.to_native(), name), is_whole=False)
        return cls(count)

    def numbers(self, names: Sequence[str] | None = None) -> Matrix | None:
        """All of the data, if it is finite numbers. Named columns come in the order of `names`."""
        if self.columns is not None and self.is_whole:
            with suppress(InputError):
                return in_column_order(read_matrix(self.columns, min_rows=1), names, "the ensemble")
        return None

    def dependence(self, series: Any, clusters: Any) -> Dependence:
        """Data with no numbers counts as a series only if the user says so."""
        series = False if series is None and self.n_rows < 2 else series
        matrix = self._filled
        return dependence_of(MatrixSet((matrix, matrix), ("", "")), [(0, 1)], series, clusters)

    @property
    def is_sorted(self) -> bool:
        return is_only_sorted(_fullest_columns(self._filled))

    @cached_property
    def _filled(self) -> Matrix:
        if self.columns is None or not self.columns.width:
            return Matrix(np.zeros((self.n_rows, 1)), spell(python="X", r="x"))
        return _with_gaps_filled(self.columns)


def dependence_of(
    matrices: MatrixSet, pairs: list[Pair], series: Any, clusters: Any, may_be_sorted: bool = True
) -> Dependence:
    """As `similarity` reads it. But runs of sorted data are known to be sorted alike."""
    clusters = labels_of_tokens(matrices, None, clusters)[1]
    matrices = matrices.each(_fullest_columns)
    found = read_dependence(matrices, np.array(pairs), None, clusters, series, may_be_sorted=False)
    # Most runs decide, since one in several may seem to be sorted, or not to be, by accident.
    is_unsure = found.series and series is None and may_be_sorted
    if is_unsure and 2 * sum(map(is_only_sorted, matrices)) > len(matrices):
        return found.without_series
    return replace(found)  # without the cached values, which would go into cache keys


def _fullest_columns(matrix: Matrix) -> Matrix:
    """Of a wide sparse matrix, whose evenly spaced ones would be next to empty."""
    if isinstance(matrix.values, np.ndarray) or matrix.width <= MOST_COLUMNS:
        return matrix
    counts = np.bincount(matrix.values.indices, minlength=matrix.width)
    fullest = np.argsort(-counts, kind="stable")[:MOST_COLUMNS]
    return replace(matrix, values=matrix.values[:, fullest], columns=None)


def row_count(data: Any) -> int:
    shape: Sequence[int] = (
        (len(data),) if isinstance(data, list | tuple) else getattr(data, "shape", ())
    )
    return shape[0] if len(shape) else 0


def _hashes(texts: Iterable[Any]) -> Matrix:
    encoded = (str(text).encode(errors="surrogatepass") for text in texts)
    digests = b"".join(hashlib.blake2b(text, digest_size=12).digest() for text in encoded)
    return Matrix(np.frombuffer(digests, "<u4").reshape(-1, 3).astype(np.float64))


def _with_gaps_filled(matrix: Matrix) -> Matrix:
    values = matrix.values
    if not isinstance(values, np.ndarray):
        values = values.copy()
        values.data[~np.isfinite(values.data)] = 0
    elif not all(np.isfinite(values[rows]).all() for rows in matrix.row_blocks()):
        masked = np.ma.masked_invalid(values)
        values = np.where(masked.mask, masked.mean(axis=0).filled(0), values)
    return replace(matrix, values=values)
