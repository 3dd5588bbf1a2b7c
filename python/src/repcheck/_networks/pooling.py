"""Turn a layer's output into a matrix.

A pooling takes `values` of shape (samples, positions, features), which it must not return a view
of, and a `mask` of shape (samples, positions) that is True at real tokens, or None for all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._runtime.arrays import Indices
from .._runtime.errors import InputError
from .watching import without_autocast

_COMPARED_TOKENS, _DWARFING = 16, 8


def _mean(values: Any, mask: Any) -> Any:
    if mask is None:
        return values.mean(dim=1)
    # Not a product with the mask, since padding may hold NaN.
    return values.where(mask[:, :, None], 0).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def _first(values: Any, mask: Any) -> Any:
    if mask is None:
        return values[:, 0].clone()
    return values.take_along_dim(mask.byte().argmax(dim=1)[:, None, None], dim=1)[:, 0]


def _last(values: Any, mask: Any) -> Any:
    return values[:, -1].clone() if mask is None else _first(values.flip(1), mask.flip(1))


def _flatten(values: Any, mask: Any) -> Any:
    """Real tokens move to the front and zeros follow, so the side of the padding is no matter."""
    if mask is None:
        return values.flatten(1).clone()
    order = (~mask).byte().argsort(dim=1, stable=True)
    return values.where(mask[:, :, None], 0).take_along_dim(order[:, :, None], dim=1).flatten(1)


def _positions(values: Any, mask: Any) -> Any:
    return values.flatten(0, 1).clone() if mask is None else values[mask]


POOLINGS: dict[str, Callable[[Any, Any], Any]] = {
    "mean": _mean,
    "first": _first,
    "last": _last,
    "flatten": _flatten,
    "positions": _positions,
}


Pool = str | Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Pooling:
    """`how` is a name in `POOLINGS`, or the user's function.

    If `skip_first` `is_default`, `settle_first_token` may raise it from 0 to 1.
    """

    how: Pool
    skip_first: int
    is_default: bool

    @property
    def drops_unasked(self) -> bool:
        """Whether the result lacks a token that the user may expect in it."""
        return self.is_default and self.skip_first > 0 and self.how != "last"

    def is_swayed_by_first_token(self, values: Any, mask: Any) -> bool:
        """Whether one that the default keeps dwarfs the rest, as a pool function may see."""
        if self.skip_first or not self.is_default or self.how in ("first", "last"):
            return False
        sizes = values[:, :_COMPARED_TOKENS].norm(dim=2)
        others = sizes[:, 1:][_whole(mask, values)[:, 1:_COMPARED_TOKENS]]
        return len(others) > 0 and bool(sizes[:, 0].median() > _DWARFING * others.median() > 0)

    def apply(self, values: Any, mask: Any, are_tokens: bool) -> tuple[Any, Indices | None]:
        """The matrix and, if its rows are positions, two lines: their samples and positions."""
        skipped = self.skip_first * are_tokens
        if skipped:
            values = values[:, skipped:]
            mask = None if mask is None else (mask & (mask.cumsum(dim=1) > skipped))[:, skipped:]
        if self.how == "positions":
            places = _whole(mask, values).nonzero().T.numpy(force=True) + [[0], [skipped]]
            return _positions(values, mask), places
        if not (values.shape[1] if mask is None else mask.any(dim=1).all()):
            if skipped and self.is_default:
                raise InputError(
                    "A sample has fewer than two tokens, and the first token of a causal model is "
                    "left out, since it would carry the scores. Put a start token before each "
                    "text, as in tokenizer.bos_token + text, or keep it with skip_first=0."
                )
            cause = f"has no more tokens than skip_first={skipped}" if skipped else "is all padding"
            raise InputError(f"A sample {cause}, so it has nothing to pool. Leave it out.")
        if isinstance(self.how, str):
            return POOLINGS[self.how](values, mask), None
        return _by_function(self.how, values, _whole(mask, values)), None


def _whole(mask: Any, values: Any) -> Any:
    return values.new_ones(values.shape[:2], dtype=bool) if mask is None else mask


def _by_function(function: Any, values: Any, mask: Any) -> Any:
    """It gets copies, with zeros for padding."""
    import torch

    with without_autocast():
        pooled = function(values.where(mask[:, :, None], 0), mask.clone())
    shape = tuple(getattr(pooled, "shape", ()))
    if shape[:1] != (len(values),):
        raise InputError(
            f"The pool function must return a tensor with one row for each of the {len(values)} "
            f"samples, not {f'the shape {shape}' if shape else f'a {type(pooled).__name__}'}."
        )
    return torch.as_tensor(pooled).to(values).reshape(len(values), -1)
