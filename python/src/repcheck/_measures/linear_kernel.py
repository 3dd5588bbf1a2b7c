"""The linear kernel on the feature side, and the choice of a side."""

from collections.abc import Callable

import numpy as np

from .._inputs.matrix import Matrix, MatrixSet
from .._moments.bases import Form
from .._moments.moments import Moments, left_out_moments
from .._moments.pairs import Tile, TileScore, squared_norms
from .._moments.spread import Spread
from .._runtime.arrays import Floats, Indices, slices
from .._runtime.errors import InputError
from .._runtime.memory import can_spare
from .._runtime.threads import parallel_map
from .._streaming.sources import Source
from .._tiles.precision import may_be_single
from .._tiles.products import Centring
from .._tiles.shuffles import matrices_that_fit
from .._tiles.walk import PairValues
from .estimators import Corrected, Estimator
from .on_moments import MomentsComparison, MomentsMeasure, column_form
from .on_tiles import TilesMeasure
from .protocol import Comparison, Job
from .row_products import LinearKernel

# What centring and comparing one kernel value costs, in columns of its matrix product.
_VALUE_COST = 100
# The same for fetching it in a shuffle.
_LOOK_UP_COST = 25
_KEPT_BYTES = 2**31
_ALWAYS_SAMPLE_SIDE = 64
_MANY_PAIRS = 50
_GATHERED_VALUES = 2**18


def sample_side_is_cheaper(source: Source, job: Job) -> bool:
    """Counts multiplications in double precision, for the scores and the shuffles together."""
    if isinstance(source, Moments):
        return False
    count, widths, n_mats = source.n_rows, np.array(source.widths, float), len(source)
    if count <= _ALWAYS_SAMPLE_SIDE or source.squares:
        return True
    own = widths @ widths / 2
    between = job.share * (widths.sum() ** 2 / 2 - own)
    if all(matrix.stays_sparse for matrix in source):
        return count**2 * n_mats < own + between  # the products cost little more than storing them
    columns = sum(m.width / (1 + may_be_single(m)) for m in source)
    walk = columns + n_mats * (_VALUE_COST + n_mats)
    look_up = n_mats * (_LOOK_UP_COST + job.share * n_mats * 2)
    room = matrices_that_fit(count, max(2, n_mats)) if job.shuffles else n_mats
    # Kernels that do not all fit are made again for each block of the others.
    shuffle, walks = (look_up, -(-n_mats // room)) if room >= 2 else (walk, 1)
    by_features = (own + between) * (count + _VALUE_COST)
    by_samples = count**2 / 2 * (walks * walk + job.shuffles * shuffle)
    return by_samples < by_features + job.shuffles * count * between


def linear_kernels(mats: MatrixSet, centring: Centring) -> Callable[[Matrix], PairValues]:
    kept = sum(8 * m.n_rows * min(m.n_rows, m.width) for m in mats)
    has_room = can_spare(kept, _KEPT_BYTES)

    def kernel(matrix: Matrix) -> PairValues:
        if not matrix.holds_dissimilarities:
            return LinearKernel(matrix, has_room=has_room, diagonal_counts=centring.reads_diagonal)
        from .._tiles.kernels import products_of_points

        return products_of_points(matrix)

    return kernel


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


class _Corrected(Corrected):
    def __init__(self, measure: FeatureSide, mats: Source, forms: list[Form]) -> None:
        self._biased, spreads = MomentsComparison(measure, mats, forms), [f.spread for f in forms]
        if isinstance(mats, Moments):
            self._norm_products = mats.norm_products
        else:
            needs_norms = measure.estimator.corrections(mats.n_rows)[0]
            shape = len(mats), mats.n_rows
            self._norms = _squared_row_norms(spreads) if needs_norms else np.zeros(shape)
            self._norm_products = self._norms @ self._norms.T
        own = [(np.trace(s.gram), np.vdot(s.gram, s.gram)) for s in spreads]
        super().__init__(measure, mats, forms, np.c_[own, self._norm_products.diagonal()])

    def sums(self, pairs: Indices) -> tuple[Floats, Floats]:
        if isinstance(self.source, Moments) and len(pairs) > _MANY_PAIRS:
            spans = np.array([(span.start, span.stop) for span in self.source.schema.spans])
            biased = squared_norms(Tile(self.source.products, pairs, *spans[pairs.T]))
        else:
            biased = self._biased.scores(pairs)
        return biased, self._norm_products[pairs[:, 0], pairs[:, 1]]

    def shuffled_sums(self, pairs: Indices, orders: Indices) -> tuple[Floats, Floats]:
        biased = self._biased.shuffled_scores(pairs, orders)
        norm_products, by_row = np.empty(biased.shape), np.ascontiguousarray(self._norms.T)
        for batch in slices(len(orders), max(1, _GATHERED_VALUES // by_row.size)):
            products = self._norms @ by_row.take(orders[batch], axis=0)
            norm_products[batch] = products[:, pairs[:, 0], pairs[:, 1]]
        return biased, norm_products

    def disagreement(self, i: int, j: int) -> Floats:
        """A centred kernel is UV', with two more columns for its offsets, so no pair is formed."""
        centring, lefts, rights = self._estimator.centring, [], []
        for index, sign in (i, 1), (j, -1):
            rows, scale = self.forms[index].rows(), sign / np.sqrt(self._squares[index])
            norms, ones = np.vecdot(rows, rows)[None], np.ones(len(rows))
            offsets = centring.offsets(-norms, norms)[0]
            # Of like size, so that their products cancel no more digits than the rows' do.
            size = np.sqrt(norms.mean())
            lefts.append(scale * np.c_[rows, -offsets / size, ones * size])
            rights.append(np.c_[rows, ones * size, -offsets / size])
        left, right = np.hstack(lefts), np.hstack(rights)
        diagonal = np.vecdot(left, right) * (not centring.with_diagonal)
        return np.maximum(np.vecdot(left @ (right.T @ right), left) - diagonal**2, 0)

    def variance_sums(self) -> Floats:
        return self.own if self.own[:, 2].all() else self._biased.variance_sums()

    def left_out_scores(self, pairs: Indices, folds: Indices) -> Floats | None:
        mats, widths = self.source, np.array(self.source.widths)
        assert isinstance(mats, MatrixSet)
        # Moments cover all pairs, which is too many for one matrix against a long list.
        cells, wanted = int(widths.sum()) ** 2, widths[pairs].prod(axis=1).sum() + widths @ widths
        if cells > 8 * wanted or not can_spare(48 * cells):
            return None
        if any(matrix.stays_sparse for matrix in mats):
            return None
        scores = []
        for moments in left_out_moments(mats, folds):
            if moments is None:
                return None
            rest = _Corrected(
                self.measure, moments, [Form(moments.spread(i)) for i in range(len(mats))]
            )
            if len(rest.unresolved):
                return None
            scores.append(rest.scores(pairs))
        return np.array(scores)


def _squared_row_norms(spreads: list[Spread]) -> Floats:
    norms = np.empty((len(spreads), spreads[0].count))

    def store(task: tuple[int, slice]) -> None:
        index, rows = task
        norms[index, rows] = spreads[index].squared_row_norms(rows)

    tasks = [(index, rows) for index, spread in enumerate(spreads) for rows in spread.row_blocks()]
    parallel_map(store, tasks, "Reading rows", sum(s.count * s.width for s in spreads))
    return norms
