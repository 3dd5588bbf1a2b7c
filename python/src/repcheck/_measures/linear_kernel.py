"""The estimators of HSIC, and the linear kernel on the feature side and on the sample side."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._inputs.matrix import Matrix
from .._moments.bases import Form
from .._moments.moments import Moments
from .._moments.pairs import TileScore, squared_norms
from .._moments.spread import Spread
from .._runtime.arrays import EPS64, Floats, Indices, slices
from .._runtime.errors import InputError
from .._runtime.threads import parallel_map
from .._streaming.sources import Source
from .._tiles.products import DOUBLE, DOUBLE_OFF_DIAGONAL, UNBIASED, Centring
from .._tiles.walk import PairValues, Rows, copy_tile, is_wide, sum_over_columns
from .on_moments import MomentsComparison, MomentsMeasure, column_form
from .on_tiles import TilesMeasure, cosines
from .protocol import Comparison

# Where the corrections leave less than this share of |X'X|^2, under ten digits are right.
_LEAST_SHARE = 1e-6
# What centring and comparing one kernel value costs, in columns of its matrix product.
_VALUE_COST = 100
_ALWAYS_SAMPLE_SIDE = 64
_GATHERED_VALUES = 2**18


@dataclass(frozen=True)
class Estimator:
    """HSIC is the inner product of two kernels after `centring`, over `divisor(n)`.

    With centred features and a the squared row norms, that inner product for the linear kernel is
    |X'Y|^2 - u a.a' + v sum(a) sum(a'), where `corrections(n)` gives u and v.
    """

    centring: Centring
    min_rows: int
    divisor: Callable[[int], float]
    corrections: Callable[[int], tuple[float, float]]


ESTIMATORS = {
    "gretton": Estimator(DOUBLE, 2, lambda n: (n - 1) ** 2, lambda n: (0, 0)),
    "song": Estimator(
        UNBIASED, 4, lambda n: n * (n - 3), lambda n: (n / (n - 2), 1 / ((n - 1) * (n - 2)))
    ),
    "lange": Estimator(DOUBLE_OFF_DIAGONAL, 4, lambda n: n * (n - 3), lambda n: (1, 0)),
}


def sample_side_is_cheaper(source: Source) -> bool:
    count, width = source.n_rows, sum(source.widths)
    per_pair_of_rows = width + len(source) * (_VALUE_COST + len(source))
    is_cheaper = count <= _ALWAYS_SAMPLE_SIDE or count * per_pair_of_rows < width**2
    return is_cheaper and not isinstance(source, Moments)


class FeatureSide(MomentsMeasure):
    """A `kernel` measure with the linear kernel, from the columns' cross-products."""

    def __init__(self, kernel: TilesMeasure, estimator: Estimator) -> None:
        self.kernel, self.estimator = kernel, estimator

    def prepare(self, matrix: Matrix | Spread) -> Form:
        return column_form(matrix)

    def score(self, a: Form, b: Form, cross: Floats) -> float:
        """Before the corrections and the scaling, which `_Corrected` makes."""
        return float(np.vdot(cross, cross))

    def tile_score(self, forms: list[Form]) -> TileScore:
        return squared_norms

    def comparison(self, source: Source, forms: list[Form]) -> Comparison:
        corrected = _Corrected(self, source, forms)
        if not len(corrected.unresolved):
            return corrected
        if isinstance(source, Moments):
            raise InputError(
                f"A few rows of {source.names[corrected.unresolved[0]]} are so far from the rest "
                "that stored moments cannot resolve the debiased estimate. Pass the matrices "
                "themselves, drop those rows, or use the biased estimate."
            )
        return self.kernel.comparison(source, self.kernel.each(self.kernel.prepare, source))


class _Corrected(MomentsComparison):
    def __init__(self, measure: FeatureSide, mats: Source, forms: list[Form]) -> None:
        super().__init__(measure, mats, forms)
        self._count, self._estimator = mats.n_rows, measure.estimator
        self._norm_weight, self._trace_weight = self._estimator.corrections(mats.n_rows)
        spreads = [form.spread for form in forms]
        self._traces = np.array([np.trace(spread.gram) for spread in spreads])
        if isinstance(mats, Moments):
            self._norm_products = mats.norm_products
        elif self._norm_weight:
            self._norms = _squared_row_norms(spreads)
            self._norm_products = self._norms @ self._norms.T
        else:
            self._norm_products = np.zeros((len(mats),) * 2)
        biased = np.array([np.vdot(spread.gram, spread.gram) for spread in spreads])
        own = np.column_stack([np.arange(len(mats))] * 2)
        self._squares = self._corrected(biased, self._norm_products.diagonal(), own)
        self.unresolved = np.flatnonzero(self._squares <= _LEAST_SHARE * biased)

    def scores(self, pairs: Indices) -> Floats:
        norm_products = self._norm_products[pairs[:, 0], pairs[:, 1]]
        products = self._corrected(super().scores(pairs), norm_products, pairs)
        return self._scaled(products, pairs)

    def self_scores(self, indices: Indices) -> Floats:
        return self._scaled(self._squares[indices], np.column_stack([indices, indices]))

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        biased = super().shuffled_scores(pairs, orders)
        norm_products = np.zeros(biased.shape)
        if self._norm_weight:
            by_row = np.ascontiguousarray(self._norms.T)
            for batch in slices(len(orders), max(1, _GATHERED_VALUES // by_row.size)):
                products = self._norms @ by_row.take(orders[batch], axis=0)
                norm_products[batch] = products[:, pairs[:, 0], pairs[:, 1]]
        return self._scaled(self._corrected(biased, norm_products, pairs), pairs)

    def chance(self, pairs: Indices) -> Floats:
        left, right = self._traces[pairs.T]
        return self._scaled(self._estimator.centring.mean_product(left, right, self._count), pairs)

    def _corrected(self, biased: Floats, norm_products: Floats, pairs: Indices) -> Floats:
        left, right = self._traces[pairs.T]
        return biased - self._norm_weight * norm_products + self._trace_weight * left * right

    def _scaled(self, products: Floats, pairs: Indices) -> Floats:
        if self.measure.kernel.why_zero:
            return cosines(products, *self._squares[pairs.T])
        return products / self._estimator.divisor(self._count)


def _squared_row_norms(spreads: list[Spread]) -> Floats:
    norms = np.empty((len(spreads), spreads[0].count))

    def measure_rows(task: tuple[int, slice]) -> None:
        index, rows = task
        centred = spreads[index].centred(rows)
        norms[index, rows] = np.vecdot(centred, centred)

    tasks = [
        (index, rows)
        for index, spread in enumerate(spreads)
        for rows in slices(spread.count, max(1, _GATHERED_VALUES // spread.width))
    ]
    parallel_map(measure_rows, tasks, "Reading rows", sum(s.count * s.width for s in spreads))
    return norms


class LinearKernel(PairValues):
    """Products of the rows about a typical row, which unlike the mean ignores an outlier."""

    def __init__(self, matrix: Matrix) -> None:
        self.count, self._matrix, self._shift = matrix.n_rows, matrix, matrix.typical_row()
        self._square = sum_over_columns(matrix, self._products) if is_wide(matrix) else None
        if self._square is None:
            blocks = (matrix.shifted(rows, self._shift) for rows in matrix.row_blocks())
            norms = np.concatenate([np.vecdot(block, block) for block in blocks])
        else:
            norms = self._square.diagonal()
        self.diagonal = norms
        # A product's error goes with the norms of its two rows, however small the product is.
        self._error = 64 * EPS64 * np.sqrt(2 * norms[1:] @ norms[:-1].cumsum()) / len(norms)

    def fill(
        self, rows: Rows, columns: Rows, offsets: Floats, on_diagonal: bool, out: Floats
    ) -> tuple[Floats, Floats, float]:
        if self._square is None:
            self._products(rows, columns, slice(None), out)
        else:
            copy_tile(self._square, rows, columns, out)
        if offsets[rows].any() or offsets[columns].any():
            out -= offsets[rows, None]
            out -= offsets[columns]
        if on_diagonal:
            np.fill_diagonal(out, 0)
        height, width = out.shape
        return out @ np.ones(width), np.ones(height) @ out, float(np.vdot(out, out))

    def rounding(self, size: float) -> float:
        return float(self._error)

    def _products(
        self, rows: Rows, columns: Rows, features: slice, out: Floats | None = None
    ) -> Floats:
        def read(part: Rows) -> Floats:
            stored = self._matrix.stored(part, features)
            block = _padded(*stored.shape)
            block[:] = stored
            block -= self._shift[features]
            return block

        left = read(rows)
        right = left if rows is columns else read(columns)
        return np.matmul(left, right.T, out=_padded(len(left), len(right)) if out is None else out)


def _padded(height: int, width: int) -> Floats:
    """Rows that lie a power of two apart compete for the same lines of the cache."""
    return np.empty((height, width + 8))[:, :width]
