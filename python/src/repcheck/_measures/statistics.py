"""Distances between one statistic of each matrix. They ignore which row is which."""

import numpy as np

from .._inputs.matrix import Matrix
from .._inputs.rows import row_lengths, weighted_row
from .._inputs.squares import require_features
from .._moments.spread import Spread
from .._runtime.dialect import listing, literal
from .._runtime.errors import Undefined, warn
from .._runtime.options import flag, positive_number
from .._streaming.sources import Source
from .._tiles.walk import View, walk
from .protocol import Comparison, Measure, OnPairsOfRows

# Below this sum for each row, the other rows are lost beside its pairing with itself.
_LEAST_CROWDING = 1e-6


class _Difference(Measure):
    def compare(self, a: float, b: float) -> float:
        return abs(a - b)

    def work(self, source: Source) -> float:
        return 1


class MagnitudeDifference(_Difference):
    """The difference between the lengths of the two mean rows.

    A symmetric distance, from 0 upwards, in the units of the data. It has no chance level.

    Examples
    --------
    >>> import repcheck
    >>> float(repcheck.magnitude_difference([[1, 2, 3], [-4, -5, -6]])[0, 1])
    3.0
    """

    def prepare(self, matrix: Matrix | Spread) -> float:
        mean = matrix.mean if isinstance(matrix, Spread) else weighted_row(matrix)
        return float(np.linalg.norm(mean))


class ConcentricityDifference(_Difference):
    """The difference between the two matrices' mean cosines of a row with the mean row.

    A symmetric distance, from 0 to 2. It has no chance level. A centred matrix, or one with a zero
    row, has NaN, with a warning.

    Examples
    --------
    >>> import repcheck
    >>> ray, fan = [[1, 1], [2, 2]], [[1, 0], [0, 1]]
    >>> float(repcheck.concentricity_difference([ray, fan])[0, 1].round(3))
    0.293
    """

    def prepare(self, matrix: Matrix) -> float:
        lengths = row_lengths(matrix)
        mean, mean_direction = weighted_row(matrix, lengths ** np.array([[0], [-1]]))
        # Far below the mean of unrelated rows, and far above what centring them leaves.
        if (size := np.linalg.norm(mean)) <= np.sqrt(matrix.eps / matrix.n_rows) * lengths.mean():
            raise Undefined(f"The mean row of {matrix.name} is 0, so no row has a cosine with it.")
        return float(mean_direction @ mean / size)


class UniformityDifference(_Difference, OnPairsOfRows):
    """The difference between the two matrices' log mean exp(-t d^2), over all pairs of rows.

    Here d is the Euclidean distance, and a row's pairing with itself counts.

    A symmetric distance, from 0 to log n. It has no chance level.

    Parameters
    ----------
    t : float, default 2
        How fast a pair's weight falls with its squared distance.
    sphere : bool, default False
        First scale every row to length 1.

    Examples
    --------
    >>> import repcheck
    >>> float(repcheck.uniformity_difference([[0, 0.5], [0, 1]])[0, 1].round(3))
    0.347
    """

    needs_lengths = True

    def __init__(self, t: float = 2, sphere: bool = False) -> None:
        self._rate = positive_number("t", t)
        self._distance = "cosine" if flag("sphere", sphere) else "euclidean"

    def prepare(self, matrix: Matrix) -> float:
        """Plus log n, which all matrices share."""
        from .._tiles.kernels import gaussian_kernel

        if self._distance == "cosine":
            require_features([matrix], "Scaling rows to length 1")
        count, none = matrix.n_rows, slice(0, 0)
        kernel = View(gaussian_kernel(matrix, self._distance, self._rate), np.zeros(count))
        return float(np.log1p(walk([kernel], none, none).rows.sum() / count))

    def comparison(self, source: Source, forms: list[float]) -> Comparison:
        if len(lonely := np.flatnonzero(np.array(forms) < _LEAST_CROWDING)):
            warn(
                f"The rows of {listing(source.names[index] for index in lonely)} are so far apart "
                "that only each one's pairing with itself counts, whatever their arrangement. Use "
                f"sphere={literal(True)}, or a smaller t."
            )
        return super().comparison(source, forms)
