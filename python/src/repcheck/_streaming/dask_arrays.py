"""The moments of Dask arrays, reduced where their chunks are."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from .._inputs.checks import check_same_rows, read_matrix
from .._inputs.matrix import Matrix, MatrixSet
from .._moments.moments import Moments, Schema, moments_of, require_room_for_moments
from .._runtime.arrays import slices
from .._runtime.errors import InputError, InputTypeError
from .._runtime.threads import as_guest, progress

_TASK_VALUES = 2**24
_MIN_TASK_ROWS = 8192
_MERGED_AT_ONCE = 4


def holds_dask(items: list[Any]) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and any(map(dask.is_dask_collection, items))


def lazy_matrices(items: list[Any], names: list[str]) -> list[Matrix]:
    """Dask arrays of known shape. Their cells are checked later, on the workers."""
    matrices = [_lazy(item, name) for item, name in zip(items, names, strict=True)]
    check_same_rows(matrices)
    return matrices


def cluster_moments(mats: MatrixSet) -> Moments:
    """Chunks merge in a fixed order, so the bits do not depend on which worker ran what."""
    import dask

    require_room_for_moments(sum(mats.widths))
    lengths = _task_lengths(mats)
    # Optimising each array alone would repeat the work that they share.
    chunks = [
        matrix.values.rechunk((lengths, -1)).to_delayed(optimize_graph=False).ravel()
        for matrix in mats
    ]
    moments_of_chunk = dask.delayed(partial(as_guest, _chunk_moments, Schema.of(mats)))
    merged = dask.delayed(partial(as_guest, _merged))
    tasks, start = [], 0
    for length, *pieces in zip(lengths, *chunks, strict=True):
        tasks.append(moments_of_chunk(start, *pieces))
        start += length
    while len(tasks) > 1:
        tasks = [merged(*tasks[part]) for part in slices(len(tasks), _MERGED_AT_ONCE)]
    return tasks[0].compute(callbacks=_progress_callbacks())


def _progress_callbacks() -> list[Any] | None:
    """Dask's local schedulers call these on our thread. The user's own take their place."""
    from dask.callbacks import Callback

    steps: list[Iterator[int]] = []

    def start(graph: Any, state: dict[str, Any]) -> None:
        count = len(state["ready"]) + len(state["waiting"])
        steps.append(progress(range(count), count, "Reading chunks"))
        next(steps[0], None)

    # The five moments are start, start_state, pretask, posttask and finish.
    return None if Callback.active else [(None, start, None, lambda *_: next(steps[0], None), None)]


def _lazy(item: Any, name: str) -> Matrix:
    import dask.array as da

    if not holds_dask([item]):
        matrix = read_matrix(item, name, min_rows=1)
        return replace(matrix, values=da.from_array(matrix.dense(), name=False))
    if not isinstance(item, da.Array):
        raise InputTypeError(
            f"Of Dask's collections only arrays are read, and {name} is a {type(item).__name__}. "
            "Pass frame.to_dask_array() for a data frame, or array.data for an xarray."
        )
    if item.ndim not in (1, 2):
        raise InputError(
            f"Expected a matrix, but {name} has {item.ndim} dimensions {item.shape}. "
            "Pool or flatten it to one row per sample, as with x.reshape(len(x), -1)."
        )
    if any(length != length for length in item.shape):  # NaN after filtering rows
        item = item.copy().compute_chunk_sizes()
    if item.shape[1:] == (0,):
        raise InputError(f"There are no columns in {name}. Leave it out.")
    return Matrix(item if item.ndim == 2 else item[:, None], name)


def _task_lengths(mats: MatrixSet) -> tuple[int, ...]:
    """The widest array's row chunks, so that it stays put: large ones cut, small ones joined."""
    most = max(_MIN_TASK_ROWS, _TASK_VALUES // sum(mats.widths))
    widest = max(mats, key=lambda matrix: matrix.width)
    lengths: list[int] = []
    for chunk in filter(None, widest.values.chunks[0]):
        for rows in slices(chunk, most):
            if not lengths or lengths[-1] >= _MIN_TASK_ROWS // 2:
                lengths.append(0)
            lengths[-1] += rows.stop - rows.start
    return tuple(lengths)


def _chunk_moments(schema: Schema, start: int, *chunks: Any) -> Moments:
    matrices = []
    for chunk, name, eps in zip(chunks, schema.names, schema.eps, strict=True):
        place = f"the chunk of {name} that starts at row {start}" if start else name
        checked = read_matrix(chunk, place, min_rows=1)
        matrices.append(Matrix(checked.values, name, max(eps, checked.eps)))
    return moments_of(MatrixSet(tuple(matrices), schema.labels))


def _merged(*parts: Moments) -> Moments:
    return reduce(Moments.merge, parts)
