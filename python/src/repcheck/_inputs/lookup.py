"""Find what a user gives by name, or by position as their language counts."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from .._runtime.dialect import figure, listing, literal, position
from .._runtime.errors import InputError, InputTypeError


def is_position(key: Any) -> bool:
    return isinstance(key, Real) and not isinstance(key, bool)


def place_of(key: Any, names: Sequence[str], thing: str) -> int:
    """The index in `names`. `thing` is what messages call each, such as "feature"."""
    if is_position(key):
        if key not in range(position(0), position(len(names))):
            raise InputError(
                f"There is no {thing} at position {figure(float(key))}. Pass names, or positions "
                f"from {position(0)} to {position(len(names) - 1)}."
            )
        return int(key) - position(0)
    if not isinstance(key, str):
        raise InputTypeError(f"A {thing} is a name or a position, not {literal(key)}.")
    if names.count(key) > 1:
        raise InputError(f"Several {thing}s are named {literal(key)}. Give a position.")
    if key not in names:
        from difflib import get_close_matches

        hint = "".join(f" Did you mean {literal(c)}?" for c in get_close_matches(key, names, n=1))
        raise InputError(
            f"There is no {thing} {literal(key)}. The {thing}s are "
            f"{listing(map(literal, names))}.{hint}"
        )
    return names.index(key)
