"""From checked rows to a fitted model, with the components and the rows that are in doubt."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._inputs.matrix import Matrix
from .._moments.projecting import signs_of_largest
from .._runtime.arrays import Indices
from .._runtime.errors import InputError
from .directions import Directions
from .doubts import warn_of_doubts
from .fixed_point import deflation
from .glitches import belong_to_no_source, dominant_rows, most_glitches
from .identifiability import identifiable, non_gaussianity
from .layout import Layout
from .mixtures import shown_to_be_mixtures, unmixed
from .model import AUTO, CONVERGED, EXHAUSTED, PRECISIONS, Model, Options
from .quasi_newton import all_at_once
from .rows import WhiteRows, in_order, own_order
from .whitening import check_shape_allows, whiten

_MOST_SEARCHED = 64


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
            self._found = self._search(count)
        return self._found

    def _search(self, count: int) -> Directions:
        options = self.options
        # Among more dimensions than components, only the cubic's fixed starts find the best first.
        is_greedy = options.contrast == "cube" and options.random_state is None
        if options.algorithm == "deflation" and (is_greedy or self.count == self.searched):
            found = deflation(self.rows, options, count)
        else:
            found = all_at_once(self.rows, options).most_kurtotic(self.searched)
        return found if options.used_contrast == "cube" else unmixed(found, self.rows, options)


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
    warn_of_doubts(model, matrix, layout, is_mixture, counts[: fit.count])
    return model


def _without_glitches(matrix: Matrix, whole: _Fit) -> tuple[_Fit, Indices]:
    """One glitch hides a lesser one, so the rows are whitened anew until none dominates."""
    fit, options, suspects = whole, whole.options, np.empty(0, np.intp)

    def without(rows: Indices) -> _Fit:
        return _Fit(matrix, whole.order[~np.isin(whole.order, rows)], options)

    # Without the spikes of a source that is 0 between them, a dimension is lost.
    with suppress(InputError):
        while room := most_glitches(matrix.n_rows) - len(suspects):
            if not len(more := fit.order[dominant_rows(fit.scanned, fit.matrix, room)]):
                break
            fit.rows.release()
            if (smaller := without(more := np.append(suspects, more))).count < whole.count:
                break
            fit, suspects = smaller, more
    if not len(suspects):
        return whole, suspects
    sources = fit.rows.within(fit.found(fit.searched).vectors.T)
    glitches = np.sort(suspects[belong_to_no_source(sources.of(matrix, suspects).T, sources)])
    if len(glitches) == len(suspects):
        return fit, glitches
    fit.rows.release()
    return without(glitches) if len(glitches) else whole, glitches
