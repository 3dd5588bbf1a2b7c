"""Compare the layers of two PyTorch models."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from .._moments.moments import Moments
from .._networks.layers import Layers
from .._networks.probe import Probe, batch_count, reading
from .._networks.stores import open_store
from .._runtime.devices import device_of
from .._runtime.dialect import literal
from .._runtime.errors import InputError
from .._streaming.accumulator import Accumulator
from .._streaming.sources import Source, read_source
from .result import Similarity
from .similarity import Request

_OWNERS = ("model_a", "model_b")
# Until there are this many rows, and this many for each column, they take less room than moments.
_HELD_ROWS = 8192
_HELD_ROWS_PER_COLUMN = 4

_Outputs = list[dict[str, Any]]


def compare_models(
    model_a: Any,
    model_b: Any,
    batches: Iterable[Any],
    layers: Layers = None,
    pool: str = "mean",
    *,
    layers_a: Layers = None,
    layers_b: Layers = None,
    folder: str | Path | None = None,
    feature_axis: int | None = None,
    measure: str | Callable[..., float] = "linear_cka",
    permutations: int = 0,
    groups: Any = None,
    clusters: Any = None,
    series: bool | None = None,
    interval: float | None = None,
    paired: bool = False,
    standardize: bool = False,
    drop_top: int = 0,
    random_state: Any = 0,
    **options: Any,
) -> Similarity:
    """Score each chosen layer of one PyTorch model against each of another.

    Each batch is read once and given to both models. The scores are those of all samples together,
    never a mean over batches. Where the measure streams and nothing needs shuffles, rows give way
    to moments once those are smaller, and memory then stops growing.

    Parameters
    ----------
    model_a, model_b : torch.nn.Module
    batches, layers, pool, feature_axis
        As in `capture`, for both models.
    layers_a, layers_b : optional
        The layers of one model, in place of `layers`.
    folder : str or Path, optional
        Keep all rows on disk, in ``<folder>/model_a`` and ``<folder>/model_b``.
    groups, clusters : optional
        As in `similarity`, in the order of the rows.
    measure, permutations, series, interval, paired, standardize, drop_top, random_state, **options
        As in `similarity`.

    Returns
    -------
    Similarity
        With a row for each layer of `model_a` and a column for each of `model_b`.

    Examples
    --------
    >>> import repcheck, torch
    >>> model = torch.nn.Sequential(torch.nn.Linear(5, 8), torch.nn.Tanh())
    >>> result = repcheck.compare_models(model, model, torch.rand(100, 5).split(32))
    >>> result.values.diagonal().round(3)
    array([1., 1.])
    """
    request = Request(
        options, measure, permutations, groups, clusters, series, interval, paired,
        standardize, drop_top, random_state, _OWNERS,
    )  # fmt: skip
    probes = [
        Probe(model, layers if own is None else own, pool, feature_axis, owner)
        for model, own, owner in zip((model_a, model_b), (layers_a, layers_b), _OWNERS, strict=True)
    ]
    if groups is not None or clusters is not None:
        _refuse_shuffling(batches, "clusters" if groups is None else "groups")
    may_stream = folder is None and request.refusal_of_moments() is None
    with reading(probes, batches) as outputs:
        source, split = _gather(map(_same_rows, outputs), batch_count(batches), folder, may_stream)
    return request.run(lambda: (source, split))


def _gather(
    outputs: Iterator[_Outputs], count: int | None, folder: str | Path | None, may_stream: bool
) -> tuple[Source, int | None]:
    """The layers of both models in one source, and how many of them are the first model's."""
    first = next(outputs)
    outputs, split = chain([first], outputs), len(first[0])
    matrices = _side_by_side(first)
    width, batch_rows = sum(m.shape[1] for m in matrices), max(1, len(matrices[0]))
    most_rows = max(_HELD_ROWS, _HELD_ROWS_PER_COLUMN * width)
    on_device = all(device_of(matrix) is not None for matrix in matrices)
    if may_stream and (count or 0) * batch_rows > most_rows:
        return _streamed(outputs), split
    with ExitStack() as files:
        folders = [None if folder is None else Path(folder, owner) for owner in _OWNERS]
        stores = [files.enter_context(open_store(place, count, on_device)) for place in folders]
        n_rows = 0
        for read in outputs:
            for store, tensors in zip(stores, read, strict=True):
                store.add(tensors)
            n_rows += len(_side_by_side(read)[0])
            if may_stream and n_rows > most_rows:
                return _streamed(chain([[store.matrices() for store in stores]], outputs)), split
        held = [store.matrices() for store in stores]
    return read_source(held[0], held[1], None, _OWNERS)


def _streamed(outputs: Iterator[_Outputs]) -> Moments:
    accumulator = Accumulator()
    for read in outputs:
        layers = [(owner, name) for owner, own in zip(_OWNERS, read, strict=True) for name in own]
        keys = [f"{name} of {owner}" for owner, name in layers]
        accumulator.update(dict(zip(keys, _side_by_side(read), strict=True)))
    moments = accumulator.moments()
    names = tuple(f"matrix {literal(name)} of {owner}" for owner, name in layers)
    labels = tuple(name for _, name in layers)
    return replace(moments, schema=replace(moments.schema, labels=labels, names=names))


def _side_by_side(read: _Outputs) -> list[Any]:
    return [matrix for matrices in read for matrix in matrices.values()]


def _same_rows(read: _Outputs) -> _Outputs:
    counts = {
        len(matrix): f"layer {literal(name)} of {owner}"
        for owner, matrices in zip(_OWNERS, read, strict=True)
        for name, matrix in matrices.items()
    }
    if len(counts) > 1:
        (count, layer), (other_count, other), *_ = counts.items()
        raise InputError(
            f"With positions as rows, one batch gives {count} rows in {layer} and {other_count} in "
            f'{other}. Choose layers with the same positions, or use pool="mean".'
        )
    return read


def _refuse_shuffling(batches: Any, labels: str) -> None:
    from torch.utils import data

    sampler = getattr(getattr(batches, "batch_sampler", None), "sampler", None)
    if isinstance(
        sampler, data.RandomSampler | data.SubsetRandomSampler | data.WeightedRandomSampler
    ):
        raise InputError(
            f"The loader shuffles its samples, so {labels} would not line up with them. "
            "Make it with shuffle=False."
        )
