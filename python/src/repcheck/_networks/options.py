"""How one model's layers are read."""

import inspect
from typing import Any

from .._runtime.dialect import literal
from .._runtime.errors import InputError, InputTypeError
from .._runtime.options import choice, whole_number
from .layers import Layers
from .pooling import POOLINGS, Pool, Pooling
from .preparing import Prepare


class Options:
    """Checked without the model, which may still have to be loaded.

    `path` goes before its layers' names, and `owner` is how messages call it. `own_prepare` is the
    argument that would prepare batches for it alone, or None if it has such a function already.
    """

    def __init__(
        self,
        path: tuple[str, ...],
        owner: str,
        own_prepare: str | None,
        *,
        layers: Layers,
        pool: Pool,
        skip_first: Any,
        prepare: Prepare,
        feature_axis: int | None,
    ) -> None:
        if feature_axis not in (None, 1, -1):
            raise InputError(f"feature_axis must be 1, -1 or None, not {literal(feature_axis)}.")
        if prepare is not None and not callable(prepare):
            raise InputTypeError(
                f"To prepare batches for {owner}, give a function, such as its tokenizer or "
                f"transform, not a {type(prepare).__name__}."
            )
        if callable(pool) and not _takes_two(pool):
            raise InputTypeError(
                "A pool function takes two arguments: the outputs, and a mask that is False at "
                "padding. For example, pool=lambda outputs, mask: outputs.sum(dim=1)."
            )
        self.path, self.owner, self.own_prepare = path, owner, own_prepare
        self.layers, self.prepare, self.feature_axis = layers, prepare, feature_axis
        self.pooling = Pooling(
            pool if callable(pool) else choice("pool", pool, POOLINGS),
            0 if skip_first is None else whole_number("skip_first", skip_first, minimum=0),
            is_default=skip_first is None,
        )


def _takes_two(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except (TypeError, ValueError):  # torch's own, such as torch.mean, have no signature
        return False
    return True
