"""The method of `rsa` that is no inner product: Kendall's tau-a."""

from typing import Any, NamedTuple

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Indices
from .._streaming.sources import Source
from .protocol import Comparison, OnPairsOfRows


class _Form(NamedTuple):
    ranks: np.ndarray
    ascending: Any


class Kendall(OnPairsOfRows):
    def __init__(self, distance: str) -> None:
        self._distance = distance

    def prepare(self, matrix: Matrix) -> _Form:
        from .._tiles.ranks import ranks_of

        ranks = ranks_of(matrix, self._distance)
        return _Form(ranks, ranks.argsort())

    def reordered(self, form: _Form, order: Indices) -> _Form:
        from .._tiles.ranks import reordered_pairs

        return _Form(reordered_pairs(form.ranks, np.array(order, np.intp)), None)

    def compare(self, a: _Form, b: _Form) -> float:
        from .._tiles.concordance import tau_a

        return tau_a(a.ascending, a.ranks, b.ranks)

    def comparison(self, source: Source, forms: list[Any]) -> Comparison:
        return _Concordances(self, source, forms)


class _Concordances(Comparison):
    def chance(self, pairs: Indices) -> Floats:
        """Any two pairs of rows change places in some order, which turns their sign."""
        return np.zeros(len(pairs))
