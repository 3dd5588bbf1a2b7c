"""What a measure is: `prepare` gives a matrix's form, and `compare` the score of two forms."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from .._inputs.dependence import Dependence
from .._inputs.matrix import MatrixSet
from .._inputs.squares import as_lengths
from .._moments.concentration import sums_of_rows, sums_of_spread
from .._moments.moments import Moments
from .._moments.spread import each_matrix
from .._runtime.arrays import Floats, Indices
from .._runtime.dialect import listing
from .._runtime.errors import InputError, Undefined, warn
from .._runtime.threads import parallel_map
from .._streaming.sources import Source
from .._tiles.walk import prepare_all

Task = Callable[[Any], Any]


class Job(NamedTuple):
    """What will be asked: this `share` of all pairs of matrices, and so many `shuffles` of them.

    A measure that holds out rows needs their `dependence`, and `series` as the user gave it.
    """

    share: float = 1
    shuffles: int = 0
    dependence: Dependence | None = None
    series: bool | None = None


SCORES_OF_ALL_PAIRS = Job()


class Measure(ABC):
    """`__init__` takes the options and checks them. The class's docstring is the function's."""

    # Whether it compares the rows' own products, and whether it is a CKA with the unbiased HSIC.
    is_linear = is_debiased = False
    # Whether it takes dissimilarities for lengths, which cannot be negative.
    needs_lengths = False

    @abstractmethod
    def prepare(self, matrix: Any) -> Any:
        """The form of a `Matrix` that is not constant or, if the measure streams, of a `Spread`.

        Raises `Undefined` for one that has no score.
        """

    @abstractmethod
    def compare(self, a: Any, b: Any) -> float:
        """The score of two forms."""

    def self_score(self, form: Any) -> float | None:
        """The score of a form with itself, where that is known without comparing."""
        return None

    def reordered(self, form: Any, order: Indices) -> Any:
        """The form of the same rows in `order`, where that is quicker than preparing them anew.

        It only ever comes second in `compare`.
        """
        return None

    def shown(self, options: dict[str, Any]) -> dict[str, Any]:
        """The options as a result keeps them: with words in place of data."""
        return options

    def with_confounds(self, source: Source) -> Source:
        """The source, with any matrices that the options hold."""
        return source

    def given_confounds(self, mats: MatrixSet, in_time: bool) -> tuple["Measure", Floats]:
        """For tests: a measure that leaves no trace of them, and how far they set rows apart."""
        raise NotImplementedError

    def for_job(self, source: Source, job: Job) -> "Measure":
        """May refuse these matrices, or give an equal measure that is cheaper for them.

        It is called on a copy, which may keep what it learns.
        """
        return self

    def for_device(self, mats: MatrixSet, job: Job) -> "Measure | None":
        """An equal measure that reads these tensors on their GPU. For None they go to the host."""
        return None

    def comparison(self, source: Source, forms: list[Any]) -> "Comparison":
        """Fast paths go in a subclass of `Comparison`, which this then returns."""
        return Comparison(self, source, forms)

    def each(self, action: Task, source: Source) -> list[Any]:
        """Share the matrices among the workers."""
        if isinstance(source, Moments):
            return parallel_map(action, map(source.spread, range(len(source))), "Preparing")
        return each_matrix(action, source.matrices)

    def work(self, source: Source) -> float:
        """About how many values one `compare` visits, where that may be too few for threads."""
        return math.inf

    def run(self, task: Task, items: list[Any], description: str, work: float) -> list[Any]:
        return parallel_map(task, items, description, work)


class OnPairsOfRows(Measure):
    """Its preparation walks the pairs of rows, which the workers may share for each matrix."""

    def each(self, action: Task, source: Any) -> list[Any]:
        return prepare_all(action, source)


class Comparison:
    """Matrices with their forms. These methods are the plain way, which defines the fast ones.

    `pairs` is an (m, 2) array with m >= 1.
    """

    def __init__(self, measure: Any, source: Source, forms: list[Any]) -> None:
        self.measure, self.source, self.forms = measure, source, forms

    def scores(self, pairs: Indices) -> Floats:
        """One score for each pair of different matrices."""

        def score(pair: list[int]) -> float:
            return self.measure.compare(self.forms[pair[0]], self.forms[pair[1]])

        work = len(pairs) * self.measure.work(self.source)
        return np.array(self.measure.run(score, pairs.tolist(), "Comparing", work), float)

    def self_scores(self, indices: Indices) -> Floats:
        known = [self.measure.self_score(self.forms[index]) for index in indices]
        if None in known:
            return Comparison.scores(self, np.column_stack([indices, indices]))
        return np.array(known, float)

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        """A row of scores for each order: matrix i against `matrix_j[order]`, also for i = j."""
        source, out = self.source, np.empty((len(orders), len(pairs)))
        assert isinstance(source, MatrixSet)

        def score(task: tuple[int, int]) -> None:
            shuffle, right = task
            form = self.measure.reordered(self.forms[right], orders[shuffle])
            if form is None:
                form = self.measure.prepare(source[right].take(orders[shuffle]))
            for place in np.flatnonzero(pairs[:, 1] == right):
                out[shuffle, place] = self.measure.compare(self.forms[pairs[place, 0]], form)

        rights = np.unique(pairs[:, 1]).tolist()
        tasks = [(k, j) for k in range(len(orders)) for j in rights]
        self.measure.run(score, tasks, "Shuffling", out.size * self.measure.work(source))
        return out

    def left_out_scores(self, pairs: Indices, folds: Indices) -> Floats | None:
        """A row of scores without each fold, where that is quicker than preparing the rest anew."""
        return None

    def chance(self, pairs: Indices) -> Floats | None:
        """The mean of `shuffled_scores` over all orders, where it has a closed form."""
        return None

    def errors(self, pairs: Indices) -> Floats:
        """How far single precision, or a difference of large sums, may have moved the scores."""
        return np.zeros(len(pairs))

    def variance_sums(self) -> Floats:
        """For each matrix, the three sums that `_moments.concentration` describes."""
        if isinstance(source := self.source, Moments):
            sums = [sums_of_spread(source.spread(index))[:2] for index in range(len(source))]
            return np.c_[sums, source.norm_products.diagonal()]
        return np.array(each_matrix(sums_of_rows, source.matrices))

    def kept_ranks(self) -> Indices | None:
        """How many dimensions of each matrix are compared, if the measure chooses some."""
        return None

    def disagreement(self, i: int, j: int) -> Floats | None:
        """For each row a share, never negative, in proportion to its part in 1 - score."""
        return None


class Prepared:
    """A comparison that answers for all matrices: NaN, with one warning, where it cannot score."""

    def __init__(self, measure: Measure, source: Source, job: Job = SCORES_OF_ALL_PAIRS) -> None:
        if isinstance(source, MatrixSet) and source.device is not None:
            there = measure.for_device(source, job)
            measure, source = (measure, source.on_host()) if there is None else (there, source)
        if isinstance(source, MatrixSet) and measure.needs_lengths:
            source = as_lengths(source)
        self.n_rows = source.n_rows
        constant, reasons = np.array(source.constant()), []
        kept, self._place = np.flatnonzero(~constant), np.full(len(source), -1)
        if constant.any():
            names = names_where(source, constant)
            reasons.append(f"Nothing varies in {names}: a constant matrix has no similarity.")

        def attempt(matrix: Any) -> Any:
            try:
                return measure.prepare(matrix)
            except Undefined as reason:
                return reason.with_traceback(None)

        def only(indices: Indices) -> Source:
            return source if len(indices) == len(source) else source.select(indices.tolist())

        self._comparison: Any = None
        if len(kept):
            measure = copy(measure).for_job(varying := only(kept), job)
            forms = measure.each(attempt, varying)
            reasons += [str(form) for form in forms if isinstance(form, Undefined)]
            kept = kept[[not isinstance(form, Undefined) for form in forms]]
        if len(kept):
            self._place[kept] = np.arange(len(kept))
            defined = [form for form in forms if not isinstance(form, Undefined)]
            self._comparison = measure.comparison(only(kept), defined)
        if reasons:
            warn_of_no_score(" ".join(reasons))

    def scores(self, pairs: Indices) -> Floats:
        places, defined = self._places(pairs)
        same = places[:, 0] == places[:, 1]
        out = np.full(len(pairs), np.nan)
        if (own := defined & same).any():
            out[own] = self._comparison.self_scores(places[own, 0])
        if (between := defined & ~same).any():
            out[between] = self._comparison.scores(places[between])
        return out

    def shuffled_scores(self, pairs: Indices, orders: Indices) -> Floats:
        return self._ask(
            lambda own: self._comparison.shuffled_scores(own, orders), pairs, len(orders)
        )

    def left_out_scores(self, pairs: Indices, folds: Indices) -> Floats | None:
        return self._ask(
            lambda own: self._comparison.left_out_scores(own, folds), pairs, int(folds.max()) + 1
        )

    def chance(self, pairs: Indices) -> Floats | None:
        return self._ask(lambda own: self._comparison.chance(own), pairs)

    def errors(self, pairs: Indices) -> Floats:
        return self._ask(lambda own: self._comparison.errors(own), pairs)

    def variance_sums(self) -> Floats:
        out = np.full((len(self._place), 3), np.nan)
        if self._comparison is not None:
            out[self._place >= 0] = self._comparison.variance_sums()
        return out

    def kept_ranks(self) -> Indices | None:
        """0 for a matrix with no score."""
        ranks = self._comparison and self._comparison.kept_ranks()
        return None if ranks is None else np.append(ranks, 0)[self._place]

    def disagreement(self, i: int, j: int) -> Floats | None:
        """Of two matrices that have a score."""
        return self._comparison.disagreement(*self._place[[i, j]].tolist())

    def _ask(self, question: Callable[[Indices], Any], pairs: Indices, *shape: int) -> Any:
        """The answers for the pairs that have scores, and NaN for the rest. None stays None."""
        places, defined = self._places(pairs)
        out = np.full((*shape, len(pairs)), np.nan)
        if defined.any():
            if (answers := question(places[defined])) is None:
                return None
            out[..., defined] = answers
        return out

    def _places(self, pairs: Indices) -> tuple[Indices, np.ndarray]:
        places = self._place[pairs]
        return places, (places >= 0).all(axis=1)


def names_where(source: Source, which: Any, most: int = 8) -> str:
    return listing(compress(source.names, which), most)


def warn_of_no_score(reason: str) -> None:
    warn(f"{reason} Those scores are NaN; the other pairs are not affected.")


def require_rows(source: Source, minimum: int, what: str, way_out: str = "") -> None:
    if source.n_rows < minimum:
        raise InputError(
            f"Too few rows: {what} needs at least {minimum} rows, and the matrices have "
            f"{source.n_rows}. {way_out}".strip()
        )


def all_pairs(count: int, symmetric: bool = True) -> Indices:
    """Row by row; of a symmetric measure, only i <= j."""
    indices = np.arange(count)
    return np.array((indices[:, None] - (0 if symmetric else count) <= indices).nonzero()).T


def pairs_between(count: int, split: int) -> Indices:
    """Each of the first `split` matrices with each of the rest."""
    return np.mgrid[:split, split:count].reshape(2, -1).T


def share_of_pairs(pairs: Indices, count: int) -> float:
    return len(pairs) / (count * (count - 1) / 2)


def as_square(pairs: Indices, values: Floats) -> Floats:
    """A pair that is not listed has the value of its reverse."""
    out = np.empty((pairs.max() + 1,) * 2)
    out[pairs[:, 1], pairs[:, 0]] = values
    out[pairs[:, 0], pairs[:, 1]] = values
    return out
