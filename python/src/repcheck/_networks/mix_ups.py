"""Refuse to give a model the input that was made for another one."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

from .._runtime.errors import InputError, warn
from .feeding import Feed, accepts, feed, few_samples
from .nested import each_leaf, first_tensor
from .padding import model_config
from .probe import Probe

# Tables of one vocabulary differ by less: by added tokens, or by rows that round their size up.
_OTHER_VOCABULARY = 1.04
_FEW_CLASSES = 64
_SPECIAL_TOKENS = ("pad_token_id", "bos_token_id", "eos_token_id")


class _Vocabulary(NamedTuple):
    size: int
    specials: dict[str, int]

    def differs_from(self, other: "_Vocabulary") -> bool:
        small, large = sorted([self.size, other.size])
        agree = [
            own == other.specials[k] for k, own in self.specials.items() if k in other.specials
        ]
        return large > _OTHER_VOCABULARY * small or (large > small and {*agree} == {False})


class MixUps:
    """Sees the first batch of each model in turn."""

    def __init__(self) -> None:
        self._is_first = True
        self._readers: list[tuple[str, Any, _Vocabulary]] = []

    def check(self, probe: Probe, fed: Feed) -> None:
        owner, own_prepare = probe.options.owner, probe.options.own_prepare
        if own_prepare and not self._is_first:
            _mind_second_inputs(probe.model, fed, owner, own_prepare)
        self._is_first = False
        if (vocabulary := _vocabulary(probe.model, fed)) is None:
            return
        ids = fed.inputs.tolist()
        for other, its_ids, its_vocabulary in self._readers if own_prepare else ():
            if ids == its_ids and vocabulary.differs_from(its_vocabulary):
                raise InputError(
                    f"The same token ids would go to {other}, with a vocabulary of "
                    f"{its_vocabulary.size:,}, and to {owner}, with one of {vocabulary.size:,}. "
                    f"Give sentences as batches, and each model its tokenizer, as {own_prepare}. "
                    "If the ids do mean the same to both, pass lambda batch: batch there."
                )
        self._readers.append((owner, ids, vocabulary))


def _mind_second_inputs(model: Any, fed: Feed, owner: str, own_prepare: str) -> None:
    """No item that could be the model's input is left out in silence."""
    named = fed.args[0] if fed.args and isinstance(fed.args[0], Mapping) else fed.kwargs
    names = [key for key, value in named.items() if value is fed.inputs]
    for place, item in enumerate(fed.left_out):
        is_named = isinstance(item, Mapping) and any(name in item for name in names)
        batch = item if isinstance(item, list | tuple) else fed.left_out[place:]
        if not is_named and (other := _other_input(model, batch, fed.inputs)) is None:
            continue
        place += max(1, len(fed.args))
        pick, opening = f"lambda batch: batch[{place}]", own_prepare.removesuffix("...}")
        way = f"{own_prepare}={pick}" if opening == own_prepare else f"{opening}{pick}}}"
        ways = (
            f"If it is the input of {owner}, pass {way}. If it is a target, pass "
            "prepare=lambda batch: batch[0]."
        )
        if is_named or not _looks_like_target(other, fed.inputs):
            raise InputError(
                f"Item {place} of each batch may be a second input or a target. {ways}"
            )
        warn(f"Item {place} of each batch is left out as a target, but {owner} runs on it. {ways}")


def _other_input(model: Any, batch: Any, inputs: Any) -> Any:
    """The batch's main tensor, if the model runs on it and it is not the inputs over again."""
    import torch

    try:
        other = feed(model, batch)
    except InputError:
        return None
    item = other.inputs
    if len(item) != len(inputs) or item.numel() <= len(item) or _repeats(item, inputs):
        return None
    if inputs.is_floating_point() and item.dtype == torch.uint8:  # an image, once it is converted
        args = each_leaf(other.args, lambda own: item.to(inputs.dtype) if own is item else own)
        other = replace(other, args=args)
    # An id that is out of range would bring a GPU down.
    if (table := _vocabulary(model, other)) and not 0 <= item.min() <= item.max() < table.size:
        return None
    return item if accepts(model, few_samples(other)) else None


def _repeats(item: Any, inputs: Any) -> bool:
    """As the target of an autoencoder does, or a step ahead, that of a language model."""
    if item.shape != inputs.shape:
        return False
    item, inputs = item.to_dense().to(inputs.dtype), inputs.to_dense()
    return item.equal(inputs) or (item.shape[1] > 1 and item[:, :-1].equal(inputs[:, 1:]))


def _looks_like_target(item: Any, inputs: Any) -> bool:
    """It has other axes, the few steps of a forecast, or the few values of classes."""
    if item.ndim != inputs.ndim or (item.ndim == 3 and 2 * item.shape[1] < inputs.shape[1]):
        return True
    n_values, n_input_values = (len(x.to_dense().real.unique()) for x in (item, inputs))
    return n_values <= min(_FEW_CLASSES, n_input_values // 2)


def _vocabulary(model: Any, fed: Feed) -> _Vocabulary | None:
    """Of the table in which the model looks up its input. The pass stops there."""
    import torch

    if fed.inputs.dtype not in (torch.int32, torch.int64):
        return None
    few, sizes = few_samples(fed), []
    ids = few.inputs.unique().tolist()

    def look(table: Any, arguments: Any) -> None:
        if (asked := first_tensor(arguments)) is not None and asked.unique().tolist() == ids:
            sizes.append(table.num_embeddings)
            raise InputError  # before an id that is out of range can bring a GPU down

    with ExitStack() as hooks:
        for table in model.modules():
            if isinstance(table, torch.nn.Embedding | torch.nn.EmbeddingBag):
                hooks.enter_context(table.register_forward_pre_hook(look))
        accepts(model, few)
    stated = {key: getattr(model_config(model), key, None) for key in _SPECIAL_TOKENS}
    specials = {key: token for key, token in stated.items() if isinstance(token, int)}
    return _Vocabulary(sizes[0], specials) if sizes else None
