"""What a source of batches allows: counting them, and reading the same ones again."""

import hashlib
import pickle
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import zip_longest
from operator import length_hint
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from .._runtime.errors import InputError, InputTypeError, warn


def check_batches(batches: Any) -> None:
    is_one_batch = isinstance(batches, Mapping | str) or (
        hasattr(batches, "shape") and not is_column_of_objects(batches)
    )
    if is_one_batch or not isinstance(batches, Iterable):
        raise InputTypeError(
            "batches must give one batch after another, as a DataLoader or a list does, and this "
            f"is a single {type(batches).__name__}. Pass [batch], or x.split(64) for a tensor."
        )


def is_column_of_objects(value: Any) -> bool:
    """Such as sentences, in a NumPy array or in a column of a data frame."""
    is_column = hasattr(value, "shape") and len(value.shape) == 1 and len(value) > 0
    return is_column and not hasattr(value, "detach") and np.asarray(value).dtype.kind in "OUT"


def batch_count(batches: Any) -> int | None:
    return length_hint(batches) or None


def _sampler(batches: Any) -> Any:
    return getattr(getattr(batches, "batch_sampler", None), "sampler", None)


@contextmanager
def unshuffled(batches: Any) -> Iterator[None]:
    """Meanwhile a loader that only reorders its samples does not, so that captures line up."""
    from torch.utils import data

    sampler = ordered = _sampler(batches)
    if type(sampler) is data.SubsetRandomSampler:
        ordered = sampler.indices
    elif type(sampler) is data.RandomSampler and not sampler.replacement:
        ordered = range(len(sampler)) if len(sampler) == len(sampler.data_source) else sampler
    with ExitStack() as undo:
        if ordered is not sampler:
            # With a seed, a second reading of the loader for its labels would have lined up.
            warn(
                "The loader shuffles, so it is read in the order of its data set. Take labels from "
                "the data set, and make the loader with shuffle=False. Or pass list(loader) to "
                "keep a shuffled order."
            )
            undo.callback(setattr, batches.batch_sampler, "sampler", sampler)
            batches.batch_sampler.sampler = ordered
        yield


def refuse_shuffling(batches: Any, consequence: str) -> None:
    from torch.utils import data

    kinds = data.RandomSampler | data.SubsetRandomSampler | data.WeightedRandomSampler
    if isinstance(_sampler(batches), kinds):
        raise InputError(
            f"The loader shuffles its samples, so {consequence}. Make it with shuffle=False."
        )


class SameBatches:
    """Each reading must give what the first gave."""

    def __init__(self, batches: Any) -> None:
        if isinstance(batches, Iterator):
            raise InputError(
                "Models that are loaded in turn each read the batches again, and a generator can "
                "be read only once. Pass a list or a DataLoader."
            )
        refuse_shuffling(batches, "models that are loaded in turn would see other orders")
        self._batches = batches
        self._digests: list[bytes] = []
        self._place = 0
        self._functions: list[Any] = []
        self._prepared: dict[tuple[int, int], bytes] = {}

    def __length_hint__(self) -> int:
        return length_hint(self._batches)

    def __iter__(self) -> Iterator[Any]:
        known = list(self._digests)
        for place, (batch, expected) in enumerate(zip_longest(self._batches, known)):
            digest = _digest(batch)
            if not known:
                self._digests.append(digest)
            elif digest != expected:
                raise InputError(
                    f"Batch {place} is not what it was for the first model, so the rows would not "
                    "line up. Models that are loaded in turn each read the batches again: make "
                    "the loader with no shuffling or random augmentation, or pass list(batches)."
                )
            self._place = place
            yield batch

    def check_prepared(self, prepare: Any, result: Any) -> None:
        """Of the batch that was given last."""
        if prepare not in self._functions:
            self._functions.append(prepare)
        key, digest = (self._functions.index(prepare), self._place), _digest(result)
        if self._prepared.setdefault(key, digest) != digest:
            raise InputError(
                f"prepare made something else of batch {self._place} than it did for an earlier "
                "model. Models that are loaded in turn each call it again: use one with no random "
                "augmentation, or prepare the batches beforehand and pass them as a list."
            )


def _digest(batch: Any) -> bytes:
    digest = hashlib.sha256()
    pickler = _ByValue(SimpleNamespace(write=digest.update))
    pickler.fast = True  # so that equal values and one value twice are written alike
    try:
        pickler.dump(batch)
    except (ValueError, RecursionError, pickle.PicklingError) as error:
        raise InputError(
            "Models that are loaded in turn must get the same batches, and these cannot be "
            "compared, as when an item refers to itself. Leave such items out of the batches."
        ) from error
    return digest.digest()


class _ByValue(pickle.Pickler):
    """A tensor's own pickle holds its address, and all the memory that it is a view of."""

    def reducer_override(self, item: Any) -> Any:
        import torch

        if isinstance(item, torch.Tensor):
            values = item.detach().to_dense()
            is_narrow = values.is_floating_point() and values.itemsize < 4
            return list, ([(values.float() if is_narrow else values).numpy(force=True)],)
        if isinstance(item, Mapping):  # a tokenizer's output holds more, in no fixed order
            return list, (list(item.items()),)
        if isinstance(item, type | FunctionType):  # a local one has no name to be imported by
            return (str, (item.__qualname__,)) if "<" in item.__qualname__ else NotImplemented
        try:
            return item.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
        except Exception:  # a lock or an open file has no value to compare
            return str, (type(item).__qualname__,)
