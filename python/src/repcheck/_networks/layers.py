"""Choose the layers of a model, by name, by pattern or by default, and find their sample axes."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from .._runtime.dialect import listing, literal
from .._runtime.errors import InputError, InputTypeError

Layers = str | re.Pattern[str] | Iterable[str | re.Pattern[str]] | None


def choose_layers(model: Any, layers: Layers, owner: str) -> dict[str, Any]:
    """Modules by name. One that the model holds under several names is listed once."""
    if layers is None:
        return _distinct(_default_layers(model))
    wanted = (
        [layers] if isinstance(layers, str) or not isinstance(layers, Iterable) else list(layers)
    )
    if not wanted:
        raise InputError(
            f"No layers of {owner} are named. Name some, or pass None for the default."
        )
    modules = dict(model.named_modules(remove_duplicate=False))
    names = [name for pattern in wanted for name in _matches(model, modules, pattern, owner)]
    return _distinct((name, modules[name]) for name in names)


def _distinct(named: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    first_names: dict[Any, str] = {}
    for name, module in named:
        first_names.setdefault(module, name)
    return {name: module for module, name in first_names.items()}


def _matches(model: Any, modules: dict[str, Any], pattern: object, owner: str) -> list[str]:
    runnable = [name for name, module in modules.items() if name and not only_holds(module)]
    if isinstance(pattern, re.Pattern):
        found, text = list(filter(pattern.fullmatch, runnable)), pattern.pattern
    elif not isinstance(pattern, str):
        raise InputTypeError(
            f"A layer is given by its name or a pattern, not by a {type(pattern).__name__}. "
            f"{_some_names(model)}"
        )
    elif pattern in runnable or not pattern:
        return [pattern]
    else:
        matching = [name for name in runnable if fnmatchcase(name, pattern)]
        found = [name for name in matching if set(_ancestors(name)).isdisjoint(matching)]
        text = pattern
    if not found:
        advice = _advice(model, modules, runnable, text)
        raise InputError(f"No layer of {owner} matches {literal(text)}. {advice}")
    return found


def _advice(model: Any, modules: dict[str, Any], runnable: list[str], text: str) -> str:
    if text in modules:
        return f"That is a list of layers, which never runs itself. Try {literal(text + '.*')}."
    if text in model.state_dict():
        return f"That is a weight of the layer {literal(text.rpartition('.')[0])}. Name the layer."
    nested = [name for name in runnable if name.endswith(f".{text}")]
    if close := nested or get_close_matches(text, runnable):
        return f"The closest names are {listing(map(literal, close))}."
    return _some_names(model)


def _some_names(model: Any) -> str:
    names = listing(literal(name) for name, _ in _default_layers(model))
    return f"The default layers are {names}; model.named_modules() lists them all."


def _ancestors(name: str) -> Iterator[str]:
    while name := name.rpartition(".")[0]:
        yield name


def only_holds(module: Any) -> bool:
    """Such as a ModuleList."""
    from torch import jit, nn

    return not isinstance(module, jit.ScriptModule) and type(module).forward is nn.Module.forward


def _default_layers(model: Any) -> list[tuple[str, Any]]:
    """The repeated blocks, and the modules that stand beside them."""
    layers = [("", model)]
    while len(layers) == 1 and (inner := list(_blocks(*layers[0]))):
        layers = inner
    return layers


def _blocks(prefix: str, parent: Any) -> Iterator[tuple[str, Any]]:
    from torch import nn

    idle = (nn.Identity, nn.Flatten, nn.modules.dropout._DropoutNd)
    for key, child in parent.named_children():
        name = f"{prefix}.{key}" if prefix else key
        is_plain_sequence = type(child) is nn.Sequential and not _is_stack(parent)
        if only_holds(child) or is_plain_sequence or any(map(_is_stack, child.modules())):
            yield from _blocks(name, child)
        elif not isinstance(child, idle):
            yield name, child


def _is_stack(module: Any) -> bool:
    """A sequence of two or more blocks of one kind."""
    from torch import nn

    blocks = list(module.children()) if isinstance(module, nn.Sequential | nn.ModuleList) else []
    return len(blocks) > 1 and len(set(map(type, blocks))) == 1 and bool(list(blocks[0].children()))


def sample_axes(shape: tuple[int, ...], count: int, trial: Any, trial_count: int) -> list[int]:
    """Those of the first two that fit. `trial` is the shape for other samples, if it is known."""
    fitting = [axis for axis, length in enumerate(shape[:2]) if length == count]
    if trial is None or len(trial) != len(shape):
        return fitting
    return [axis for axis in fitting if trial[axis] == trial_count]


def is_sequence_first(model: Any, name: str) -> bool:
    """Whether the layer is, or is inside, a part of torch.nn with batch_first=False."""
    from torch import nn

    kinds = (
        nn.RNNBase,
        nn.MultiheadAttention,
        nn.Transformer,
        nn.TransformerEncoder,
        nn.TransformerDecoder,
        nn.TransformerEncoderLayer,
        nn.TransformerDecoderLayer,
    )
    for module in _lineage(model, name):
        # A subclass with a forward of its own may transpose.
        if isinstance(module, kinds) and type(module).forward.__module__.startswith("torch.nn"):
            return not all(getattr(part, "batch_first", True) for part in module.modules())
    return False


def is_in_decoder(model: Any, name: str) -> bool:
    """Whether the layer is in an encoder-decoder, and not in its encoder."""
    for depth, module in enumerate(_lineage(model, name)):
        if getattr(getattr(module, "config", None), "is_encoder_decoder", False):
            has_decoder = any(key.endswith("decoder") for key, _ in module.named_modules())
            return has_decoder and "encoder" not in name.split(".")[depth:]
    return False


def _lineage(model: Any, name: str) -> list[Any]:
    """The modules from the model down to the named one."""
    steps = name.split(".")
    return [model.get_submodule(".".join(steps[:depth])) for depth in range(len(steps) + 1)]
