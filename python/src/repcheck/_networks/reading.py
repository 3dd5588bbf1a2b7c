"""One pass over the batches, in which each batch goes to several models."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from .._inputs.captured import counted, stamped
from .._runtime.errors import InputError
from .._runtime.threads import progress
from .batches import SameBatches, batch_count
from .feeding import Feed
from .first_token import settle_first_token
from .mix_ups import MixUps
from .outputs import Rows
from .preparing import prepared
from .probe import Probe

# A model's path, then its layer's name.
Key = tuple[str, ...]
Read = dict[Key, Rows]


@contextmanager
def reading(
    probes: Sequence[Probe], batches: Any, mix_ups: MixUps | None
) -> Iterator[Iterator[Read]]:
    """All probes' rows for each batch, with samples counted over all. Models evaluate meanwhile."""

    def each_batch() -> Iterator[Read]:
        seen = 0
        for batch in progress(batches, batch_count(batches), "Running"):
            feeds = _feeds(probes, batch, batches, not seen)
            if not (count := _sample_count(feeds)):
                continue
            if mix_ups and not seen:
                for probe, fed in feeds.items():
                    mix_ups.check(probe, fed)
            if not seen:
                settle_first_token(feeds)
            yield {
                (*probe.options.path, name): _noted(seen, count, rows)
                for probe in probes
                for name, rows in probe.read(feeds.pop(probe)).items()
            }
            seen += count
        if not seen:
            raise InputError("batches gave no samples. A generator can be read only once.")

    with ExitStack() as modes:
        modes.enter_context(_uncompiled())
        for probe in probes:
            modes.enter_context(_evaluating(probe.model))
        yield each_batch()


def row_count(read: Read) -> int:
    """Of its first layer."""
    return len(next(iter(read.values())).values)


def _feeds(probes: Sequence[Probe], batch: Any, batches: Any, is_first: bool) -> dict[Probe, Feed]:
    """A function that models share is called once, since it may be random."""
    functions = [probe.options.prepare for probe in probes]
    made: list[Any] = []
    for place, prepare in enumerate(functions):
        if prepare is None:
            made.append(batch)
        elif (first := functions.index(prepare)) < place:
            made.append(made[first])
        else:
            made.append(prepared(batch, prepare, is_first))
            if isinstance(batches, SameBatches):
                batches.check_prepared(prepare, made[-1].result)
    return {probe: probe.feed(own) for probe, own in zip(probes, made, strict=True)}


def _sample_count(feeds: dict[Probe, Any]) -> int:
    owners = {fed.n_samples: probe.options.owner for probe, fed in feeds.items()}
    if len(owners) > 1:
        (count, owner), (other_count, other), *_ = owners.items()
        raise InputError(
            f"One batch gives {count} samples to {owner} and {other_count} to {other}. Each "
            "prepare function must keep all samples, in their order, along the first axis."
        )
    return next(iter(owners))


def _noted(start: int, count: int, rows: Rows) -> Rows:
    """With the stamp of their precision, and their samples counted from `start`."""
    rows = rows._replace(values=stamped(rows.values, rows.eps))
    if rows.places is None:
        return rows
    rows.places[0] += start
    return rows._replace(places=counted(rows.places, start + count))


@contextmanager
def _uncompiled() -> Iterator[None]:
    """Compiled code skips hooks that came after it. With no compiler loaded, there is none."""
    import torch

    with ExitStack() as stance:
        if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
            stance.enter_context(torch.compiler.set_stance("force_eager"))
        yield


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    try:
        model.eval()
        yield
    finally:
        model.train(modes[model])
        for module, training in modes.items():
            module.training = training
