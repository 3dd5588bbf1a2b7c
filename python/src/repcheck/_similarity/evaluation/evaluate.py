"""`evaluate_models`: reading the subjects and the models, and scoring them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._inputs.checks import as_collection, named_items, read_named, vector_as_square
from ..._inputs.dissimilarities import unpack_either
from ..._inputs.matrix import Matrix, MatrixSet
from ..._inputs.row_labels import sample_labels
from ..._inputs.squares import doubt_about
from ..._measures.protocol import require_rows, warn_of_no_score
from ..._measures.rsa import DISTANCES, KEEPING_MEAN, METHODS, RANKED
from ..._runtime.arrays import Floats, Indices, slices
from ..._runtime.dialect import listing, literal
from ..._runtime.errors import InputError, Undefined
from ..._runtime.memory import require_memory
from ..._runtime.options import choice, generator, interval_level, whole_number
from ..._runtime.threads import computation, parallel_map, worker_count
from ..._tiles.products import entries_of
from ..._tiles.walk import prepare_all
from .inference import FEWEST_CONDITIONS, MOST_FOLDS, condition_counts
from .result import ModelEvaluation

_FEWEST_TO_RESAMPLE = 6
_ENTRIES_OF_A_TASK = 2**20


@computation
def evaluate_models(
    subjects: Any,
    models: Any,
    method: str = "rho_a",
    *,
    over: str = "subjects",
    distance: str = "correlation",
    resamples: int = 1000,
    interval: float = 0.95,
    random_state: Any = 0,
) -> ModelEvaluation:
    """Which model explains the subjects' dissimilarities, and how well could any?

    Parameters
    ----------
    subjects, models : list or dict of dissimilarities
        Of the same conditions: each a `Dissimilarity`, or a square or condensed array. Any other
        matrix, such as a layer from `capture`, has a row of features for each condition. A dict's
        keys become the labels.
    method : str, default "rho_a"
        Any method of `rsa`.
    over : {"subjects", "both", "conditions"}, default "subjects"
        What conclusions extend to: new subjects under these conditions, new subjects under new
        conditions, or these subjects under new conditions. One subject always gets the last.
    distance : {"correlation", "cosine", "euclidean"}, default "correlation"
        Between the rows of a matrix of features. A single feature has its absolute differences.
    resamples : int, default 1000
        How often conditions are drawn with replacement, unless `over` is "subjects".
    interval : float, default 0.95
        The level of the intervals.
    random_state : int, NumPy Generator or RandomState, or None, default 0
        Seeds those draws.

    Returns
    -------
    ModelEvaluation

    References
    ----------
    Schütt, Kipnis, Diedrichsen and Kriegeskorte (2023), Statistical inference on representational
    geometries. eLife.

    Examples
    --------
    >>> import numpy as np, repcheck
    >>> rng = np.random.default_rng(0)
    >>> true, other = rng.normal(size=(2, 20, 8))
    >>> subjects = [true + rng.normal(size=true.shape) for _ in range(10)]
    >>> result = repcheck.evaluate_models(subjects, {"true": true, "other": other})
    >>> bool(result.differences().p_adjusted[0] < 0.001)
    True
    """
    method = choice("method", method, METHODS, "rho_a")
    over = choice("over", over, ("subjects", "both", "conditions"), "subjects")
    distance = choice("distance", distance, DISTANCES, "correlation")
    resamples = whole_number("resamples", resamples, minimum=20)
    level, rng = interval_level(interval), generator(random_state)
    mats, n_subjects, single = _read(subjects, models)
    over = "conditions" if n_subjects == 1 else over
    require_rows(mats, FEWEST_CONDITIONS, "evaluate_models")
    if over != "subjects":
        require_rows(mats, _FEWEST_TO_RESAMPLE, "a conclusion about new conditions")
    resamples *= over != "subjects"
    _require_room(mats, n_subjects, 1 + (resamples and resamples + MOST_FOLDS))

    entries, scored = _entries(mats, n_subjects, method, distance)
    counts = condition_counts(mats.n_rows, resamples, rng)
    scores, ceilings = _score(entries[:n_subjects], entries[n_subjects:], method, counts)
    scores[..., ~scored] = np.nan
    return ModelEvaluation(
        method=method,
        over=over,
        interval=level,
        n_conditions=mats.n_rows,
        subjects=list(mats.labels[:n_subjects]),
        models=list(mats.labels[n_subjects:]),
        sampled_scores=scores,
        sampled_ceilings=ceilings if n_subjects > 1 else np.full_like(ceilings, np.nan),
        notes=list(_notes(mats, distance, single)),
    )


def _notes(mats: MatrixSet, distance: str, single: list[str]) -> Iterator[str]:
    """What was assumed about the input."""
    if features := [matrix.name for matrix in mats if not matrix.holds_dissimilarities]:
        yield f"Taken for features, with the {distance} distance: {listing(features, 4)}"
    if single:
        yield f"Taken for one quantity, with its absolute differences: {listing(single, 4)}"
    labels = [sample_labels(matrix) for matrix in mats]
    bare = [matrix.name for matrix, own in zip(mats, labels, strict=True) if own is None]
    if bare and (known := [own for own in labels if own is not None]):
        order = listing(map(literal, known[0].tolist()), 5)
        yield f"Taken to be in the order {order}, for lack of labels: {listing(bare, 4)}"


def _read(subjects: Any, models: Any) -> tuple[MatrixSet, int, list[str]]:
    """With the number of subjects, and the names of the models that are a single feature."""
    sides = [
        named_items(_collection(subjects, "subject"), "subjects"),
        named_items(_collection(models, "model"), "models"),
    ]
    items, labels, names = ([*first, *second] for first, second in zip(*sides, strict=True))
    n_subjects = len(sides[0][0])
    for label in sides[1][1]:
        if sides[1][1].count(label) > 1:
            raise InputError(f"Several models are called {literal(label)}. Give each its own name.")
    matrices = [unpack_either(item, name) for item, name in zip(items, names, strict=True)]
    # A subject's vector can only be condensed. A model's may be one feature of the conditions.
    matrices[:n_subjects] = [_as_dissimilarities(m, None) for m in matrices[:n_subjects]]
    single = [m.name for m in matrices[n_subjects:] if m.values.shape == (matrices[0].n_rows, 1)]
    matrices[n_subjects:] = [
        _as_dissimilarities(m, matrices[0].n_rows) for m in matrices[n_subjects:]
    ]
    return read_named(matrices, labels, names, features_for=None), n_subjects, single


def _collection(items: Any, label: str) -> Any:
    """Also from one dissimilarity, or from a stack of squares."""
    shape: tuple[int, ...] = getattr(items, "shape", ())
    if len(shape) == 3 and shape[0] != shape[1] == shape[2]:
        return list(items)
    may_be_condensed_rows = len(shape) == 2 and shape[0] != shape[1]
    return items if may_be_condensed_rows else as_collection(items, label)


def _as_dissimilarities(matrix: Matrix, n_conditions: int | None) -> Matrix:
    """Here a table of pairs is never features, so what keeps it from being a square is an error."""
    if (doubt := doubt_about(matrix)) is not None:
        raise InputError(doubt)
    return vector_as_square(matrix, n_conditions)


def _require_room(mats: MatrixSet, n_subjects: int, n_samples: int) -> None:
    pairs, at_once = mats.n_rows**2 // 2, min(n_samples, worker_count())
    require_memory(
        8 * pairs * len(mats) * (2 + 8 * at_once)
        + 8 * n_samples * (mats.n_rows + 2 * n_subjects * (len(mats) - n_subjects + 2)),
        f"Evaluating {len(mats)} dissimilarities of {mats.n_rows:,} conditions",
        "Use fewer conditions, models or resamples.",
    )


def _entries(mats: MatrixSet, n_subjects: int, method: str, distance: str) -> tuple[Floats, Any]:
    """A condensed row for each matrix, and which models have a score."""
    from ..._tiles.kernels import dissimilarities, ranked_dissimilarities

    values_of = ranked_dissimilarities if method in RANKED else dissimilarities

    def condensed(matrix: Matrix) -> Floats | str:
        try:
            form = values_of(matrix, distance)
        except Undefined as reason:
            return str(reason)
        values = entries_of(form)
        if method not in KEEPING_MEAN and np.ptp(values) <= form.rounding(np.abs(values).max()):
            return f"All pairs of conditions are equally far apart in {matrix.name}."
        return values if values.any() else f"All conditions are the same in {matrix.name}."

    found = prepare_all(condensed, mats)
    for reason in found[:n_subjects]:
        if isinstance(reason, str):
            raise InputError(f"{reason} Leave that subject out.")
    if reasons := [reason for reason in found if isinstance(reason, str)]:
        warn_of_no_score(" ".join(reasons))
    nothing = np.zeros_like(found[0])
    entries = np.array([nothing if isinstance(row, str) else row for row in found])
    return entries, entries[n_subjects:].any(axis=1)


def _score(subjects: Floats, models: Floats, method: str, counts: Indices) -> tuple[Floats, Floats]:
    from .resampled import Sample

    scores = np.empty((len(counts), len(subjects), len(models)))
    ceilings = np.empty((len(counts), len(subjects), 2))

    def fill(part: slice) -> None:
        for k in range(part.start, part.stop):
            found = Sample(counts[k]).scores(subjects, models, method)
            scores[k], ceilings[k, :, 0], ceilings[k, :, 1] = found

    size = subjects.size + models.size
    parts = slices(len(counts), max(1, _ENTRIES_OF_A_TASK // size))
    parallel_map(fill, parts, "Resampling conditions", size * len(counts))
    return scores, ceilings
