"""Extra passes on a few samples, which show what one batch alone cannot."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from .feeding import Feed, first_tensor


def run(model: Any, fed: Feed, modules: dict[str, Any], record: Callable[..., None]) -> None:
    """One pass, in which `record` gets each module's name and output."""
    import torch

    def hook(name: str, _module: Any, _inputs: Any, output: Any) -> None:
        record(name, output)

    with ExitStack() as hooks, torch.no_grad():
        for name, module in modules.items():
            hooks.enter_context(module.register_forward_hook(partial(hook, name)))
        model(*fed.args, **fed.kwargs)


def trial_shapes(model: Any, fed: Feed, modules: dict[str, Any]) -> tuple[dict[Any, Any], int]:
    """The shape of each (name, run) for another number of samples, and that number."""
    # Never one sample, whose axis a squeeze() would remove.
    rows = [0, 1, 0] if fed.n_samples == 2 else [0, fed.n_samples - 1]
    shapes: dict[str, list[Any]] = {name: [] for name in modules}

    def record(name: str, output: Any) -> None:
        values = first_tensor(output)
        if values is not None and values.is_nested:
            values = values.to_padded_tensor(0)
        shapes[name].append(None if values is None else values.shape)

    try:
        run(model, subset(fed, rows), modules, record)
    except Exception:  # the model needs its batch size, or the real pass will fail too
        return {}, len(rows)
    return {(n, i): shape for n, runs in shapes.items() for i, shape in enumerate(runs)}, len(rows)


def subset(fed: Feed, rows: list[int], length: int | None = None) -> Feed:
    """Copies of these samples, cut to `length` tokens."""
    import torch

    def taken(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: taken(item) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(taken, value))
        if not isinstance(value, torch.Tensor) or value.shape[:1] != (fed.n_samples,):
            return value
        is_cut = length is not None and value.ndim < 4 and value.shape[:2] == fed.mask.shape
        return value[rows, :length] if is_cut else value[rows]

    args, kwargs, mask, decoder_mask = taken([fed.args, fed.kwargs, fed.mask, fed.decoder_mask])
    return Feed(args, kwargs, len(rows), mask, decoder_mask)
