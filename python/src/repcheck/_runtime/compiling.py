"""Compile hot loops. Importing this loads numba, so do it only when a call needs a kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise, but keeps the meaning of NaN and infinity.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}


def kernel(*, reorder: bool = False, inline: bool = False) -> Callable[[Function], Function]:
    """A serial kernel that releases the GIL, to be run from `parallel_map`.

    numba's own parallel loops use OpenMP, which kills the children of R's mclapply.
    """
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": _REORDERING if reorder else False,
        "inline": "always" if inline else "never",
    }

    def compile_function(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # neither the install folder nor HOME can hold a cache
            return cast(Function, numba.njit(**options)(function))

    return compile_function
