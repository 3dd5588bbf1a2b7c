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
from sklearn.utils import _safe_indexing, check_consistent_length, get_tags, indexable
from threadpoolctl import threadpool_limits

from .._inputs.checks import read_named
from .._inputs.containers import is_data_frame
from .._inputs.identifiers import check_not_numbered
from .._inputs.matrix import Matrix, MatrixSet
from .._runtime.dialect import literal, position, speaking_r, spell
from .._runtime.errors import InputError, InputTypeError, TooLargeError
from .._runtime.memory import require_room_for_pairs
from .._runtime.options import choice, flag, whole_number
from .._runtime.release import __version__
from .._runtime.threads import computation, progress
from .alignment import BYTES_PER_PAIR
from .cache import FitCache
from .fingerprint import fingerprint
from .notices import Notice, announce, has_converged, recorded_warnings
from .seeds import bootstrap_rows, has_tags, require_variation, seed_parameters

_MOST_RUNS = 10_000


@dataclass(frozen=True)
class Fit:
    estimator: Any
    converged: bool
    notices: list[Notice]


@dataclass(frozen=True)
class Job:
    """All that decides a fit but its seed, including the settings that a worker would lack."""

    estimator: Any
    reseed: bool
    bootstrap: bool
    config: dict[str, Any] = field(default_factory=sklearn.get_config)
    from_r: bool = field(default_factory=lambda: position(0) == 1)

    @classmethod
    def checked(cls, estimator: Any, plan: "Plan") -> "Job":
        require_transformer(estimator)
        job = cls(clone(estimator), plan.reseed, plan.bootstrap)
        require_variation(job.estimator, job.reseed, job.bootstrap)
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


def require_transformer(estimator: Any) -> None:
    if isinstance(estimator, type):
        raise InputTypeError(f"estimator must be an instance: write {estimator.__name__}().")
    for method in ("fit", "transform", "get_params"):
        if not hasattr(estimator, method):
            raise InputTypeError(
                f"estimator must be a scikit-learn transformer, but {type(estimator).__name__} "
                f"has no {method} method. Make the runs yourself, and pass their embeddings to "
                "consistency()."
            )


@dataclass(frozen=True)
class Plan:
    """An ensemble's checked options, for a scikit-learn estimator or an R function."""

    seeds: list[int]
    reseed: bool
    bootstrap: bool
    n_jobs: int | None
    cache: FitCache

    @classmethod
    def checked(
        cls, random_states: Any, reseed: Any, resample: Any, n_jobs: Any, memory: Any
    ) -> "Plan":
        if n_jobs == 0:
            raise InputError("n_jobs cannot be 0. Pass a number of workers, or -1 for all cores.")
        return cls(
            _read_seeds(random_states),
            flag("reseed", reseed),
            resample is not None and bool(choice("resample", resample, ["bootstrap"])),
            None if n_jobs is None else whole_number("n_jobs", n_jobs, -joblib.cpu_count()),
            FitCache(memory),
        )

    def fits(self, causes: Any, fit: Callable[[list[int]], Iterable[tuple[int, Fit]]]) -> list[Fit]:
        """`causes` is all that decides a fit but its seed. `fit` yields those that the cache lacks.

        Only this process touches the cache, so workers on other machines need no shared folder.
        """
        cache = self.cache
        shared = fingerprint([__version__, np.__version__, causes]) if cache else ""
        keys = {seed: fingerprint([shared, seed]) for seed in self.seeds}
        fits = {seed: cache.get(key) if cache else None for seed, key in keys.items()}
        missing = [seed for seed in self.seeds if fits[seed] is None]
        for seed, fitted in progress(fit(missing) if missing else (), len(missing), "Fitting"):
            fits[seed] = fitted
            if cache:
                cache.put(keys[seed], fitted)
        return list(fits.values())  # type: ignore[arg-type]


def fit_runs(plan: Plan, estimator: Any, X: Any, y: Any, params: dict[str, Any]) -> list[Fit]:
    job = Job.checked(estimator, plan)
    refuse_saved_row_numbers(X)
    if job.bootstrap:
        X, y = indexable(X, y)
        check_consistent_length(X, y)
    return plan.fits(
        [job, X, y, params], lambda seeds: _fit_all(job, seeds, X, y, params, plan.n_jobs)
    )


def announce_fits(fits: Sequence[Fit], names: Sequence[str] | None = None) -> None:
    names = names or [f"run {position(run)}" for run in range(len(fits))]
    announce(names, [fit.converged for fit in fits], [fit.notices for fit in fits])


def embed(estimators: Sequence[Any], X: Any, min_rows: int) -> MatrixSet:
    """Each run's embedding of the same rows, checked."""
    running = progress(estimators, len(estimators), "Embedding")
    return read_embeddings([estimator.transform(_own_copy(X)) for estimator in running], min_rows)


def output_names(estimator: Any, embedding: Matrix) -> list[str] | None:
    if embedding.columns is not None:
        return list(embedding.columns)
    try:
        names = estimator.get_feature_names_out()
    except AttributeError:  # also from a pipeline, for a step that lacks the method
        return None
    return list(map(str, names)) if len(names) == embedding.width else None


def read_embeddings(embeddings: Sequence[Any], min_rows: int) -> MatrixSet:
    labels = [literal(position(run)) for run in range(len(embeddings))]
    return read_named(list(embeddings), labels, [f"run {label}" for label in labels], min_rows)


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
    Context().run(_fit, replace(job, bootstrap=False), seed, X, y, params)
    raise InputError(refusal)


def _fit(job: Job, seed: int, X: Any, y: Any, params: dict[str, Any]) -> Fit:
    estimator = job.seeded(seed)
    X, y, params = (
        _resampled(seed, X, y, params) if job.bootstrap else (_own_copy(X), _own_copy(y), params)
    )
    with (
        recorded_warnings() as notices,
        speaking_r() if job.from_r else nullcontext(),
        sklearn.config_context(**job.config),
        threadpool_limits(1, "openmp"),
    ):
        # The number of threads changes the last bits, which an iterative fit can magnify.
        computation(estimator.fit)(*((X,) if y is None else (X, y)), **params)
    return Fit(estimator, has_converged(estimator, notices), list(dict.fromkeys(notices)))


def _resampled(
    seed: int, X: Any, y: Any, params: dict[str, Any]
) -> tuple[Any, Any, dict[str, Any]]:
    count = _row_count(X)
    rows = bootstrap_rows(seed, count)

    def drawn(value: Any) -> Any:
        return _safe_indexing(_own_copy(value), rows) if _row_count(value) == count else value

    return drawn(X), drawn(y), {name: drawn(value) for name, value in params.items()}


def _row_count(data: Any) -> int:
    shape: Sequence[int] = (
        (len(data),) if isinstance(data, list | tuple) else getattr(data, "shape", ())
    )
    return shape[0] if len(shape) else 0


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
