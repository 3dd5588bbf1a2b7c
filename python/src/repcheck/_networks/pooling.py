"""Turn a layer's output into a matrix.

A pooling takes `values` of shape (samples, positions, features), which it must not return a view
of, and a `mask` of shape (samples, positions) that is True at real tokens, or None for all.
"""

from collections.abc import Callable
from typing import Any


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
