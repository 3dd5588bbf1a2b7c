"""Compile hot loops. Importing this loads numba, so do it only when a call needs a kernel."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise, but keeps the meaning of NaN and infinity.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}


if hasattr(os, "register_at_fork"):
    # A child could never compile if another thread was compiling at the fork.
    _lock = global_compiler_lock
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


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
        # R's loader names a folder, so that nothing is written into the installed package.
        config: Any = numba.config
        chosen = config.CACHE_DIR
        config.CACHE_DIR = chosen or getattr(__spec__.loader, "cache_folder", "")
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # neither the install folder nor HOME can hold a cache
            return cast(Function, numba.njit(**options)(function))
        finally:
            config.CACHE_DIR = chosen

    return compile_function
