"""Turn a raw batch, such as sentences or images, into one model's input."""

from collections import UserDict
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._runtime.errors import InputError
from .batches import is_column_of_objects
from .feeding import input_count
from .nested import each_leaf, first_tensor
from .padding import padding_token

Prepare = Callable[[Any], Any] | None
# A batch is taken to have no more parts of one kind than a triplet has.
_MOST_ALIKE = 3


class Prepared(NamedTuple):
    """What a function made of `batch`, which is its own copy."""

    batch: Any
    result: Any


def prepared(batch: Any, prepare: Callable[[Any], Any], is_first: bool) -> Prepared:
    """`prepare` gets a copy, since it may work in place and other models are still to come."""
    batch, library = _copied(batch), _library(prepare)
    if library is None:
        return Prepared(batch, prepare(batch))
    batch = each_leaf(batch, lambda part: list(part) if is_column_of_objects(part) else part)
    samples = _without_labels(batch)
    if is_first and _is_two_lists(samples):
        raise _not_only_samples(
            "is two lists, which may be two samples, or samples and their labels"
        )
    try:
        if library == "torchvision" and _are_images(samples):  # it takes one at a time
            return Prepared(batch, _stacked([prepare(image) for image in samples]))
        return Prepared(batch, prepare(samples))
    except (TypeError, ValueError) as error:
        has_parts = isinstance(samples, list | tuple) and any(map(_is_listed, samples))
        if isinstance(samples, Mapping) or has_parts or _are_unlike(samples):
            raise _not_only_samples(
                f"has several parts, and prepare failed on it ({error})"
            ) from error
        raise


def _library(prepare: Any) -> str | None:
    """Of a tokenizer, processor or transform, which knows nothing of labels."""
    kinds = type(prepare.func if isinstance(prepare, partial) else prepare).__mro__
    homes = (kind.__module__.partition(".")[0] for kind in kinds)
    return next((home for home in homes if home in ("transformers", "torchvision")), None)


def _without_labels(batch: Any) -> Any:
    """The first part, if it lists samples and no other part lists more of their kind."""
    if not (_is_listed(batch) and len(batch) > 1 and _is_listed(batch[0])):
        return batch
    kind = _kind(batch[0][0])
    has_more = any(_is_listed(part) and _kind(part[0]) == kind for part in batch[1:])
    return batch if has_more else list(batch[0])


def _is_two_lists(batch: Any) -> bool:
    """Of as many sentences or images, which a tokenizer or processor may read without an error."""
    if not (_is_listed(batch) and len(batch) == 2 and all(map(_is_listed, batch))):
        return False
    return len(batch[0]) == len(batch[1]) and _kind(batch[0][0]) in (str, "PIL")


def _not_only_samples(cause: str) -> InputError:
    return InputError(
        f"A batch {cause}. Say what to prepare, as in "
        "prepare=lambda batch: tokenizer(list(batch[0])), or "
        "prepare=lambda batch: [transform(image) for image in batch[0]]."
    )


class Finishing:
    """Makes one model's batch of what its `prepare` returns. The first settles what a list is."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._lists_samples: bool | None = None

    def __call__(self, batch: Any, result: Any) -> Any:
        if _is_listed(result):
            if self._lists_samples is None:
                self._lists_samples = _are_samples(result, batch, input_count(self._model))
            return _stacked(result) if self._lists_samples else result
        # Hugging Face's tokenizers and processors return these, with lists unless told otherwise.
        if not isinstance(result, UserDict):
            return result
        if isinstance(batch, str):  # one sentence is a batch of one
            result = {key: [own] if isinstance(own, list) else own for key, own in result.items()}
        return _with_tensors(dict(result), self._model)


def _are_samples(items: Any, batch: Any, n_inputs: int) -> bool:
    """Or else the parts of a batch: the model's inputs, then labels."""
    if _are_unlike(items) or not (_is_array(items[0]) or first_tensor(items) is not None):
        return False
    if len(items) >= n_inputs + _MOST_ALIKE:
        return True
    if isinstance(items, tuple) or n_inputs > 1:
        return False
    if _is_listed(batch) and _kind(batch[0]) == "PIL" and len(items) == len(batch):
        return True
    are_picked = _is_listed(batch) and {*map(id, items)} <= {*map(id, batch)}
    shapes = {getattr(item, "shape", ()) for item in items}
    if are_picked or len({shape[:1] for shape in shapes}) == 1 < len(shapes):
        return False
    raise InputError(
        f"prepare returned a list of {len(items)}, which may be samples or the parts of a batch. "
        "Join samples, as torch.stack does, or return the parts as a tuple."
    )


def _stacked(samples: Any) -> Any:
    import torch

    if not all(map(_is_array, samples)) or len({sample.shape for sample in samples}) > 1:
        raise InputError(
            "prepare gave an item for each sample, but they are not tensors of one shape. Bring "
            "them to one size, or return one dict of padded tensors with its attention_mask."
        )
    return torch.stack([torch.as_tensor(sample) for sample in samples])


def _is_listed(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) > 0


def _is_array(value: Any) -> bool:
    import torch

    return isinstance(value, torch.Tensor | np.ndarray)


def _kind(item: Any) -> Any:
    if _is_array(item):
        return str(item.dtype), item.ndim
    return "PIL" if type(item).__module__.startswith("PIL.") else type(item)


def _are_unlike(items: Any) -> bool:
    return _is_listed(items) and len({*map(_kind, items)}) > 1


def _are_images(batch: Any) -> bool:
    return _is_listed(batch) and all(
        _kind(item) == "PIL" or (_is_array(item) and item.ndim == 3) for item in batch
    )


def _copied(batch: Any) -> Any:
    import torch

    class Cloning(torch.overrides.TorchFunctionMode):
        """A tensor's own deep copy takes all the memory that it is a view of."""

        def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            if func is torch.Tensor.__deepcopy__:
                return args[0].detach().clone()
            return func(*args, **kwargs or {})

    def copy(value: Any) -> Any:
        try:
            return deepcopy(value)
        except Exception:  # such as an open file
            return value

    with Cloning():
        return each_leaf(batch, copy)


def _with_tensors(named: dict[str, Any], model: Any) -> dict[str, Any]:
    """Sequences are padded on the right, which needs no padding token: GPT-2 has none."""
    import torch

    for key, items in list(named.items()):
        is_listed = isinstance(items, list) and items
        if not (is_listed and isinstance(items[0], list | np.ndarray | torch.Tensor)):
            continue
        filler = {"input_ids": padding_token(model) or 0, "labels": -100}.get(key, 0)
        dtype = torch.as_tensor(max(items, key=len)).dtype  # an empty list has none
        rows = [torch.as_tensor(item, dtype=dtype) for item in items]
        named[key] = torch.nn.utils.rnn.pad_sequence(rows, True, filler)
        if len(set(lengths := list(map(len, rows)))) > 1 and "attention_mask" not in named:
            is_real = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
            named["attention_mask"] = is_real.long()
    return named
