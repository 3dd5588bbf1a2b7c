"""Turn a batch into a model's arguments, and run the model on it or on a few of its samples."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError, InputTypeError
from .nested import each_leaf, first_tensor
from .padding import (
    decoder_mask,
    input_mask,
    pad_on_the_right,
    refuse_unmasked_padding,
    token_axis,
)

_NO_INPUT_MASKS = ("token_type_ids", "decoder_attention_mask", "labels")


@dataclass(frozen=True)
class Feed:
    """Copies of a batch's tensors, on the model's device. Masks are True at real tokens.

    `inputs` is the main one of the arguments, and `left_out` are the batch's last items, which the
    model does not get.
    """

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    inputs: Any
    mask: Any
    decoder_mask: Any
    left_out: tuple[Any, ...] = ()

    @property
    def n_samples(self) -> int:
        return len(self.inputs)


def feed(model: Any, batch: Any) -> Feed:
    parameters = inspect.signature(model.forward).parameters
    parts, move = list(batch) if isinstance(batch, list | tuple) else [batch], _mover(model)
    if parts and isinstance(parts[0], Mapping):
        named, left_out = each_leaf(dict(parts[0]), move), parts[1:]
        pad_on_the_right(named)
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        kwargs = {key: value for key, value in named.items() if takes_any or key in parameters}
        first = next(iter(parameters.values()))
        wants_the_dict = _is_required(first) and first.name not in named
        args: tuple[Any, ...] = (named,) if wants_the_dict else ()
        kwargs = {} if wants_the_dict else kwargs
        parts = [value for key, value in named.items() if key not in _NO_INPUT_MASKS]
    else:
        count = input_count(model)
        args, kwargs, left_out = tuple(each_leaf(parts[:count], move)), {}, parts[count:]
        named = dict(zip(parameters, args, strict=False))
        pad_on_the_right(named)
        args = (*named.values(), *args[len(named) :])
        parts = [*args, *left_out]
    inputs = first_tensor([args, kwargs.get(getattr(model, "main_input_name", "")), kwargs])
    if inputs is None:
        raise InputTypeError(
            "Each batch must be a tensor with one sample per row, a tuple that starts with the "
            f"model's inputs, or a dict of its arguments. This {type(batch).__name__} holds none. "
            "Text goes through the tokenizer first: give that as prepare, and lists of sentences "
            "as batches."
        )
    mask = input_mask(named)
    if mask is None:
        refuse_unmasked_padding(model, inputs, [part for part in parts if part is not inputs])
    return Feed(args, kwargs, inputs, mask, decoder_mask(named, mask), tuple(left_out))


def input_count(model: Any) -> int:
    """How many of a tuple's items the model gets."""
    return max(1, sum(map(_is_required, inspect.signature(model.forward).parameters.values())))


def refuse_unread_dict(model: Any, batch: Any, owner: str) -> None:
    """A dict that names none of the model's arguments must be one that the model takes whole."""
    named = batch[0] if isinstance(batch, list | tuple) and batch else batch
    parameters = inspect.signature(model.forward).parameters
    if not isinstance(named, Mapping) or any(key in parameters for key in named):
        return
    try:
        with same_random_state():
            run_model(model, feed(model, batch), {}, None)
    except (TypeError, ValueError, AttributeError) as error:
        is_ours = isinstance(error, InputError)
        if is_ours and not any(isinstance(part, Mapping) for part in named.values()):
            raise
        raise InputError(
            f"A batch is a dict of {listing(map(literal, named))}. None is an argument of {owner}, "
            f"which cannot be read on the whole dict either{f' ({error})' * (not is_ours)}. Pick "
            "each model's input, as in lambda batch: batch[key], with prepare_a and prepare_b, or "
            "with prepare."
        ) from (None if is_ours else error)


def _is_required(parameter: inspect.Parameter) -> bool:
    positional = (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    return parameter.kind in positional and parameter.default is parameter.empty


def _mover(model: Any) -> Callable[[Any], Any]:
    """It copies, since a model may change its input in place."""
    import torch

    first_weight = next((p for p in model.parameters() if p.is_floating_point()), None)

    def move(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            value = torch.from_numpy(value.copy())
        if not isinstance(value, torch.Tensor):
            return value
        weight = value if first_weight is None else first_weight
        # An offloaded weight is on no device, and accelerate's hooks move the inputs themselves.
        device = value.device if weight.is_meta else weight.device
        dtype = weight.dtype if value.is_floating_point() else value.dtype
        return value.detach().to(device, dtype, copy=True)

    return move


def run_model(model: Any, fed: Feed, modules: dict[str, Any], record: Any) -> None:
    """One pass, in which `record` gets each module's name and output."""
    import torch

    def hook(name: str, _module: Any, _inputs: Any, output: Any) -> None:
        record(name, output)

    with ExitStack() as hooks, torch.no_grad():
        for name, module in modules.items():
            hooks.enter_context(module.register_forward_hook(partial(hook, name)))
        model(*fed.args, **fed.kwargs)


@contextmanager
def same_random_state() -> Iterator[None]:
    """For trials. A model that samples draws the same in each, and in the real pass after them."""
    import torch

    # Asking a GPU for its state would start CUDA.
    gpus = torch.cuda.device_count() if torch.cuda.is_initialized() else 0
    with torch.random.fork_rng(range(gpus)):
        yield


def accepts(model: Any, fed: Feed) -> bool:
    try:
        with same_random_state():
            run_model(model, fed, {}, None)
    except Exception:
        return False
    return True


def few_samples(fed: Feed) -> Feed:
    return subset(fed, _trial_rows(fed))


def _trial_rows(fed: Feed) -> list[int]:
    """Another number of samples, but never one, whose axis a squeeze() would remove."""
    return [0, 1, 0] if fed.n_samples == 2 else [0, fed.n_samples - 1]


def trial_shapes(model: Any, fed: Feed, modules: dict[str, Any]) -> tuple[dict[Any, Any], int]:
    """The shape of each (name, run) for another number of samples, and that number."""
    shapes: dict[str, list[Any]] = {name: [] for name in modules}

    def record(name: str, output: Any) -> None:
        values = first_tensor(output)
        if values is not None and values.is_nested:
            values = values.to_padded_tensor(0)
        shapes[name].append(None if values is None else values.shape)

    try:
        with same_random_state():
            run_model(model, few_samples(fed), modules, record)
    except Exception:  # the model needs its batch size, or the real pass will fail too
        shapes = {}
    by_run = {(name, i): shape for name, runs in shapes.items() for i, shape in enumerate(runs)}
    return by_run, len(_trial_rows(fed))


def subset(fed: Feed, rows: list[int], length: int | None = None) -> Feed:
    """Copies of these samples, cut to `length` tokens."""
    import torch

    def taken(value: Any) -> Any:
        if not isinstance(value, torch.Tensor) or value.shape[:1] != (fed.n_samples,):
            return value
        axis = None if length is None else token_axis(value, fed.mask)
        return (value if axis is None else value.narrow(axis, 0, length))[rows]

    return Feed(*each_leaf([fed.args, fed.kwargs, fed.inputs, fed.mask, fed.decoder_mask], taken))
