"""An Accumulator beside the same measure in memory, and Dask on a local cluster."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from figures import Row, fits_in, timed, within
from harness import in_turns, measure

MATRICES, COLUMNS, ROWS = 4, 64, 3_000_000
# The rows repeat this many, which is more than any cache holds and needs no time to generate.
DISTINCT_ROWS = 50_000


def distinct_rows() -> list[np.ndarray]:
    import definitions

    return definitions.workload(MATRICES, DISTINCT_ROWS, COLUMNS)


def in_memory(name: str) -> Callable[[], Any]:
    import repcheck

    mats = [np.tile(rows, (ROWS // DISTINCT_ROWS, 1)) for rows in distinct_rows()]
    return lambda: getattr(repcheck, name)(mats).tolist()


def streamed(name: str, batch_rows: int, rows: int = ROWS) -> Callable[[], Any]:
    import repcheck

    mats = distinct_rows()

    def run() -> Any:
        accumulator = repcheck.Accumulator()
        for start in range(0, rows, batch_rows):
            accumulator.update([x[start % DISTINCT_ROWS :][:batch_rows] for x in mats])
        return getattr(repcheck, name)(accumulator).tolist()

    return run


def on_cluster(name: str) -> Callable[[], Any]:
    import atexit

    import dask.array as da
    from distributed import Client

    import repcheck

    client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    atexit.register(client.close)
    held = client.persist([da.from_array(x, chunks=(50_000, -1)) for x in distinct_rows()])
    mats = [da.concatenate([x] * (ROWS // DISTINCT_ROWS)) for x in held]
    return lambda: getattr(repcheck, name)(mats).tolist()


def run() -> Iterator[Row]:
    for name, batch_sizes in {"svcca": (50_000, 10_000, 1000), "linear_cka": (10_000,)}.items():
        whole, *each = in_turns((in_memory, name), *((streamed, name, n) for n in batch_sizes))
        for batch_rows, ours in zip(batch_sizes, each, strict=True):
            np.testing.assert_allclose(ours.result, whole.result, rtol=0, atol=1e-7)
            work, case = f"`{name}` in batches", f"{batch_rows:,} rows"
            yield within(work, ours, "in memory", whole.seconds, 1.3).in_case(case)
    yield fits_in(work, ours, 0.6).in_case(case)
    cluster = measure(on_cluster, name)
    np.testing.assert_allclose(cluster.result, whole.result, rtol=0, atol=1e-7)
    yield timed(f"`{name}`, Dask with 2 workers", cluster.seconds)
    single = measure(streamed, name, 1, 10_000)
    yield timed("A batch of one row", single.seconds / 10_000)
