"""The one entry point for R."""

import importlib
import warnings
from collections.abc import Callable
from contextvars import Context
from typing import Any

from .dialect import speaking_r
from .errors import InputError, InputTypeError, TooLargeError

_R_CLASSES: dict[type[Exception], str] = {
    TooLargeError: "repcheck_too_large_error",
    InputTypeError: "repcheck_type_error",
    InputError: "repcheck_input_error",
    ImportError: "repcheck_setup_error",
}


def call(target: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Run "folder.function" from that folder's r.py. Errors and warnings come back as data."""
    # A call from within one of R's callbacks is a call of its own.
    return Context().run(_call, target, arguments)


def names_of(sent: Any) -> tuple[str, ...] | None:
    """R has no scalars, so one name arrives as text."""
    return None if sent is None else (sent,) if isinstance(sent, str) else tuple(map(str, sent))


def _call(target: str, arguments: dict[str, Any]) -> dict[str, Any]:
    folder, _, function = target.rpartition(".")
    outcome: dict[str, Any] = {}
    with speaking_r(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            run = getattr(importlib.import_module(f"repcheck._{folder}.r"), function)
            outcome["value"] = run(**(arguments or {}))
        except Exception as error:
            classes = [name for kind, name in _R_CLASSES.items() if isinstance(error, kind)]
            prefix = "" if classes else f"{type(error).__name__}: "
            outcome["error"] = {
                "message": f"{prefix}{error}",
                "classes": classes or ["repcheck_python_error"],
            }
    outcome["warnings"] = list(dict.fromkeys(str(warning.message) for warning in caught))
    return outcome


def answer_of(callback: Callable[..., Any], *arguments: Any) -> Any:
    """Call an R function from `guarded()`, which gives None once it has caught an error."""
    if (answer := callback(*arguments)) is None:
        raise InputError("The R function failed.")  # R raises its own error in this one's place
    return answer
