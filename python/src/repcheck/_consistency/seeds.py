"""What differs from run to run: the seeds, and the rows that they draw."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from .._runtime.arrays import Indices
from .._runtime.dialect import literal, spell
from .._runtime.errors import InputError
from .._runtime.options import whole_number


def read_seeds(random_states: Any) -> list[int]:
    """A count means the seeds 0, 1, ..."""
    if isinstance(random_states, Iterable) and not isinstance(random_states, str):
        seeds = [whole_number("Each of random_states", seed, 0) for seed in random_states]
    else:
        seeds = list(range(whole_number("random_states", random_states, 0)))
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


def bootstrap_rows(seed: int, count: int) -> Indices:
    return np.random.default_rng(seed).integers(count, size=count, dtype=np.intp)


def seed_parameters(estimator: Any, seed: int) -> dict[str, int]:
    """A value for every `random_state`, nested ones too.

    Each is `seed` itself, but steps of one class must not share it: they would draw alike.
    """
    parameters, seeds = estimator.get_params(), {}
    earlier: Counter[type] = Counter()
    for name in parameters:
        owner, _, last = name.rpartition("__")
        if last == "random_state":
            kind = type(parameters.get(owner, estimator))
            derived = np.random.SeedSequence([seed, earlier[kind]]).generate_state(1)
            seeds[name] = int(derived[0]) if earlier[kind] else seed
            earlier[kind] += 1
    return seeds


def require_variation(estimator: Any, reseed: bool, bootstrap: bool) -> None:
    has_seed = bool(seed_parameters(estimator, 0))
    parts = [estimator, *estimator.get_params().values()]
    if not (bootstrap or (reseed and has_seed) or any(map(_is_non_deterministic, parts))):
        raise nothing_to_vary(
            f"reseed is {literal(False)}"
            if has_seed
            else f"{type(estimator).__name__} has no random_state, is not tagged non_deterministic,"
        )


def nothing_to_vary(cause: str) -> InputError:
    return InputError(
        f"There is nothing to vary: {cause} and the rows are not resampled, so every run would be "
        f'the same and score 1. Pass {spell(python="resample=", r="resample = ")}"bootstrap" to '
        "measure stability under sampling, or let each run set the estimator's random_state."
    )


def has_tags(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)


def _is_non_deterministic(part: Any) -> bool:
    return has_tags(part) and get_tags(part).non_deterministic
