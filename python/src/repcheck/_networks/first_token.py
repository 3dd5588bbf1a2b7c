"""Leave out the first token of a model with causal attention, unless the user chose otherwise.

That token can attend only to itself, and all others can attend to it. So training makes it the
place for attention that is not needed, with activations that dwarf the rest and hardly depend on
the input. Their share in a mean tells little but the length of the sample.
"""

import re
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from .feeding import Feed, accepts, subset
from .nested import each_leaf, first_tensor
from .padding import padding_token, token_axis
from .probe import Probe
from .watching import watching

# With the others the user picks the token, or a function may count on each one's place.
_OVER_TOKENS = ("mean", "last", "flatten", "positions")


class _Attended(Exception):
    """Ends a pass."""


def settle_first_token(feeds: dict[Probe, Feed]) -> None:
    """Where rows are positions they must correspond, so there all models follow a causal one."""
    pools = {p: p.options.pooling.how for p in feeds if p.options.pooling.is_default}
    causal = [p for p in pools if pools[p] in _OVER_TOKENS and is_causal(p.model, feeds[p])]
    has_causal_rows = any(pools[probe] == "positions" for probe in causal)
    for probe, pool in pools.items():
        if probe in causal or (has_causal_rows and pool == "positions"):
            probe.options.pooling = replace(probe.options.pooling, skip_first=1)


def is_causal(model: Any, fed: Feed) -> bool:
    """Whether in its first attention the second token sees the first, and not the reverse.

    The passes have one shape, so that what does not depend on a token stays the same to the bit.
    """
    if fed.inputs.ndim != 2 + fed.inputs.is_floating_point() or fed.inputs.is_sparse:
        return False
    if (plain := _after_attention(model, _trial(model, fed, None))) is None:
        return False
    first, second = (_after_attention(model, _trial(model, fed, token)) for token in (0, 1))
    if first is None or second is None:
        return False
    return bool(second[0].equal(plain[0]) and not first[1].equal(plain[1]))


def _trial(model: Any, fed: Feed, changed: int | None) -> Feed:
    """Copies of the longest sample, with another token at that place. One token comes twice."""
    import torch

    mask = torch.ones(fed.inputs.shape[:2]) if fed.mask is None else fed.mask
    length, row = map(int, mask.sum(dim=1).max(dim=0))
    places = list(range(mask.shape[1])) if length > 1 else [0, 0]

    def taken(value: Any) -> Any:
        if (axis := token_axis(value, mask)) is None:
            return value
        tokens = value.movedim(axis, 1)[:, places]
        if value is fed.inputs and changed is not None:
            tokens[row, changed] = _another(tokens[row, changed], padding_token(model))
        return tokens.movedim(1, axis)

    fed = Feed(*each_leaf([fed.args, fed.kwargs, fed.inputs, fed.mask, fed.decoder_mask], taken))
    # Not as many samples as tokens, so that the shape of an output tells its axes apart.
    return subset(fed, [row] * (3 if len(places) == 2 else 2))


def _another(token: Any, padding: int | None) -> Any:
    if token.is_floating_point():  # no shift or scale, which a normalisation would undo
        return token + (1 + token.abs().max()) * token.new_tensor(range(len(token))).cos()
    return next(other for other in range(3) if other not in (int(token), padding))


def _after_attention(model: Any, fed: Feed) -> Any:
    """One sample's tokens, in the first output that has them once attention has run. Or None."""
    from torch import jit

    shape, attentions, found = tuple(fed.inputs.shape[:2]), [], []

    def call(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        result, name = func(*args, **kwargs), getattr(func, "__name__", "")
        is_square = name == "softmax" and result.shape[-2:] == (shape[1], shape[1])
        if is_square or re.search("attention|attn", name):
            attentions.append(name)
        return result

    def look(_module: Any, _inputs: Any, output: Any) -> None:
        if attentions and (values := first_tensor(output)) is not None and values.ndim == 3:
            for sample_axis, own in enumerate([shape, shape[::-1]]):
                if values.shape[:2] == own:
                    found.append(values.select(sample_axis, 0)[:2].clone())
                    raise _Attended

    with ExitStack() as watchers:
        for module in model.modules():
            if not isinstance(module, jit.ScriptModule):
                watchers.enter_context(module.register_forward_hook(look))
        watchers.enter_context(watching(call))
        accepts(model, fed)
    return found[0] if found else None
