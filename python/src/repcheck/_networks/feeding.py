"""Turn a batch into a model's arguments, find its padding, and try a few of its samples."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._runtime.errors import InputError, InputTypeError

_IGNORED_LABEL = -100
_NO_INPUT_MASKS = ("token_type_ids", "decoder_attention_mask", "labels")
_TOKEN_BY_TOKEN_MASKS = ("src_mask", "attn_mask")
# Shorter runs of the padding token happen by chance.
_TELLING_PADS = 3
_PASS_THE_MASK = (
    'Pass each batch as a dict, such as {"input_ids": ids, "attention_mask": mask}, so that '
    "padding is left out."
)


@dataclass(frozen=True)
class Feed:
    """Copies of a batch's tensors, on the model's device. Masks are True at real tokens."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    n_samples: int
    mask: Any
    decoder_mask: Any


def feed(model: Any, batch: Any) -> Feed:
    parameters = inspect.signature(model.forward).parameters
    parts = list(batch) if isinstance(batch, list | tuple) else [batch]
    if parts and isinstance(parts[0], Mapping):
        named = _moved(model, parts[0])
        _pad_on_the_right(named)
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        kwargs = {key: value for key, value in named.items() if takes_any or key in parameters}
        first = next(iter(parameters.values()))
        wants_the_dict = _is_required(first) and first.name not in named
        args: tuple[Any, ...] = (named,) if wants_the_dict else ()
        kwargs = {} if wants_the_dict else kwargs
        parts = [value for key, value in named.items() if key not in _NO_INPUT_MASKS]
    else:
        count = max(1, sum(map(_is_required, parameters.values())))
        args, kwargs = tuple(_moved(model, parts[:count])), {}
        named = dict(zip(parameters, args, strict=False))
        _pad_on_the_right(named)
        args = (*named.values(), *args[len(named) :])
        parts = [*args, *parts[count:]]
    inputs = first_tensor([args, kwargs.get(getattr(model, "main_input_name", "")), kwargs])
    if inputs is None:
        raise InputTypeError(
            "Each batch must be a tensor with one sample per row, a tuple that starts with the "
            f"model's inputs, or a dict of its arguments. This {type(batch).__name__} holds none. "
            'Text goes through the tokenizer first, with return_tensors="pt".'
        )
    mask = _mask(named)
    if mask is None:
        _refuse_unmasked_padding(model, inputs, [part for part in parts if part is not inputs])
    return Feed(args, kwargs, len(inputs), mask, _decoder_mask(named, mask))


def first_tensor(nested: Any) -> Any:
    """Depth first, passing over single numbers such as a loss."""
    import torch

    if isinstance(nested, torch.Tensor):
        return nested if nested.ndim else None
    items = nested.values() if isinstance(nested, Mapping) else nested
    if not isinstance(nested, Mapping | list | tuple):
        return None
    return next((found for item in items if (found := first_tensor(item)) is not None), None)


def _is_required(parameter: inspect.Parameter) -> bool:
    positional = (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    return parameter.kind in positional and parameter.default is parameter.empty


def _moved(model: Any, value: Any) -> Any:
    """Copied, since a model may change its input in place."""
    import torch

    if isinstance(value, Mapping):
        return {key: _moved(model, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_moved(model, item) for item in value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        value = torch.from_numpy(value.copy())
    if not isinstance(value, torch.Tensor):
        return value
    weight = next((p for p in model.parameters() if p.is_floating_point()), value)
    dtype = weight.dtype if value.is_floating_point() else value.dtype
    return value.detach().to(weight.device, dtype, copy=True)


def _mask(named: dict[str, Any]) -> Any:
    """Hugging Face marks the real tokens, and torch.nn marks the padding."""
    if (mask := named.get("attention_mask")) is not None:
        if first_tensor(mask) is not mask or mask.ndim != 2 or (mask < 0).any():
            raise InputError(
                "attention_mask must be a tensor of shape (samples, tokens), with 1 at real tokens "
                "and 0 at padding."
            )
        return mask != 0
    padding = named.get("src_key_padding_mask")
    return None if padding is None else padding == 0


def _decoder_mask(named: dict[str, Any], mask: Any) -> Any:
    if (given := named.get("decoder_attention_mask")) is not None:
        return given != 0
    if (labels := first_tensor(named.get("labels"))) is not None and labels.ndim == 2:
        return labels != _IGNORED_LABEL
    return None if "decoder_input_ids" in named else mask


def _pad_on_the_right(named: dict[str, Any]) -> None:
    """Models count positions from the first token, even if that is padding."""
    of_decoder = [key for key in named if key.startswith(("decoder", "labels", "tgt"))]
    _move_padding(named, [key for key in named if key not in of_decoder], _mask(named))
    if (mask := named.get("decoder_attention_mask")) is not None:
        _move_padding(named, of_decoder, mask != 0)


def _move_padding(named: dict[str, Any], keys: list[str], mask: Any) -> None:
    import torch

    if mask is None or not (mask[:, 1:] > mask[:, :-1]).any():
        return
    rows = torch.arange(len(mask), device=mask.device)[:, None]
    order = (~mask).byte().argsort(dim=1, stable=True)
    for key in keys:
        value = named[key]
        is_per_token = isinstance(value, torch.Tensor) and value.shape[:2] == mask.shape
        if is_per_token and value.ndim < 4 and key not in _TOKEN_BY_TOKEN_MASKS:
            named[key] = value[rows, order]


def _refuse_unmasked_padding(model: Any, inputs: Any, others: list[Any]) -> None:
    if inputs.ndim not in (2, 3):
        return
    if any(_looks_like_mask(other, inputs) for other in others):
        raise InputError(
            "An item of a batch looks like a padding mask, but is not named attention_mask. "
            f"{_PASS_THE_MASK}"
        )
    if inputs.is_floating_point() or inputs.shape[1] <= _TELLING_PADS:
        return
    configs = (getattr(module, "config", None) for module in model.modules())
    pad = getattr(next(filter(None, configs), None), "pad_token_id", None)
    if pad is None:
        return
    ends = (inputs[:, :_TELLING_PADS], inputs[:, -_TELLING_PADS:])
    if any((end == pad).all(dim=1).any() for end in ends):
        raise InputError(f"A batch has padding tokens but no attention mask. {_PASS_THE_MASK}")


def _looks_like_mask(other: Any, inputs: Any) -> bool:
    """Zeros and ones that change at most once along each sequence."""
    import torch

    is_sequence = inputs.ndim == 3 or not inputs.is_floating_point()
    if not (is_sequence and isinstance(other, torch.Tensor) and other.shape == inputs.shape[:2]):
        return False
    changes = (other[:, 1:] != other[:, :-1]).sum(dim=1)
    return bool(((other == 0) | (other == 1)).all() and changes.max() == 1)


def run_model(model: Any, fed: Feed, modules: dict[str, Any], record: Callable[..., None]) -> None:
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
        run_model(model, subset(fed, rows), modules, record)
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
