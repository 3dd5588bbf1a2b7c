"""From checked rows to a fitted model, with the components that cannot be told from Gaussian."""

from dataclasses import replace

import numpy as np

from .._inputs.matrix import Matrix
from .._runtime.arrays import Floats, Mask
from .._runtime.dialect import listing
from .._runtime.errors import warn
from .contrasts import KERNELS
from .fixed_point import ALGORITHMS, Directions, first_largest
from .model import CONVERGED, EXHAUSTED, PRECISIONS, Model, Options
from .rows import WhiteRows, in_own_order
from .whitening import check_shape_allows, whiten

_FEWEST_ROWS = 8


def fit_model(matrix: Matrix, options: Options) -> Model:
    check_shape_allows(matrix, options.n_components)
    if options.precision is not None:
        matrix = replace(matrix, eps=max(matrix.eps, PRECISIONS[options.precision]))
    matrix = in_own_order(matrix)
    white = whiten(matrix, options.n_components, options.feature_scaling)
    rows = WhiteRows(matrix, white.mean, white.whitener / white.scale[:, None])
    found = ALGORITHMS[options.algorithm](rows, options)
    patterns = found.vectors @ white.colourer
    signs = np.array([[np.sign(pattern[first_largest(np.abs(pattern))])] for pattern in patterns])
    model = Model(
        options=options,
        columns=matrix.columns,
        n_samples=matrix.n_rows,
        mean=white.mean,
        scale=white.scale,
        components=signs * (found.vectors @ white.whitener.T),
        mixing=np.ascontiguousarray((signs * patterns).T),
        whitening_eigenvalues=white.eigenvalues,
        convergence=np.where(found.final_delta <= options.tolerance, CONVERGED, EXHAUSTED),
        iterations=found.iterations,
        final_delta=found.final_delta,
        kurtosis=found.kurtosis,
        identifiable=identifiable(found, matrix.n_rows, options.contrast),
    )
    _warn_of_doubts(model)
    return model


def _warn_of_doubts(model: Model) -> None:
    def named(chosen: Mask) -> str:
        return listing(np.array(model.names)[chosen], most=len(chosen))

    doubts = []
    if (exhausted := model.convergence == EXHAUSTED).any():
        doubts.append(
            f"{named(exhausted)} did not converge in {model.options.maximum_iterations} "
            "iteration(s). Raise maximum_iterations, ask for fewer components, or try another "
            "contrast."
        )
    if not model.identifiable.all():
        doubts.append(
            f"{named(~model.identifiable)} cannot be told from Gaussian with {model.n_samples} "
            "rows, so any rotation of them may fit as well. Do not interpret them one by one."
        )
    if doubts:
        warn(" ".join(doubts))


def identifiable(found: Directions, n_rows: int, contrast: str) -> Mask:
    """False for the largest group of two or more that a search of Gaussian noise could return."""
    scores = z_scores(found, n_rows, contrast)
    order = np.argsort(scores, kind="stable")
    sizes = np.arange(1, len(scores) + 1)
    gaussian = sizes[scores[order] <= _chance_limit(sizes)].max(initial=0)
    verdicts = np.ones(len(scores), bool)
    if gaussian >= 2:
        verdicts[order[:gaussian]] = False
    return verdicts


def z_scores(found: Directions, n_rows: int, contrast: str) -> Floats:
    """How far the contrast is from a Gaussian's, in standard errors of one fixed direction."""
    if n_rows < _FEWEST_ROWS:
        return np.zeros(len(found.kurtosis))
    if contrast == "cube":
        return np.abs(_normalised_kurtosis(found.kurtosis, n_rows))
    return np.abs(found.departure) * np.sqrt(n_rows) / _departure_sd(contrast)


def _chance_limit(dimensions: np.ndarray) -> Floats:
    """ICA picks the least Gaussian direction, so more dimensions give larger scores by chance.

    Fitted to simulations of 2 to 20 dimensions and 40 to 3,000 rows. About 1 in 100 searches of
    noise exceeds it, and more where there are under ten rows to a dimension.
    """
    return 1.0 + 1.8 * np.sqrt(dimensions)


def _normalised_kurtosis(excess: Floats, n: float) -> Floats:
    """Anscombe and Glynn's transform: sample kurtosis is skewed even for thousands of rows."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    standard = (excess + 6 / (n + 1)) / np.sqrt(variance)
    skew = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9))
    skew *= np.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    shape = 6 + 8 / skew * (2 / skew + np.sqrt(1 + 4 / skew**2))
    stretched = 1 + standard * np.sqrt(2 / (shape - 4))
    # Below the fitted distribution's lower end, the score is minus infinity.
    ratio = np.divide(1 - 2 / shape, stretched, np.full(len(excess), np.inf), where=stretched > 0)
    return (1 - 2 / (9 * shape) - np.cbrt(ratio)) / np.sqrt(2 / (9 * shape))


def _departure_sd(contrast: str) -> float:
    """Of y g(y) - g'(y) for a Gaussian y, less the part that whitening fixes, by quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(100)
    weights = weights / weights.sum()
    values, sums = nodes[:, None].copy(), np.empty((len(nodes), 2))
    KERNELS[contrast](values, sums)
    departure = nodes * values[:, 0] - sums[:, 0]
    return float(np.sqrt(weights @ departure**2 - (weights @ (departure * nodes**2)) ** 2 / 2))
