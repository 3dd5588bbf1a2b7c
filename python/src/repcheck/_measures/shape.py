"""Measures of the cross-products' size: as they are, or after the best rotation."""

from typing import Any, NamedTuple

import numpy as np

from .._inputs.matrix import Matrix
from .._inputs.rows import row_lengths
from .._moments.bases import Form, plain_spread
from .._moments.spread import Spread, no_wider_than_long
from .._runtime.arrays import Floats, Indices
from .._streaming.sources import Source
from .cancelling import NEAR
from .cca import singular_value_sum
from .on_moments import MomentsMeasure, column_form
from .protocol import Comparison, Measure
from .residuals import Gaps, Residual


class Procrustes(MomentsMeasure):
    """The cosine between two centred matrices after the best rotation: |X'Y|_* / (|X| |Y|).

    `orthogonal_procrustes` is ``sqrt(2 - 2 * score)``, and `angular_shape` its arc cosine.

    Symmetric, from 0 to 1.

    References
    ----------
    Ding, Denain and Steinhardt (2021), Grounding representation similarity with statistical
    testing. NeurIPS.

    Examples
    --------
    >>> import repcheck
    >>> square, turned = [[0, 0], [1, 0], [1, 1], [0, 1]], [[0, 1], [1, 0], [0, -1], [-1, 0]]
    >>> float(repcheck.procrustes([square, turned])[0, 1].round(3))
    1.0
    """

    def prepare(self, matrix: Matrix | Spread) -> Form:
        return Form(plain_spread(matrix))

    def score(self, a: Form, b: Form, cross: Floats) -> float:
        sizes = np.linalg.norm(a.spread.norms) * np.linalg.norm(b.spread.norms)
        return min(singular_value_sum(cross) / float(sizes), 1.0)

    def disagreement(self, a: Form, b: Form) -> Floats:
        """Each row's squared distance from its partner, once the narrower matrix is rotated."""
        left, right = a.rows(), b.rows()
        gaps = OrthogonalProcrustes().fitted(a, b, left.T @ right)(left, right)
        return np.vecdot(gaps, gaps)


class ProcrustesSizeAndShape(Residual):
    """What is left between two centred matrices after the best rotation: the least |XR - Y|.

    The narrower matrix is padded with zeros.

    A symmetric distance, from 0 upwards, in the units of the data.

    Examples
    --------
    >>> import repcheck
    >>> float(repcheck.procrustes_size_and_shape([[1, 1, 3, 3], [4, 4, 0, 0]])[0, 1].round(3))
    2.0
    """

    def prepare(self, matrix: Matrix | Spread) -> Form:
        return Form(plain_spread(matrix))

    def squared(self, a: Form, b: Form, cross: Floats) -> float:
        size, twice = self.size(a) + self.size(b), 2 * self.scale(a) * self.scale(b)
        rest = size - twice * singular_value_sum(cross)
        return rest if rest > NEAR * size else size - twice * float(np.linalg.svdvals(cross).sum())

    def fitted(self, a: Form, b: Form, cross: Floats) -> Gaps:
        turn, first, second = _rotation(cross), self.scale(a), self.scale(b)
        if a.width <= b.width:
            return lambda x, y: x @ (first * turn) - second * y
        return lambda x, y: y @ (second * turn.T) - first * x


class OrthogonalProcrustes(ProcrustesSizeAndShape):
    """`procrustes_size_and_shape` of the centred matrices, each scaled to norm 1.

    A symmetric distance, from 0 to the square root of 2.

    Examples
    --------
    >>> import repcheck
    >>> float(repcheck.orthogonal_procrustes([[1, 1, 3, 3], [0, 5, 0, 5]])[0, 1].round(3))
    1.414
    """

    def scale(self, form: Form) -> float:
        return 1 / float(np.linalg.norm(form.spread.norms))


class AngularShape(OrthogonalProcrustes):
    """The angle, in radians, between two centred matrices after the best rotation.

    A symmetric distance, from 0 to pi / 2.

    Examples
    --------
    >>> import repcheck
    >>> float(repcheck.angular_shape([[1, 1, 3, 3], [0, 5, 0, 5]])[0, 1].round(3))
    1.571
    """

    def finish(self, distance: float) -> float:
        return float(2 * np.arcsin(distance / 2))


class _Rows(NamedTuple):
    values: Floats
    lengths: Floats


class AlignedCosine(Measure):
    """The mean cosine between matching rows, after the best rotation of the uncentred matrices.

    Symmetric, from -1 to 1. A matrix with a zero row has NaN, with a warning that names it.

    Examples
    --------
    >>> import repcheck
    >>> x, turned = [[1, 0], [0, 2], [3, 3]], [[0, 1], [-2, 0], [-3, 3]]
    >>> float(repcheck.aligned_cosine([x, turned])[0, 1].round(3))
    1.0
    """

    def prepare(self, matrix: Matrix) -> _Rows:
        lengths = row_lengths(matrix)
        return _Rows(no_wider_than_long(matrix).dense(), lengths)

    def reordered(self, form: _Rows, order: Indices) -> _Rows:
        return _Rows(form.values[order], form.lengths[order])

    def compare(self, a: _Rows, b: _Rows) -> float:
        return float(np.clip(_aligned_cosines(a, b).mean(), -1, 1))

    def work(self, source: Source) -> float:
        width = min(source.n_rows, max(source.widths))
        return source.n_rows * width * (2 + width / 16) + 4 * width**3

    def self_score(self, form: Any) -> float:
        return 1.0

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
        return _AlignedComparison(self, source, forms)


class _AlignedComparison(Comparison):
    def disagreement(self, i: int, j: int) -> Floats:
        return np.maximum(1 - _aligned_cosines(self.forms[i], self.forms[j]), 0)


def _aligned_cosines(a: _Rows, b: _Rows) -> Floats:
    turned = a.values @ _rotation(a.values.T @ b.values)
    return np.vecdot(turned, b.values) / a.lengths / b.lengths


def _rotation(cross: Floats) -> Floats:
    left, _, right = np.linalg.svd(cross, full_matrices=False)
    return left @ right


class DotProduct(MomentsMeasure):
    """The sum of squares of X'Y, neither centred nor normalised.

    Symmetric, from 0 upwards, in the units of the data.

    References
    ----------
    Kornblith, Norouzi, Lee and Hinton (2019), Similarity of neural network representations
    revisited. ICML.

    Examples
    --------
    >>> import repcheck
    >>> repcheck.dot_product([[1, 2, 3], [1, 0, 1]]).round(3)
    array([[196.,  16.],
           [ 16.,   4.]])
    """

    def prepare(self, matrix: Matrix | Spread) -> Form:
        return column_form(no_wider_than_long(matrix) if isinstance(matrix, Matrix) else matrix)

    def score(self, a: Form, b: Form, cross: Floats) -> float:
        return float(np.sum((cross + a.spread.count * np.outer(a.spread.mean, b.spread.mean)) ** 2))

    def self_score(self, form: Form) -> float:
        return self.score(form, form, form.spread.gram)

    def chance(self, forms: list[Form], pairs: Indices) -> Floats:
        count = forms[0].spread.count
        variation = np.array([np.trace(form.spread.gram) for form in forms])
        level = np.array([count * form.spread.mean @ form.spread.mean for form in forms])
        return variation[pairs].prod(axis=1) / (count - 1) + level[pairs].prod(axis=1)
