"""Fit one clone of an estimator for each seed: in parallel, cached, and the same either way."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from contextvars import Context
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import joblib
import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.decomposition import FastICA
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import _safe_indexing, check_consistent_length, get_tags, indexable
from threadpoolctl import threadpool_limits

from .._ica.ica import ICA
from .._inputs.checks import check_same_rows, check_shape, read_named
from .._inputs.containers import is_data_frame
from .._inputs.dependence import Dependence
from .._inputs.identifiers import check_not_numbered
from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.dialect import literal, position, speaking_r, spell
from .._runtime.errors import InputError, InputTypeError, TooLargeError
from .._runtime.memory import require_room_for_pairs
from .._runtime.options import choice, flag, whole_number
from .._runtime.release import __version__
from .._runtime.threads import computation, progress
from .alignment import BYTES_PER_PAIR
from .cache import FitCache, warn_of_no_cache
from .data import Data, row_count
from .fingerprint import Unfollowable, fingerprint
from .indeterminacies import is_labels, read_indeterminacy
from .labels import unpack_run
from .notices import Notice, announce, has_converged, recorded_warnings
from .seeds import bootstrap_rows, has_tags, require_variation, seed_parameters

_MOST_RUNS = 10_000
_EMBEDDING_METHODS, _LABELLING_METHODS = ("transform", "fit_transform"), ("predict", "fit_predict")


@dataclass(frozen=True)
class Fit:
    """An estimator that cannot embed other rows leaves the `embedding` of the fitted ones."""

    estimator: Any
    converged: bool
    notices: list[Notice]
    embedding: Any = None


@dataclass(frozen=True)
class Job:
    """All that decides a fit but its seed, including the settings that a worker would lack."""

    estimator: Any
    method: str
    reseed: bool
    bootstrap: Dependence | None
    config: dict[str, Any] = field(default_factory=sklearn.get_config)
    from_r: bool = field(default_factory=lambda: position(0) == 1)

    @classmethod
    def checked(cls, estimator: Any, method: str, plan: "Plan", data: Data) -> "Job":
        job = cls(clone(estimator), method, plan.reseed, plan.resampling(data))
        if job.bootstrap and method == "fit_transform":
            raise InputError(
                f"{type(estimator).__name__} embeds only the rows that it is fitted on, so "
                "resampled runs would not embed the same rows. Vary its seed alone."
            )
        require_variation(job.estimator, job.reseed, plan.bootstrap)
        if job.bootstrap and has_tags(estimator) and get_tags(estimator).input_tags.pairwise:
            raise InputError(
                "The rows of a precomputed kernel or distance matrix cannot be resampled alone. "
                "Pass the features, and let the estimator compute the kernel."
            )
        return job

    def seeded(self, seed: int) -> Any:
        estimator = clone(self.estimator)
        return (
            estimator.set_params(**seed_parameters(estimator, seed)) if self.reseed else estimator
        )


def require_estimator(estimator: Any) -> None:
    if isinstance(estimator, type):
        raise InputTypeError(f"estimator must be an instance: write {estimator.__name__}().")
    methods = [*_EMBEDDING_METHODS, *_LABELLING_METHODS]
    if not (hasattr(estimator, "get_params") and any(hasattr(estimator, m) for m in methods)):
        raise InputTypeError(
            f"estimator must be a scikit-learn transformer or clusterer, but "
            f"{type(estimator).__name__} is neither. Make the runs yourself, and pass their "
            "embeddings to consistency()."
        )


def usual_indeterminacy(estimator: Any) -> str:
    """Under "linear", any two ICAs of the same channels would score 1, whatever they found."""
    if isinstance(estimator, Pipeline):
        steps = [step for _, step in estimator.steps if not _keeps_columns(step)]
        return usual_indeterminacy(steps[-1] if steps else None)
    if hasattr(estimator, "fit_predict"):
        return "labels"
    return "permutation" if isinstance(estimator, ICA | FastICA) else "linear"


def _keeps_columns(step: Any) -> bool:
    return step is None or isinstance(step, str | StandardScaler)  # the text is "passthrough"


def embedding_method(estimator: Any, indeterminacy: Any) -> str:
    """The name of the method that gives a run. One that starts with "fit" sees no other rows."""
    require_estimator(estimator)
    has_labels = is_labels(read_indeterminacy(indeterminacy))
    methods = _LABELLING_METHODS if has_labels else _EMBEDDING_METHODS
    for method in methods:
        if hasattr(estimator, method):
            return method
    remedy = "Choose another" if has_labels else 'If it gives clusters, choose "labels" as the'
    raise InputTypeError(
        f"{type(estimator).__name__} has no {' or '.join(methods)} method, so it gives no "
        f"{'labels' if has_labels else 'embedding'}. {remedy} indeterminacy."
    )


@dataclass(frozen=True)
class Plan:
    """An ensemble's checked options, for a scikit-learn estimator or an R function."""

    seeds: list[int]
    reseed: bool
    bootstrap: bool
    n_jobs: int | None
    cache: FitCache
    series: bool | None
    clusters: Any

    @classmethod
    def checked(
        cls,
        random_states: Any,
        reseed: Any,
        resample: Any,
        n_jobs: Any,
        memory: Any,
        series: Any,
        clusters: Any,
    ) -> "Plan":
        n_jobs = None if n_jobs is None else whole_number("n_jobs", n_jobs, -joblib.cpu_count())
        if n_jobs == 0:
            raise InputError("n_jobs cannot be 0. Pass a number of workers, or -1 for all cores.")
        return cls(
            _read_seeds(random_states),
            flag("reseed", reseed),
            resample is not None and bool(choice("resample", resample, ["bootstrap"])),
            n_jobs,
            FitCache(memory),
            None if series is None else flag("series", series),
            clusters,
        )

    def resampling(self, data: Data) -> Dependence | None:
        """How the bootstrap draws rows. Without one, it still checks `clusters` before any fit."""
        if not self.bootstrap and self.clusters is None:
            return None
        dependence = data.dependence(self.series, self.clusters)
        return dependence if self.bootstrap else None

    def fits(self, causes: Any, fit: Callable[[list[int]], Iterable[tuple[int, Fit]]]) -> list[Fit]:
        """`causes` is all that decides a fit but its seed. `fit` yields those that the cache lacks.

        Only this process touches the cache, so workers on other machines need no shared folder.
        """
        cache = self.cache
        try:
            shared = fingerprint([__version__, np.__version__, causes]) if cache else ""
        except Unfollowable as obstacle:
            warn_of_no_cache(str(obstacle))
            cache, shared = FitCache(None), ""
        keys = {seed: fingerprint([shared, seed]) for seed in self.seeds}
        fits = {seed: cache.get(key) if cache else None for seed, key in keys.items()}
        missing = [seed for seed in self.seeds if fits[seed] is None]
        for seed, fitted in progress(fit(missing) if missing else (), len(missing), "Fitting"):
            fits[seed] = fitted
            if cache:
                cache.put(keys[seed], fitted)
        return list(fits.values())  # type: ignore[arg-type]


def fit_runs(
    plan: Plan, estimator: Any, method: str, X: Any, y: Any, params: dict[str, Any]
) -> list[Fit]:
    refuse_saved_row_numbers(X)
    if plan.bootstrap:
        X, y = indexable(X, y)
        check_consistent_length(X, y)
    job = Job.checked(estimator, method, plan, Data.of(X))
    return plan.fits(
        [job, X, y, params], lambda seeds: _fit_all(job, seeds, X, y, params, plan.n_jobs)
    )


def announce_fits(fits: Sequence[Fit], names: Sequence[str] | None = None) -> None:
    names = names or [f"run {position(run)}" for run in range(len(fits))]
    announce(names, [fit.converged for fit in fits], [fit.notices for fit in fits])


def embed(estimators: Sequence[Any], method: str, X: Any, min_rows: int) -> MatrixSet:
    """Each run's embedding of the same rows, checked."""
    running = progress(estimators, len(estimators), "Embedding")
    embeddings = [getattr(estimator, method)(_own_copy(X)) for estimator in running]
    return read_embeddings(embeddings, method in _LABELLING_METHODS, min_rows)


def own_embeddings(fits: Sequence[Fit], method: str) -> MatrixSet | None:
    """None for runs that can embed any rows."""
    if not method.startswith("fit"):
        return None
    return read_embeddings([fit.embedding for fit in fits], method in _LABELLING_METHODS)


def output_names(estimator: Any, embedding: Matrix) -> list[str] | None:
    if embedding.columns is not None:
        return list(embedding.columns)
    try:
        names = estimator.get_feature_names_out()
    except AttributeError:  # also from a pipeline, for a step that lacks the method
        return None
    return list(map(str, names)) if len(names) == embedding.width else None


def read_embeddings(embeddings: Sequence[Any], has_labels: bool, min_rows: int = 2) -> MatrixSet:
    """Labels may be NaN, for the rows that a run did not draw."""
    labels = [literal(position(run)) for run in range(len(embeddings))]
    names = [f"run {label}" for label in labels]
    if not has_labels:
        return read_named(list(embeddings), labels, names, min_rows)
    matrices = tuple(map(unpack_run, embeddings, names))
    check_shape(matrices[0], min_rows)
    check_same_rows(matrices)
    return MatrixSet(matrices, tuple(labels))


def _fit_all(
    job: Job, seeds: list[int], X: Any, y: Any, params: dict[str, Any], n_jobs: int | None
) -> Iterator[tuple[int, Fit]]:
    """Yields each fit as it ends, so that a killed job loses only those under way."""
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    parallel = joblib.Parallel(
        n_jobs,
        return_as="generator_unordered" if streams else "list",
        batch_size=1,
        max_nbytes=None,
    )
    return parallel(joblib.delayed(_fit_apart)(job, seed, X, y, params) for seed in seeds)


def _fit_apart(job: Job, seed: int, X: Any, y: Any, params: dict[str, Any]) -> tuple[int, Fit]:
    """In a fresh context, a fit in this thread behaves as one in a worker does."""
    try:
        return seed, Context().run(_fit, job, seed, X, y, params)
    except InputError as error:
        if not job.bootstrap:
            raise
        refusal = f"With the rows that seed {seed} drew: {error}"
    # If the user's own rows are at fault, this names the row as the user has it.
    Context().run(_fit, replace(job, bootstrap=None), seed, X, y, params)
    raise InputError(refusal)


def _fit(job: Job, seed: int, X: Any, y: Any, params: dict[str, Any]) -> Fit:
    estimator = job.seeded(seed)
    rows = bootstrap_rows(seed, job.bootstrap) if job.bootstrap else None
    count, keeps_rows = row_count(X), job.method.startswith("fit")
    if keeps_rows and rows is not None:
        rows = np.unique(rows)  # a method that goes by density would take copies for a cluster

    def drawn(value: Any) -> Any:
        is_drawn = rows is not None and row_count(value) == count
        return _safe_indexing(value, rows) if is_drawn else value

    X, y = drawn(_own_copy(X)), drawn(_own_copy(y))
    params = {name: drawn(value) for name, value in params.items()}
    with (
        recorded_warnings() as notices,
        speaking_r() if job.from_r else nullcontext(),
        sklearn.config_context(**job.config),
        threadpool_limits(1, "openmp"),
    ):
        # The number of threads changes the last bits, which an iterative fit can magnify.
        fit = computation(getattr(estimator, job.method if keeps_rows else "fit"))
        result = fit(*((X,) if y is None else (X, y)), **params)
    embedding = result if keeps_rows else None
    if keeps_rows and rows is not None:
        embedding = np.full(count, np.nan)
        embedding[rows] = result
    converged = has_converged(estimator, notices)
    return Fit(estimator, converged, list(dict.fromkeys(notices)), embedding)


def _own_copy(data: Any) -> Any:
    """An estimator may work in place, which must reach neither the user nor the next run."""
    if isinstance(data, np.memmap) and not data.flags.writeable:
        return data
    return data.detach().clone() if hasattr(type(data), "detach") else copy.deepcopy(data)


def refuse_saved_row_numbers(X: Any) -> None:
    """Frames pass to the estimator as they are, and it would take row numbers for a feature."""
    columns = [name for name in X.columns if isinstance(name, str)] if is_data_frame(X) else []
    check_not_numbered(spell(python="X", r="x"), columns, lambda i: np.asarray(X[columns[i]]))


def _read_seeds(random_states: Any) -> list[int]:
    """A count means the seeds 0, 1, ..."""
    if isinstance(random_states, Iterable) and not isinstance(random_states, str):
        given = list(islice(random_states, _MOST_RUNS + 1))
    else:
        given = list(range(min(whole_number("random_states", random_states, 0), _MOST_RUNS + 1)))
    if len(given) > _MOST_RUNS:
        raise TooLargeError(
            f"random_states asks for more than {_MOST_RUNS:,} runs, each to be mapped onto every "
            "other. It is a count of runs, such as 5, or a list of seeds."
        )
    require_room_for_pairs(len(given), BYTES_PER_PAIR, "runs")
    seeds = [whole_number("Each of random_states", seed, 0) for seed in given]
    if len(seeds) < 2:
        example = spell(python="[3, 7]", r="c(3, 7)")
        raise InputError(
            f"Consistency compares at least two runs, and random_states gives {len(seeds)}. "
            f"Pass a count such as 5, or several seeds such as {example}."
        )
    seed, uses = Counter(seeds).most_common(1)[0]
    if uses > 1:
        raise InputError(
            f"random_states repeats the seed {seed}, and a run always agrees with its own copy. "
            "Give each run another seed."
        )
    return seeds
