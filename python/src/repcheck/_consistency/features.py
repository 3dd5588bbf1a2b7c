"""`match_features()` and its result."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._inputs.checks import read_named
from .._inputs.clusters import with_borrowed_rows, with_swapped_means
from .._inputs.dependence import Dependence
from .._inputs.matrix import Matrix
from .._inputs.samples import labels_of_tokens
from .._inputs.surrogates import surrogates
from .._maps.matching import Features, assigned_partners, best_partners, features_of
from .._runtime.arrays import Floats, Indices
from .._runtime.errors import InputError
from .._runtime.memory import require_memory
from .._runtime.options import flag, generator, positive_number
from .._runtime.pickling import public
from .._runtime.threads import computation
from .data import dependence_of
from .report import as_text

_SHOWN_ROWS, _TELLING_ROWS = 10, 8192
# A copy's correlation may fall short of a threshold of 1 by rounding.
_ROUNDING = 1e-12


@public()
@dataclass(frozen=True, eq=False, repr=False)
class FeatureMatch:
    """The partner of each live feature of `a` among those of `b`. A live feature is not constant.

    Attributes
    ----------
    share, shuffled_share : float
        The share of those features whose |r| with their partner reaches `threshold`, and the same
        after the rows of `b` were shuffled and all were matched anew.
    features, partners : ndarray of int
        The live columns of `a`, and each one's column of `b`. One to one, a feature that is left
        over has -1, and counts as unmatched.
    correlations, shuffled_correlations : ndarray
        Each feature's r with its partner, with its sign. NaN for one that is left over.
    n_live, n_features : tuple of two ints
        How many features of `a` and of `b` are live, and how many there are.
    columns : tuple
        The column names of `a` and of `b`, or None for one that has none.
    threshold : float
    one_to_one : bool
    series : bool
        Whether the rows were shifted in a circle, in place of a shuffle.
    n_clusters : int
        How many clusters were shuffled whole, or 0.
    """

    features: Indices
    partners: Indices
    correlations: Floats
    shuffled_correlations: Floats
    n_live: tuple[int, ...]
    n_features: tuple[int, ...]
    columns: tuple[tuple[str, ...] | None, ...]
    threshold: float
    one_to_one: bool
    series: bool = False
    n_clusters: int = 0

    @property
    def share(self) -> float:
        return self._share_of(self.correlations)

    @property
    def shuffled_share(self) -> float:
        return self._share_of(self.shuffled_correlations)

    def _share_of(self, correlations: Floats) -> float:
        return float(np.mean(np.abs(correlations) >= self.threshold - _ROUNDING))

    def heading(self) -> list[str]:
        how = "one to one" if self.one_to_one else "to their best partners"
        live = [
            f"{n:,} of {every:,}" for n, every in zip(self.n_live, self.n_features, strict=True)
        ]
        rows = "rows shifted as a series" if self.series else "shuffled rows"
        rows = f"{self.n_clusters:,} clusters shuffled" if self.n_clusters else rows
        left_over = np.count_nonzero(self.partners < 0)
        return [
            f"Matched {how}, {self.share:.1%} of a's live features reach |r| {self.threshold:g}.",
            f"With {rows}, {self.shuffled_share:.1%} do.",
            f"Live features: {live[0]} in a, {live[1]} in b."
            + f" That leaves {left_over:,} with no partner." * bool(left_over),
        ]

    def to_frame(self) -> pd.DataFrame:
        """One row for each live feature of `a`: its `feature`, `partner` and `correlation`.

        Features go by their column names, or else by their positions.
        """
        table: dict[str, Any] = {}
        sides = ("feature", "partner"), (self.features, self.partners), self.columns
        for key, places, names in zip(*sides, strict=True):
            column = pd.Series(places if names is None else np.array(names, object)[places])
            is_missing = places < 0
            table[key] = column.convert_dtypes().mask(is_missing) if is_missing.any() else column
        return pd.DataFrame(table | {"correlation": self.correlations})

    def plot(self, ax: Any = None) -> Any:
        """Draw the histograms of |r|, for the real rows and for shuffled ones. Returns the axes."""
        from .plots import plot_match

        title = f"{self.share:.1%} of features match, and {self.shuffled_share:.1%} if shuffled"
        return plot_match(self.correlations, self.shuffled_correlations, self.threshold, title, ax)

    def __repr__(self) -> str:
        return "\n".join([*self.heading(), "", as_text(self.to_frame(), _SHOWN_ROWS)])


@computation
def match_features(
    a: Any,
    b: Any,
    one_to_one: bool = True,
    *,
    threshold: float = 0.7,
    series: bool | None = None,
    clusters: Any = None,
    random_state: Any = 0,
) -> FeatureMatch:
    """Do two dictionaries, such as sparse autoencoders, find the same features?

    Pairs the columns of `a` with those of `b` by the absolute value of their Pearson correlation
    over the rows. Constant columns, such as dead features, take no part.

    Parameters
    ----------
    a, b : dense or sparse matrices
        The codes of the same samples, with one feature in each column. Their widths may differ.
    one_to_one : bool, default True
        Use each feature at most once, for the greatest sum of |r|. With False, each feature of `a`
        takes its best partner.
    threshold : float, default 0.7
        The |r| from which a feature counts as matched.
    series : bool, optional
        Whether to shift the rows in a circle, which keeps neighbours together, in place of a
        shuffle. By default they are shifted unless they are independent or only sorted by class.
        A series that drifts gives way to another with its spectrum.
    clusters : array-like of shape (n_samples,), optional
        Rows that belong together, such as the tokens of a document, are shuffled together. Tokens
        from `capture` know their samples. Clusters of unequal size trade their means, or in wide
        sparse codes borrow each other's rows.
    random_state : int or generator, default 0
        For the shuffle of the rows.

    Returns
    -------
    FeatureMatch
        With `share`, `shuffled_share`, `to_frame()` and `plot()`.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> codes = np.random.default_rng(0).exponential(size=(500, 5)) ** 4
    >>> match = repcheck.match_features(codes[:, :4], 2 * codes[:, [4, 2, 1, 0]])
    >>> match.partners.tolist(), match.share
    ([3, 2, 1, 0], 0.75)
    """
    one_to_one, rng = flag("one_to_one", one_to_one), generator(random_state)
    threshold = positive_number("threshold", threshold, at_most=1)
    matrices = read_named([a, b], ["a", "b"], ["a", "b"])
    left, right = sides = features_of(*matrices)
    for side in sides:
        if not len(side.live):
            raise InputError(
                f"Nothing varies in {side.matrix.name}, so it has no features to match."
            )
    partners_of = assigned_partners if one_to_one else best_partners
    places, correlations = partners_of(left, right)
    clusters = labels_of_tokens(matrices, None, clusters)[1]
    telling = matrices.take(slice(_TELLING_ROWS)) if clusters is None else matrices
    dependence = replace(dependence_of(telling, [(0, 1)], series, clusters), n_rows=matrices.n_rows)
    _, shuffled = partners_of(left, _unrelated(right, dependence, rng))
    return FeatureMatch(
        left.live,
        np.where(places < 0, -1, right.live[places]),
        correlations.clip(-1, 1),
        shuffled.clip(-1, 1),
        tuple(len(side.live) for side in sides),
        tuple(matrices.widths),
        tuple(matrix.columns for matrix in matrices),
        threshold,
        one_to_one,
        dependence.series,
        0 if dependence.clusters is None else int(dependence.clusters.max()) + 1,
    )


def _unrelated(side: Features, dependence: Dependence, rng: np.random.Generator) -> Features:
    """No order of the rows is like an unrelated walk, or like other clusters of unequal size.

    Those are made anew, in a way that does not fill wide sparse codes.
    """
    is_uneven = dependence.movable_rows is not None
    if side.sparse is not None and is_uneven:
        assert dependence.clusters is not None
        borrowed = with_borrowed_rows(Matrix(side.sparse), dependence.clusters, rng)
        return Features.of(next(borrowed), is_sparse=True)
    if side.sparse is not None or not (is_uneven or dependence.needs_surrogates):
        return side.shuffled(next(dependence.unrelated_orders(rng)))
    matrix = side.matrix
    require_memory(
        8 * 4 * matrix.n_rows * matrix.width,
        "Finding how many features would match by chance",
        "Use fewer rows or features.",
    )
    if dependence.clusters is None:
        matrix = replace(matrix, values=next(surrogates(matrix.dense(), dependence, rng)))
    else:
        matrix = next(with_swapped_means(matrix, dependence.clusters, rng))
    return Features.of(matrix, is_sparse=False)
