"""One pool of threads for each call, with one BLAS thread for each worker, and progress.

The pool never outlives the call, so forking afterwards (R's mclapply) is safe. Split work by the
size of the data, never by the number of workers: results are then the same on any core count.
"""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, reduce
from operator import iadd
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from .arrays import slices
from .errors import gathered_warnings
from .progress import Meter

Item = TypeVar("Item")
Result = TypeVar("Result")

# In values visited: what starting the threads costs, and what handing over one task does.
_POOL_COST, _TASK_COST = 2**18, 2**14


@cache
def _blas(scipy_is_loaded: bool) -> Any:
    """SciPy's wheels bring a second BLAS, so look again once it has loaded."""
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """BLAS limits belong to the process: the first call in sets them, the last out restores."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limits = ExitStack()
        self._threads = 1

    @contextmanager
    def one_thread(self) -> Iterator[int]:
        """Yield the number of threads that the user allows BLAS, which sizes our pool."""
        with self._lock:
            if not self._holders:
                blas = _blas("scipy.linalg" in sys.modules)
                allowed = [library["num_threads"] for library in blas.info()]
                self._threads = min(allowed, default=os.cpu_count() or 1)
                self._limits.enter_context(blas.limit(limits=1))
            self._holders += 1
        try:
            yield self._threads
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()


@dataclass
class _Computation:
    pool: ThreadPoolExecutor | None
    workers: int
    meter: Meter | None


_BLAS_LIMIT = _BlasLimit()
_CURRENT: ContextVar[_Computation | None] = ContextVar("computation", default=None)


@contextmanager
def computation() -> Iterator[None]:
    """The scope of one public call: its pool, BLAS limit and warnings. Nested ones share it."""
    if _CURRENT.get() is not None:
        yield
        return
    with gathered_warnings(), _BLAS_LIMIT.one_thread() as workers:
        pool = ThreadPoolExecutor(workers, "repcheck") if workers > 1 else None
        meter = Meter()
        token = _CURRENT.set(_Computation(pool, workers, meter))
        try:
            yield
        finally:
            _CURRENT.reset(token)
            meter.close()
            if pool is not None:
                pool.shutdown(cancel_futures=True)


def worker_count() -> int:
    """How many tasks of a `parallel_map` run at once here, for memory estimates."""
    current = _CURRENT.get()
    return current.workers if current is not None else 1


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
    if values < max(_POOL_COST, _TASK_COST * len(items)):
        return [task(item) for item in items]
    with computation():
        current = _CURRENT.get()
        assert current is not None
        if len(items) == 1:
            return [task(items[0])]
        if current.pool is None:
            return [task(item) for item in progress(items, len(items), description)]
        serial = _Computation(None, 1, None)

        def run(item: Item) -> Result:
            _CURRENT.set(serial)
            return task(item)

        futures = [current.pool.submit(copy_context().run, run, item) for item in items]
        try:
            return [future.result() for future in progress(futures, len(futures), description)]
        except BaseException:
            for future in futures:
                future.cancel()
            raise


def parallel_sum(
    term: Callable[[Item], Any], items: Sequence[Item], description: str, per_task: int = 1
) -> Any:
    """Add up the items' fresh arrays in a fixed order, holding only a few at a time."""

    def add_up(part: slice) -> Any:
        return reduce(iadd, map(term, items[part]))

    tasks = slices(len(items), per_task)
    if len(tasks) == 1:
        return add_up(tasks[0])
    with computation():
        rounds = slices(len(tasks), 4 * worker_count())
        steps = progress(rounds, len(rounds), description)
        return reduce(iadd, (t for s in steps for t in parallel_map(add_up, tasks[s], description)))


def progress(items: Iterable[Item], total: int | None, description: str) -> Iterator[Item]:
    """Yield the items, reporting them unless this is a task of a `parallel_map`."""
    current = _CURRENT.get()
    meter = Meter() if current is None else current.meter
    return iter(items) if meter is None or total == 1 else meter.follow(items, total, description)
