"""Dissimilarities between the rows of a matrix, or between the conditions of its trials."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._inputs.checks import read_matrix
from .._inputs.dissimilarities import Dissimilarity, of_pairs
from .._inputs.labels import coded_rows
from .._inputs.matrix import Matrix
from .._inputs.row_labels import comparable
from .._inputs.squares import Square
from .._runtime.arrays import Floats
from .._runtime.dialect import literal, position
from .._runtime.errors import InputError, Undefined
from .._runtime.memory import require_memory
from .._runtime.options import choice
from .._runtime.threads import computation
from .crossnobis import Factor, crossnobis, means_by

# Matrix products give these, which on wide rows is many times quicker than SciPy's loops.
_ON_TILES = ("correlation", "cosine", "euclidean", "sqeuclidean")
_OF_PRESENCE = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_OTHERS = (
    "braycurtis", "canberra", "chebyshev", "cityblock", "hamming", "jensenshannon", "mahalanobis",
    "minkowski", "seuclidean",
)  # fmt: skip
_SCIPY_OPTIONS = {"minkowski": ("p",), "mahalanobis": ("VI",), "seuclidean": ("V",)}
_NAMES_IN_R = {"manhattan": "cityblock", "bray": "braycurtis"}
DISTANCES = (*_ON_TILES, "crossnobis", *_OTHERS, *_OF_PRESENCE, *_NAMES_IN_R)


@computation
def dissimilarity(
    x: Any,
    distance: str = "correlation",
    *,
    conditions: Any = None,
    runs: Any = None,
    precision: Any = None,
    **options: Any,
) -> Dissimilarity:
    """How unlike each pair of rows is, or each pair of conditions.

    Parameters
    ----------
    x : matrix of shape (n_samples, n_features)
        Such as trials by voxels, or sites by species.
    distance : str, default "correlation"
        A metric of ``scipy.spatial.distance.pdist``, such as "euclidean", "cosine", "cityblock"
        or "braycurtis". Those of presence, such as "jaccard", ask which values are not 0. Or
        "crossnobis": squared distances per column, from the products of each run's differences
        with those of the other runs. Noise does not inflate them, so some may be negative.
    conditions : array-like of shape (n_samples,), optional
        The rows of each condition are averaged. Conditions come in sorted order, or in that of
        their categories, and become the labels.
    runs : array-like of shape (n_samples,), optional
        For "crossnobis": parts of the data whose noise is independent.
    precision : array of shape (n_features, n_features) or "shrinkage", optional
        For "crossnobis": the inverse of the noise's covariance. "shrinkage" estimates it from the
        residuals, shrunk towards its diagonal. Each run gets the estimate from the other runs,
        which keeps the distances unbiased.
    **options
        SciPy's: `p` of "minkowski", `V` of "seuclidean" and `VI` of "mahalanobis".

    Returns
    -------
    Dissimilarity

    Examples
    --------
    >>> import repcheck
    >>> trials = [[0, 0], [3, 5], [3, 3], [0, 0]]
    >>> repcheck.dissimilarity(trials, "euclidean", conditions=list("abba")).condensed
    array([5.])
    """
    distance = choice("distance", distance, DISTANCES, "correlation")
    distance = _NAMES_IN_R.get(distance, distance)
    _check_arguments(distance, conditions, runs, precision, options)
    matrix = read_matrix(x, "x")
    if conditions is None:
        labels = None if matrix.row_labels is None else comparable([matrix.row_labels])[0]
        return of_pairs(_of_rows(matrix, distance, options, None), labels)
    factor = _factor(conditions, "conditions", matrix)
    if len(factor.labels) < 2:
        raise InputError("conditions has only one value, so there is no pair to compare.")
    if distance == "crossnobis":
        values = crossnobis(matrix, factor, _factor(runs, "runs", matrix), precision)
    else:
        means = means_by(factor.codes, len(factor.labels), matrix)
        values = _of_rows(Matrix(means, "x"), distance, options, factor.labels)
    return of_pairs(values, factor.labels)


def _check_arguments(
    distance: str, conditions: Any, runs: Any, precision: Any, options: dict[str, Any]
) -> None:
    if unknown := [name for name in options if name not in _SCIPY_OPTIONS.get(distance, ())]:
        hint = " The argument that names the distance is distance." * (
            unknown[0] in ("method", "metric")
        )
        raise InputError(f"distance={literal(distance)} has no option {unknown[0]}.{hint}")
    if distance == "crossnobis" and (conditions is None or runs is None):
        raise InputError('distance="crossnobis" needs the conditions and the runs of the rows.')
    if distance != "crossnobis" and (runs is not None or precision is not None):
        raise InputError(
            f'runs and precision are for distance="crossnobis", and it is {literal(distance)}.'
        )


def _factor(labels: Any, name: str, matrix: Matrix) -> Factor:
    codes, distinct = coded_rows(labels, name, [matrix])
    # The order must not follow the trials, which come in another order for each subject.
    categories = getattr(getattr(labels, "dtype", None), "categories", None)
    if categories is not None:
        order = np.argsort(categories.get_indexer(distinct))
    else:
        order = np.array(sorted(range(len(distinct)), key=lambda i: _sort_key(distinct[i])))
    return Factor(np.argsort(order)[codes], comparable([[distinct[i] for i in order]])[0].tolist())


def _sort_key(label: Any) -> tuple[bool, Any]:
    return isinstance(label, str), label


def _of_rows(matrix: Matrix, distance: str, options: dict[str, Any], labels: Any) -> Floats:
    count = matrix.n_rows
    require_memory(
        24 * count**2, f"Holding the dissimilarities of {count:,} samples", "Use fewer samples."
    )
    if distance in _ON_TILES:
        return _from_products(matrix, distance, labels)
    from scipy.spatial.distance import pdist

    rows = matrix.dense() != 0 if distance in _OF_PRESENCE else matrix.dense()
    try:
        with np.errstate(all="ignore"):
            values = pdist(rows, distance, **options)
    except TypeError as error:  # SciPy's own text lists its signatures and the whole matrix
        given = ", ".join(f"{name}={literal(value)}" for name, value in options.items())
        raise InputError(f"distance={literal(distance)} cannot take {given}.") from error
    except ValueError as error:
        raise InputError(f"x has no {literal(distance)} distances. {error}") from error
    if not (finite := np.isfinite(values)).all():
        pair = np.transpose(np.triu_indices(count, 1))[finite.argmin()]
        first, second = (position(i) if labels is None else literal(labels[i]) for i in pair)
        raise InputError(
            f"{'Rows' if labels is None else 'Conditions'} {first} and {second} of x have no "
            f"{literal(distance)} distance. Drop empty rows and constant columns, or choose "
            "another distance."
        )
    return values


def _from_products(matrix: Matrix, distance: str, labels: Any) -> Floats:
    from .._tiles.distances import distances_of
    from .._tiles.walk import fill_symmetric, length

    if labels is not None:
        matrix = replace(matrix, name="the conditions' means")
    try:
        distances = distances_of(matrix, distance.removeprefix("sq"))
    except Undefined as reason:
        raise InputError(str(reason)) from None
    square = np.empty((matrix.n_rows,) * 2)

    def tile(rows: slice, columns: slice) -> Floats:
        return distances.squared(rows, columns, np.empty((length(rows), length(columns))))

    fill_symmetric(square, tile, "Measuring distances")
    values = Square(square).condensed()
    if distance == "euclidean":
        return np.sqrt(values)
    return values if distance == "sqeuclidean" else values / 2
