"""One pool of threads for each call, with one BLAS thread for each worker, and progress.

The pool ends with the call, so forking afterwards (R's mclapply) is safe. Split work by the
size of the data, never by the number of workers: results are then the same on any core count.
"""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from functools import partial, reduce, wraps
from operator import iadd
from typing import Any, ParamSpec, TypeVar

from . import blas
from .arrays import slices
from .dialect import spell
from .errors import TooLargeError, gathered_warnings
from .forks import cached_property
from .progress import Meter

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

# In values visited: what starting the threads costs, and what handing over one task does.
_POOL_COST, _TASK_COST = 2**18, 2**14
_PATIENCE_SECONDS = 0.5


class _Computation:
    """It belongs to one thread of one process, though Dask and forks copy it to others."""

    def __init__(self, meter: Meter | None) -> None:
        self.owner, self.meter, self.allowed = _here(), meter, 1
        self.pool: ThreadPoolExecutor | None = None

    @cached_property
    def workers(self) -> int:
        if self.allowed == 1:
            return 1
        import joblib

        return min(self.allowed, joblib.cpu_count())  # it knows affinity and CPU quotas

    def close(self) -> None:
        try:
            if self.pool is not None:
                self.pool.shutdown(cancel_futures=True)
            if self.meter is not None:
                self.meter.close()
        finally:
            blas.release(self)


_CURRENT: ContextVar[_Computation | None] = ContextVar("computation", default=None)


def _here() -> tuple[int, int]:
    return os.getpid(), threading.get_ident()


def _own() -> _Computation | None:
    current = _CURRENT.get()
    return current if current is not None and current.owner == _here() else None


def computation(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Give a public call its pool, BLAS limit and warnings. Nested ones share them.

    Not a context manager, which an interrupt can leave before its exit has begun.
    """

    @wraps(function)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if _own() is not None:
            return function(*args, **kwargs)
        return copy_context().run(_compute, partial(function, *args, **kwargs))

    return run


def as_guest(function: Callable[..., Result], *args: Any) -> Result:
    """Run a task of someone else's pool, which has the cores and shows the progress."""
    if _own() is not None:
        return function(*args)
    return copy_context().run(_compute, partial(function, *args), True)


def _compute(call: Callable[[], Result], is_guest: bool = False) -> Result:
    # In another computation's name, this thread is one of several already.
    is_guest = is_guest or _CURRENT.get() is not None
    _CURRENT.set(current := _Computation(None if is_guest else Meter()))
    with gathered_warnings():
        try:
            try:
                allowed = blas.hold(current)
                current.allowed = 1 if is_guest else allowed
                return call()
            finally:
                current.close()
        except BaseException as error:
            current.close()  # an interrupt may have cut the first one short
            if isinstance(error, MemoryError):
                advice = "Memory ran out. Use fewer rows or columns."
                raise TooLargeError(spell(python=f"{advice} {error}", r=advice)) from error
            raise


def worker_count() -> int:
    """How many tasks of a `parallel_map` run at once here, for memory estimates."""
    return 1 if (current := _own()) is None else current.workers


def parallel_map(
    task: Callable[[Item], Result],
    items: Iterable[Item],
    description: str = "Working",
    values: float = math.inf,
) -> list[Result]:
    """Results in order. Inside a task it runs serially. Short tasks let Ctrl-C stop it soon.

    `values` is about how many the tasks visit in all, which decides whether threads pay. Count 32
    multiplications of BLAS as one.
    """
    items = list(items)
    if len(items) == 1 or values < max(_POOL_COST, _TASK_COST * len(items)):
        return [task(item) for item in items]
    if (current := _own()) is None:
        return computation(parallel_map)(task, items, description)
    if current.workers == 1:
        return [task(item) for item in progress(items, len(items), description)]
    if current.pool is None:
        current.pool = ThreadPoolExecutor(current.workers, "repcheck", blas.limit_worker)

    def run(item: Item) -> Result:
        _CURRENT.set(_Computation(None))
        return task(item)

    futures = [current.pool.submit(copy_context().run, run, item) for item in items]
    try:
        return [future.result() for future in progress(futures, len(futures), description)]
    except BaseException as error:
        running = [future for future in futures if not future.cancel()]
        if isinstance(error, KeyboardInterrupt) and wait(running, _PATIENCE_SECONDS).not_done:
            # LAPACK cannot be stopped, so a long task ends by itself after the call has.
            current.pool.shutdown(wait=False)
            current.pool = None
        raise


@computation
def parallel_sum(
    term: Callable[[Item], Any], items: Sequence[Item], description: str, per_task: int = 1
) -> Any:
    """Add up the items' fresh arrays in a fixed order, holding only a few at a time."""

    def add_up(part: slice) -> Any:
        return reduce(iadd, map(term, items[part]))

    tasks = slices(len(items), per_task)
    if len(tasks) == 1:
        return add_up(tasks[0])
    size = 4 * worker_count()  # full rounds, since even ones could each leave a worker idle
    rounds = [slice(start, start + size) for start in range(0, len(tasks), size)]
    steps = progress(rounds, len(rounds), description)
    return reduce(iadd, (t for s in steps for t in parallel_map(add_up, tasks[s], description)))


def progress(items: Iterable[Item], total: int | None, description: str) -> Iterator[Item]:
    """Yield the items, reporting them unless this is a task of a `parallel_map`."""
    current = _CURRENT.get()
    meter = Meter() if current is None else current.meter if _own() else None
    return iter(items) if meter is None or total == 1 else meter.follow(items, total, description)
