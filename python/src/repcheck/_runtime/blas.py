"""Hold BLAS to one thread while calls run, since our own workers use the cores.

An interrupt or a fork may come between any two steps here, so each can be repeated.
"""

import os
import sys
import threading
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from .forks import ProcessLock

# The thread of each call that is running.
_HOLDERS: dict[object, int] = {}
# Each library with the threads that the user allows it, by its file and the thread that the limit
# belongs to. That is None for a limit of the whole process.
_ALLOWED: dict[tuple[str, int | None], tuple[Any, int]] = {}
_LOCK = ProcessLock()


@cache
def libraries(scipy_is_loaded: bool) -> list[Any]:
    """SciPy's wheels bring a second BLAS, so look again once it has loaded."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


def hold(call: object) -> int:
    """Returns the number of threads that the user allows."""
    with _LOCK():
        _HOLDERS[call] = threading.get_ident()
        allowed = list(map(_limit, libraries("scipy.linalg._flapack" in sys.modules)))
    return min(allowed) if allowed else _allowed_by_environment()


@cache
def scipy_linalg() -> Any:
    """For use within a call, which may be when SciPy's own BLAS loads."""
    import scipy.linalg

    with _LOCK():
        for library in libraries(True):
            if _HOLDERS and not _is_per_thread(library):
                _limit(library)
    return scipy.linalg


def _limit(library: Any) -> int:
    key = library.filepath, threading.get_ident() if _is_per_thread(library) else None
    _, allowed = _ALLOWED.setdefault(key, (library, library.get_num_threads()))
    _set_threads(library, 1)
    return allowed


def release(call: object) -> None:
    """The last call out restores a limit."""
    thread = threading.get_ident()
    with _LOCK():
        _HOLDERS.pop(call, None)
        for key, (library, count) in list(_ALLOWED.items()):
            if key[1] in (thread, None) and not any(key[1] in (t, None) for t in _HOLDERS.values()):
                _set_threads(library, count)
                del _ALLOWED[key]


def limit_worker() -> None:
    """For a thread that ends with its call, and so has nothing to restore."""
    for library, _ in list(_ALLOWED.values()):
        if _is_per_thread(library):
            _set_threads(library, 1)


def _set_threads(library: Any, count: int) -> None:
    # Since 3.8 threadpoolctl heeds only the thread that set a limit first, which may be long done.
    getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


def _is_per_thread(library: Any) -> bool:
    by_openmp = library.internal_api == "openblas" and library.threading_layer == "openmp"
    return library.internal_api == "mkl" or (by_openmp and sys.platform != "win32")


def _allowed_by_environment() -> int:
    """For a BLAS that threadpoolctl cannot see, such as Apple's."""
    given = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"))
    counts = [int(first) for text in given if (first := text.split(",")[0].strip()).isdecimal()]
    return min(filter(None, counts), default=sys.maxsize)


def _forget_other_threads() -> None:
    thread = threading.get_ident()
    for call in [call for call, owner in _HOLDERS.items() if owner != thread]:
        del _HOLDERS[call]
    for key in [key for key in _ALLOWED if key[1] not in (thread, None)]:
        del _ALLOWED[key]
    release(None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
