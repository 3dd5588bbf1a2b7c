"""Compare the layers of two PyTorch models."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from .._networks.batches import batch_count, check_batches, refuse_shuffling
from .._networks.layers import Layers
from .._networks.mix_ups import MixUps
from .._networks.options import Options
from .._networks.pooling import Pool
from .._networks.preparing import Prepare
from .._networks.probe import Probe
from .._networks.reading import Read, reading
from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError, gathered_warnings
from .gathering import OWNERS, Gathered, as_matrices, gather, temporary_folder, without_places
from .request import Measures, Request
from .several import Similarities

# Beyond this, running the models again when moments fail costs less than always writing rows.
_SPARE_BYTES = 2**32


def compare_models(
    model_a: Any,
    model_b: Any,
    batches: Iterable[Any],
    layers: Layers = None,
    pool: Pool = "mean",
    *,
    layers_a: Layers = None,
    layers_b: Layers = None,
    prepare: Prepare = None,
    prepare_a: Prepare = None,
    prepare_b: Prepare = None,
    pool_a: Pool | None = None,
    pool_b: Pool | None = None,
    skip_first: int | None = None,
    skip_first_a: int | None = None,
    skip_first_b: int | None = None,
    folder: str | Path | None = None,
    feature_axis: int | None = None,
    measure: Measures = "linear_cka",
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
) -> Any:
    """Score each chosen layer of one PyTorch model against each of another.

    Each batch is read once and given to both models. The scores are those of all samples together,
    never a mean over batches. Where the measure streams and nothing needs shuffles, rows give way
    to moments once those are smaller, and memory then stops growing.

    Parameters
    ----------
    model_a, model_b : torch.nn.Module
    batches, layers, pool, prepare, skip_first, feature_axis
        As in `capture`, for both models. The result's heading says whose first token the default
        has left out.
    prepare_a, prepare_b : function, optional
        From one raw batch, such as a list of sentences, to that model's input: its tokenizer or
        transform, say.
    layers_a, layers_b, pool_a, pool_b, skip_first_a, skip_first_b : optional
        For one model, in place of `layers`, `pool` and `skip_first`.
    folder : str or Path, optional
        Keep all rows on disk, in ``<folder>/model_a`` and ``<folder>/model_b``, for `load_layers`.
    groups, clusters : optional
        As in `similarity`, in the order of the rows. Where rows are positions, one label for each
        sample will do, and by default each sample is a cluster.
    measure, permutations, series, interval, paired, standardize, drop_top, random_state, **options
        As in `similarity`.

    Returns
    -------
    Similarity, or Similarities for a list or dict of measures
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
        standardize, drop_top, random_state, OWNERS,
    )  # fmt: skip
    shared: Any = {"layers": layers, "pool": pool, "skip_first": skip_first, "prepare": prepare}
    owns = (layers_a, pool_a, skip_first_a, prepare_a), (layers_b, pool_b, skip_first_b, prepare_b)
    probes = []
    for model, owner, own in zip((model_a, model_b), OWNERS, owns, strict=True):
        chosen = {key: value for key, value in zip(shared, own, strict=True) if value is not None}
        own_prepare = None if "prepare" in chosen else owner.replace("model", "prepare")
        how = Options((owner,), owner, own_prepare, feature_axis=feature_axis, **shared | chosen)
        probes.append(Probe(model, how))
    check_batches(batches)
    if groups is not None or clusters is not None:
        labels = "clusters" if groups is None else "groups"
        refuse_shuffling(batches, f"{labels} would not line up with them")
    result = _compare(request, probes, batches, folder)
    shortened = [probe.options.owner for probe in probes if probe.options.pooling.drops_unasked]
    return (
        _noted(result, f"without the first token of {listing(shortened)}") if shortened else result
    )


def _compare(request: Request, probes: list[Probe], batches: Any, folder: str | Path | None) -> Any:
    count, temporary = batch_count(batches), ExitStack()
    can_repeat = count is not None and not isinstance(batches, Iterator)
    spare_bytes = _SPARE_BYTES if can_repeat else math.inf

    def run_models(folder: str | Path | None, spare_bytes: float | None) -> Gathered:
        with reading(probes, batches, MixUps()) as reads:
            return gather(map(_same_rows, reads), count, folder, spare_bytes, temporary)

    def score(layers: Gathered) -> Any:
        if (moments := layers.moments) is not None:
            try:
                return request.run(lambda: (moments, layers.split))
            except InputError:  # rows can resolve what their moments cannot
                if layers.rows is None and not can_repeat:
                    raise
        store = layers.rows or run_models(temporary_folder(temporary), None).rows
        assert store is not None
        read = store.rows() if layers.excerpt is None else without_places(store.rows())
        return request.run(lambda: (as_matrices(read), layers.split))

    with temporary:
        layers = run_models(folder, None if request.refusal_of_moments() else spare_bytes)
        result = score(layers)
        if (excerpt := layers.excerpt) is None:
            return result
        with gathered_warnings(discard=True):
            return _with_test(result, request.run(lambda: (as_matrices(excerpt), layers.split)))


def _noted(result: Any, note: str) -> Any:
    if isinstance(result, Similarities):
        return Similarities({name: _noted(result[name], note) for name in result})
    return replace(result, input_notes=(*result.input_notes, note))


def _with_test(result: Any, tested: Any) -> Any:
    """The scores of all positions, with the verdict and chance level of their excerpt."""
    if isinstance(result, Similarities):
        return Similarities({name: _with_test(result[name], tested[name]) for name in result})
    return replace(
        result,
        above_chance=tested.above_chance & ~np.isnan(result.values),
        # An unbounded score may grow with the rows.
        chance=tested.chance if result.bounded else result.chance,
        series=tested.series,
        dependence=[", ".join([f"tested on {tested.n_samples} of them", *tested.dependence])],
    )


def _same_rows(read: Read) -> Read:
    for (first, rows), (second, others) in pairwise(read.items()):
        names = [f"layer {literal(name)} of {owner}" for owner, name in (first, second)]
        if len(rows.values) != len(others.values):
            cause = f"{len(rows.values)} rows in {names[0]} and {len(others.values)} in {names[1]}"
        elif rows.places is None or others.places is None:
            continue
        elif (rows.places[0] != others.places[0]).any():
            cause = f"its samples other numbers of rows in {names[0]} than in {names[1]}"
        else:
            continue
        raise InputError(
            f"With positions as rows, one batch gives {cause}. Choose layers with the same "
            'positions, which two tokenizers do not give, and mind skip_first. Or use pool="mean".'
        )
    return read
