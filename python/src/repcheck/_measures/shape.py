"""Measures of the cross-products' size: as they are, or after the best rotation or matching."""

import numpy as np

from .._inputs.matrix import Matrix
from .._moments.bases import Form, plain_spread
from .._moments.spread import Spread, narrowed
from .._runtime.arrays import Floats, Indices
from .cca import singular_value_sum
from .on_moments import MomentsMeasure, column_form


class Procrustes(MomentsMeasure):
    """The cosine between two centred matrices after the best rotation: |X'Y|_* / (|X| |Y|).

    The Procrustes distance is ``sqrt(2 - 2 * score)``.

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
        narrow, wide = (form.rows() for form in sorted((a, b), key=lambda form: form.width))
        left, _, right = np.linalg.svd(narrow.T @ wide, full_matrices=False)
        wide /= np.linalg.norm(wide)
        wide -= narrow @ (left @ right / np.linalg.norm(narrow))
        return np.vecdot(wide, wide)


class MatchedCorrelation(MomentsMeasure):
    """The mean absolute correlation of columns under their best one-to-one matching.

    Constant columns are left out, and so are the wider matrix's columns that find no partner.

    Symmetric, from 0 to 1.

    References
    ----------
    Li, Yosinski, Clune, Lipson and Hopcroft (2016), Convergent learning. ICLR.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> x = np.random.default_rng(0).normal(size=(200, 5))
    >>> float(repcheck.matched_correlation([x, -x[:, ::-1]])[0, 1].round(3))
    1.0
    """

    def prepare(self, matrix: Matrix | Spread) -> Form:
        return column_form(matrix)

    def score(self, a: Form, b: Form, cross: Floats) -> float:
        from scipy.optimize import linear_sum_assignment

        left, right = a.spread.norms, b.spread.norms
        correlations = (
            np.abs(cross[left > 0][:, right > 0]) / left[left > 0, None] / right[right > 0]
        )
        return min(correlations[linear_sum_assignment(correlations, maximize=True)].mean(), 1.0)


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
        if isinstance(matrix, Matrix) and matrix.width > matrix.n_rows:
            matrix = narrowed(matrix, lambda wide, columns: wide.block(slice(None), columns))
        return column_form(matrix)

    def score(self, a: Form, b: Form, cross: Floats) -> float:
        return float(np.sum((cross + a.spread.count * np.outer(a.spread.mean, b.spread.mean)) ** 2))

    def self_score(self, form: Form) -> float:
        return self.score(form, form, form.spread.gram)

    def chance(self, forms: list[Form], pairs: Indices) -> Floats:
        count = forms[0].spread.count
        variation = np.array([np.trace(form.spread.gram) for form in forms])
        level = np.array([count * form.spread.mean @ form.spread.mean for form in forms])
        return variation[pairs].prod(axis=1) / (count - 1) + level[pairs].prod(axis=1)
