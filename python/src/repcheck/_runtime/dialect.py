"""Messages speak the caller's language: R counts from 1 and has names of its own."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from numbers import Real

import numpy as np

_CALLED_FROM_R: ContextVar[bool] = ContextVar("called_from_r", default=False)
_R_NUMBERS = {"nan": "NA", "inf": "Inf", "-inf": "-Inf"}


@contextmanager
def speaking_r() -> Iterator[None]:
    token = _CALLED_FROM_R.set(True)
    try:
        yield
    finally:
        _CALLED_FROM_R.reset(token)


def spell(*, python: str, r: str) -> str:
    return r if _CALLED_FROM_R.get() else python


def position(index: int) -> int:
    """A 0-based index as the caller counts."""
    return int(index) + _CALLED_FROM_R.get()


def literal(value: object) -> str:
    """A value as the caller would type it."""
    if isinstance(value, str):
        return f'"{value}"'
    return _in_r(value) if _CALLED_FROM_R.get() else str(value)


def figure(number: float) -> str:
    """A number to six digits."""
    text = f"{number:g}"
    return spell(python=text, r=_R_NUMBERS.get(text, text))


def _in_r(value: object) -> str:
    """What reticulate has made of an R value, as R code or else in words."""
    if value is None or isinstance(value, bool | np.bool_):
        return "NULL" if value is None else str(value).upper()
    if isinstance(value, Real):
        return _R_NUMBERS.get(text := str(value), text.removesuffix(".0"))
    if isinstance(value, np.ndarray) and value.ndim <= 1:
        value = value.tolist()
    if isinstance(value, dict):
        return f"list({_cut([f'{name} = {literal(item)}' for name, item in value.items()])})"
    if isinstance(value, list | tuple):
        is_vector = len(value) > 1 and all(isinstance(item, str | Real) for item in value)
        return f"{'c' if is_vector else 'list'}({_cut(list(map(literal, value)))})"
    if isinstance(value, date):
        return str(value)
    if hasattr(value, "shape"):
        return "a data frame" if hasattr(value, "columns") else "a matrix"
    return "a function" if callable(value) else "that kind of object"


def _cut(items: list[str], most: int = 10) -> str:
    return ", ".join(items if len(items) <= most else [*items[:most], "..."])


def listing(items: Iterable[str], most: int = 8, last: str = "and") -> str:
    """Join as "a, b and c", counting the items beyond `most`."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
