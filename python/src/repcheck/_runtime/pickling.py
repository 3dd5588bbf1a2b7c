"""Pickles name only public classes and carry a version, so that the inside is free to change."""

from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType
from typing import Any, TypeVar

from .errors import InputError
from .forks import cached_property

Marked = TypeVar("Marked")
State = dict[str, Any]

# Step v brings a class's plain state from version v to v + 1. repcheck._saved fills this in.
MIGRATIONS: list[Callable[[type, State], State]] = []
PARTS: dict[str, Any] = {}

_VERSION, _PART = "repcheck_pickle_version", "repcheck_part"


def saved_part(item: Marked) -> Marked:
    """Marks a private class or function that results hold. It is saved by its bare name."""
    PARTS[item.__name__] = item  # type: ignore[attr-defined]
    return item


def public(module: str = "repcheck") -> Callable[[Marked], Marked]:
    """Marks a class that users may pickle, and that they import from `module`."""

    def mark(kind: Any) -> Any:
        own_state = kind.__getstate__
        adopt = vars(kind).get("__setstate__", _adopt)

        def get_state(self: Any) -> State:
            return {_VERSION: len(MIGRATIONS), "state": _plain(own_state(self) or {})}

        def set_state(self: Any, saved: State) -> None:
            version = saved.get(_VERSION, 0)
            if version > len(MIGRATIONS):
                raise InputError(
                    f"This {kind.__name__} was saved by a newer repcheck. Upgrade repcheck."
                )
            state = saved["state"] if version else _plain(saved)
            for migrate in MIGRATIONS[version:]:
                state = migrate(kind, state)
            adopt(self, _restored(state))

        kind.__module__, kind.__getstate__, kind.__setstate__ = module, get_state, set_state
        return kind

    return mark


def _adopt(instance: Any, state: State) -> None:
    vars(instance).update(state)


def _is_part(item: Any) -> bool:
    return isinstance(item, type | FunctionType) and PARTS.get(item.__name__) is item


def _plain(value: Any) -> Any:
    """With each part as a dict that holds its name."""
    kind = type(value)
    if kind in (list, tuple):
        return kind(map(_plain, value))
    if kind is dict:
        return {key: _plain(item) for key, item in value.items()}
    if kind is MethodType and _is_part(type(value.__self__)):
        return {_PART: "method", "of": _plain(value.__self__), "name": value.__name__}
    if kind is partial and _is_part(value.func):
        return {_PART: "partial", "call": _plain([value.func, value.args, value.keywords])}
    if _is_part(value):
        return {_PART: value.__name__}
    if _is_part(kind):
        fields = vars(value).items()
        kept = {k: v for k, v in fields if not isinstance(getattr(kind, k, None), cached_property)}
        return {_PART: kind.__name__, "fields": _plain(kept)}
    return value


def _restored(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_restored, value))
    if type(value) is not dict:
        return value
    entries = {key: _restored(item) for key, item in value.items()}
    if (name := entries.get(_PART)) is None:
        return entries
    if name == "method":
        return getattr(entries["of"], entries["name"])
    if name == "partial":
        function, arguments, keywords = entries["call"]
        return partial(function, *arguments, **keywords)
    if "fields" not in entries:
        return PARTS[name]
    instance = object.__new__(PARTS[name])
    _adopt(instance, entries["fields"])
    return instance
