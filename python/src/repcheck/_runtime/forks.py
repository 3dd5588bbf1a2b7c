"""A fork copies one thread. A lock that another thread held would stay locked in the child."""

import functools
import logging  # noqa: F401 - imports need its lock, so its hook must run after ours
import os
import sys
import threading
import time
from traceback import walk_stack
from types import FrameType
from typing import Any, TypeVar

Value = TypeVar("Value")

# An import may itself be waiting for the thread that forks.
_LONGEST_WAIT_SECONDS = 30


class ProcessLock:
    """A lock that the child of a fork finds free, whichever thread held it."""

    def __init__(self) -> None:
        self._locks: dict[int, Any] = {}

    def __call__(self) -> Any:
        return self._locks.setdefault(os.getpid(), threading.RLock())


class cached_property(functools.cached_property[Value]):
    """Python 3.11's own holds one lock for all instances while it computes."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self.attrname, self.func(instance))


def _is_importing_for_us(innermost: FrameType) -> bool:
    outwards = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(innermost))
    return "importlib._bootstrap" in outwards and any(m.startswith("repcheck") for m in outwards)


def _await_imports() -> None:
    """Calls import libraries when they first need them, and an import holds a lock."""
    deadline, own = time.monotonic() + _LONGEST_WAIT_SECONDS, threading.get_ident()
    while time.monotonic() < deadline and any(
        thread != own and _is_importing_for_us(frame)
        for thread, frame in sys._current_frames().items()
    ):
        time.sleep(0.001)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_await_imports)
