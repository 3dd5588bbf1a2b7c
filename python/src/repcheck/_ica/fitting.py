"""From checked rows to a fitted model: whiten, leave out glitches, search, and check."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._inputs.matrix import Matrix
from .._moments.projecting import signs_of_largest
from .._runtime.arrays import Floats, Indices, Mask
from .._runtime.errors import InputError
from .doubts import identifiable, non_gaussianity, shown_to_be_mixtures, warn_of_doubts
from .layout import Layout
from .model import AUTO, CONVERGED, EXHAUSTED, PRECISIONS, Model, Options
from .rows import WhiteRows, in_order, own_order
from .search import Directions, find_directions
from .whitening import check_shape_allows, whiten

_MOST_SEARCHED = 64
_MOST_GLITCHES, _ROWS_FOR_EACH = 32, 100
# Of the fourth moment in a row's own direction. The peaks of a spiky source share theirs.
_DOMINANT_SHARE = 0.2
# Only the rows of a burst reach this share of its squared distance, in its direction.
_APART = 1 / 9
_SAMPLE_ROWS, _NORMS = 512, 4096
# A row is ordinary up to the first quantile of size, or the second if it is this far beyond its
# source's peak.
_ORDINARY, _BEYOND = (0.999, 0.98), 1.4
# A lone spike is this many times its source's peak.
_LONE = 3
# Over the rows, a generous bound on the squared error of an estimated direction in one dimension.
_FIT_ERROR = 50


def fit_model(matrix: Matrix, layout: Layout, options: Options) -> Model:
    check_shape_allows(matrix, options.wanted)
    if options.precision is not None:
        # For doubles it overrules what their values suggest.
        least = 0 if matrix.values.dtype == np.float64 else matrix.eps
        matrix = replace(matrix, eps=max(least, PRECISIONS[options.precision]))
    fit, outliers = _Fit(matrix, own_order(matrix), options), np.empty(0, np.intp)
    if options.drop_outliers:
        fit, outliers = _without_glitches(matrix, fit)
    found, white = fit.found(fit.count), fit.white
    fit.rows.release()

    # Only Infomax's directions are not orthogonal.
    duals = np.linalg.inv(found.vectors).T if options.algorithm == "infomax" else found.vectors
    patterns = duals[: fit.count] @ white.colourer[: fit.searched]
    signs = signs_of_largest(patterns.T)[:, None]
    unmixing = found.vectors @ white.whitener[:, : fit.searched].T

    scores, counts = non_gaussianity(
        found, unmixing / white.scale, matrix, layout.in_time(matrix, outliers), options
    )
    is_clear, found = identifiable(scores, fit.searched)[: fit.count], found.take(slice(fit.count))
    is_mixture = np.zeros(fit.count, bool)
    if fit.searched < fit.width:
        is_mixture = is_clear & shown_to_be_mixtures(
            found, fit.white_rows(fit.width), counts, options
        )

    model = Model(
        options=options,
        columns=matrix.columns,
        n_samples=matrix.n_rows,
        mean=white.mean,
        scale=white.scale,
        components=signs * unmixing[: fit.count],
        mixing=np.ascontiguousarray((signs * patterns).T),
        whitening_eigenvalues=white.eigenvalues[white.axes[: fit.count]],
        convergence=np.where(found.final_delta <= options.tolerance, CONVERGED, EXHAUSTED),
        iterations=found.iterations,
        final_delta=found.final_delta,
        kurtosis=found.kurtosis,
        identifiable=is_clear & ~is_mixture,
        eigenvalues=white.eigenvalues,
        outliers=outliers,
    )
    warn_of_doubts(model, matrix, layout, is_mixture, counts[: fit.count], white.n_rounding)
    return model


class _Fit:
    """Of the rows in `order`. It searches the first `searched` whitened dimensions."""

    def __init__(self, matrix: Matrix, order: Indices, options: Options) -> None:
        self.order, self.options, self.matrix = order, options, in_order(matrix, order)
        wanted = options.wanted
        # In more dimensions than this, a search finds spikes in any rows.
        most = min(int(np.sqrt(len(order) / 4)), max(_MOST_SEARCHED, 2 * (wanted or 0)))
        self.white = whiten(self.matrix, most, options)
        self.width = self.white.whitener.shape[1]
        self.count = wanted or self.width
        self.n_real = self.count - self.white.n_rounding
        self.searched = self.width if options.n_components == AUTO else self.count
        self.rows = self.white_rows(self.searched)
        self._found: Directions | None = None

    def white_rows(self, width: int) -> WhiteRows:
        white = self.white
        return WhiteRows(self.matrix, white.mean, white.whitener[:, :width] / white.scale[:, None])

    @property
    def scanned(self) -> WhiteRows:
        """Those that the search will keep anyway, if it keeps any."""
        return self.rows if self.options.algorithm == "deflation" else self.rows.single

    def found(self, count: int) -> Directions:
        """At least the first `count` directions."""
        if self._found is None or len(self._found.vectors) < count:
            self._found = find_directions(self.rows, self.options, count, self.count)
        return self._found


# Glitches: rows so far out that they alone would make a component, and that belong to no source.


def _without_glitches(matrix: Matrix, whole: _Fit) -> tuple[_Fit, Indices]:
    """One glitch hides a lesser one, so the rows are whitened anew until none dominates."""
    fit, options, suspects = whole, whole.options, np.empty(0, np.intp)

    def without(rows: Indices) -> _Fit:
        return _Fit(matrix, whole.order[~np.isin(whole.order, rows)], options)

    # Without the spikes of a source that is 0 between them, a dimension is lost.
    with suppress(InputError):
        while room := _most_glitches(matrix.n_rows) - len(suspects):
            if not len(more := fit.order[_dominant_rows(fit.scanned, fit.matrix, room)]):
                break
            fit.rows.release()
            if (smaller := without(more := np.append(suspects, more))).n_real < whole.n_real:
                break
            fit, suspects = smaller, more
    if not len(suspects):
        return whole, suspects
    sources = fit.rows.within(fit.found(fit.searched).vectors.T)
    glitches = np.sort(suspects[_belong_to_no_source(sources.of(matrix, suspects).T, sources)])
    if len(glitches) == len(suspects):
        return fit, glitches
    fit.rows.release()
    return without(glitches) if len(glitches) else whole, glitches


def _most_glitches(n_rows: int) -> int:
    return min(_MOST_GLITCHES, n_rows // _ROWS_FOR_EACH)


def _dominant_rows(rows: WhiteRows, matrix: Matrix, most: int) -> Indices:
    """Each alone, or as a burst in one column of the `matrix` that `rows` come from."""
    norms = np.concatenate(
        rows.each(lambda block: np.einsum("ij,ij->j", block, block)), dtype=np.float64
    )
    # Nearer rows add less than 1/2 to the kurtosis of their direction or, in many dimensions, no
    # more than others do to theirs.
    far = np.flatnonzero(
        norms > max(rows.width + np.sqrt(rows.count / 2), 2 * np.quantile(norms[:_NORMS], 0.98))
    )
    if not len(far := far[np.argsort(-norms[far], kind="stable")[:most]]):
        return far
    directions = (rows.at(far).T / np.sqrt(norms[far, None])).astype(rows.dtype)

    def sums(block: Floats) -> Floats:
        squares = np.square(directions @ block)
        return np.array(
            [np.vecdot(squares, squares), (squares > _APART * norms[far, None]).sum(axis=1)]
        )

    fourth_powers, as_far = rows.count * rows.mean_of(sums, rows.width + len(far))
    is_dominant = norms[far] ** 2 > _DOMINANT_SHARE * fourth_powers
    if (is_burst := ~is_dominant & (np.rint(as_far) <= most)).any():
        is_burst &= _in_one_column(matrix, far)
    return far[is_dominant | is_burst]


def _in_one_column(matrix: Matrix, rows: Indices) -> Mask:
    """A glitch is, and a source's spike is mixed into many."""
    sample = matrix.block(slice(_SAMPLE_ROWS))
    middle = np.median(sample, axis=0)
    usual = np.quantile(np.abs(sample - middle), 0.9, axis=0)
    sizes = np.sort(np.abs(matrix.block(rows) - middle) / np.where(usual > 0, usual, np.inf))
    return sizes[:, -1] > _LONE * sizes[:, :-1].max(axis=1, initial=0)


def _belong_to_no_source(suspects: Floats, rest: WhiteRows) -> Mask:
    """From the sources of those rows, a line for each, and the sources of the rest as fitted alone.

    Independent sources are not extreme together, and a spiky one has more than one spike.
    """
    peaks = np.max(rest.each(lambda block: np.abs(block).max(axis=1)), axis=0)
    ordinary = np.quantile(np.square(rest.sample()).sum(axis=0), _ORDINARY)
    leading, tops = np.abs(suspects).argmax(axis=1), np.abs(suspects).max(axis=1)
    others = np.vecdot(suspects, suspects) - tops**2
    # The fit's own error shows a large value of one source in the others too.
    leak = _FIT_ERROR * tops**2 * rest.width / rest.count
    is_lone = (np.bincount(leading)[leading] == 1) & (tops > _LONE * peaks[leading])
    return is_lone | (others > np.where(tops > _BEYOND * peaks[leading], *ordinary[::-1]) + leak)
